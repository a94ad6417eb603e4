#include "schema/alter.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "catalog/properties.h"
#include "iceberg/arrow_types.h"
#include "jobs/runner.h"
#include "patch/patch_set.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

bool HasMetadata(const arrow::Field& field) {
  return field.HasMetadata() || std::ranges::any_of(field.type()->fields(), [](const auto& child) {
           return HasMetadata(*child);
         });
}

SchemaEditor Edited(const TableState& state, const std::vector<SchemaStep>& steps) {
  SchemaEditor editor(state);
  for (const SchemaStep& step : steps) step(editor);
  return editor;
}

bool HaveSameIds(const std::vector<SchemaNode>& a, const std::vector<SchemaNode>& b) {
  return std::ranges::equal(a, b, [](const SchemaNode& x, const SchemaNode& y) {
    return x.field_id() == y.field_id() && HaveSameIds(x.children, y.children);
  });
}

// Those that no snapshot names, and that only lack some of the new one's columns. Each metadata
// file would otherwise repeat them all.
std::vector<int> OutgrownSchemas(const TableMetadata& metadata, const Schema& next) {
  std::set<int64_t> named;
  for (const Snapshot& snapshot : metadata.AllSnapshots()) {
    if (!snapshot.schema_id) return {};
    named.insert(
        {*snapshot.schema_id, snapshot.SummaryNumber(summary::kSchemaBefore).value_or(-1)});
  }
  const auto stays = [&](const Field& field) {
    const FieldRoute* route = next.FindRoute(field.id);
    return route != nullptr && *route->field == field;
  };
  std::vector<int> ids;
  for (const MetadataItem& item : metadata.schemas) {
    // The highest id must stay, so that none is used again.
    const auto id = static_cast<int>(item.id);
    if (id < next.id() && !named.contains(id) &&
        std::ranges::all_of(metadata.FindSchema(id)->fields(), stays))
      ids.push_back(id);
  }
  return ids;
}

// Other engines know only the newest name mapping, so the files that it would mislead get ids.
Changes SchemaChanges(Transaction& transaction, Runner& runner, const SchemaEditor& editor) {
  const TableState& base = transaction.base();
  Changes changes{editor.ToUpdates()};
  const FileVersions versions = FilesThatNamesWouldMislead(base, changes.updates);
  // A catalog service would take a rival's snapshot that names a schema which is gone.
  if (versions.empty() && base.is_opened_by_path()) {
    const auto outgrown =
        OutgrownSchemas(base.metadata(), *changes.updates.ApplyTo(base.metadata()).schema);
    if (!outgrown.empty()) changes.updates.RemoveSchemas(outgrown);
  }
  if (versions.empty()) return changes;
  DeleteLoader deletes(transaction.shared_base());
  const auto give_ids = [&](const Task& task) {
    return RewriteFile(*task.table, FileReader(task.versions[0], deletes), {}, task.settings,
                       task.staged);
  };
  changes.operation = "overwrite";
  changes.files =
      runner.RunOnEach(base.With(changes.updates), {}, versions, {"Rewriting", give_ids});
  return changes;
}

}  // namespace

FileVersions FilesThatNamesWouldMislead(const TableState& base, const MetadataUpdates& updates) {
  if (base.NameMappingAt(std::nullopt) == nullptr) return {};
  const TableStatePtr next = base.With(updates);
  if (next->metadata().Property(property::kFormerNameMappings) ==
      base.metadata().Property(property::kFormerNameMappings))
    return {};
  FileVersions versions = PlanFiles(base, base.current_snapshot());
  std::erase_if(versions, [&](const FileVersion& version) {
    CheckInterrupt();
    const ParquetFilePtr file = OpenParquet(base, *version.data);
    if (file->has_own_ids()) return true;
    const ParquetFile renamed(base.Open("data file", version.data->path),
                              next->NameMappingAt(std::nullopt));
    return HaveSameIds(file->columns(), renamed.columns());
  });
  return versions;
}

void RefuseArrowMetadata(const arrow::Schema& columns) {
  if (columns.HasMetadata()) {
    throw SchemaMismatchError(
        "The schema carries Arrow metadata, which the table cannot keep. Strip it with "
        "schema.remove_metadata().");
  }
  for (const auto& field : columns.fields()) {
    if (!HasMetadata(*field)) continue;
    throw SchemaMismatchError(
        Cat("The field '", field->name(), "', or one inside it, carries Arrow metadata, ",
            "which the table cannot keep. Strip it with field.remove_metadata(), at every depth."));
  }
}

uint64_t AddColumns(TableHandle& table, const arrow::Schema& columns) {
  if (columns.num_fields() == 0)
    throw SchemaMismatchError("The schema has no fields to add. Give at least one.");
  Transaction transaction(table, {table.state()->version()});
  SchemaEditor editor(transaction.base());
  editor.Add({}, columns.fields());
  RefuseArrowMetadata(columns);
  Runner runner(transaction);
  return transaction.Commit(SchemaChanges(transaction, runner, editor));
}

MetadataUpdates AddMissingColumns(const TableState& state, const arrow::FieldVector& fields) {
  arrow::FieldVector missing = fields;
  std::erase_if(missing,
                [&](const auto& field) { return state.schema().FindColumn(field->name()); });
  if (missing.empty()) return {};
  SchemaEditor editor(state);
  editor.Add({}, missing);
  MetadataUpdates updates = editor.ToUpdates();
  if (!FilesThatNamesWouldMislead(state, updates).empty()) {
    throw SchemaMismatchError(
        Cat("Some data files have no field ids, and hold an earlier column of a new column's name. "
            "Nothing was changed. Add the columns with ",
            Call("add_columns"), " first, which rewrites those files."));
  }
  return updates;
}

std::optional<std::string> DescribeOtherType(const TableState& state,
                                             const std::shared_ptr<arrow::Field>& field) {
  const Field* existing = state.schema().FindColumn(field->name());
  if (existing == nullptr) return std::nullopt;
  const Type wanted = FieldsFromArrow({field}, state.metadata().format_version)[0].type;
  if (ToString(wanted) == ToString(existing->type)) return std::nullopt;
  return Cat("'", field->name(), "' exists with the type ", ToString(existing->type), ", not ",
             ToString(wanted));
}

TableStatePtr AlterSchema(TableHandle& table, const TableState& planned_on,
                          const std::vector<SchemaStep>& steps) {
  Transaction transaction(table, "update_schema");
  Runner runner(transaction);
  transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    try {
      const SchemaEditor editor = Edited(base, steps);
      return editor.is_changed() ? std::optional(SchemaChanges(transaction, runner, editor))
                                 : std::nullopt;
    } catch (const SchemaMismatchError& clash) {
      // It is a conflict only if the steps did fit the schema that they were written for.
      Edited(planned_on, steps).ToUpdates();
      throw ConflictError(Cat("Another commit changed the schema first. ", clash.message()),
                          planned_on.version(), base.version());
    }
  });
  return transaction.committed() ? transaction.committed() : transaction.shared_base();
}

}  // namespace intarsia
