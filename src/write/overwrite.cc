#include "write/overwrite.h"

#include <algorithm>
#include <set>

#include "write/new_rows.h"
#include "write/partitioner.h"
#include "write/row_removal.h"

namespace intarsia {
namespace {

int64_t CommitOverwrite(Transaction& transaction, NewRows& rows,
                        const std::function<RowTest()>& make_test, const Properties& summary) {
  RowRemoval removal(transaction, DeleteMode::kCopyOnWrite);
  transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    Changes changes = rows.Prepare();
    const FileChanges removed = base.awaits_schema() ? FileChanges() : removal.Prepare(make_test());
    rows.CheckUnique(removed);
    changes.files.Add(removed);
    const bool changes_rows = !changes.files.empty();
    if (!changes_rows && changes.updates.empty()) return std::nullopt;
    changes.operation = changes_rows ? "overwrite" : "";
    changes.summary = summary;
    return changes;
  });
  return rows.row_count();
}

// Files of an earlier spec are judged row by row, since they can span today's partitions. So can
// a patched file, if another engine has since partitioned by the patched column.
RowTest InPartitionsOf(const TableState& state, const DataFiles& files) {
  const PartitionSpec& spec = state.Spec(files.at(0)->spec_id);
  const auto partitions = std::make_shared<std::set<std::string>>();
  for (const DataFilePtr& file : files) partitions->insert(IdentityOf(file->partition));
  return {{},
          [&spec, partitions](const FileVersion& version) {
            const DataFile& file = *version.data;
            return file.spec_id == spec.id && version.patches.empty()
                       ? std::optional(partitions->contains(IdentityOf(file.partition)))
                       : std::nullopt;
          },
          [&state, &spec, partitions](const FileReader& reader, size_t group) {
            RowIndices live = reader.LiveRows(group).value_or(RowsExcept(reader.group(group).rows));
            const auto column = [&](size_t i) {
              return reader.Column(group, state.schema().fields()[i]);
            };
            RowIndices going;
            for (const PartitionRows& part :
                 SplitByPartition(state.schema(), spec, column, std::move(live))) {
              if (partitions->contains(IdentityOf(part.partition)))
                std::ranges::copy(part.rows, std::back_inserter(going));
            }
            std::ranges::sort(going);
            return going;
          }};
}

}  // namespace

int64_t Overwrite(TableHandle& table, const Source& source, const std::optional<Filter>& filter) {
  Transaction transaction(table);
  const auto make_test = [&] { return MatchingFilter(transaction.base(), filter); };
  // A bad filter should fail before the source is spent.
  if (!transaction.base().awaits_schema()) make_test();
  NewRows rows(transaction);
  rows.Write(source);
  return CommitOverwrite(transaction, rows, make_test, {});
}

int64_t OverwritePartitions(TableHandle& table, const Source& source) {
  Transaction transaction(table);
  const TableState& first_base = transaction.base();
  if (first_base.awaits_schema() ? first_base.key()->pending_partition_by.empty()
                                 : first_base.default_spec().is_unpartitioned()) {
    throw InputError(
        "The table is not partitioned, so this would replace every row. To do that, call "
        "overwrite().");
  }
  NewRows rows(transaction);
  rows.Write(source);
  if (rows.row_count() == 0) return 0;
  return CommitOverwrite(transaction, rows,
                         [&] { return InPartitionsOf(transaction.base(), rows.files()); },
                         {{"replace-partitions", "true"}});
}

}  // namespace intarsia
