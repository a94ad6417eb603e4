#include "crossing.h"

#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/extension/opaque.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <deque>

#include "base/status.h"
#include "base/text.h"
#include "callbacks.h"
#include "iceberg/types.h"

namespace intarsia::python {
namespace {

using SchemaPtr = std::shared_ptr<arrow::Schema>;
using TypePtr = std::shared_ptr<arrow::DataType>;

// Arrow imports fewer than 64 levels through the C interface, and a table may have more.
constexpr int kMostLevelsInC = 60;

// pyarrow lets go of the GIL in many calls, and Invoke is safe from what can happen then.
template <typename... Arguments>
nb::object CallMethod(nb::handle object, const char* name, Arguments&&... arguments) {
  return Invoke(object.attr(name), nb::make_tuple(std::forward<Arguments>(arguments)...));
}

nb::bytes BytesOf(const arrow::Buffer& buffer) {
  return nb::bytes(buffer.data(), static_cast<size_t>(buffer.size()));
}

std::shared_ptr<arrow::Buffer> CopyOf(nb::handle buffer) {
  const auto bytes = nb::cast<nb::bytes>(CallMethod(buffer, "to_pybytes"));
  return Unwrap(arrow::Buffer(std::string_view(bytes.c_str(), bytes.size()))
                    .CopySlice(0, static_cast<int64_t>(bytes.size())));
}

const arrow::DataType& StorageOf(const arrow::DataType& type) {
  if (type.id() != arrow::Type::EXTENSION) return type;
  return *static_cast<const arrow::ExtensionType&>(type).storage_type();
}

const TypePtr& EntriesOf(const arrow::DataType& dictionary) {
  return static_cast<const arrow::DictionaryType&>(dictionary).value_type();
}

int LevelsOf(const arrow::DataType& given) {
  const arrow::DataType& type = StorageOf(given);
  int below = type.id() == arrow::Type::DICTIONARY ? LevelsOf(*EntriesOf(type)) : 0;
  for (const auto& child : type.fields()) below = std::max(below, LevelsOf(*child->type()));
  return below + 1;
}

bool HasViews(const arrow::DataType& given) {
  const arrow::DataType& type = StorageOf(given);
  if (type.id() == arrow::Type::DICTIONARY) return HasViews(*EntriesOf(type));
  return arrow::is_binary_view_like(type.id()) ||
         std::ranges::any_of(type.fields(),
                             [](const auto& child) { return HasViews(*child->type()); });
}

// One schema on both sides.
struct SchemaPair {
  SchemaPair(SchemaPtr our_schema, nb::object their_schema)
      : ours(std::move(our_schema)),
        theirs(std::move(their_schema)),
        is_deep(std::ranges::any_of(ours->fields(), [](const auto& field) {
          return LevelsOf(*field->type()) > kMostLevelsInC;
        })) {}

  SchemaPtr ours;
  nb::object theirs;
  bool is_deep;
};

// Every batch of a stream has the same schema, which may be far larger than its rows.
class RecentSchemas {
 public:
  // Both may let other threads run, so the search works on a copy.
  SchemaPair FindOrAdd(const auto& matches, const auto& convert) {
    for (const SchemaPair& pair : std::deque(pairs_)) {
      if (matches(pair)) return pair;
    }
    SchemaPair pair = convert();
    pairs_.push_front(pair);
    if (pairs_.size() > kMost) {
      const SchemaPair oldest = std::move(pairs_.back());
      pairs_.pop_back();
    }
    return pair;
  }

