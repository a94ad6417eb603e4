#include "ingest/arrivals.h"

#include "base/parallel.h"
#include "edit/columns.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"

namespace intarsia {

Arrivals::Arrivals(const TableState& target, const Parts& parts, Duplicates duplicates)
    : given_rows(RowCountOf(parts)), key(RowKeyOf(target)) {
  Gather(target.schema(), parts);
  is_whole.resize(size());
  if (key.empty() || size() == 0) return;
  if (target.key() && target.key()->spec.index_granularity) buckets.emplace(*target.key());
  if (RiseForEachEntity()) return;
  ByteDictionary distinct;
  winner_of_row_ = CodesOf(*EncodeRows(InBuckets(KeyColumns()), size()), distinct);
  if (distinct.size() < size()) KeepOneForEachBucket(distinct.size(), duplicates);
}

const ArrayPtr& Arrivals::ColumnOf(const Field& field) const {
  return columns.at(std::ranges::find(fields, field.id, &Field::id) - fields.begin());
}

Arrays Arrivals::KeysOf(const RowIndices& winners) const {
  return InBuckets(TakeRows(KeyColumns(), winners));
}

Arrays Arrivals::KeyColumns() const {
  Arrays keys;
  for (const Field& field : key) keys.push_back(ColumnOf(field));
  return keys;
}

Arrays Arrivals::InBuckets(Arrays keys) const {
  if (buckets) keys.back() = buckets->Starts(keys.back());
  return keys;
}

// Most rows come in the order of time, which shows that none repeats at a tenth of a hash table's
// cost. Slices stay in the cache, and need no fresh memory.
bool Arrivals::RiseForEachEntity() const {
  constexpr int64_t kSliceRows = 1 << 13;
  const KeyCodec codec(key);
  const Arrays all = KeyColumns();
  ByteDictionary entities;
  std::vector<int64_t> newest;
  for (int64_t begin = 0; begin < size(); begin += kSliceRows) {
    const EncodedKeys keys =
        codec.Encode(InBuckets(SliceRows(all, begin, std::min(kSliceRows, size() - begin))));
    const std::vector<uint32_t> codes = CodesOf(*keys.prefix, entities);
    newest.resize(entities.size(), INT64_MIN);
    for (int64_t row = 0; row < keys.rows(); ++row) {
      if (std::exchange(newest[codes[row]], keys.last->Value(row)) >= keys.last->Value(row))
        return false;
    }
  }
  return true;
}

void Arrivals::Gather(const Schema& schema, const Parts& parts) {
  std::set<std::string_view> names;
  for (const Part& part : parts) {
    for (const auto& [name, column] : part.converted->columns) names.insert(name);
  }
  std::ranges::copy_if(schema.fields(), std::back_inserter(fields),
                       [&](const Field& field) { return names.contains(field.name); });
  columns.resize(fields.size());
  absent.resize(fields.size());
  const auto gather = [&](size_t i) {
    Arrays pieces;
    int64_t offset = 0;
    for (const Part& part : parts) {
      const auto given = part.converted->columns.find(fields[i].name);
      const GivenColumn column =
          given != part.converted->columns.end()
              ? given->second
              : GivenColumn{NullArray(StoredType(fields[i].type), part.size()),
                            RowsExcept(part.size())};
      pieces.push_back(column.values);
      if (!column.absent.empty()) absent[i].resize(given_rows);
      for (const uint32_t row : column.absent) absent[i][offset + row] = true;
      offset += part.size();
    }
    columns[i] = ConcatenateArrays(pieces);
  };
  // Waking the workers costs more than a small flush does.
  if (given_rows > 10'000) {
    ParallelFor(fields.size(), gather);
  } else {
    for (size_t i = 0; i < fields.size(); ++i) gather(i);
  }
}

void Arrivals::KeepOneForEachBucket(uint32_t count, Duplicates duplicates) {
  constexpr uint32_t kNone = UINT32_MAX;
  const auto index = buckets ? AsInt64(*ColumnOf(key.back())) : nullptr;
  RowIndices winners(count, kNone);
  RowIndices merged_with(size(), kNone);  // The earlier row that has the very same key.
  is_whole.assign(count, false);
  for (uint32_t row = 0; row < size(); ++row) {
    uint32_t& winner = winners[winner_of_row_[row]];
    if (winner != kNone && duplicates != Duplicates::kLast) continue;
    if (winner != kNone && index && index->Value(winner) != index->Value(row)) {
      is_whole[winner_of_row_[row]] = true;
    } else {
      merged_with[row] = winner;
    }
    winner = row;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    RowIndices picks = winners;
    std::vector<bool> still_absent;
    for (size_t winner = 0; !absent[i].empty() && winner < count; ++winner) {
      uint32_t& row = picks[winner];
      while (absent[i][row] && merged_with[row] != kNone) row = merged_with[row];
      still_absent.push_back(absent[i][row]);
    }
    columns[i] = TakeRows(columns[i], picks);
    absent[i] = std::move(still_absent);
  }
}

}  // namespace intarsia
