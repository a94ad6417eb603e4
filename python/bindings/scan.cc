#include "intarsia/scan.h"

#include <arrow/compute/initialize.h>

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/key_value_metadata.h>

#include "base/status.h"
#include "bindings.h"
#include "expr/sql_floats.h"
#include "intarsia/errors.h"
#include "streams.h"

namespace intarsia::python {
namespace {

using arrow::compute::Expression;

// Before Arrow follows it on the stack. Its calls are listed in the metadata of an IPC file.
void CheckDepth(const std::shared_ptr<arrow::Buffer>& bytes) {
  const auto file =
      arrow::ipc::RecordBatchFileReader::Open(std::make_shared<arrow::io::BufferReader>(bytes));
  const auto steps = file.ok() ? (*file)->schema()->metadata() : nullptr;
  for (int64_t i = 0, depth = 0; steps && i < steps->size(); ++i) {
    depth += steps->key(i) == "call" ? 1 : steps->key(i) == "end" ? -1 : 0;
    CheckFilterDepth(depth);
  }
}

void DeserializeExpression(Expression* self, const nb::bytes& serialized) {
  const auto bytes = arrow::Buffer::FromString({serialized.c_str(), serialized.size()});
  CheckDepth(bytes);
  const arrow::Status ready = arrow::compute::Initialize();
  auto expression = ready.ok() ? arrow::compute::Deserialize(bytes) : ready;
  if (!expression.ok()) {
    throw QueryError("Cannot use the expression as a filter: " + expression.status().message());
  }
  new (self) Expression(*std::move(expression));
}

std::pair<Reader, int64_t> ReadAndCount(const std::vector<std::string>& paths,
                                        const ReadFileOptions& options) {
  const auto rows = ReadFiles(paths, options);
  return {Reader(rows), rows->row_count()};
}

}  // namespace

void BindScan(nb::module_& module) {
  nb::class_<Expression>(module, "Expression")
      .def("__init__", &DeserializeExpression)
      .def("with_sql_floats", [](const Expression& expression) {
        const auto bytes = Unwrap(arrow::compute::Serialize(WithSqlFloats(expression)));
        return nb::bytes(bytes->data(), static_cast<size_t>(bytes->size()));
      });

  nb::class_<Scan>(module, "Scan")
      .def("schema", &Scan::schema, WithoutGil())
      .def(
          "to_reader", [](const Scan& scan) { return Reader(scan.ToReader()); }, WithoutGil())
      .def("to_table", &Scan::ToTable, WithoutGil())
      .def("count", &Scan::Count, WithoutGil())
      .def("files", &Scan::Files, WithoutGil())
      .def("narrow", &Scan::Narrow, WithoutGil())
      .def("select", &Scan::Select, WithoutGil());

  module.def("read_files", &ReadAndCount, WithoutGil());
}

}  // namespace intarsia::python
