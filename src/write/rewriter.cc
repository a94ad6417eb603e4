#include "write/rewriter.h"

#include <algorithm>

#include <map>
#include "base/parallel.h"
#include "base/settings.h"
#include "iceberg/arrow_types.h"
#include "parquet/splicer.h"
#include "write/table_writer.h"

namespace intarsia {
namespace {

// Some neighbouring rows of a row group, and the columns of the whole group by field id.
struct GroupPiece {
  int64_t first_row;
  int64_t rows;
  const std::map<int, ArrayPtr>& columns;
};

// One row group, or a piece of it, as it will be.
class EditedGroup {
 public:
  EditedGroup(const FileReader& reader, size_t group, const FileEdits& edits,
              const GroupPiece* piece = nullptr)
      : reader_(reader),
        group_(group),
        piece_(piece),
        rows_(piece ? piece->rows : reader.group(group).rows),
        edits_(edits) {
    if (edits.cells)
      cells_ = piece ? edits.cells.piece(group, piece->first_row) : edits.cells(group);
    if (cells_) cells_->rows = Own(std::move(cells_->rows));
    const RowIndices gone = Own(
        UnionOf(reader.DeletedRows(group), edits.dropped ? edits.dropped(group) : RowIndices()));
    if (!gone.empty()) kept_ = RowsExcept(rows_, gone);
  }

  GroupChange::Kind kind() const {
    using Kind = GroupChange::Kind;
    if (kept_) return kept_->empty() ? Kind::kAllRowsDropped : Kind::kSomeRowsDropped;
    return cells_ || reader_.patches().Touches(group_) ? Kind::kCells : Kind::kNone;
  }

  ArrayPtr Column(const Field& field) const {
    const ArrayPtr values = WholeColumn(field);
    return kept_ ? TakeRows(values, *kept_) : values;
  }

  Arrays Columns(const Fields& fields) const {
    Arrays columns(fields.size());
    ParallelFor(fields.size(), [&](size_t i) { columns[i] = Column(fields[i]); });
    return columns;
  }

 private:
  // Those of the group's rows that lie here, counted from here.
  RowIndices Own(RowIndices rows) const {
    if (piece_ == nullptr) return rows;
    std::erase_if(rows, [&](uint32_t row) {
      return row < piece_->first_row || row >= piece_->first_row + rows_;
    });
    for (uint32_t& row : rows) row -= piece_->first_row;
    return rows;
  }

  ArrayPtr OldColumn(const Field& field) const {
    return piece_ ? piece_->columns.at(field.id)->Slice(piece_->first_row, rows_)
                  : reader_.Column(group_, field);
  }

  ArrayPtr WholeColumn(const Field& field) const {
    if (edits_.derived.contains(field.id)) return edits_.derived.at(field.id)(group_);
    // Null makes a changed row inherit the sequence number of this commit.
    if (field.id == LastUpdatedSequenceField().id) {
      const RowIndices rows =
          UnionOf(cells_ ? cells_->rows : RowIndices(), Own(reader_.patches().Rows(group_)));
      return With(field, {rows, NullArray(arrow::int64(), std::ssize(rows))});
    }
    const auto assigned = std::ranges::find(edits_.assigned, field.id, &Field::id);
    if (!cells_ || assigned == edits_.assigned.end()) return OldColumn(field);
    return With(field, {cells_->rows, cells_->values[assigned - edits_.assigned.begin()]});
  }

  // When every row is assigned, the old column is not even read.
  ArrayPtr With(const Field& field, Layer layer) const {
    if (std::ssize(layer.rows) == rows_) return layer.values;
    return Overlay(OldColumn(field), {std::move(layer)});
  }

