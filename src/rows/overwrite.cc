#include "rows/overwrite.h"

#include <algorithm>
#include <set>

#include "edit/editor.h"
#include "patch/patch_set.h"
#include "rows/delete.h"
#include "write/partitioner.h"

namespace intarsia {
namespace {

int64_t CommitOverwrite(Transaction& transaction, NewRows& rows,
                        const std::function<RowEdits()>& deletion, const Properties& summary) {
  Editor(transaction, {.replaces_rows = true, .summary = summary}).Commit([&] {
    return EditSet{transaction.base().awaits_schema() ? RowEdits() : deletion(),
                   [&]() -> NewRows& { return rows; }};
  });
  return rows.row_count();
}

RowIndices RowsInPartitions(const Schema& schema, const PartitionSpec& spec,
                            const std::set<std::string>& partitions, const FileReader& reader,
                            size_t group) {
  RowIndices live = reader.LiveRows(group).value_or(RowsExcept(reader.group(group).rows));
  const auto column = [&](size_t i) { return reader.Column(group, schema.fields()[i]); };
  RowIndices found;
  for (const PartitionRows& part : SplitByPartition(schema, spec, column, std::move(live))) {
    if (partitions.contains(IdentityOf(part.partition)))
      std::ranges::copy(part.rows, std::back_inserter(found));
  }
  std::ranges::sort(found);
  return found;
}

// Files of an earlier spec are judged row by row, since they can span today's partitions. So can
// a patched file, if another engine has since partitioned by the patched column.
RowEdits DeletingPartitionsOf(const TableState& state, const DataFiles& files) {
  const PartitionSpec& spec = state.Spec(files.at(0)->spec_id);
  const auto partitions = std::make_shared<std::set<std::string>>();
  for (const DataFilePtr& file : files) partitions->insert(IdentityOf(file->partition));
  const auto lies_in_one = [&spec](const FileVersion& version) {
    return version.data->spec_id == spec.id && version.patches.empty();
  };
  RowEdits edits{.files = PlanFiles(state, state.current_snapshot()), .deletes_all = lies_in_one};
  std::erase_if(edits.files, [&](const FileVersion& version) {
    return lies_in_one(version) && !partitions->contains(IdentityOf(version.data->partition));
  });
  edits.in_file = [&state, &spec, partitions](const Task&, const FileReader& reader) {
    return FileEdit{.deleted = RowsByGroup(reader, [&](size_t group) {
                      return RowsInPartitions(state.schema(), spec, *partitions, reader, group);
                    })};
  };
  return edits;
}

}  // namespace

int64_t Overwrite(TableHandle& table, const Source& source, const std::optional<Filter>& filter) {
  Transaction transaction(table, "overwrite");
  // A bad filter should fail before the source is spent.
  if (const TableState& base = transaction.base(); !base.awaits_schema())
    const BoundFilter checked(filter, base.schema(), base.zone());
  NewRows rows(transaction);
  rows.Write(source);
  return CommitOverwrite(transaction, rows,
                         [&] { return DeletingMatches(transaction.base(), filter); }, {});
}

int64_t OverwritePartitions(TableHandle& table, const Source& source) {
  Transaction transaction(table, "dynamic_partition_overwrite");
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
                         [&] { return DeletingPartitionsOf(transaction.base(), rows.files()); },
                         {{"replace-partitions", "true"}});
}

}  // namespace intarsia
