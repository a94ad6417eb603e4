#include "ingest/lines.h"

#include <arrow/table.h>

#include "base/status.h"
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

void RequireIndexFits(IndexSpec index, const arrow::Schema& schema) {
  const auto field = schema.GetFieldByName(index.index_column);
  if (!field) return;
  index.entity_columns.clear();
  index.sequence_column.reset();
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
  const BatchPtr rows = BatchOfLines(lines, options);
  if (awaited_index) RequireIndexFits(*awaited_index, *rows->schema());
  arrow::FieldVector fields = rows->schema()->fields();
  Arrays columns = rows->columns();
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string& name = fields[i]->name();
    if (options.schema && options.schema->GetFieldByName(name)) continue;
    const bool is_key = std::ranges::count(options.keys, name) > 0 ||
                        (awaited_index && std::ranges::count(KeyNames(*awaited_index), name) > 0);
    columns[i] = AsNewColumn(columns[i], is_key);
    fields[i] = fields[i]->WithType(columns[i]->type());
  }
  return arrow::Table::Make(arrow::schema(fields), columns, rows->num_rows());
}

}  // namespace intarsia