  const FileReader& reader_;
  size_t group_;
  const GroupPiece* piece_;
  int64_t rows_;
  const FileEdits& edits_;
  std::optional<CellEdits> cells_;
  std::optional<RowIndices> kept_;
};

// Rows of format 3 keep their ids, which they would otherwise inherit anew.
Fields LineageFields(const FileReader& reader) {
  const bool has_ids =
      reader.version().data->first_row_id || reader.file()->FindColumn(RowIdField().id);
  return has_ids ? Fields{RowIdField(), LastUpdatedSequenceField()} : Fields();
}

// The ids of the columns that are assigned or patched.
std::set<int> ChangedColumns(const Schema& schema, const FileReader& reader,
                             const FileEdits& edits) {
  std::set<int> ids;
  for (const Field& field : edits.assigned) ids.insert(field.id);
  for (const Field& field : reader.patches().Columns(schema)) ids.insert(field.id);
  return ids;
}

bool ChangesSource(const Schema& schema, const std::set<int>& changed, int source_id) {
  const FieldRoute* route = schema.FindRoute(source_id);
  return route != nullptr && changed.contains(schema.fields()[route->column].id);
}

std::set<int> IdsWithin(const Fields& fields) {
  std::set<int> ids;
  VisitFields(fields, [&](const Field& field) { ids.insert(field.id); });
  return ids;
}

bool HasOtherFields(const SchemaNode& node, const std::set<int>& ids) {
  if (node.children.empty())
    return node.field_id() && !ids.contains(static_cast<int>(*node.field_id()));
  return std::ranges::any_of(node.children,
                             [&](const SchemaNode& child) { return HasOtherFields(child, ids); });
}

std::vector<SpliceColumn> PlanColumns(const Schema& schema, const FileReader& reader,
                                      const FileEdits& edits) {
  using Use = SpliceColumn::Use;
  const std::set<int> assigned = ChangedColumns(schema, reader, edits);
  std::vector<SpliceColumn> columns;
  for (const Field& field : schema.fields()) {
    const auto source = reader.file()->FindColumn(field.id);
    if (field.type.id == TypeId::kUnknown) continue;
    const bool sheds_fields = edits.leaves_no_dead_bytes && source && field.type.is_nested() &&
                              HasOtherFields(reader.file()->columns()[*source], IdsWithin({field}));
    if (edits.derived.contains(field.id) || sheds_fields) {
      columns.push_back({field, std::nullopt, Use::kReplaced});
    } else if (source || assigned.contains(field.id)) {
      columns.push_back({field, source, assigned.contains(field.id) ? Use::kEdited : Use::kKept});
    }
  }
  // A file needs a column to have rows, even if all that it had were dropped.
  if (columns.empty()) columns.push_back({schema.fields().at(0), std::nullopt, Use::kReplaced});
  for (const Field& field : LineageFields(reader)) {
    columns.push_back({field, std::nullopt, Use::kReplaced});
  }
  return columns;
}

FileChanges SpliceFile(const TableState& state, const FileReader& reader, const FileEdits& edits,
                       const WriteSettings& settings, StagedFiles& staged) {
  const DataFile& old = *reader.version().data;
  const bool may_drop_rows = edits.dropped || !reader.version().deletes.empty();
  const auto& summaries = settings.summaries;
  std::vector<FilledBuckets> filled(reader.group_count());
  const auto change = [&](size_t group) {
    const auto edited = std::make_shared<const EditedGroup>(reader, group, edits);
    if (summaries && may_drop_rows)
      filled[group] = summaries->Summarize(edited->Columns(summaries->key()));
    return GroupChange{edited->kind(),
                       [edited](const Field& field) { return edited->Column(field); }};
  };
  const auto extras = [&](int64_t rows) {
    FooterExtras added = !summaries      ? FooterExtras()
                         : may_drop_rows ? summaries->Write(filled, rows, old.size_bytes)
                                         : summaries->Carry(*reader.file());
    if (state.key()) added.values[kOriginKey] = std::to_string(reader.origin());
    return added;
  };
  const SplicePlan plan{PlanColumns(state.schema(), reader, edits),
                        may_drop_rows,
                        change,
                        old.metrics,
                        settings.encoding,
                        extras};
  const std::string folder = state.Spec(old.spec_id).FolderOf(old.partition);
  const InputFile& input = reader.file()->input();
  const bool may_extend = !edits.leaves_no_dead_bytes && input.size() == old.size_bytes;
  Body body = may_extend ? BodyOf(reader.file(), plan).value_or(Body()) : Body();
  StagedFiles::NewFile target;
  if (body.size_bytes > 0) {
    target = staged.CreateDataFileFrom(
        folder, body.may_have_dead_bytes ? kAmendedSuffix : ".parquet", input, body.size_bytes);
  }
  if (!target.output) {
    target = staged.CreateDataFile(folder, ".parquet");
    body = {};
  }
  AssembledFile assembled = Splice(reader.file(), plan, *target.output, body.size_bytes);
  if (assembled.rows == 0) return {};
  staged.Finish(std::move(target.output));

  DataFile file{.path = target.path, .spec_id = old.spec_id, .partition = old.partition};
  const SortOrder order = state.metadata().DefaultSortOrder();
  const std::set<int> changed = ChangedColumns(state.schema(), reader, edits);
  if (old.sort_order_id == order.id &&
      std::ranges::none_of(order.fields, [&](const SortField& field) {
        return ChangesSource(state.schema(), changed, field.source_id);
      })) {
    file.sort_order_id = order.id;
  }
  FileChanges result{.bytes_copied = assembled.bytes_copied,
                     .bytes_encoded = assembled.bytes_encoded};
  result.added.push_back(DescribeFile(std::move(file), std::move(assembled), settings.metrics));
  return result;
}

FileChanges WriteAnew(const TableState& state, const FileReader& reader, const FileEdits& edits,
                      const WriteSettings& settings, StagedFiles& staged) {
  const Fields lineage = LineageFields(reader);
  const Fields fields = Concatenated(state.schema().fields(), lineage);
  TableWriter writer(state, staged, settings,
                     MemoryLimit() / 4 / static_cast<int64_t>(ThreadCount()), lineage);
  for (size_t group = 0; group < reader.group_count(); ++group) {
    if (!edits.cells.piece) {
      writer.Add(EditedGroup(reader, group, edits).Columns(fields));
      continue;
    }
    std::map<int, ArrayPtr> columns;
    for (size_t i = 0; ArrayPtr& column : reader.Columns(group, fields))
      columns[fields[i++].id] = std::move(column);
    const int64_t rows = reader.group(group).rows;
    for (int64_t first = 0; first < rows; first += edits.cells.piece_rows) {
      const GroupPiece piece{first, std::min(edits.cells.piece_rows, rows - first), columns};
      writer.Add(EditedGroup(reader, group, edits, &piece).Columns(fields));
    }
  }
  FileChanges result{.added = FilesOf(writer.Finish())};
  result.bytes_encoded = TotalBytes(result.added);
  return result;
}

}  // namespace

FileChanges RewriteFile(const TableState& state, const FileReader& reader, const FileEdits& edits,
                        const WriteSettings& settings, StagedFiles& staged) {
  const auto& partition_fields = state.Spec(reader.version().data->spec_id).fields;
  const std::set<int> changed = ChangedColumns(state.schema(), reader, edits);
  const bool moves_rows = std::ranges::any_of(partition_fields, [&](const PartitionField& field) {
    return field.transform.kind() != Transform::Kind::kVoid &&
           ChangesSource(state.schema(), changed, field.source_id);
  });
  FileChanges result = (moves_rows || edits.cells.piece ? WriteAnew : SpliceFile)(
      state, reader, edits, settings, staged);
  result.removed = {reader.version()};
  return result;
}

int64_t DroppedBytesOf(const Schema& schema, const DataFile& file) {
  std::optional<std::set<int>> ids;
  int64_t bytes = 0;
  for (const ColumnMetrics& column : file.metrics) {
    if (schema.FindRoute(column.field_id) != nullptr || IsLineageField(column.field_id)) continue;
    if (!ids) ids = IdsWithin(schema.fields());
    if (!ids->contains(column.field_id))
      bytes +=
          std::clamp<int64_t>(column.size_bytes, 0, std::max<int64_t>(0, file.size_bytes - bytes));
  }
  return bytes;
}

bool MayHoldDeadBytes(const Schema& schema, const DataFile& file) {
  return file.path.ends_with(kAmendedSuffix) || DroppedBytesOf(schema, file) > 0;
}

Arrays RowsToRewrite(const FileReader& reader, size_t group, const Fields& fields) {
  const FileEdits none;
  return EditedGroup(reader, group, none).Columns(fields);
}

}  // namespace intarsia
