#include "keys/key_join.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "base/settings.h"
#include "base/short_bytes.h"
#include "keys/key_bounds.h"
#include "keys/key_sort.h"

namespace intarsia {
namespace {

constexpr size_t kMaxExamples = 3;
// Rows of one key cannot be parted, so partitioning must stop somewhere.
constexpr int kMaxDepth = 4;

// Below the first level, rows are in encoded form. A source's are the prefix, the last, the values
// and the row's number in the source; a target's are the prefix, the last, the row and the unit.
struct SourceRows {
  EncodedKeys keys;
  Arrays values;
};
struct TargetRows {
  int64_t unit;
  EncodedKeys keys;
  std::optional<RowIndices> rows;
};
using SourceStream = std::function<std::optional<SourceRows>()>;
using TargetStream = std::function<void(const std::function<void(const TargetRows&)>&)>;

// As much of the source as fits in memory.
struct SourceRun {
  KeyTable keys;
  std::vector<Arrays> values;
  int64_t value_bytes = 0;
  int64_t first_row = 0;

  void Add(SourceRows rows) {
    keys.Add(rows.keys);
    value_bytes += SizeInBytes(rows.values);
    values.push_back(std::move(rows.values));
  }
  // Values are held twice while their batches are joined.
  bool is_full() const {
    return keys.size_bytes() + (2 * value_bytes) > MemoryLimit() / 4 * 3 ||
           keys.rows() > KeyTable::kMaxRows / 2;
  }
};

uint32_t PartitionCount(int depth) { return depth == 0 ? 64 : 8; }

uint32_t PartitionOf(uint64_t prefix_hash, int64_t last, int depth) {
  return static_cast<uint32_t>(MixBits(prefix_hash + depth, last) >> 40) % PartitionCount(depth);
}

class KeyJoin {
 public:
  KeyJoin(const KeyCodec& codec, const JoinOptions& options)
      : codec_(codec), options_(options), bounds_(codec) {}

  JoinResult Run(const JoinSource& source, const JoinTarget& target) {
    const size_t width = codec_.fields().size();
    const auto encoded_source = [&]() -> std::optional<SourceRows> {
      const auto columns = source();
      if (!columns) return std::nullopt;
      result_.source_rows += columns->at(0)->length();
      locates_ = options_.always_locate || columns->size() > width;
      return SourceRows{codec_.Encode(*columns),
                        {columns->begin() + std::ssize(codec_.fields()), columns->end()}};
    };
    const auto encoded_target = [&](const auto& visit) {
      target(bounds_.ToPredicate(), [&](TargetKeys keys) {
        if (auto valid = RowsWithoutNulls(keys.columns, width)) {
          keys.columns = TakeRows(keys.columns, *valid);
          keys.rows = Renumbered(*std::move(valid), keys.rows);
        }
        visit({keys.unit, codec_.Encode(keys.columns), std::move(keys.rows)});
      });
    };
    JoinLevel(encoded_source, encoded_target, 0);
    return std::move(result_);
  }

 private:
  static RowIndices Renumbered(RowIndices indices, const std::optional<RowIndices>& rows) {
    for (size_t i = 0; rows && i < indices.size(); ++i) indices[i] = (*rows)[indices[i]];
    return indices;
  }

  void JoinLevel(const SourceStream& source, const TargetStream& target, int depth) {
    auto run = std::make_unique<SourceRun>();
    std::unique_ptr<Spill> sources;
    const auto spill_run = [&] {
      if (!sources) sources = std::make_unique<Spill>();
      SpillRun(*run, *sources, depth);
      const int64_t next_row = run->first_row + run->keys.rows();
      run = std::make_unique<SourceRun>();
      run->first_row = next_row;
    };
    while (auto rows = source()) {
      run->Add(*std::move(rows));
      if (run->is_full() && depth < kMaxDepth && run->keys.rows() > 1) spill_run();
      CheckInterrupt();
    }
    if (depth == 0) result_.matches = std::make_shared<Matches>(sources != nullptr);
    if (!sources) return JoinInMemory(*run, target, depth);
    spill_run();
    Spill targets;
    target([&](const TargetRows& rows) { SpillTarget(rows, targets, depth); });
    for (uint32_t partition = 0; partition < PartitionCount(depth); ++partition) {
      JoinLevel(SpilledSource(*sources, partition), SpilledTarget(targets, partition), depth + 1);
    }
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
    target([&](const TargetRows& rows) {
      KeyTable::Hits hits = run.keys.Probe(rows.keys);
      if (!locates_ || hits.target_rows.empty()) return;
      result_.matches->Add(rows.unit, Renumbered(std::move(hits.target_rows), rows.rows), values,
                           std::move(hits.source_rows));
    });
    Tally(run.keys, row_numbers.get());
  }

