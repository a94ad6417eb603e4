#include "keys/key_join.h"

#include <algorithm>
#include <numeric>

#include <mutex>
#include "base/parallel.h"
#include "base/settings.h"
#include "keys/key_bounds.h"
#include "keys/key_partitions.h"

namespace intarsia {
namespace {

constexpr size_t kMaxExamples = 3;
// Rows of one key cannot be parted, so partitioning must stop somewhere.
constexpr int kMaxDepth = 4;

// Few enough to stay in the cache while they are partitioned.
constexpr uint32_t kSliceRows = 1 << 19;

// A source's columns are its values, and below the first level each row's number in the source. A
// target's only column, if it has one, is each key's row in its unit.
using SourceStream = std::function<std::optional<KeyedRows>()>;
using TargetStream = std::function<void(const std::function<void(KeyedRows)>&)>;

// As much of the source as fits in memory.
struct SourceRun {
  KeyTable keys;
  std::vector<Arrays> values;
  int64_t value_bytes = 0;
  int64_t first_row = 0;

  void Add(KeyedRows rows) {
    keys.Add(rows.keys);
    value_bytes += SizeInBytes(rows.columns);
    values.push_back(std::move(rows.columns));
  }
  // Values are held twice while their batches are joined.
  int64_t size_bytes() const { return keys.size_bytes() + (2 * value_bytes); }
};

// The items of `rows` at these indices. With no rows, each index stands for itself.
RowIndices Renumbered(RowIndices indices, const Arrays& rows) {
  if (rows.empty()) return indices;
  const auto numbers = ValuesOf<uint32_t>(*rows[0]);
  for (uint32_t& index : indices) index = numbers[index];
  return indices;
}

class KeyJoin {
 public:
  KeyJoin(const KeyCodec& codec, const JoinOptions& options)
      : codec_(codec), options_(options), bounds_(codec) {}

  JoinResult Run(const JoinSource& source, const JoinTarget& target) {
    const size_t width = codec_.fields().size();
    const auto encoded_source = [&]() -> std::optional<KeyedRows> {
      const auto columns = source();
      if (!columns) return std::nullopt;
      KeyedRows rows{codec_.Encode(*columns),
                     {columns->begin() + std::ssize(codec_.fields()), columns->end()}};
      result_.source_rows += rows.keys.rows();
      result_.value_bytes += SizeInBytes(rows.columns);
      locates_ = options_.always_locate || !rows.columns.empty();
      return rows;
    };
    const auto encoded_target = [&](const auto& visit) {
      target(bounds_.ToPredicate(), [&](TargetKeys keys) {
        Arrays rows = keys.rows ? Arrays{ArrayOf(*std::move(keys.rows))} : Arrays();
        if (auto valid = RowsWithoutNulls(keys.columns, width)) {
          keys.columns = TakeRows(keys.columns, *valid);
          rows = {ArrayOf(Renumbered(*std::move(valid), rows))};
        }
        visit({codec_.Encode(keys.columns), std::move(rows), keys.unit});
      });
    };
    JoinLevel(encoded_source, encoded_target, 0, MemoryLimit() / 4 * 3);
    return std::move(result_);
  }

 private:
  void JoinLevel(const SourceStream& source, const TargetStream& target, int depth,
                 int64_t budget_bytes) {
    auto run = std::make_unique<SourceRun>();
    std::optional<KeyPartitions> partitions;
    int64_t spilled_bytes = 0;
    const auto spill_run = [&] {
      if (!partitions) partitions.emplace(depth);
      spilled_bytes += run->size_bytes();
      SpillRun(*run, *partitions, depth);
      const int64_t next_row = run->first_row + run->keys.rows();
      run = std::make_unique<SourceRun>();
      run->first_row = next_row;
    };
    while (auto rows = source()) {
      run->Add(*std::move(rows));
      const bool is_full =
          run->size_bytes() > budget_bytes ||
          run->keys.rows() > (partitions ? 2 * kSliceRows : KeyTable::kMaxRows / 2);
      if (is_full && depth < kMaxDepth && run->keys.rows() > 1) spill_run();
      CheckInterrupt();
    }
    if (depth == 0)
      result_.matches = std::make_shared<Matches>(
          partitions.has_value(), result_.value_bytes / std::max<int64_t>(1, result_.source_rows));
    if (!partitions) return JoinInMemory(*run, target, depth);
    spill_run();
    target([&](KeyedRows rows) {
      if (rows.columns.empty()) rows.columns = {ArrayOf(RowsExcept(rows.keys.rows()))};
      partitions->Add(JoinSide::kTarget, rows);
    });
    JoinPartitions(*partitions, spilled_bytes, depth + 1, budget_bytes);
  }

