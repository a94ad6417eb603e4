#include "ingest/lines.h"

#include <arrow/table.h>

#include "base/status.h"
#include "catalog/properties.h"
#include "edit/first_schema.h"
#include "edit/row_age.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "ingest/cells.h"

namespace intarsia {
namespace {

BatchPtr BatchOfLines(const TextLines& lines, const ReadFileOptions& options) {
  const auto table = Unwrap<InputError>(ReadLines(lines, options)->ToTable());
  return Unwrap<InputError>(table->CombineChunksToBatch());
}

// Only these columns have a type before the table has a schema.
void RequireFixedTypesFit(IndexSpec index, const Properties& properties,
                          const arrow::Schema& schema) {
  arrow::FieldVector fields = {schema.GetFieldByName(index.index_column)};
  if (!fields[0]) return;
  index.entity_columns.clear();
  const auto sequence =
      index.sequence_column ? schema.GetFieldByName(*index.sequence_column) : nullptr;
  if (sequence) fields.push_back(sequence);
  if (!sequence) index.sequence_column.reset();
  TableMetadata table;
  table.properties = properties;
  const auto stamp = schema.GetFieldByName(kIngestTimeColumn);
  if (stamp && stamp != fields[0] && stamp->type()->id() != arrow::Type::NA &&
      table.Property(property::kIngestTimeFieldId))
    fields.push_back(stamp);
  try {
    TimeSeriesSchema(table, index, arrow::Schema(fields), {});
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
                                                 const Table* table) {
  const auto awaited_index =
      table != nullptr && table->schema()->num_fields() == 0 ? table->index_spec() : std::nullopt;
  const BatchPtr rows = BatchOfLines(lines, options);
  if (awaited_index) RequireFixedTypesFit(*awaited_index, table->properties(), *rows->schema());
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