 private:
  static constexpr size_t kMost = 8;
  std::deque<SchemaPair> pairs_;
};

arrow::Result<SchemaPtr> ReadSchemaOf(nb::handle theirs) {
  arrow::io::BufferReader message(CopyOf(CallMethod(theirs, "serialize")));
  arrow::ipc::DictionaryMemo dictionaries;
  return arrow::ipc::ReadSchema(&message, &dictionaries);
}

nb::object SchemaOfOne(nb::handle field) {
  return CallMethod(Pyarrow(), "schema", nb::make_tuple(field));
}

// What Arrow declines to read is beyond a table's limits too.
[[noreturn]] void RefuseSchema(nb::handle theirs, const arrow::Status& cause) {
  for (const nb::handle field : theirs) {
    if (ReadSchemaOf(SchemaOfOne(field)).ok()) continue;
    const std::string column = Cat("The column '", nb::cast<std::string>(field.attr("name")), "' ");
    if (cause.IsInvalid()) {
      throw SchemaMismatchError(Cat(column, "has a type that a table cannot store (",
                                    cause.message(),
                                    "). Use the type binary for large values, and decode a "
                                    "dictionary of an extension type."));
    }
    throw UnsupportedError(Cat(column, "is nested more than ", kMaxNesting,
                               " levels deep, which is the limit. Flatten it."));
  }
  throw UnsupportedError(Cat("Cannot read the schema: ", cause.message()));
}

SchemaPair PairOf(nb::handle theirs) {
  static auto* const recent = new RecentSchemas;
  const auto matches = [&](const SchemaPair& pair) {
    return nb::cast<bool>(CallMethod(theirs, "equals", pair.theirs, /*check_metadata=*/true));
  };
  return recent->FindOrAdd(matches, [&] {
    auto ours = ReadSchemaOf(theirs);
    if (!ours.ok()) RefuseSchema(theirs, ours.status());
    return SchemaPair(*std::move(ours), nb::borrow(theirs));
  });
}

SchemaPair PairOf(const SchemaPtr& ours) {
  static auto* const recent = new RecentSchemas;
  const auto matches = [&](const SchemaPair& pair) {
    return pair.ours->Equals(*ours, /*check_metadata=*/true);
  };
  return recent->FindOrAdd(matches, [&] {
    const nb::bytes message = BytesOf(*Unwrap(arrow::ipc::SerializeSchema(*ours)));
    return SchemaPair(ours, CallMethod(Pyarrow().attr("ipc"), "read_schema",
                                       CallMethod(Pyarrow(), "py_buffer", message)));
  });
}

// The places of an array's parts, as pyarrow pickles it.
enum Part : uint8_t { kLength = 1, kNullCount, kOffset, kBuffers, kChildren, kDictionary };

nb::object PartsOfColumn(nb::handle batch, int column) {
  return CallMethod(CallMethod(batch, "column", column), "__reduce__")[1][0];
}

// A cast to views leaves a null in place of their bytes if all values are short, and pyarrow 21
// crashes when it exports that. And Arrow does not import an empty slice of views.
bool HasOddViews(nb::handle parts) {
  if (nb::cast<int64_t>(parts[+kLength]) == 0 && nb::cast<int64_t>(parts[+kOffset]) > 0)
    return true;
  const nb::object buffers = parts[+kBuffers];
  for (size_t i = 2; i < nb::len(buffers); ++i) {
    if (buffers[i].is_none()) return true;
  }
  for (const nb::handle child : parts[+kChildren]) {
    if (HasOddViews(child)) return true;
  }
  return !parts[+kDictionary].is_none() && HasOddViews(parts[+kDictionary]);
}

bool FitsCInterface(nb::handle batch, const SchemaPair& schema) {
  for (int i = 0; i < schema.ours->num_fields(); ++i) {
    if (HasViews(*schema.ours->field(i)->type()) && HasOddViews(PartsOfColumn(batch, i)))
      return false;
  }
  return !schema.is_deep;
}

// For what does not fit the C interface.
std::shared_ptr<arrow::ArrayData> CopyFromParts(nb::handle parts, const TypePtr& type) {
  const auto number = [&](int part) { return nb::cast<int64_t>(parts[part]); };
  auto data = std::make_shared<arrow::ArrayData>(type, number(kLength), number(kNullCount),
                                                 number(kOffset));
  for (const nb::handle buffer : parts[+kBuffers]) {
    const bool holds_bytes = data->buffers.size() >= 2;
    const auto absent = holds_bytes ? arrow::Buffer::FromString("") : nullptr;
    data->buffers.push_back(buffer.is_none() ? absent : CopyOf(buffer));
  }
  const arrow::DataType& storage = StorageOf(*type);
  for (int i = 0; i < storage.num_fields(); ++i)
    data->child_data.push_back(CopyFromParts(parts[+kChildren][i], storage.field(i)->type()));
  if (storage.id() == arrow::Type::DICTIONARY)
    data->dictionary = CopyFromParts(parts[+kDictionary], EntriesOf(storage));
  return data;
}

// The same the other way.
nb::object CopyToPyarrow(const arrow::ArrayData& data, nb::handle type) {
  nb::list buffers;
  for (const auto& buffer : data.buffers)
    buffers.append(buffer ? CallMethod(Pyarrow(), "py_buffer", BytesOf(*buffer)) : nb::none());
  nb::list children;
  for (size_t i = 0; i < data.child_data.size(); ++i)
    children.append(CopyToPyarrow(*data.child_data[i], CallMethod(type, "field", i).attr("type")));
  return CallMethod(Pyarrow().attr("Array"), "from_buffers", type, data.length, buffers,
                    data.GetNullCount(), data.offset, children);
}

// Releases what the other side did not take.
struct ExportedArray {
  ExportedArray() = default;
  ExportedArray(const ExportedArray&) = delete;
  ExportedArray& operator=(const ExportedArray&) = delete;
  ~ExportedArray() { ArrowArrayRelease(&array); }

