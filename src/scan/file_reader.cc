#include "scan/file_reader.h"

#include <algorithm>

#include "base/parallel.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"
#include "parquet/decoder.h"
#include "parquet/statistics.h"
#include "storage/requests.h"

namespace intarsia {

namespace {

std::shared_ptr<arrow::LargeBinaryArray> EqualityKeys(
    const EqualityDeletes& deletes, int64_t rows,
    const std::function<ArrayPtr(const Field&)>& read) {
  Arrays columns;
  for (const auto& [column, route] : deletes.columns)
    columns.push_back(FollowRoute(read(column), route));
  return EncodeRows(columns, rows);
}

RowIndices RowsNamedBy(const EqualityDeletes& deletes, const arrow::LargeBinaryArray& keys) {
  RowIndices rows;
  for (uint32_t row = 0; row < keys.length(); ++row) {
    if (deletes.rows.Find(keys.GetView(row)) != ByteDictionary::kAbsent) rows.push_back(row);
  }
  return rows;
}

}  // namespace

FileReader::FileReader(FileVersion version, DeleteLoader& deletes)
    : state_(deletes.state()),
      cache_(deletes.cache()),
      version_(std::move(version)),
      file_(OpenParquet(state_, *version_.data)),
      positions_(deletes.PositionsOf(version_)),
      patches_(state_, version_.patches, *file_) {
  for (const DataFilePtr& file : version_.deletes) {
    if (file->content == Content::kEqualityDeletes)
      equalities_.push_back(deletes.Equalities(*file));
  }
}

ArrayPtr FileReader::Column(size_t group, const Field& field, const RowIndices* needed) const {
  return patches_.Apply(group, field, needed, [&] {
    ArrayPtr stored = StoredColumn(group, field);
    if (cache_ && needed != nullptr)
      cache_->KeepRows({file_->path(), group, field}, stored, *needed);
    return stored;
  });
}

ArrayPtr FileReader::StoredColumn(size_t group, const Field& field) const {
  const auto column =
      field.type.id == TypeId::kUnknown ? std::nullopt : file_->FindColumn(field.id);
  const auto decode = [&] {
    return column ? DecodeColumn(*file_, group, *column, field)
                  : Missing(field, this->group(group).rows);
  };
  const ArrayPtr values =
      cache_ ? cache_->ColumnOf({file_->path(), group, field}, decode) : decode();
  return IsLineageField(field.id) ? Lineage(group, field, values) : values;
}

ArrayPtr FileReader::StoredRows(size_t group, const Field& field, const RowIndices& rows) const {
  const ArrayPtr kept = cache_ ? cache_->FindRows({file_->path(), group, field}, rows) : nullptr;
  return kept ? kept : TakeRows(StoredColumn(group, field), rows);
}

Arrays FileReader::Columns(size_t group, const Fields& fields) const {
  const Prefetched chunks = Prefetch(group, fields);
  Arrays columns(fields.size());
  ParallelFor(fields.size(), [&](size_t i) { columns[i] = Column(group, fields[i]); });
  return columns;
}

Runs FileReader::RunsOf(size_t group, const Fields& fields) const {
  std::vector<Runs> parts;
  for (const Field& field : fields) {
    const auto column = file_->FindColumn(field.id);
    const auto assigns = [&](const Patch& patch) { return patch.Assigns(field.id); };
    if (!column || std::ranges::any_of(version_.patches, assigns)) {
      parts.push_back(RunsOfOne(Column(group, field)));
      continue;
    }
    const auto decode = [&] { return DecodeRuns(*file_, group, *column, field); };
    parts.push_back(cache_ ? cache_->RunsOf({file_->path(), group, field}, decode) : decode());
  }
  return CommonRuns(parts, static_cast<uint32_t>(this->group(group).rows));
}

Prefetched FileReader::Prefetch(size_t group, const Fields& fields) const {
  if (!state_.storage().traits().has_round_trips) return nullptr;
  std::vector<ByteRange> ranges;
  for (const Field& field : fields) {
    const auto column = file_->FindColumn(field.id);
    const auto covers = [&](const Patch& patch) {
      return patch.Assigns(field.id) && patch.file->record_count == file_->rows();
    };
    if (!column || std::ranges::any_of(version_.patches, covers)) continue;
    const SchemaNode& node = file_->columns()[*column];
    WhileReading("Parquet file", file_->path(), [&] {
      for (size_t leaf = 0; leaf < node.leaf_count; ++leaf)
        ranges.push_back(ChunkExtent(file_->ColumnMetadata(group, node.first_leaf + leaf)));
    });
  }
  return file_->input().Prefetch(ranges);
}

ArrayPtr FileReader::Missing(const Field& field, int64_t rows) const {
  return WhileReading("data file", file_->path(), [&] {
    const PartitionSpec& spec = state_.Spec(version_.data->spec_id);
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      const PartitionField& partition = spec.fields[i];
      if (partition.source_id == field.id &&
          partition.transform.kind() == Transform::Kind::kIdentity) {
        return RepeatValue(version_.data->partition[i], field.type, rows);
      }
    }
    if (field.required && field.initial_default.empty()) {
      throw Malformed(Cat("it lacks the required column '", field.name, "'"));
    }
    return RepeatDefault(field, /*initial=*/true, rows);
  });
}

