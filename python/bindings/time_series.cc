#include "bindings.h"

namespace intarsia::python {
namespace {

using Row = std::shared_ptr<arrow::RecordBatch>;
using Rows = std::optional<std::vector<Row>>;
using Text = std::optional<std::string>;

Entities EntitiesOf(const Rows& rows) {
  if (!rows) return std::nullopt;
  std::vector<Constants> entities;
  for (const Row& row : *rows) entities.push_back(ConstantsOf(*row));
  return entities;
}

std::shared_ptr<arrow::Table> Latest(const Table& table,
                                     const std::optional<std::vector<std::string>>& columns,
                                     const Rows& entities) {
  return TimeSeriesTable(table).Latest({columns, EntitiesOf(entities)});
}

void MakeCoverageOptions(CoverageOptions* self, const Row& range, const Rows& entities,
                         const Text& every, const Text& column) {
  Constants ends = ConstantsOf(*range);
  new (self) CoverageOptions{ends["start"], ends["end"], EntitiesOf(entities), every, column};
}

}  // namespace

Constants ConstantsOf(const arrow::RecordBatch& row) {
  Constants values;
  for (int i = 0; i < row.num_columns(); ++i)
    values[row.column_name(i)] = row.column(i)->GetScalar(0).ValueOr(nullptr);
  return values;
}

void BindTimeSeries(nb::module_& module, nb::class_<Table>& table) {
  using Options = const CoverageOptions&;
  nb::class_<CoverageOptions>(module, "CoverageOptions").def("__init__", &MakeCoverageOptions);
  table.def("latest", &Latest, WithoutGil())
      .def(
          "coverage",
          [](const Table& self, Options options) {
            return TimeSeriesTable(self).Coverage(options);
          },
          WithoutGil())
      .def(
          "coverage_span",
          [](const Table& self, Options options) {
            return TimeSeriesTable(self).CoverageSpan(options);
          },
          WithoutGil())
      .def(
          "gaps",
          [](const Table& self, Options options) { return TimeSeriesTable(self).Gaps(options); },
          WithoutGil())
      .def(
          "last_full_window",
          [](const Table& self, const std::string& length, Options options) {
            return TimeSeriesTable(self).LastFullWindow(length, options);
          },
          WithoutGil());
}

}  // namespace intarsia::python
