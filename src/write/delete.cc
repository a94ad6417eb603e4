#include "write/delete.h"

#include <algorithm>

#include "base/parallel.h"
#include "catalog/properties.h"
#include "scan/patch_set.h"
#include "write/columns.h"
#include "write/patcher.h"
#include "write/row_removal.h"
#include "write/source_reader.h"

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

Changes Deletion(FileChanges files) {
  const bool adds_data = std::ranges::count(files.added, Content::kData, &DataFile::content) > 0;
  return {.operation = adds_data ? "overwrite" : "delete", .files = std::move(files)};
}

// An equality delete tests stored values. So a file in which a compared column is patched is
// folded, and as its new file escapes the delete, the rows go at the same time.
FileChanges DeleteFromPatchedFiles(Transaction& transaction, const DataFile& file,
                                   const Fields& compared, FileWork& work) {
  const TableState& base = transaction.base();
  if (PatchesOf(base, base.current_snapshot())->empty()) return {};
  const auto must_fold = [&](const FileVersion& version) {
    return !version.NarrowedTo(compared).patches.empty();
  };
  FileVersions versions = PlanFiles(base, base.current_snapshot());
  std::erase_if(versions, [&](const FileVersion& version) {
    return version.patches.empty() ||
           !(must_fold(version) || MayShareRows(base, file, *version.data));
  });

  transaction.files().CloseAll();
  DeleteLoader loader(transaction.shared_base());
  const WriteSettings settings(base);
  return work.Run(base, versions, "Deleting", [&](size_t i) {
    const FileReader reader(versions[i], loader);
    std::vector<RowIndices> rows(reader.group_count());
    ParallelFor(rows.size(), [&](size_t group) {
      rows[group] = reader.RowsEqualTo(group, *loader.Equalities(file));
    });
    if (!must_fold(versions[i]))
      return TrimPatches(base, reader, rows, settings, transaction.files());
    return RewriteFile(base, reader, {.dropped = [&](size_t group) { return rows[group]; }},
                       settings, transaction.files());
  });
}

}  // namespace

int64_t DeleteWhere(TableHandle& table, const Filter& filter, std::optional<DeleteMode> mode) {
  Transaction transaction(table);
  RowRemoval removal(transaction, mode ? *mode : DefaultMode(transaction.base().metadata()));
  int64_t rows = 0;
  transaction.Commit([&]() -> std::optional<Changes> {
    const FileChanges files = removal.Prepare(MatchingFilter(transaction.base(), filter));
    rows = files.rows_removed;
    return rows == 0 ? std::nullopt : std::optional(Deletion(files));
  });
  return rows;
}

int64_t DeleteByEquality(TableHandle& table, const Source& rows,
                         const std::vector<std::string>& columns) {
  Transaction transaction(table);
  const TableStatePtr first_base = transaction.shared_base();
  const Fields fields = ColumnsNamed(first_base->schema(), columns, "columns");
  const DataFiles written = WriteEqualityDeletes(transaction, rows, fields);
  if (written.empty()) return 0;

  FileWork work;
  transaction.Commit([&] {
    const TableState& base = transaction.base();
    for (const Field& field : fields) {
      if (base.schema().FindRoute(field.id) != nullptr) continue;
      throw ConflictError(Cat("The column '", field.name,
                              "' was dropped or retyped meanwhile. Nothing was changed."),
                          first_base->version(), base.version());
    }
    Changes changes = Deletion(DeleteFromPatchedFiles(transaction, *written[0], fields, work));
    DataFile file = *written[0];
    file.spec_id = GlobalSpecId(base, changes.updates);
    changes.files.added.push_back(std::make_shared<const DataFile>(std::move(file)));
    return changes;
  });
  return written[0]->record_count;
}

}  // namespace intarsia