// A null stands for the value that the row inherits from its file.
ArrayPtr FileReader::Lineage(size_t group, const Field& field, const ArrayPtr& stored) const {
  const DataFile& data = *version_.data;
  if (!data.first_row_id || stored->null_count() == 0) return stored;
  const bool is_id = field.id == RowIdField().id;
  const int64_t first =
      is_id ? *data.first_row_id + this->group(group).first_row : data.sequence_number.value_or(0);
  std::vector<int64_t> values(stored->length());
  for (int64_t row = 0; row < stored->length(); ++row) {
    values[row] =
        stored->IsValid(row) ? ValuesOf<int64_t>(*stored)[row] : first + (is_id ? row : 0);
  }
  return ArrayOf(std::move(values));
}

int64_t FileReader::origin() const {
  const int64_t own = version_.data->sequence_number.value_or(0);
  // A file that was spliced in another table may have been added to this one.
  return std::min(own, ParseInteger(file_->KeyValue(kOriginKey).value_or("")).value_or(own));
}

RowIndices FileReader::DeletedRows(size_t group) const {
  const int64_t first_row = this->group(group).first_row;
  const int64_t rows = this->group(group).rows;
  RowIndices deleted;
  for (auto it = std::ranges::lower_bound(positions_, first_row);
       it != positions_.end() && *it < first_row + rows; ++it) {
    deleted.push_back(static_cast<uint32_t>(*it - first_row));
  }

  // Delete files that compare the same columns share one reading of them. They test the stored
  // values, as in every other engine.
  std::map<std::vector<int>, std::shared_ptr<arrow::LargeBinaryArray>> encoded;
  for (const auto& deletes : equalities_) {
    auto& keys = encoded[deletes->field_ids];
    if (!keys)
      keys = EqualityKeys(*deletes, rows,
                          [&](const Field& field) { return StoredColumn(group, field); });
    deleted = UnionOf(deleted, RowsNamedBy(*deletes, *keys));
  }
  return deleted;
}

RowIndices FileReader::RowsEqualTo(size_t group, const EqualityDeletes& deletes) const {
  const auto patched = [&](const Field& field) { return Column(group, field); };
  return RowsNamedBy(deletes, *EqualityKeys(deletes, this->group(group).rows, patched));
}

std::optional<RowIndices> FileReader::LiveRows(size_t group) const {
  const RowIndices deleted = DeletedRows(group);
  if (deleted.empty()) return std::nullopt;
  return RowsExcept(this->group(group).rows, deleted);
}

RangeLookup FileReader::Ranges(size_t group) const {
  return [this, group](int id, const Type& type) {
    if (IsLineageField(id)) return ColumnRange();
    ColumnRange range = RangesOf(state_, *version_.data)(id, type);
    if (const auto metrics = LeafMetrics(*file_, group, id, type)) {
      range.Narrow(RangeFromMetrics(*metrics, type));
    }
    return PatchedRange(version_, std::move(range), id, type);
  };
}

FileReader::Selection FileReader::Select(size_t group, const BoundFilter& filter) const {
  if (filter.predicate().MatchesAll(Ranges(group))) return {LiveRows(group)};
  Selection selection{RowIndices(), Columns(group, filter.columns())};
  const RowIndices matching = filter.Select(selection.filter_columns, this->group(group).rows);
  if (!matching.empty()) {
    std::ranges::set_difference(matching, DeletedRows(group), std::back_inserter(*selection.rows));
  }
  if (std::ssize(*selection.rows) == this->group(group).rows) selection.rows.reset();
  return selection;
}

RowIndices FileReader::Matching(size_t group, const BoundFilter& filter) const {
  if (!filter.predicate().MayMatch(Ranges(group))) return {};
  auto rows = Select(group, filter).rows;
  return rows ? *std::move(rows) : RowsExcept(this->group(group).rows);
}

void ForEachGroup(const FileVersions& versions, DeleteLoader& deletes, const Predicate& predicate,
                  const std::function<void(const FileReader&, size_t, size_t)>& visit) {
  const TableState& state = deletes.state();
  std::vector<size_t> files;
  for (size_t file = 0; file < versions.size(); ++file) {
    if (predicate.MayMatch(RangesOf(state, versions[file]))) files.push_back(file);
  }
  // The table keeps the footers of an object store, so those of a wave can be fetched together.
  const bool fetches_ahead = state.storage().traits().has_round_trips;
  const size_t wave_size = fetches_ahead ? 64 : files.size();
  for (size_t begin = 0; begin < files.size(); begin += wave_size) {
    const size_t count = std::min(wave_size, files.size() - begin);
    ForEachRequest(state.storage(), fetches_ahead ? count : 0,
                   [&](size_t i) { OpenParquet(state, *versions[files[begin + i]].data); });
    ParallelFor(count, [&](size_t i) {
      const size_t file = files[begin + i];
      const FileReader reader(versions[file], deletes);
      ParallelFor(reader.group_count(), [&](size_t group) {
        if (predicate.MayMatch(reader.Ranges(group))) visit(reader, file, group);
      });
    });
  }
}

}  // namespace intarsia
