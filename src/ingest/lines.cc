#include "ingest/lines.h"

#include <arrow/table.h>

#include "base/status.h"
#include "base/text.h"
#include "edit/first_schema.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "ingest/cells.h"

namespace intarsia {
namespace {

BatchPtr BatchOfLines(const TextLines& lines, const ReadFileOptions& options) {
  const auto table = Unwrap<InputError>(ReadLines(lines, options)->ToTable());
  return Unwrap<InputError>(table->CombineChunksToBatch());
}

// The reader advises another type for any value that does not fit, but format 2 has no finer time.
void RefuseNanoseconds(const TextLines& lines, ReadFileOptions options) {
  const arrow::FieldVector given = options.schema->fields();
  arrow::FieldVector finer = given;
  for (auto& field : finer) {
    const auto* time = dynamic_cast<const arrow::TimestampType*>(field->type().get());
    if (time != nullptr && time->unit() == arrow::TimeUnit::MICRO)
      field = field->WithType(arrow::timestamp(arrow::TimeUnit::NANO, time->timezone()));
  }
  if (finer == given) return;
  options.schema = arrow::schema(finer);
  try {
    BatchOfLines(lines, options);
  } catch (const InputError&) {
    return;
  }
  throw InputError(Cat("It holds a time that is finer than a microsecond. Round it, or load a new ",
                       "table of ", Option("format_version", "3"), "."));
}

void RequireIndexFits(IndexSpec index, const arrow::Schema& schema) {
  const auto field = schema.GetFieldByName(index.index_column);
  if (!field) return;
  index.entity_columns.clear();
  try {
    TimeSeriesSchema({}, index, arrow::Schema({field}), {});
  } catch (const SchemaMismatchError& error) {
    throw InputError(error.message());
  }
}

ArrayPtr AsNewColumn(const ArrayPtr& values, bool is_key) {
  if (values->null_count() == values->length()) return NullArray(arrow::null(), values->length());
  if (is_key || !arrow::is_integer(values->type_id())) return values;
  return TypeForValues(values)->id() == arrow::Type::DOUBLE
             ? ConvertInput(values, {.type = {TypeId::kDouble}}, 0)
             : values;
}

}  // namespace

std::shared_ptr<arrow::Table> ReadLinesForWriter(const TextLines& lines,
                                                 const ReadFileOptions& options,
                                                 const std::optional<IndexSpec>& awaited_index) {
  BatchPtr rows;
  try {
    rows = BatchOfLines(lines, options);
  } catch (const InputError&) {
    if (options.schema) RefuseNanoseconds(lines, options);
    throw;
  }
  if (awaited_index) RequireIndexFits(*awaited_index, *rows->schema());
  arrow::FieldVector fields = rows->schema()->fields();
  Arrays columns = rows->columns();
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string& name = fields[i]->name();
    if (options.schema && options.schema->GetFieldByName(name)) continue;
    const bool is_key = std::ranges::count(options.keys, name) > 0 ||
                        (awaited_index && name == awaited_index->index_column);
    columns[i] = AsNewColumn(columns[i], is_key);
    fields[i] = fields[i]->WithType(columns[i]->type());
  }
  return arrow::Table::Make(arrow::schema(fields), columns, rows->num_rows());
}

}  // namespace intarsia
