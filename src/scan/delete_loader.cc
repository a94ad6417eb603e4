#include "scan/delete_loader.h"

#include <algorithm>

#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"
#include "parquet/decoder.h"
#include "parquet/extension.h"
#include "storage/object_file.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

// The column may have been dropped since; the deletes still hold.
NestedColumn EqualityColumn(const TableState& state, const DataFile& file, int field_id) {
  const auto schema = state.metadata().NewestSchemaWith(field_id);
  const FieldRoute* route = schema ? schema->FindRoute(field_id) : nullptr;
  if (route == nullptr || route->field->type.is_nested()) {
    throw CorruptTableError(Cat("The delete file ", file.path, " compares the field ", field_id,
                                ", which no schema of the table has as a primitive."),
                            file.path);
  }
  NestedColumn nested{schema->fields()[route->column]};
  Field* field = &nested.column;
  for (const int child : route->children) {
    field->required = false;
    field->type.fields = {Field(field->type.fields[child])};
    field = field->type.fields.data();
    nested.route.children.push_back(0);
  }
  field->required = false;
  return nested;
}

// All that follows the column chunks, so that one request gives the footer and nothing else.
int64_t FooterBytes(const DataFile& file) {
  constexpr int64_t kMaxBytes = 8 << 20;
  // Delete files are read whole.
  if (file.content != Content::kData) return kMaxBytes;
  int64_t rest = std::max<int64_t>(0, file.size_bytes);
  for (const ColumnMetrics& column : file.metrics)
    rest -= std::clamp<int64_t>(column.size_bytes, 0, rest);
  // Some writers leave out the sizes of some columns, or of all.
  const bool is_plausible = rest > 8 && rest < kMaxBytes && rest < file.size_bytes &&
                            !file.path.ends_with(kAmendedSuffix);
  return is_plausible ? rest - 4 : kUsualFooterBytes;
}

}  // namespace

ArrayPtr DeleteColumn(const ParquetFile& file, size_t group, const Field& field) {
  const auto column = file.FindColumn(field.id);
  if (column) return DecodeColumn(file, group, *column, field);
  throw CorruptTableError(
      Cat("The delete file ", file.path(), " lacks the column '", field.name, "'."), file.path());
}

Positions ReadDeletionVector(const TableState& state, const DataFile& file) {
  const auto input = state.Open("deletion vector", file.path);
  return WhileReading("deletion vector", input->path(), [&] {
    const int64_t offset = file.content_offset.value_or(-1);
    const int64_t length = file.content_size_bytes.value_or(-1);
    if (offset < 0 || length < 0 || length > input->size() - offset)
      throw Malformed("it is cut off");
    std::string blob(length, '\0');
    input->Read(offset, length, blob.data());
    return DecodeDeletionVector(blob, file.record_count);
  });
}

ParquetFilePtr OpenParquet(const TableState& state, const DataFile& file) {
  const std::string path = state.Resolve(file.path);
  if (AsciiLower(file.format) != "parquet") {
    const std::string format = AsciiLower(file.format) == "avro" ? "Avro (AVRO)" : file.format;
    throw UnsupportedError(
        Cat(path, " is in the ", format, " format; only Parquet data is supported. ",
            "Rewrite the table's files as Parquet with another engine."),
        path);
  }
  if (file.key_metadata && !file.key_metadata->empty()) ThrowEncrypted(path);
  const char* kind = file.content == Content::kData ? "data file" : "delete file";
  const NameMapping* mapping = state.NameMappingAt(file.file_sequence_number);
  auto parquet =
      std::make_shared<const ParquetFile>(state.Open(kind, file.path, FooterBytes(file)), mapping);
  if (parquet->rows() != file.record_count) {
    throw CorruptTableError(
        Cat("The ", kind, " ", path, " has ", parquet->rows(), " rows, but its ", "manifest says ",
            file.record_count, ". Restore the file from a copy."),
        path);
  }
  if (!parquet->has_own_ids() && mapping == nullptr) {
    throw CorruptTableError(
        Cat("The ", kind, " ", path, " has no field ids, and the table has no name ",
            "mapping. Set the property schema.name-mapping.default."),
        path);
  }
  return parquet;
}

DeleteLoader::Loaded& DeleteLoader::SlotOf(const DataFile& file) {
  const std::scoped_lock lock(mutex_);
  return loaded_[file.path];
}

std::shared_ptr<const DeleteLoader::PositionsByPath> DeleteLoader::PositionFile(
    const DataFile& file) {
  Loaded& slot = SlotOf(file);
  const std::scoped_lock lock(slot.mutex);
  if (slot.positions) return slot.positions;
  auto by_path = std::make_shared<PositionsByPath>();
  const ParquetFilePtr parquet = OpenParquet(*state_, file);
  for (size_t group = 0; group < parquet->groups().size(); ++group) {
    const ArrayPtr path_column = DeleteColumn(*parquet, group, DeleteFilePathField());
    const ArrayPtr positions = DeleteColumn(*parquet, group, DeletePositionField());
    const auto& paths = static_cast<const arrow::LargeStringArray&>(*path_column);
    Positions* target = nullptr;
    for (int64_t row = 0; row < paths.length(); ++row) {
      if (target == nullptr || paths.GetView(row) != paths.GetView(row - 1)) {
        target = &(*by_path)[NormalizePath(paths.GetView(row))];
      }
      target->push_back(ValuesOf<int64_t>(*positions)[row]);
    }
  }
  if (!ReferencedFile(file)) slot.positions = by_path;
  return by_path;
}

Positions DeleteLoader::PositionsOf(const FileVersion& version) {
  Positions all;
  for (const DataFilePtr& file : version.deletes) {
    if (file->is_deletion_vector()) {
      if (file->record_count > version.data->record_count) {
        throw CorruptTableError(Cat("The deletion vector ", file->path, " deletes more rows than ",
                                    version.data->path, " has."),
                                file->path);
      }
      std::ranges::copy(ReadDeletionVector(*state_, *file), std::back_inserter(all));
    } else if (file->content == Content::kPositionDeletes) {
      const auto by_path = PositionFile(*file);
      const auto found = by_path->find(NormalizePath(version.data->path));
      if (found != by_path->end()) std::ranges::copy(found->second, std::back_inserter(all));
    }
  }
  std::erase_if(all, [&](int64_t position) {
    return position < 0 || position >= version.data->record_count;
  });
  if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::shared_ptr<const EqualityDeletes> DeleteLoader::Equalities(const DataFile& file) {
  Loaded& slot = SlotOf(file);
  const std::scoped_lock lock(slot.mutex);
  if (slot.equalities) return slot.equalities;
  if (file.equality_ids.empty()) {
    throw CorruptTableError(Cat("The equality delete file ", file.path, " names no columns."),
                            file.path);
  }
  auto deletes = std::make_shared<EqualityDeletes>();
  deletes->field_ids = file.equality_ids;
  for (const int id : file.equality_ids)
    deletes->columns.push_back(EqualityColumn(*state_, file, id));
  const ParquetFilePtr parquet = OpenParquet(*state_, file);
  for (size_t group = 0; group < parquet->groups().size(); ++group) {
    Arrays columns;
    for (const auto& [column, route] : deletes->columns) {
      columns.push_back(FollowRoute(DeleteColumn(*parquet, group, column), route));
    }
    const auto rows = EncodeRows(columns, parquet->groups()[group].rows);
    for (int64_t row = 0; row < rows->length(); ++row) deletes->rows.Insert(rows->GetView(row));
  }
  slot.equalities = deletes;
  return deletes;
}

}  // namespace intarsia
