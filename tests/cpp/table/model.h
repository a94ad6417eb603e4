// A time series in memory, to compare a real one with.
#pragma once

#include <arrow/api.h>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "base/arrays.h"
#include "intarsia/options.h"

namespace intarsia {

// Every value stands for a number, whatever the column's type.
using Cell = std::optional<int64_t>;

struct ModelColumn {
  int id = 0;
  std::string name;
  ArrowType type;  // int32, int64, float64, utf8, or a list of int64.
};

using ModelKey = std::pair<int64_t, int64_t>;  // The columns `device` and `t`.
using ModelRow = std::map<int, int64_t>;       // By column id, without the nulls.
using ModelRows = std::map<ModelKey, ModelRow>;

Cell CellOf(const ModelRow& row, const ModelColumn& column);
ArrayPtr ArrayOfCells(const std::vector<Cell>& cells, const ArrowType& type);
std::vector<Cell> CellsOf(const arrow::Table& table, const std::string& column);

struct Model {
  std::vector<ModelColumn> columns;
  ModelRows rows;

  // Without the values of dropped columns.
  ModelRows Visible() const;
  // Fails the test if a key occurs twice.
  ModelRows Read(const arrow::Table& table) const;
  // Lays the source's cells over the row that has its key, or adds that row.
  void Set(const ModelRows& source, const std::vector<ModelColumn>& assigned);
};

Source SourceOf(const ModelRows& rows, const std::vector<ModelColumn>& columns);

}  // namespace intarsia
