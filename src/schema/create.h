// The metadata of new tables, and the first schema of a time series.
#pragma once

#include <string>

#include "catalog/table_state.h"

namespace intarsia {

// These throw InputError for bad options, and SchemaMismatchError for a schema that does not fit.
TableMetadata NewTable(const std::string& root, const arrow::Schema& schema,
                       const CreateTableOptions& options);
TableMetadata NewTimeSeries(const std::string& root, const TimeSeriesOptions& options);

// As Table::CreateRequest and Table::CheckCreatedSchema.
std::string CreateRequestLike(const TableState& model);
void RequireSameFields(const Schema& model, const std::string& created_json);

// Makes a table's existing columns its key; the index type follows from the column. It reads no
// rows.
void AdoptIndex(const TableState& state, IndexSpec index, MetadataUpdates& updates);

}  // namespace intarsia
