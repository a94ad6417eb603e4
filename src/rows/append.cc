#include "rows/append.h"

#include "edit/editor.h"

namespace intarsia {
namespace {

AppendReport DuplicateReport(uint64_t version) {
  return {.starting_version = version, .committed_version = version, .duplicate = true};
}

}  // namespace

AppendReport Append(TableHandle& table, const Source& source, const AppendOptions& options) {
  const Batch batch(options.batch_id, source);
  Transaction transaction(table, "append");
  if (batch.IsCommitted(transaction.base())) return DuplicateReport(transaction.CommitNothing());
  NewRows rows(transaction, options);
  rows.Write(batch.source());
  return CommitAppend(transaction, rows, batch, std::nullopt);
}

AppendReport CommitAppend(Transaction& transaction, NewRows& rows, const Batch& batch,
                          std::optional<int> retries) {
  const EditOutcome outcome = Editor(transaction, {.batch = batch, .retries = retries}).Commit([&] {
    return EditSet{.inserts = [&]() -> NewRows& { return rows; }};
  });
  if (outcome.is_duplicate) return DuplicateReport(outcome.committed_version);
  AppendReport report{outcome.starting_version, outcome.committed_version, rows.row_count()};
  report.note = NoteOnWrite(outcome, rows.ignored());
  for (const DataFilePtr& file : outcome.inserted) {
    report.row_group_count += std::ssize(file->split_offsets);
    report.file_size_bytes += file->size_bytes;
    report.files.push_back(file->path);
  }
  return report;
}

}  // namespace intarsia
