// The head: one object from which a reader can plan a scan. docs/format.md has the layout.
#pragma once

#include "index/index_file.h"

namespace intarsia {

inline constexpr const char* kHeadName = "head.json";

IndexState HeadState(const TableState& state);

// Returns false if the head was current, or cannot describe this state.
bool UpdateHead(const TableState& state);

// After a commit, unless the table has many files. If all that the commit did to the files was to
// add `appended`, the head of `base` is extended.
void AdvanceHead(const TableState& base, const TableState& now, const DataFiles* appended);

}  // namespace intarsia
