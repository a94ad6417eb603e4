#include "table/model.h"

#include <gtest/gtest.h>
#include "base/status.h"
#include "base/text.h"
#include "fixtures.h"

namespace intarsia {

Cell CellOf(const ModelRow& row, const ModelColumn& column) {
  return row.contains(column.id) ? Cell(row.at(column.id)) : std::nullopt;
}

ArrayPtr ArrayOfCells(const std::vector<Cell>& cells, const ArrowType& type) {
  std::vector<std::string> items;
  for (const Cell cell : cells) {
    if (!cell) {
      items.emplace_back("null");
    } else if (type->id() == arrow::Type::STRING) {
      items.push_back(Cat("\"", *cell, "\""));
    } else {
      items.push_back(type->id() == arrow::Type::LIST ? Cat("[", *cell, ", 7]") : Cat(*cell));
    }
  }
  return FromJson(type, Cat("[", Join(items, ","), "]"));
}

std::vector<Cell> CellsOf(const arrow::Table& table, const std::string& column) {
  std::vector<Cell> cells;
  for (const ArrayPtr& chunk : table.GetColumnByName(column)->chunks()) {
    const auto* lists = dynamic_cast<const arrow::ListArray*>(chunk.get());
    const ArrayPtr numbers = lists ? lists->values() : CastArray(chunk, arrow::int64());
    for (int64_t row = 0; row < chunk->length(); ++row) {
      cells.push_back(chunk->IsValid(row) ? Cell(ValuesOf<int64_t>(
                                                *numbers)[lists ? lists->value_offset(row) : row])
                                          : std::nullopt);
    }
  }
  return cells;
}

ModelRows Model::Visible() const {
  ModelRows visible;
  for (const auto& [key, row] : rows) {
    ModelRow& kept = visible[key];
    for (const ModelColumn& column : columns) {
      if (const Cell cell = CellOf(row, column)) kept[column.id] = *cell;
    }
  }
  return visible;
}

ModelRows Model::Read(const arrow::Table& table) const {
  const auto devices = CellsOf(table, "device");
  const auto times = CellsOf(table, "t");
  ModelRows found;
  for (size_t i = 0; i < times.size(); ++i)
    EXPECT_TRUE(found.try_emplace({*devices[i], *times[i]}).second);
  for (const ModelColumn& column : columns) {
    const auto cells = CellsOf(table, column.name);
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i]) found[{*devices[i], *times[i]}][column.id] = *cells[i];
    }
  }
  return found;
}

void Model::Set(const ModelRows& source, const std::vector<ModelColumn>& assigned) {
  for (const auto& [key, values] : source) {
    ModelRow& row = rows[key];
    for (const ModelColumn& column : assigned) {
      row.erase(column.id);
      if (const Cell cell = CellOf(values, column)) row[column.id] = *cell;
    }
  }
}

Source SourceOf(const ModelRows& rows, const std::vector<ModelColumn>& columns) {
  std::vector<std::vector<Cell>> cells(2 + columns.size());
  // Backwards, so that nothing can rely on a sorted source.
  for (auto it = rows.rbegin(); it != rows.rend(); ++it) {
    cells[0].emplace_back(it->first.first);
    cells[1].emplace_back(it->first.second);
    for (size_t i = 0; i < columns.size(); ++i)
      cells[2 + i].push_back(CellOf(it->second, columns[i]));
  }
  arrow::FieldVector fields = {arrow::field("device", arrow::utf8()),
                               arrow::field("t", arrow::int64())};
  for (const ModelColumn& column : columns)
    fields.push_back(arrow::field(column.name, column.type));
  Arrays arrays;
  for (size_t i = 0; i < fields.size(); ++i)
    arrays.push_back(ArrayOfCells(cells[i], fields[i]->type()));
  return SourceOf(fields, arrays);
}

}  // namespace intarsia
