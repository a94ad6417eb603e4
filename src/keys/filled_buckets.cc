#include "keys/filled_buckets.h"

#include <algorithm>
#include "base/short_bytes.h"
#include "keys/byte_dictionary.h"

namespace intarsia {
namespace {

// Extends the last run if `run` begins inside it or just after it.
void Append(BucketRuns& runs, BucketRun run) {
  if (!runs.empty() && run.first >= runs.back().first &&
      Int128{run.first} - 1 <= runs.back().last) {
    runs.back().last = std::max(runs.back().last, run.last);
  } else {
    runs.push_back(run);
  }
}

BucketRuns Merged(BucketRuns runs) {
  std::ranges::sort(runs, {}, &BucketRun::first);
  BucketRuns merged;
  for (const BucketRun run : runs) Append(merged, run);
  return merged;
}

}  // namespace

FilledBuckets FilledBuckets::Of(const KeyCodec& codec, const Buckets& buckets, Arrays keys) {
  if (const auto valid = RowsWithoutNulls(keys, keys.size())) keys = TakeRows(keys, *valid);
  const EncodedKeys encoded = codec.Encode(keys);
  ByteDictionary entities;
  std::vector<BucketRuns> runs;
  uint32_t code = 0;
  for (int64_t row = 0; row < encoded.rows(); ++row) {
    if (const std::string_view entity = encoded.prefix->GetView(row);
        row == 0 || !SameBytes(entity, entities.At(code))) {
      code = entities.Insert(entity);
      runs.resize(entities.size());
    }
    const int64_t number = buckets.NumberOf(encoded.last->Value(row));
    Append(runs[code], {number, number});
  }
  FilledBuckets filled;
  for (code = 0; code < entities.size(); ++code)
    filled.Add(codec.DecodePrefix(entities.At(code)), runs[code]);
  return filled;
}

void FilledBuckets::Add(const Values& entity, std::span<const BucketRun> runs) {
  // They mostly come in order.
  Entry& entry = entities_.try_emplace(entities_.end(), entity)->second;
  for (const BucketRun run : runs) Append(entry.runs, run);
  // Rows in no order would otherwise keep a run each.
  if (entry.runs.size() <= (2 * entry.merged_size) + 16) return;
  entry.runs = Merged(std::move(entry.runs));
  entry.merged_size = entry.runs.size();
}

void FilledBuckets::Add(const FilledBuckets& more) {
  for (const auto& [entity, entry] : more.entities_) Add(entity, entry.runs);
}

std::vector<std::pair<Values, BucketRuns>> FilledBuckets::Sorted() const {
  std::vector<std::pair<Values, BucketRuns>> sorted;
  for (const auto& [entity, entry] : entities_) sorted.emplace_back(entity, Merged(entry.runs));
  return sorted;
}

}  // namespace intarsia
