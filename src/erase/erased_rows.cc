#include "erase/erased_rows.h"

#include <algorithm>

#include "base/settings.h"
#include "catalog/retypes.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "keys/key_codec.h"
#include "parquet/decoder.h"

namespace intarsia {

ErasedRows::ErasedRows(const Filter& filter, const TableState& state)
    : filter_(filter, state.schema(), state.zone()),
      key_(state.KeyColumns()),
      version_(state.version()) {
  const TableMetadata& metadata = state.metadata();
  for (const MetadataItem& item : metadata.schemas) {
    const auto then = metadata.FindSchema(static_cast<int>(item.id));
    for (const Field& column : Concatenated(columns(), key_)) {
      if (const Field* old = RetypedFrom(metadata, *then, column))
        before_retypes_.emplace(column.id, *old);
    }
  }
  // An old file's statistics are those of the column's former field.
  predicate_ = before_retypes_.empty() ? filter_.predicate() : Predicate{Predicate::Op::kOpaque};
  CheckNames(state);
}

void ErasedRows::CheckNames(const TableState& state) const {
  const TableMetadata& metadata = state.metadata();
  for (const Snapshot& snapshot : metadata.AllSnapshots()) {
    const auto then = metadata.FindSchema(snapshot.schema_id.value_or(state.schema().id()));
    for (const Field& column : then ? columns() : Fields()) {
      const Field* old = then->FindColumn(column.name);
      if (old == nullptr || state.schema().FindRoute(old->id) != nullptr ||
          RetypedFrom(metadata, *then, column) == old)
        continue;
      throw UnsupportedError(
          Cat("The column '", column.name, "' was dropped and added again, and an earlier state ",
              "has the former one, which no filter can test. Nothing was changed. Filter on other ",
              "columns, such as the key."));
    }
  }
}

bool ErasedRows::IsOn(const Fields& columns) const {
  return std::ranges::all_of(this->columns(),
                             [&](const Field& column) { return HasField(columns, column.id); });
}

bool ErasedRows::AreAll(const Fields& columns, const std::function<bool(int)>& has) const {
  return std::ranges::all_of(columns, [&](const Field& column) {
    const auto [first, last] = before_retypes_.equal_range(column.id);
    return has(column.id) ||
           std::any_of(first, last, [&](const auto& old) { return has(old.second.id); });
  });
}

bool ErasedRows::HasTestedColumns(const Schema& schema) const {
  return AreAll(columns(), [&](int id) { return schema.FindRoute(id) != nullptr; });
}

bool ErasedRows::CanTellBy(const std::function<bool(int)>& has) const {
  return AreAll(columns(), has) || (goes_by_key() && AreAll(key_, has));
}

bool ErasedRows::CanTellBy(const Schema& schema) const {
  return CanTellBy([&](int id) { return schema.FindRoute(id) != nullptr; });
}

void ErasedRows::CheckStillFits(const TableState& state) const {
  for (const Field& column : Concatenated(columns(), key_)) {
    const FieldRoute* route = state.schema().FindRoute(column.id);
    if (route != nullptr && route->field->type == column.type) continue;
    throw ConflictError(Cat("The column '", column.name, "' was dropped or given another type ",
                            "meanwhile. Run ", Call("erase"), " again."),
                        version_, state.version());
  }
}

ErasedRows::Group ErasedRows::In(const FileReader& reader, size_t group) const {
  const auto column = [this, &reader, group](Field field) {
    const RowIndices none;  // So an ambiguous patch is searched like any other.
    field.required = false;
    const auto [first, last] = before_retypes_.equal_range(field.id);
    for (auto old = first; old != last; ++old) {
      if (reader.file()->FindColumn(old->second.id) ||
          !reader.version().NarrowedTo({old->second}).patches.empty())
        return ConvertRetyped(reader.Column(group, old->second, &none), old->second.type, field, 0);
    }
    return reader.Column(group, field, &none);
  };
  return {reader.group(group).rows, column};
}

ErasedRows::Group ErasedRows::In(const ParquetFile& file, size_t group) {
  const int64_t rows = file.groups()[group].rows;
  return {rows, [&file, group, rows](const Field& field) {
            const auto column = file.FindColumn(field.id);
            return column ? DecodeColumn(file, group, *column, field)
                          : NullArray(StoredType(field.type), rows);
          }};
}

Arrays ErasedRows::Read(const Group& group, const Fields& fields) {
  Arrays columns;
  for (const Field& field : fields) columns.push_back(group.column(field));
  return columns;
}

RowIndices ErasedRows::Matching(const Group& group) const {
  return filter_.Select(Read(group, columns()), group.rows);
}

ErasedRows::Find ErasedRows::Search(const Group& group, bool nulls_count) {
  const Arrays tested = Read(group, columns());
  const RowIndices rows = (nulls_count ? filter_ : by_values_).Select(tested, group.rows);
  if (rows.empty()) return Find::kNothing;
  if (goes_by_key()) {
    const Arrays key = TakeRows(Read(group, key_), rows);
    const auto encoded = EncodeRows(key, std::ssize(rows));
    const std::scoped_lock lock(mutex_);
    for (const uint32_t row :
         RowsWithoutNulls(key, key.size()).value_or(RowsExcept(std::ssize(rows))))
      keys_.Insert(encoded->GetView(row));
    if (keys_.size_bytes() > MemoryLimit() / 2) {
      throw InputError(Cat("The filter matches more keys than the memory limit",
                           " can hold. Raise that, filter on ", ListNames(NamesOf(key_)),
                           " alone, or erase in parts."));
    }
  }
  return is_on_key_ || !by_values_.Select(tested, group.rows).empty() ? Find::kValues
                                                                      : Find::kNulls;
}

RowIndices ErasedRows::KeysOf(const Group& group) const {
  RowIndices codes(group.rows, ByteDictionary::kAbsent);
  if (key_count() > 0) keys_.FindEach(*EncodeRows(Read(group, key_), group.rows), 0, codes);
  return codes;
}

void ErasedRows::Settle(const RowIndices& matching, const RowIndices& others) {
  const auto flags = [&](const RowIndices& keys) {
    std::vector<bool> set(key_count());
    for (const uint32_t key : keys) set[key] = true;
    return set;
  };
  if (flags(matching) != matches_now_ || flags(others) != stays_) ++revision_;
  matches_now_ = flags(matching);
  stays_ = flags(others);
}

RowIndices ErasedRows::Going(const Group& group) const {
  if (!goes_by_key()) return Matching(group);
  const Arrays tested = Read(group, columns());
  const RowIndices keys = KeysOf(group);
  // A row that matches by a null goes only if its key does, or if it has none to go by.
  const Arrays key = Read(group, key_);
  RowIndices by_nulls = filter_.Select(tested, group.rows);
  const auto whole = RowsWithoutNulls(key, key.size());
  std::erase_if(by_nulls, [&](uint32_t row) {
    if (keys[row] != ByteDictionary::kAbsent) return Stays(keys[row]);
    return !whole || std::ranges::binary_search(*whole, row);
  });
  const RowIndices matching = UnionOf(by_values_.Select(tested, group.rows), by_nulls);
  RowIndices by_key;
  for (uint32_t row = 0; row < group.rows; ++row) {
    if (keys[row] != ByteDictionary::kAbsent && !stays_[keys[row]]) by_key.push_back(row);
  }
  return UnionOf(matching, by_key);
}

}  // namespace intarsia
