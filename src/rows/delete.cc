#include "rows/delete.h"

#include <algorithm>

#include "catalog/properties.h"
#include "commit/routine.h"
#include "edit/columns.h"
#include "edit/editor.h"
#include "edit/source_reader.h"
#include "patch/patch_set.h"
#include "write/patcher.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

DeleteMode DefaultMode(const TableMetadata& metadata) {
  const std::string mode = metadata.Property(property::kDeleteMode).value_or("copy-on-write");
  CheckPropertyValue(property::kDeleteMode, mode);
  return AsciiLower(Trim(mode)) == "merge-on-read" ? DeleteMode::kMergeOnRead
                                                   : DeleteMode::kCopyOnWrite;
}

// Deletes of a spec with no fields apply to every partition. Adds one if the table has none.
int GlobalSpecId(const TableState& state, MetadataUpdates& updates) {
  int unused = 0;
  for (const MetadataItem& item : state.metadata().specs) {
    const auto id = static_cast<int>(item.id);
    if (state.Spec(id).fields.empty()) return id;
    unused = std::max(unused, id + 1);
  }
  updates.AddSpec({unused});
  return unused;
}

DataFiles WriteEqualityDeletes(Transaction& transaction, const Source& source,
                               const Fields& fields) {
  DataFile model{.content = Content::kEqualityDeletes};
  for (const Field& field : fields) {
    if (field.type.is_nested() || field.type.is_floating() || field.type.id == TypeId::kUnknown) {
      throw SchemaMismatchError(Cat("Iceberg cannot delete by equality on the column '", field.name,
                                    "', of the type ", ToString(field.type),
                                    ". Use delete_where()."));
    }
    model.equality_ids.push_back(field.id);
  }
  MetadataUpdates updates;
  model.spec_id = GlobalSpecId(transaction.base(), updates);
  const TableStatePtr state = transaction.base().With(updates);
  const WriteSettings settings(*state);
  SourceReader reader(
      source, fields,
      {.may_have_others = true, .expectation = "It must hold the columns to compare."});
  FileWriter writer(*state, transaction.files(), settings, fields, model);
  while (const auto columns = reader.Next())
    writer.Write(*columns, RowsExcept(columns->at(0)->length()));
  return writer.Finish();
}

// An equality delete tests stored values. So a file in which a compared column is patched is
// folded, and as its new file escapes the delete, the rows go at the same time.
EditSet DeleteFromPatchedFiles(Transaction& transaction, const DataFile& file,
                               const Fields& compared) {
  const TableState& base = transaction.base();
  if (PatchesOf(base, base.current_snapshot())->empty()) return {};
  const auto must_fold = [&compared](const FileVersion& version) {
    return !version.NarrowedTo(compared).patches.empty();
  };
  FileVersions versions = PlanFiles(base, base.current_snapshot());
  std::erase_if(versions, [&](const FileVersion& version) {
    return version.patches.empty() ||
           !(must_fold(version) || MayShareRows(base, file, *version.data));
  });

  transaction.files().CloseAll();
  const auto remove = [&base, &file, must_fold](const Task& task) {
    const FileReader reader(task.versions[0], task.deletes);
    const auto rows = RowsByGroup(reader, [&](size_t group) {
      return reader.RowsEqualTo(group, *task.deletes.Equalities(file));
    });
    if (!must_fold(reader.version()))
      return TrimPatches(base, reader, rows, task.settings, task.staged);
    return RewriteFile(base, reader, {.dropped = [&](size_t group) { return rows[group]; }},
                       task.settings, task.staged);
  };
  return {.rows = {.files = std::move(versions)}, .work = Work{"Deleting", remove}};
}

}  // namespace

RowEdits DeletingMatches(const TableState& state, const std::optional<Filter>& filter) {
  const auto bound = std::make_shared<const BoundFilter>(filter, state.schema(), state.zone());
  const auto matches = [bound](const Task&, const FileReader& reader) {
    return FileEdit{.deleted = RowsByGroup(
                        reader, [&](size_t group) { return reader.Matching(group, *bound); })};
  };
  const auto all_match = [&state, bound](const FileVersion& file) {
    return bound->predicate().MatchesAll(RangesOf(state, file));
  };
  return {.files = PlanFiles(state, state.current_snapshot(), bound->predicate()),
          .in_file = matches,
          .deletes_all = all_match};
}

int64_t DeleteWhere(TableHandle& table, const Filter& filter, std::optional<DeleteMode> mode,
                    std::optional<int64_t> retention_cutoff) {
  Transaction transaction(table, retention_cutoff ? "retention" : "delete_where");
  if (!mode) mode = DefaultMode(transaction.base().metadata());
  Editor editor(transaction, {.summary = retention_cutoff ? UpkeepSummary() : Properties(),
                              .retention_cutoff = retention_cutoff});
  const EditOutcome outcome = editor.Commit([&] {
    EditSet edits{DeletingMatches(transaction.base(), filter)};
    edits.rows.delete_mode = *mode;
    return edits;
  });
  return outcome.edited.rows_removed;
}

int64_t DeleteByEquality(TableHandle& table, const Source& rows,
                         const std::vector<std::string>& columns) {
  Transaction transaction(table, "delete_by_equality");
  const TableStatePtr first_base = transaction.shared_base();
  const Fields fields = ColumnsNamed(first_base->schema(), columns, "columns");
  const DataFiles written = WriteEqualityDeletes(transaction, rows, fields);
  if (written.empty()) return 0;

  Editor(transaction, {}).Commit([&] {
    const TableState& base = transaction.base();
    for (const Field& field : fields) {
      if (base.schema().FindRoute(field.id) != nullptr) continue;
      throw ConflictError(Cat("The column '", field.name,
                              "' was dropped or retyped meanwhile. Nothing was changed."),
                          first_base->version(), base.version());
    }
    EditSet edits = DeleteFromPatchedFiles(transaction, *written[0], fields);
    DataFile file = *written[0];
    file.spec_id = GlobalSpecId(base, edits.updates);
    edits.equality_deletes = std::make_shared<const DataFile>(std::move(file));
    return edits;
  });
  return written[0]->record_count;
}

}  // namespace intarsia
