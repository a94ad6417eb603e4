#include "rows/retype.h"

#include "catalog/retypes.h"
#include "commit/summary.h"
#include "iceberg/convert.h"
#include "patch/patch_set.h"
#include "schema/schema_editor.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

ArrayPtr Converted(const FileReader& reader, size_t group, const Retype& retype) {
  const auto& [from, to] = retype;
  ArrayPtr values = reader.Column(group, from);
  // A deleted row's value need not convert, so it borrows a live row's.
  if (const auto live = reader.LiveRows(group)) {
    RowIndices picks(values->length(), live->at(0));
    for (const uint32_t row : *live) picks[row] = row;
    values = TakeRows(values, picks);
  }
  try {
    return ConvertRetyped(values, from.type, to, reader.group(group).first_row);
  } catch (const SchemaMismatchError& cause) {
    throw SchemaMismatchError(Cat("The column '", to.name, "' cannot be retyped to ",
                                  ToString(to.type), ", because of the file ",
                                  reader.file()->path(), ". ", cause.message()));
  }
}

}  // namespace

FileChanges RetypeFiles(Runner& runner, const TableStatePtr& source, const TableStatePtr& target,
                        const std::vector<Retype>& retypes) {
  DeleteLoader deletes(source);
  const auto convert = [&](const Task& task) {
    const FileReader reader(task.versions[0], deletes);
    FileEdits edits;
    for (const Retype& retype : retypes)
      edits.derived[retype.to.id] = [&](size_t group) { return Converted(reader, group, retype); };
    return RewriteFile(*target, reader, edits, task.settings, task.staged);
  };
  return runner.RunOnEach(target, {}, PlanFiles(*source, source->current_snapshot()),
                          {"Rewriting", convert});
}

RetypeReport RetypeColumn(TableHandle& table, const std::string& name, const ArrowType& type) {
  Transaction transaction(table, "retype_column");
  Runner runner(transaction);
  RetypeReport report;
  report.committed_version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    SchemaEditor editor(base);
    const Field to = editor.Replace(name, type);
    report = {base.version()};
    if (!editor.is_changed()) return std::nullopt;
    Changes changes{editor.ToUpdates()};
    const Field& from = base.schema().Column(name);
    RecordColumns({to}, changes.summary);
    RecordRetype(base.metadata(), from.id, to.id, changes.updates);
    changes.files =
        RetypeFiles(runner, transaction.shared_base(), base.With(changes.updates), {{from, to}});
    if (!changes.files.empty()) changes.operation = "overwrite";
    report = {base.version(), 0, std::ssize(changes.files.removed), changes.files.bytes_copied,
              changes.files.bytes_encoded};
    return changes;
  });
  return report;
}

}  // namespace intarsia
