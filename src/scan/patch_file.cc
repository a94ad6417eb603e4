#include "scan/patch_file.h"

#include <algorithm>
#include <ranges>
#include "keys/key_codec.h"
#include "parquet/decoder.h"
#include "parquet/statistics.h"
#include "storage/memory_file.h"

namespace intarsia {
namespace {

constexpr std::string_view kKind = "patch file";

// A data file can have more patches than a process may have open files, and most are small.
std::shared_ptr<InputFile> OpenInput(const TableState& state, const Patch& patch) {
  if (patch.unstored) return std::make_shared<MemoryInput>(patch.file->path, patch.unstored());
  constexpr int64_t kSmallBytes = 256 << 10;
  auto input = state.Open(kKind, patch.file->path, kSmallBytes);
  if (input->size() > kSmallBytes) return input;
  return std::make_shared<MemoryInput>(input->path(), arrow::Buffer::FromString(ContentOf(*input)));
}

std::vector<int> ListedIds(const ParquetFile& file, const char* key) {
  const auto text = file.KeyValue(key);
  if (!text) throw Malformed(Cat("its footer lacks ", key));
  const Json list = ParseJson(*text);
  std::vector<int> ids;
  for (const Json& id : AsArray(list, key)) ids.push_back(As<int>(id, key));
  return ids;
}

// Each row group of a patch lies within one of the data file's, in the same order.
std::vector<std::optional<size_t>> Align(const ParquetFile& patch, const ParquetFile& data) {
  const Field& position = DeletePositionField();
  std::vector<std::optional<size_t>> groups(data.groups().size());
  size_t target = 0;
  for (size_t group = 0; group < patch.groups().size(); ++group, ++target) {
    const auto metrics = LeafMetrics(patch, group, position.id, position.type);
    const ColumnRange range = metrics ? RangeFromMetrics(*metrics, position.type) : ColumnRange();
    if (IsNull(range.lower) || IsNull(range.upper)) throw Malformed("its positions have no bounds");
    const auto end_of = [&](size_t i) {
      return data.groups()[i].first_row + data.groups()[i].rows;
    };
    while (target < groups.size() && end_of(target) <= std::get<int64_t>(range.lower)) ++target;
    if (target == groups.size() ||
        std::get<int64_t>(range.lower) < data.groups()[target].first_row ||
        std::get<int64_t>(range.upper) >= end_of(target)) {
      throw Malformed(Cat("its positions do not fit the data file ", data.path()));
    }
    groups[target] = group;
  }
  return groups;
}

}  // namespace

Field BaseField(const Field& field, const std::map<int, int>& base_ids) {
  Fields base = {field};
  EditFields(base, [&](Field& part) {
    if (const auto found = base_ids.find(part.id); found != base_ids.end()) part.id = found->second;
  });
  return base[0];
}

PatchFile::PatchFile(const TableState& state, const Patch& patch)
    : file_(std::make_shared<const ParquetFile>(OpenInput(state, patch))) {
  WhileReading(kKind, file_->path(), [&] {
    if (file_->rows() != patch.file->record_count) {
      throw Malformed(
          Cat("it has ", file_->rows(), " rows, but its manifest says ", patch.file->record_count));
    }
    equality_ids_ = ListedIds(*file_, kEqualityIdsKey);
    partial_ids_ = ListedIds(*file_, kPartialIdsKey);
    if (file_->KeyValue(kBaseIdsKey)) {
      const std::vector<int> pairs = ListedIds(*file_, kBaseIdsKey);
      if (pairs.size() % 2 != 0) throw Malformed(Cat("its ", kBaseIdsKey, " are not pairs"));
      base_ids_.emplace();
      for (size_t i = 0; i < pairs.size(); i += 2) base_ids_->emplace(pairs[i], pairs[i + 1]);
    }
    if (equality_ids_.empty()) throw Malformed("it names no equality columns");
    if (!std::ranges::all_of(partial_ids_, [&](int id) { return patch.Assigns(id); })) {
      throw Malformed("its manifest entry lacks one of its columns");
    }
  });
}

Fields PatchFile::AssignedColumns(const Schema& schema) const {
  Fields columns;
  for (const int id : partial_ids_) {
    if (const FieldRoute* route = schema.FindRoute(id)) columns.push_back(*route->field);
  }
  return columns;
}

ArrayPtr PatchFile::Column(size_t group, const Field& field) const {
  return WhileReading(kKind, file_->path(), [&] {
    const auto column = file_->FindColumn(field.id);
    if (!column) throw Malformed(Cat("it lacks the column '", field.name, "'"));
    return DecodeColumn(*file_, group, *column, field);
  });
}

ArrayPtr PatchFile::Base(size_t group, const Field& field) const {
  if (base_ids_.value().contains(field.id)) return Column(group, BaseField(field, *base_ids_));
  // The data file lacked the column.
  return WhileReading(kKind, file_->path(), [&] {
    return RepeatDefault(field, /*initial=*/true, file_->groups()[group].rows);
  });
}

FilePatches::FilePatches(const TableState& state, const Patches& patches, const ParquetFile& data)
    : state_(state), patches_(patches), data_(data), opened_(patches.size()) {}

const FilePatches::Opened& FilePatches::Open(size_t patch) const {
  Opened& slot = opened_[patch];
  const std::scoped_lock lock(slot.mutex);
  if (slot.file) return slot;
  PatchFile file(state_, patches_[patch]);
  slot.groups = WhileReading(kKind, file.file().path(), [&] { return Align(file.file(), data_); });
  slot.file = std::move(file);
  return slot;
}

bool FilePatches::Covers(const Opened& patch, size_t group) const {
  return patch.file->file().groups()[*patch.groups[group]].rows == data_.groups()[group].rows;
}

RowIndices FilePatches::RowsOf(const Opened& patch, size_t group) const {
  const RowGroup& target = data_.groups()[group];
  if (Covers(patch, group)) return RowsExcept(target.rows);
  const ArrayPtr positions = patch.file->Column(*patch.groups[group], DeletePositionField());
  return WhileReading(kKind, patch.file->file().path(), [&] {
    RowIndices rows;
    rows.reserve(positions->length());
    int64_t least = target.first_row;
    for (const int64_t position : ValuesOf<int64_t>(*positions)) {
      if (position < least || position >= target.first_row + target.rows) {
        throw Malformed("its positions are out of order or out of range");
      }
      rows.push_back(static_cast<uint32_t>(position - target.first_row));
      least = position + 1;
    }
    return rows;
  });
}

std::optional<CellEdits> FilePatches::Cells(size_t patch, size_t group,
                                            const Fields& fields) const {
  const Opened& opened = Open(patch);
  if (!opened.groups[group]) return std::nullopt;
  CellEdits cells{RowsOf(opened, group)};
  for (const Field& field : fields)
    cells.values.push_back(opened.file->Column(*opened.groups[group], field));
  return cells;
}

void FilePatches::ThrowAmbiguous(size_t patch, size_t group, uint32_t row) const {
  const Fields key = state_.schema().Select(file(patch).equality_ids());
  Values values;
  for (const ArrayPtr& column : Cells(patch, group, key)->Only({row}).values)
    values.push_back(ValueAt(*column, 0));
  const KeyCodec codec(key);
  throw KeyMatchError(
      Cat("Another engine moved a row that has a pending patch, and its key is now ambiguous: ",
          codec.Describe(values), ". Delete the duplicates with that engine, or ", Call("rollback"),
          " to a snapshot from before its commit and ", Call("fold"), "."),
      "ambiguous_target_key", codec.ToBatch(values));
}

ArrayPtr FilePatches::Apply(size_t group, const Field& field, const RowIndices* needed,
                            const std::function<ArrayPtr()>& stored) const {
  std::vector<Layer> layers;
  ArrayPtr base;
  for (size_t i = patches_.size(); i-- > 0 && !base;) {
    if (!patches_[i].Assigns(field.id)) continue;
    const Opened& patch = Open(i);
    if (!patch.groups[group]) continue;
    if (patches_[i].is_ambiguous()) {
      RowIndices unknown = RowsOf(patch, group);
      for (const Layer& newer : layers) unknown = Without(unknown, newer.rows);
      for (const uint32_t row : needed != nullptr ? *needed : unknown) {
        if (std::ranges::binary_search(unknown, row)) ThrowAmbiguous(i, group, row);
      }
      continue;
    }
    ArrayPtr values = patch.file->Column(*patch.groups[group], field);
    if (Covers(patch, group)) {
      base = std::move(values);
    } else {
      layers.push_back({RowsOf(patch, group), std::move(values)});
    }
  }
  std::ranges::reverse(layers);
  return Overlay(base ? std::move(base) : stored(), layers);
}

Fields FilePatches::Columns(const Schema& schema) const {
  Fields columns;
  if (patches_.empty()) return columns;
  std::ranges::copy_if(schema.fields(), std::back_inserter(columns), [&](const Field& field) {
    return std::ranges::any_of(patches_,
                               [&](const Patch& patch) { return patch.Assigns(field.id); });
  });
  return columns;
}

bool FilePatches::Touches(size_t group) const {
  return std::ranges::any_of(std::views::iota(size_t{0}, size()),
                             [&](size_t i) { return Open(i).groups[group].has_value(); });
}

RowIndices FilePatches::Rows(size_t group) const {
  RowIndices rows;
  for (size_t i = 0; i < size(); ++i) {
    if (const auto cells = Cells(i, group, {})) rows = UnionOf(rows, cells->rows);
  }
  return rows;
}

}  // namespace intarsia
