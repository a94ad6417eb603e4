#include "write/table_writer.h"

#include <arrow/table.h>

#include "base/parallel.h"
#include "base/settings.h"
#include "derive/filler.h"
#include "iceberg/arrow_types.h"
#include "keys/buckets.h"
#include "write/partitioner.h"
#include "write/row_order.h"

namespace intarsia {
namespace {

// What sorting and partitioning hold for each row, beside its values.
constexpr int64_t kSortBytesPerRow = 24;
constexpr size_t kMaxOpenPartitions = 16;

// The order as far as a Parquet footer can state it.
std::vector<SortedColumn> FooterOrder(const SortOrder& order, const Fields& stored) {
  std::vector<SortedColumn> sorting;
  for (const SortField& field : order.fields) {
    const auto column = std::ranges::find(stored, field.source_id, &Field::id);
    if (column == stored.end() || column->type.is_floating() ||
        field.transform.kind() != Transform::Kind::kIdentity) {
      break;
    }
    sorting.push_back(
        {static_cast<size_t>(column - stored.begin()), field.descending, field.nulls_first});
  }
  return sorting;
}

}  // namespace

DataFiles FilesOf(const std::vector<Run>& runs) {
  DataFiles files;
  for (const Run& run : runs) files.insert(files.end(), run.files.begin(), run.files.end());
  return files;
}

TableWriter::TableWriter(const TableState& state, StagedFiles& staged,
                         const WriteSettings& settings, int64_t run_bytes,
                         const Fields& extra_fields)
    : state_(state),
      staged_(staged),
      settings_(settings),
      run_bytes_(run_bytes),
      fields_(WritableFields(state.schema().fields())),
      order_(OrderToWrite(state)) {
  fields_.insert(fields_.end(), extra_fields.begin(), extra_fields.end());
}

void TableWriter::Add(Arrays columns) {
  const int64_t rows = columns.at(0)->length();
  if (rows == 0) return;
  if (rows > 1 && filled_row_bytes_ > run_bytes_ / 2 / rows) {
    Add(SliceRows(columns, 0, rows / 2));
    Add(SliceRows(columns, rows / 2, rows - (rows / 2)));
    return;
  }
  constexpr int64_t kArrayBytes = 256;
  const int64_t bytes = SizeInBytes(columns) + (rows * (kSortBytesPerRow + filled_row_bytes_)) +
                        (std::ssize(columns) * kArrayBytes);
  // The smallest row group of very wide rows takes much of the budget while it is encoded.
  const int64_t group_bytes =
      std::min(run_bytes_ / 2, SizeInBytes(columns) / rows * MinRowsPerGroup(columns.size()));
  if (buffered_bytes_ + bytes + group_bytes > std::min<int64_t>(run_bytes_, int64_t{16} << 30)) {
    WriteRun(/*continues=*/false);
  }
  buffered_bytes_ += bytes;
  buffered_.push_back(std::move(columns));
}

std::vector<Run> TableWriter::Finish() {
  WriteRun(/*continues=*/false);
  return std::move(runs_);
}

void TableWriter::WriteRun(bool continues) {
  Run run;
  if (!buffered_.empty())
    WriteRows(ConcatenateColumns(std::exchange(buffered_, {})), continues, run);
  buffered_bytes_ = 0;
  if (!continues) {
    for (auto& [partition, writer] : std::exchange(open_, {}))
      std::ranges::copy(writer.Finish(), std::back_inserter(run.files));
  }
  if (run.files.empty()) return;
  // They are a shortcut, and must not grow with the source.
  newest_bytes_ += SizeInBytes(run.newest_rows);
  if (newest_bytes_ > MemoryLimit() / 16) run.newest_rows.clear();
  runs_.push_back(std::move(run));
}

void TableWriter::WriteRows(Arrays columns, bool continues, Run& run) {
  const auto column = [&](size_t i) { return columns[i]; };
  SortedKeys sorted =
      are_sorted_ ? SortedKeys{RowsExcept(columns[0]->length()), {}, /*repeats_a_bucket=*/true}
                  : SortRows(state_, order_, column, columns[0]->length());
  run.may_repeat_keys = sorted.repeats_a_bucket || continues || !open_.empty();
  std::unique_ptr<Filler> filler = fill_ ? fill_(columns, sorted, runs_) : nullptr;
  if (filler && !filler->is_right()) filler.reset();
  const RowIndices newest = sorted.newest();
  const auto partitions = SplitByPartition(state_.schema(), state_.default_spec(), column,
                                           filler ? sorted.order : std::move(sorted.order));
  LateColumns late;
  if (filler && partitions.size() == 1 && !filler->needs_callers_thread()) {
    late = {filler->fields(), std::bind_front(&Filler::Next, filler.get())};
  } else if (filler) {
    filler->FillAll(columns);
  }
  run.files = WritePartitions(columns, partitions, late, continues);
  run.is_filled = filler && filler->is_right();

  const int64_t row_bytes = SizeInBytes(columns) / columns[0]->length();
  if (newest.empty() || std::ssize(newest) * row_bytes > MemoryLimit() / 64) return;
  run.newest_rows = TakeRows(columns, newest);
  if (filler) filler->FillNewest(run.newest_rows);
}

DataFiles TableWriter::WritePartitions(const Arrays& columns,
                                       const std::vector<PartitionRows>& partitions,
                                       const LateColumns& late, bool continues) {
  Fields stored_fields;
  Arrays stored;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].type.id == TypeId::kUnknown) continue;
    stored_fields.push_back(fields_[i]);
    stored.push_back(columns[i]);
  }
  if (stored.empty()) throw SchemaMismatchError("The table has no column that can hold a value.");
  std::vector<FileWriter*> writers;
  for (const PartitionRows& part : partitions) {
    DataFile model{.spec_id = state_.default_spec().id, .partition = part.partition};
    if (order_.id != 0) model.sort_order_id = order_.id;
    writers.push_back(&open_
                           .try_emplace(IdentityOf(part.partition), state_, staged_, settings_,
                                        stored_fields, model, FooterOrder(order_, stored_fields))
                           .first->second);
  }
  const bool stays_open = continues && open_.size() <= kMaxOpenPartitions;
  std::vector<DataFiles> files(partitions.size());
  ParallelFor(partitions.size(), [&](size_t i) {
    writers[i]->Write(stored, partitions[i].rows, late);
    if (!stays_open) files[i] = writers[i]->Finish();
  });
  DataFiles all;
  for (const DataFiles& part : files) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace intarsia
