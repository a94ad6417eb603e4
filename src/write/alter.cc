#include "write/alter.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "commit/file_work.h"
#include "commit/transaction.h"
#include "iceberg/convert.h"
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

FileChanges RetypeFile(const TableState& target, const FileReader& reader, const Field& from,
                       const Field& to, const WriteSettings& settings, StagedFiles& staged) {
  const auto converted = [&](size_t group) {
    ArrayPtr values = reader.Column(group, from);
    // A deleted row's value need not convert, so it borrows a live row's.
    if (const auto live = reader.LiveRows(group)) {
      RowIndices picks(values->length(), live->at(0));
      for (const uint32_t row : *live) picks[row] = row;
      values = TakeRows(values, picks);
    }
    try {
      return ConvertInput(values, to, reader.group(group).first_row);
    } catch (const SchemaMismatchError& cause) {
      throw SchemaMismatchError(Cat("The column '", from.name, "' cannot be retyped to ",
                                    ToString(to.type), ", because of the file ",
                                    reader.file()->path(), ". ", cause.what()));
    }
  };
  return RewriteFile(target, reader, {.derived_field_id = to.id, .derived = converted}, settings,
                     staged);
}

}  // namespace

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
  return transaction.Commit(Changes{editor.ToUpdates()});
}

TableStatePtr AlterSchema(TableHandle& table, const TableState& planned_on,
                          const std::vector<SchemaStep>& steps) {
  Transaction transaction(table);
  transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    try {
      const SchemaEditor editor = Edited(base, steps);
      return editor.is_changed() ? std::optional(Changes{editor.ToUpdates()}) : std::nullopt;
    } catch (const SchemaMismatchError& clash) {
      // It is a conflict only if the steps did fit the schema that they were written for.
      Edited(planned_on, steps).ToUpdates();
      throw ConflictError(Cat("Another commit changed the schema first. ", clash.what()),
                          planned_on.version(), base.version());
    }
  });
  return transaction.committed() ? transaction.committed() : transaction.shared_base();
}

RetypeReport RetypeColumn(TableHandle& table, const std::string& name, const ArrowType& type) {
  Transaction transaction(table);
  FileWork work;
  RetypeReport report;
  report.committed_version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    SchemaEditor editor(base);
    const Field to = editor.Replace(name, type);
    report = {base.version()};
    if (!editor.is_changed()) return std::nullopt;
    Changes changes{editor.ToUpdates()};
    const TableStatePtr target = base.With(changes.updates);
    const WriteSettings settings(*target);
    const FileVersions versions = PlanFiles(base, base.current_snapshot());
    DeleteLoader deletes(transaction.shared_base());
    changes.files = work.Run(base, versions, "Rewriting", [&](size_t i) {
      return RetypeFile(*target, FileReader(versions[i], deletes), base.schema().Column(name), to,
                        settings, transaction.files());
    });
    if (!versions.empty()) changes.operation = "overwrite";
    report = {base.version(), 0, std::ssize(versions), changes.files.bytes_copied,
              changes.files.bytes_encoded};
    return changes;
  });
  return report;
}

}  // namespace intarsia
