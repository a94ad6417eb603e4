// A random table of ticks in files that overlap, and a plain model of it.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "fixtures.h"
#include "iceberg/value.h"
#include "random_data.h"

namespace intarsia {

// The entity `e`, the index `t` and the sequence `s`, with the value `v`. All are longs.
using TickKey = std::tuple<int64_t, int64_t, int64_t>;
using Ticks = std::map<TickKey, std::optional<int64_t>>;

inline Source SourceOfRows(const std::vector<std::string>& names, const std::vector<Values>& rows) {
  arrow::FieldVector fields;
  Arrays columns;
  for (const std::string& name : names) {
    Values values;
    for (const Values& row : rows) values.push_back(row[fields.size()]);
    fields.push_back(arrow::field(name, arrow::int64()));
    columns.push_back(ArrayFromValues(values, {TypeId::kLong}));
  }
  return SourceOf(fields, columns);
}

inline std::vector<Values> ValuesIn(const arrow::Table& table) {
  std::vector<Values> rows(table.num_rows());
  for (const auto& column : table.columns()) {
    for (size_t row = 0; const ArrayPtr& chunk : column->chunks()) {
      for (int64_t i = 0; i < chunk->length(); ++i) rows[row++].push_back(ValueAt(*chunk, i));
    }
  }
  return rows;
}

inline Values RowOf(const Ticks::value_type& tick) {
  const auto [entity, index, sequence] = tick.first;
  return {entity, index, sequence, tick.second ? Value(*tick.second) : Value()};
}

struct TickTable {
  TemporaryFolder folder;
  TimeSeriesTable table =
      TimeSeriesTable::Create(folder / "ticks", {.index = {.index_column = "t",
                                                           .index_type = "int64",
                                                           .entity_columns = {"e"},
                                                           .sequence_column = "s"}});
  Ticks model;

  // One entity has about half of the rows.
  TickTable(RandomData& random, int64_t files, int64_t rows_per_file) {
    for (int64_t file = 0; file < files; ++file) {
      const int64_t first = random.Between(-500, 500);
      std::vector<Values> rows;
      for (int64_t i = 0; i < rows_per_file; ++i) {
        const TickKey key(random.OneIn(2) ? 3 : random.Between(0, 20),
                          first + random.Between(0, 300), random.Between(-2, 2));
        const auto [tick, is_new] = model.emplace(
            key, random.OneIn(4) ? std::nullopt : std::optional(random.Between(0, 99)));
        if (is_new) rows.push_back(RowOf(*tick));
      }
      table.Append(SourceOfRows({"e", "t", "s", "v"}, rows),
                   {.max_rows_per_row_group = random.Between(rows_per_file / 8, rows_per_file)});
    }
    table.UpdateWhere("v = 7", {{"v", arrow::MakeScalar(int64_t{107})}}, UpdateMode::kPatch);
    table.DeleteWhere("v = 8", DeleteMode::kMergeOnRead);
    for (auto& [key, value] : model) value = value == 7 ? 107 : value;
    std::erase_if(model, [](const auto& tick) { return tick.second == 8; });
  }
};

}  // namespace intarsia
