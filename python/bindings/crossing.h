// Between the user's pyarrow and our own copy of Arrow, which may be of another version. So no
// object is shared: schemas cross as IPC messages, and data through the C interface, uncopied.
//
// All of these need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <arrow/type_fwd.h>

#include <memory>

namespace intarsia::python {

namespace nb = nanobind;

// Each takes the pyarrow class of the same name. A type that cannot cross is far beyond the limits
// of a table, and is refused as the table would.
void FromPyarrow(nb::handle object, std::shared_ptr<arrow::Schema>& schema);
void FromPyarrow(nb::handle object, std::shared_ptr<arrow::DataType>& type);
void FromPyarrow(nb::handle object, std::shared_ptr<arrow::RecordBatch>& batch);
void FromPyarrow(nb::handle object, std::shared_ptr<arrow::Scalar>& scalar);

nb::object ToPyarrow(const std::shared_ptr<arrow::Schema>& schema);
nb::object ToPyarrow(const std::shared_ptr<arrow::RecordBatch>& batch);
nb::object ToPyarrow(const std::shared_ptr<arrow::Table>& table);

nb::handle Pyarrow();

}  // namespace intarsia::python
