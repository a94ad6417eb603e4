#include "keys/key_errors.h"

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

void RefuseFinding(const KeyCodec& codec, const Finding& finding, const char* reason,
                   std::string_view problem, const Message& advice) {
  if (finding.count == 0) return;
  const Finding::Example& example = finding.examples.at(0);
  throw KeyMatchError(
      Cat(problem, " the key ", codec.Describe(example.key), " (source row ", example.source_row,
          finding.count > 1 ? Cat(", and ", finding.count - 1, " more like it") : "",
          "). Nothing was changed. ", advice),
      reason, codec.ToBatch(example.key));
}

}  // namespace

void RefuseNullKeys(const KeyCodec& codec, const Arrays& columns, int64_t first_row) {
  const auto valid = RowsWithoutNulls(columns, codec.fields().size());
  if (!valid) return;
  uint32_t row = 0;
  while (row < valid->size() && (*valid)[row] == row) ++row;
  Values key;
  for (size_t i = 0; i < codec.fields().size(); ++i) key.push_back(ValueAt(*columns[i], row));
  throw KeyMatchError(
      Cat("Source row ", first_row + row, " has a null in its key: ", codec.Describe(key),
          ". Nothing was changed. Remove such rows from the source."),
      "null_identity", codec.ToBatch(key));
}

void RefuseRepeated(const KeyCodec& codec, const JoinResult& join, const Message& advice) {
  RefuseFinding(codec, join.repeated, "duplicate_source_key", "The source repeats", advice);
}

void RefuseUnmatched(const KeyCodec& codec, const JoinResult& join) {
  RefuseFinding(codec, join.unmatched, "unmatched_source_key", "No row has",
                Cat("Keys match by their exact value, not by bucket. ", Call("upsert"),
                    " adds the rows that are missing."));
}

void RefuseAmbiguous(const KeyCodec& codec, const JoinResult& join) {
  RefuseFinding(
      codec, join.ambiguous, "ambiguous_target_key", "Several rows of the table have",
      Cat("Match on more columns with ", Option("on", "[...]"), ", or delete the duplicates."));
}

void RefuseSharedKey(const KeyCodec& codec, const JoinResult& join, const Message& consequence) {
  const Finding& shared = join.ambiguous.count > 0 ? join.ambiguous : join.repeated;
  if (shared.count == 0) return;
  const Values& key = shared.examples.at(0).key;
  throw KeyMatchError(
      Cat("Several rows of the table have the key ", codec.Describe(key), ", ", consequence),
      "ambiguous_target_key", codec.ToBatch(key));
}

}  // namespace intarsia
