#include "write/rewriter.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/settings.h"
#include "iceberg/arrow_types.h"
#include "parquet/splicer.h"
#include "write/table_writer.h"

namespace intarsia {
namespace {

// One row group as it will be.
class EditedGroup {
 public:
  EditedGroup(const FileReader& reader, size_t group, const FileEdits& edits)
      : reader_(reader), group_(group), rows_(reader.group(group).rows), edits_(edits) {
    if (edits.cells) cells_ = edits.cells(group);
    RowIndices gone;
    std::ranges::set_union(reader.DeletedRows(group),
                           edits.dropped ? edits.dropped(group) : RowIndices(),
                           std::back_inserter(gone));
    if (!gone.empty()) kept_ = RowsExcept(rows_, gone);
  }

  GroupChange::Kind kind() const {
    using Kind = GroupChange::Kind;
    if (kept_) return kept_->empty() ? Kind::kAllRowsDropped : Kind::kSomeRowsDropped;
    return cells_ ? Kind::kCells : Kind::kNone;
  }

  ArrayPtr Column(const Field& field) const {
    const ArrayPtr values = WholeColumn(field);
    return kept_ ? TakeRows(values, *kept_) : values;
  }

 private:
  ArrayPtr WholeColumn(const Field& field) const {
    if (field.id == edits_.derived_field_id) return edits_.derived(group_);
    if (!cells_) return reader_.Column(group_, field);
    // Null makes a changed row inherit the sequence number of this commit.
    if (field.id == LastUpdatedSequenceField().id) {
      return Overlay(field, NullArray(arrow::int64(), std::ssize(cells_->rows)));
    }
    const auto assigned = std::ranges::find(edits_.assigned, field.id, &Field::id);
    if (assigned == edits_.assigned.end()) return reader_.Column(group_, field);
    return Overlay(field, cells_->values[assigned - edits_.assigned.begin()]);
  }

  // When every row is assigned, the old column is not even read.
  ArrayPtr Overlay(const Field& field, const ArrayPtr& values) const {
    const RowIndices& rows = cells_->rows;
    const bool covers_all = std::ssize(rows) == rows_;
    if (covers_all && std::ranges::is_sorted(rows)) return values;
    RowIndices picks = RowsExcept(rows_);
    const auto first = static_cast<uint32_t>(covers_all ? 0 : rows_);
    for (uint32_t i = 0; i < rows.size(); ++i) picks[rows[i]] = first + i;
    return TakeRows(
        covers_all ? values : ConcatenateArrays({reader_.Column(group_, field), values}), picks);
  }