  uintptr_t address() { return reinterpret_cast<uintptr_t>(&array); }

  ArrowArray array{};
};

nb::object BatchIn(const SchemaPair& schema, const arrow::RecordBatch& batch) {
  const nb::object record_batch = Pyarrow().attr("RecordBatch");
  if (schema.is_deep) {
    nb::list columns;
    for (int i = 0; i < batch.num_columns(); ++i) {
      columns.append(
          CopyToPyarrow(*batch.column_data(i), CallMethod(schema.theirs, "field", i).attr("type")));
    }
    return CallMethod(record_batch, "from_arrays", columns, /*names=*/nb::none(), schema.theirs);
  }
  ExportedArray exported;
  Check(arrow::ExportRecordBatch(batch, &exported.array));
  return CallMethod(record_batch, "_import_from_c", exported.address(), schema.theirs);
}

}  // namespace

nb::handle Pyarrow() {
  static const nb::handle kModule = nb::module_::import_("pyarrow").release();
  return kModule;
}

void FromPyarrow(nb::handle object, SchemaPtr& schema) { schema = PairOf(object).ours; }

void FromPyarrow(nb::handle object, TypePtr& type) {
  const nb::object field = CallMethod(Pyarrow(), "field", "", object);
  const auto ours = PairOf(SchemaOfOne(field)).ours->field(0);
  type = ours->type();
  // An extension that our Arrow lacks is named only in its field, which is about to be dropped.
  if (ours->metadata() && ours->metadata()->Contains("ARROW:extension:name"))
    type = arrow::extension::opaque(type, *ours->metadata()->Get("ARROW:extension:name"), "");
}

void FromPyarrow(nb::handle object, std::shared_ptr<arrow::RecordBatch>& batch) {
  const SchemaPair schema = PairOf(object.attr("schema"));
  if (!FitsCInterface(object, schema)) {
    arrow::ArrayDataVector columns;
    for (int i = 0; i < schema.ours->num_fields(); ++i)
      columns.push_back(CopyFromParts(PartsOfColumn(object, i), schema.ours->field(i)->type()));
    batch = arrow::RecordBatch::Make(schema.ours, nb::cast<int64_t>(object.attr("num_rows")),
                                     std::move(columns));
    return;
  }
  ExportedArray exported;
  CallMethod(object, "_export_to_c", exported.address());
  batch = Unwrap<InputError>(arrow::ImportRecordBatch(&exported.array, schema.ours),
                             "The Arrow data is damaged");
}

void FromPyarrow(nb::handle object, std::shared_ptr<arrow::Scalar>& scalar) {
  const nb::object column = nb::cast<bool>(object.attr("is_valid"))
                                ? CallMethod(Pyarrow(), "repeat", object, 1)
                                : CallMethod(Pyarrow(), "nulls", 1, object.attr("type"));
  nb::dict columns;
  columns["value"] = column;
  std::shared_ptr<arrow::RecordBatch> batch;
  FromPyarrow(CallMethod(Pyarrow().attr("RecordBatch"), "from_pydict", columns), batch);
  scalar = Unwrap(batch->column(0)->GetScalar(0));
}

nb::object ToPyarrow(const SchemaPtr& schema) { return PairOf(schema).theirs; }

nb::object ToPyarrow(const std::shared_ptr<arrow::RecordBatch>& batch) {
  return BatchIn(PairOf(batch->schema()), *batch);
}

nb::object ToPyarrow(const std::shared_ptr<arrow::Table>& table) {
  const SchemaPair schema = PairOf(table->schema());
  nb::list batches;
  for (const auto& batch : Unwrap(arrow::TableBatchReader(*table).ToRecordBatches()))
    batches.append(BatchIn(schema, *batch));
  return CallMethod(Pyarrow().attr("Table"), "from_batches", batches, schema.theirs);
}

}  // namespace intarsia::python
