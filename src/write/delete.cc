#include "write/delete.h"

#include <algorithm>

#include "catalog/properties.h"
#include "write/row_removal.h"
#include "write/source_reader.h"
#include "write/update.h"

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

}  // namespace

int64_t DeleteWhere(TableHandle& table, const Filter& filter, std::optional<DeleteMode> mode) {
  Transaction transaction(table);
  RowRemoval removal(transaction, mode ? *mode : DefaultMode(transaction.base().metadata()));
  int64_t rows = 0;
  transaction.Commit([&]() -> std::optional<Changes> {
    Changes changes;
    rows = removal.Prepare(MatchingFilter(transaction.base(), filter), changes);
    if (rows == 0) return std::nullopt;
    const bool adds_data =
        std::ranges::count(changes.added, Content::kData, &DataFile::content) > 0;
    changes.operation = adds_data ? "overwrite" : "delete";
    return changes;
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
  transaction.Commit([&] {
    const TableState& base = transaction.base();
    for (const Field& field : fields) {
      if (base.schema().FindRoute(field.id) != nullptr) continue;
      throw ConflictError(Cat("The column '", field.name,
                              "' was dropped or retyped meanwhile. Nothing was changed."),
                          first_base->version(), base.version());
    }
    Changes changes{.operation = "delete"};
    DataFile file = *written[0];
    file.spec_id = GlobalSpecId(base, changes.updates);
    changes.added = {std::make_shared<const DataFile>(std::move(file))};
    return changes;
  });
  return written[0]->record_count;
}

}  // namespace intarsia
