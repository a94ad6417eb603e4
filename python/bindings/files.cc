#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "intarsia/read_file.h"
#include "streams.h"

namespace intarsia::python {

void BindFiles(nb::module_& module) {
  nb::enum_<DateOrder>(module, "DateOrder")
      .value("DMY", DateOrder::kDayMonthYear)
      .value("MDY", DateOrder::kMonthDayYear)
      .value("YMD", DateOrder::kYearMonthDay);
  nb::enum_<RepeatedHour>(module, "RepeatedHour")
      .value("ERROR", RepeatedHour::kRefuse)
      .value("FIRST", RepeatedHour::kFirst)
      .value("SECOND", RepeatedHour::kSecond)
      .value("IN_ORDER", RepeatedHour::kInOrder);

  nb::class_<ReadFileOptions>(module, "ReadFileOptions")
      .def(nb::init<>())
      .def_rw("schema", &ReadFileOptions::schema)
      .def_rw("keys", &ReadFileOptions::keys)
      .def_rw("encoding", &ReadFileOptions::encoding)
      .def_rw("delimiter", &ReadFileOptions::delimiter)
      .def_rw("quotes", &ReadFileOptions::quotes)
      .def_rw("header_line", &ReadFileOptions::header_line)
      .def_rw("data_line", &ReadFileOptions::data_line)
      .def_rw("column_names", &ReadFileOptions::column_names)
      .def_rw("null_values", &ReadFileOptions::null_values)
      .def_rw("decimal", &ReadFileOptions::decimal)
      .def_rw("date_order", &ReadFileOptions::date_order)
      .def_rw("timezone", &ReadFileOptions::timezone)
      .def_rw("repeated_hour", &ReadFileOptions::repeated_hour);

  module.def(
      "read_files",
      [](const std::vector<std::string>& paths, const ReadFileOptions& options) {
        const auto rows = ReadFiles(paths, options);
        return std::pair(Reader(rows), rows->row_count());
      },
      WithoutGil());
}

}  // namespace intarsia::python
