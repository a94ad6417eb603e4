// Changing a table's schema.
#pragma once

#include <functional>
#include <vector>

#include "scan/plan.h"
#include "schema/schema_editor.h"

namespace intarsia {

using SchemaStep = std::function<void(SchemaEditor&)>;

// Iceberg has no place for it, and dropping it silently would lose it.
void RefuseArrowMetadata(const arrow::Schema& columns);

uint64_t AddColumns(TableHandle& table, const arrow::Schema& columns);

// For a commit that also fills them: adds those of the fields whose names the table lacks.
MetadataUpdates AddMissingColumns(const TableState& state, const arrow::FieldVector& fields);

// Says how the table's column of that name differs in its type from the field, if it does.
std::optional<std::string> DescribeOtherType(const TableState& state,
                                             const std::shared_ptr<arrow::Field>& field);

// `planned_on` is the state that the steps were written for. Returns the state afterwards.
TableStatePtr AlterSchema(TableHandle& table, const TableState& planned_on,
                          const std::vector<SchemaStep>& steps);

// The live files without field ids in which, after the updates, a name would lead to another
// column.
FileVersions FilesThatNamesWouldMislead(const TableState& base, const MetadataUpdates& updates);

}  // namespace intarsia