  void Tally(const KeyTable& keys, const arrow::Array* row_numbers) {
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

  void SpillRun(SourceRun& run, Spill& spill, int depth) {
    const KeyTable& keys = run.keys;
    if (keys.rows() == 0) return;
    if (depth == 0) bounds_.Add(keys);
    const Arrays values = ConcatenateColumns(std::move(run.values));
    std::vector<uint64_t> hashes;
    for (uint32_t code = 0; code < keys.prefixes().size(); ++code) {
      hashes.push_back(HashBytes(keys.prefixes().At(code)));
    }
    std::vector<RowIndices> partitions(PartitionCount(depth));
    for (uint32_t row = 0; row < keys.rows(); ++row) {
      partitions[PartitionOf(hashes[keys.At(row).code], keys.At(row).last, depth)].push_back(row);
    }
    ParallelFor(partitions.size(), [&](size_t partition) {
      const RowIndices& rows = partitions[partition];
      if (rows.empty()) return;
      Arrays columns = keys.Export(rows).arrays();
      for (const ArrayPtr& column : values) columns.push_back(TakeRows(column, rows));
      if (depth == 0) {
        std::vector<int64_t> numbers(rows.begin(), rows.end());
        for (int64_t& number : numbers) number += run.first_row;
        columns.push_back(ArrayOf(std::move(numbers)));
      }
      spill.Add(static_cast<int64_t>(partition), columns);
    });
  }

  static void SpillTarget(const TargetRows& target, Spill& spill, int depth) {
    std::vector<RowIndices> partitions(PartitionCount(depth));
    for (uint32_t row = 0; row < target.keys.rows(); ++row) {
      const uint64_t hash = HashBytes(target.keys.prefix->GetView(row));
      partitions[PartitionOf(hash, target.keys.last->Value(row), depth)].push_back(row);
    }
    for (int64_t partition = 0; RowIndices& rows : partitions) {
      if (!rows.empty()) {
        Arrays columns = TakeRows(target.keys.arrays(), rows);
        columns.push_back(ArrayOf(Renumbered(rows, target.rows)));
        columns.push_back(ArrayOf(std::vector<int64_t>(rows.size(), target.unit)));
        spill.Add(partition, columns);
      }
      ++partition;
    }
  }

  static SourceStream SpilledSource(const Spill& spill, int64_t partition) {
    return [&spill, partition, next = size_t{0}]() mutable -> std::optional<SourceRows> {
      if (next == spill.BatchCount(partition)) return std::nullopt;
      const Arrays columns = spill.Read(partition, next++);
      return SourceRows{EncodedKeys::From(columns), {columns.begin() + 2, columns.end()}};
    };
  }

  static TargetStream SpilledTarget(const Spill& spill, int64_t partition) {
    return [&spill, partition](const auto& visit) {
      ParallelFor(spill.BatchCount(partition), [&](size_t batch) {
        const Arrays columns = spill.Read(partition, batch);
        const auto rows = ValuesOf<uint32_t>(*columns[2]);
        visit({ValuesOf<int64_t>(*columns[3])[0], EncodedKeys::From(columns),
               RowIndices(rows.begin(), rows.end())});
      });
    };
  }

  const KeyCodec& codec_;
  JoinOptions options_;
  KeyBounds bounds_;
  bool locates_ = false;
  JoinResult result_;
};

}  // namespace

JoinResult JoinKeys(const KeyCodec& codec, const JoinSource& source, const JoinTarget& target,
                    const JoinOptions& options) {
  return KeyJoin(codec, options).Run(source, target);
}

}  // namespace intarsia
