#include "keys/key_join.h"

#include <algorithm>
#include <numeric>

#include <mutex>
#include "base/parallel.h"
#include "base/runs.h"
#include "base/settings.h"
#include "keys/key_bounds.h"
#include "keys/key_partitions.h"

namespace intarsia {
namespace {

constexpr size_t kMaxExamples = 3;
// Keys may share a hash, so partitioning must stop somewhere.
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
      target(bounds_.ToPredicate(), [&](TargetKeys keys) { visit(Encode(std::move(keys))); });
    };
    JoinLevel(encoded_source, encoded_target, 0, MemoryLimit() / 4 * 3);
    return std::move(result_);
  }

 private:
  KeyedRows Encode(TargetKeys keys) const {
    Arrays rows = keys.rows ? Arrays{ArrayOf(*std::move(keys.rows))} : Arrays();
    if (keys.run_ends) {
      const Runs runs{keys.columns, *std::move(keys.run_ends)};
      if (std::ranges::all_of(keys.columns, [](auto& one) { return one->null_count() == 0; })) {
        EncodedKeys encoded = codec_.Encode(keys.columns);
        encoded.prefix_of_row =
            std::static_pointer_cast<arrow::UInt32Array>(ArrayOf(runs.RunOfEachRow()));
        return {std::move(encoded), std::move(rows), keys.unit};
      }
      for (size_t i = 0; i + 1 < keys.columns.size(); ++i) keys.columns[i] = runs.Expand(i);
    }
    if (auto valid = RowsWithoutNulls(keys.columns, codec_.fields().size())) {
      keys.columns = TakeRows(keys.columns, *valid);
      rows = {ArrayOf(Renumbered(*std::move(valid), rows))};
    }
    return {codec_.Encode(keys.columns), std::move(rows), keys.unit};
  }

  void JoinLevel(const SourceStream& source, const TargetStream& target, int depth,
                 int64_t budget_bytes) {
    auto run = std::make_unique<SourceRun>();
    std::optional<KeyPartitions> partitions;
    int64_t spilled_bytes = 0;
    const auto spill_run = [&] {
      if (!partitions) partitions.emplace(depth, run->keys.prefixes().size());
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
      CheckInterrupt();
      if (!is_full || run->keys.rows() == 1) continue;
      // Rows of one key cannot be parted, and are the usual reason for a partition to be too large.
      if (depth > 0) run = WithoutRepeats(*run);
      if (depth < kMaxDepth && (depth == 0 || 2 * run->size_bytes() > budget_bytes || partitions))
        spill_run();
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

  // Below the first level. The repeated rows are counted, and go no further.
  std::unique_ptr<SourceRun> WithoutRepeats(SourceRun& run) {
    const Arrays values = ConcatenateColumns(std::move(run.values));
    run.keys.Build(options_.last_wins);
    Tally(run.keys, values.back().get(), /*only_repeats=*/true);
    RowIndices rows;
    RowIndices codes;
    std::vector<int64_t> last;
    for (uint32_t code = 0; code < run.keys.prefixes().size(); ++code) {
      for (const KeyTable::Entry& entry : run.keys.EntriesOf(code)) {
        if (entry.hits == KeyTable::kRepeated) continue;
        rows.push_back(entry.row);
        codes.push_back(code);
        last.push_back(entry.last);
      }
    }
    auto rest = std::make_unique<SourceRun>();
    rest->Add({{run.keys.prefixes().AsArray(), AsInt64(*ArrayOf(std::move(last))),
                std::static_pointer_cast<arrow::UInt32Array>(ArrayOf(std::move(codes)))},
               TakeRows(values, rows)});
    return rest;
  }

  void Tally(const KeyTable& keys, const arrow::Array* row_numbers, bool only_repeats = false) {
    struct Row {
      int64_t rank;
      uint32_t code;
      int64_t last;
    };
    const std::array findings = {&result_.unmatched, &result_.matched, &result_.ambiguous,
                                 &result_.repeated};
    std::array<std::vector<Row>, 4> firsts;
    const int64_t* numbers = row_numbers ? ValuesOf<int64_t>(*row_numbers).data() : nullptr;
    // Rows mostly keep the source's order, and then few of their numbers need be fetched.
    const bool is_in_order = numbers == nullptr || std::is_sorted(numbers, numbers + keys.rows());
    const auto number_of = [&](int64_t row) { return numbers != nullptr ? numbers[row] : row; };
    std::array<int64_t, 4> counts{};
    std::vector<bool> is_unmatched(options_.list_unmatched ? keys.rows() : 0);
    for (uint32_t code = 0; code < keys.prefixes().size(); ++code) {
      for (const KeyTable::Entry& entry : keys.EntriesOf(code)) {
        const size_t fate = entry.hits == KeyTable::kRepeated ? 3 : std::min(entry.hits, 2U);
        if (only_repeats && fate != 3) continue;
        ++counts[fate];
        if (options_.list_unmatched && fate == 0) is_unmatched[entry.row] = true;
        const int64_t rank = is_in_order ? entry.row : numbers[entry.row];
        std::vector<Row>& rows = firsts[fate];
        if (rows.size() == kMaxExamples && rows.back().rank < rank) continue;
        if (rows.size() == kMaxExamples) rows.pop_back();
        rows.insert(std::ranges::lower_bound(rows, rank, {}, &Row::rank), {rank, code, entry.last});
      }
    }
    const std::scoped_lock lock(mutex_);
    if (options_.list_unmatched) result_.is_unmatched.resize(result_.source_rows);
    for (size_t row = 0; counts[0] > 0 && row < is_unmatched.size(); ++row) {
      if (is_unmatched[row]) result_.is_unmatched[number_of(static_cast<int64_t>(row))] = true;
    }
    for (size_t fate = 0; fate < findings.size(); ++fate) {
      findings[fate]->count += counts[fate];
      auto& examples = findings[fate]->examples;
      for (const auto [rank, code, last] : firsts[fate])
        examples.push_back(
            {is_in_order ? number_of(rank) : rank, codec_.Decode(keys.prefixes().At(code), last)});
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
