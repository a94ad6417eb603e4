// The refusals of keys that do not match.
#pragma once

#include "intarsia/message.h"
#include "keys/key_join.h"

namespace intarsia {

// These throw KeyMatchError. `columns` begin with the key, at the source's row `first_row`.
void RefuseNullKeys(const KeyCodec& codec, const Arrays& columns, int64_t first_row);
void RefuseRepeated(const KeyCodec& codec, const JoinResult& join, const Message& advice);
void RefuseUnmatched(const KeyCodec& codec, const JoinResult& join);
void RefuseAmbiguous(const KeyCodec& codec, const JoinResult& join);
// For a join of the table with itself: a key that several rows of either side have.
void RefuseSharedKey(const KeyCodec& codec, const JoinResult& join, const Message& consequence);

}  // namespace intarsia