  // As many at a time as fit, with room for one that is twice the mean size.
  void JoinPartitions(KeyPartitions& partitions, int64_t source_bytes, int depth,
                      int64_t budget_bytes) {
    const auto lanes =
        std::clamp<size_t>(budget_bytes * partitions.size() / (2 * source_bytes), 1, ThreadCount());
    ParallelFor(lanes, [&](size_t lane) {
      for (size_t partition = lane; partition < partitions.size(); partition += lanes) {
        JoinLevel(SpilledSource(partitions, partition), SpilledTarget(partitions, partition), depth,
                  budget_bytes / static_cast<int64_t>(lanes));
        partitions.Release(partition);
      }
    });
  }

  void JoinInMemory(SourceRun& run, const TargetStream& target, int depth) {
    if (run.keys.rows() == 0) return;
    if (depth == 0) bounds_.Add(run.keys);
    Arrays values = ConcatenateColumns(std::move(run.values));
    ArrayPtr row_numbers;
    if (depth > 0) {
      row_numbers = values.back();
      values.pop_back();
    }
    run.keys.Build(options_.last_wins);
    target([&](const KeyedRows& rows) {
      KeyTable::Hits hits = run.keys.Probe(rows.keys);
      if (!locates_ || hits.target_rows.empty()) return;
      result_.matches->Add(rows.unit, Renumbered(std::move(hits.target_rows), rows.columns), values,
                           std::move(hits.source_rows));
    });
    Tally(run.keys, row_numbers.get());
  }

  void Tally(const KeyTable& keys, const arrow::Array* row_numbers) {
    const std::scoped_lock lock(mutex_);
    if (options_.list_unmatched) result_.is_unmatched.resize(result_.source_rows);
    for (uint32_t row = 0; row < keys.rows(); ++row) {
      const KeyTable::Entry& entry = keys.At(row);
      Finding* finding = entry.hits == 1 ? &result_.matched : &result_.ambiguous;
      if (entry.hits == 0) finding = &result_.unmatched;
      if (entry.hits == KeyTable::kRepeated) finding = &result_.repeated;
      ++finding->count;
      const int64_t number = row_numbers != nullptr ? ValuesOf<int64_t>(*row_numbers)[row] : row;
      if (options_.list_unmatched && entry.hits == 0) result_.is_unmatched[number] = true;
      auto& examples = finding->examples;
      if (examples.size() == kMaxExamples && examples.back().source_row < number) continue;
      examples.push_back({number, codec_.Decode(keys.prefixes().At(entry.code), entry.last)});
      std::ranges::sort(examples, {}, &Finding::Example::source_row);
      examples.resize(std::min(examples.size(), kMaxExamples));
    }
  }

  void SpillRun(SourceRun& run, KeyPartitions& partitions, int depth) {
    const KeyTable& keys = run.keys;
    if (keys.rows() == 0) return;
    if (depth == 0) bounds_.Add(keys);
    const Arrays values = ConcatenateColumns(std::move(run.values));
    for (uint32_t first = 0; first < keys.rows(); first += kSliceRows) {
      const uint32_t count = std::min(kSliceRows, keys.rows() - first);
      KeyedRows rows{keys.Export(first, count), SliceRows(values, first, count)};
      if (depth == 0) {
        std::vector<int64_t> numbers(count);
        std::iota(numbers.begin(), numbers.end(), run.first_row + first);
        rows.columns.push_back(ArrayOf(std::move(numbers)));
      }
      partitions.Add(JoinSide::kSource, rows);
    }
  }

  static SourceStream SpilledSource(const KeyPartitions& rows, size_t partition) {
    return [&rows, partition, next = size_t{0}]() mutable {
      return next < rows.BatchCount(JoinSide::kSource, partition)
                 ? std::optional(rows.Read(JoinSide::kSource, partition, next++))
                 : std::nullopt;
    };
  }

  static TargetStream SpilledTarget(const KeyPartitions& rows, size_t partition) {
    return [&rows, partition](const auto& visit) {
      ParallelFor(rows.BatchCount(JoinSide::kTarget, partition),
                  [&](size_t batch) { visit(rows.Read(JoinSide::kTarget, partition, batch)); });
    };
  }

  const KeyCodec& codec_;
  JoinOptions options_;
  KeyBounds bounds_;
  bool locates_ = false;
  std::mutex mutex_;
  JoinResult result_;
};

}  // namespace

JoinResult JoinKeys(const KeyCodec& codec, const JoinSource& source, const JoinTarget& target,
                    const JoinOptions& options) {
  return KeyJoin(codec, options).Run(source, target);
}

}  // namespace intarsia