  const FileReader& reader_;
  size_t group_;
  int64_t rows_;
  const FileEdits& edits_;
  std::optional<CellEdits> cells_;
  std::optional<RowIndices> kept_;
};

// Rows of format 3 keep their ids, which they would otherwise inherit anew.
Fields LineageFields(const DataFile& file) {
  return file.first_row_id ? Fields{RowIdField(), LastUpdatedSequenceField()} : Fields();
}

bool AssignsSource(const Schema& schema, const FileEdits& edits, int source_id) {
  const FieldRoute* route = schema.FindRoute(source_id);
  return route != nullptr &&
         std::ranges::count(edits.assigned, schema.fields()[route->column].id, &Field::id) > 0;
}

std::vector<SpliceColumn> PlanColumns(const Schema& schema, const FileReader& reader,
                                      const FileEdits& edits) {
  using Use = SpliceColumn::Use;
  std::set<int> assigned;
  for (const Field& field : edits.assigned) assigned.insert(field.id);
  std::vector<SpliceColumn> columns;
  for (const Field& field : schema.fields()) {
    const auto source = reader.file()->FindColumn(field.id);
    if (field.type.id == TypeId::kUnknown) continue;
    if (field.id == edits.derived_field_id) {
      columns.push_back({field, std::nullopt, Use::kReplaced});
    } else if (source || assigned.contains(field.id)) {
      columns.push_back({field, source, assigned.contains(field.id) ? Use::kEdited : Use::kKept});
    }
  }
  // A file needs a column to have rows, even if all that it had were dropped.
  if (columns.empty()) columns.push_back({schema.fields().at(0), std::nullopt, Use::kReplaced});
  for (const Field& field : LineageFields(*reader.version().data)) {
    columns.push_back({field, std::nullopt, Use::kReplaced});
  }
  return columns;
}

Rewritten SpliceFile(const TableState& state, const FileReader& reader, const FileEdits& edits,
                     const WriteSettings& settings, StagedFiles& staged) {
  const DataFile& old = *reader.version().data;
  const SplicePlan plan{
      PlanColumns(state.schema(), reader, edits),
      edits.dropped || !reader.version().deletes.empty(),
      [&](size_t group) {
        const auto edited = std::make_shared<const EditedGroup>(reader, group, edits);
        return GroupChange{edited->kind(),
                           [edited](const Field& field) { return edited->Column(field); }};
      },
      old.metrics, settings.encoding};
  auto [path, output] =
      staged.CreateDataFile(state.Spec(old.spec_id).FolderOf(old.partition), ".parquet");
  AssembledFile assembled = Splice(reader.file(), plan, *output);
  if (assembled.rows == 0) return {};
  staged.Finish(std::move(output));

  DataFile file{.path = path, .spec_id = old.spec_id, .partition = old.partition};
  const SortOrder order = state.metadata().DefaultSortOrder();
  if (old.sort_order_id == order.id &&
      std::ranges::none_of(order.fields, [&](const SortField& field) {
        return AssignsSource(state.schema(), edits, field.source_id);
      })) {
    file.sort_order_id = order.id;
  }
  Rewritten result{{}, assembled.bytes_copied, assembled.bytes_encoded};
  result.files.push_back(DescribeFile(std::move(file), std::move(assembled), settings.metrics));
  return result;
}

Rewritten MoveRows(const TableState& state, const FileReader& reader, const FileEdits& edits,
                   const WriteSettings& settings, StagedFiles& staged) {
  const Fields lineage = LineageFields(*reader.version().data);
  Fields fields = state.schema().fields();
  fields.insert(fields.end(), lineage.begin(), lineage.end());
  TableWriter writer(state, staged, settings,
                     MemoryLimit() / 4 / static_cast<int64_t>(ThreadCount()), lineage);
  for (size_t group = 0; group < reader.group_count(); ++group) {
    const EditedGroup edited(reader, group, edits);
    Arrays columns(fields.size());
    ParallelFor(fields.size(), [&](size_t i) { columns[i] = edited.Column(fields[i]); });
    writer.Add(std::move(columns));
  }
  Rewritten result;
  for (const Run& run : writer.Finish())
    result.files.insert(result.files.end(), run.files.begin(), run.files.end());
  for (const DataFilePtr& file : result.files) result.bytes_encoded += file->size_bytes;
  return result;
}

}  // namespace

Rewritten RewriteFile(const TableState& state, const FileReader& reader, const FileEdits& edits,
                      const WriteSettings& settings, StagedFiles& staged) {
  const auto& partition_fields = state.Spec(reader.version().data->spec_id).fields;
  const bool moves_rows = std::ranges::any_of(partition_fields, [&](const PartitionField& field) {
    return field.transform.kind() != Transform::Kind::kVoid &&
           AssignsSource(state.schema(), edits, field.source_id);
  });
  return (moves_rows ? MoveRows : SpliceFile)(state, reader, edits, settings, staged);
}

void RecordRewrite(const FileVersion& version, const Rewritten& rewritten, Changes& changes,
                   Rewritten& total) {
  changes.removed.push_back(version);
  changes.added.insert(changes.added.end(), rewritten.files.begin(), rewritten.files.end());
  total.bytes_copied += rewritten.bytes_copied;
  total.bytes_encoded += rewritten.bytes_encoded;
}

}  // namespace intarsia
