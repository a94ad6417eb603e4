#include "intarsia/builders.h"

#include "bindings.h"
#include "streams.h"

namespace intarsia::python {

void BindBuilders(nb::module_& module) {
  nb::class_<AppendTransaction>(module, "AppendTransaction")
      .def(
          "add",
          [](AppendTransaction& append, const IteratorSource& source) {
            append.Add(source.batches);
          },
          WithoutGil())
      .def("add_data_file", &AppendTransaction::AddDataFile, WithoutGil())
      .def("retries", &AppendTransaction::retries)
      .def("set_retries", &AppendTransaction::set_retries)
      .def("commit", &AppendTransaction::Commit, WithoutGil());

  // The steps only take note of a change, and return the object that they were called on.
  constexpr auto kSelf = nb::rv_policy::none;
  nb::class_<SchemaUpdate>(module, "SchemaUpdate")
      .def("add_column", &SchemaUpdate::AddColumn, kSelf)
      .def("rename_column", &SchemaUpdate::RenameColumn, kSelf)
      .def("drop_column", &SchemaUpdate::DropColumn, kSelf)
      .def("widen_column", &SchemaUpdate::WidenColumn, kSelf)
      .def("make_optional", &SchemaUpdate::MakeOptional, kSelf)
      .def("move_first", &SchemaUpdate::MoveFirst, kSelf)
      .def("move_before", &SchemaUpdate::MoveBefore, kSelf)
      .def("move_after", &SchemaUpdate::MoveAfter, kSelf)
      .def("commit", &SchemaUpdate::Commit, WithoutGil());
}

}  // namespace intarsia::python
