#include "edit/existing_file.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <set>

#include "catalog/metadata_folder.h"
#include "catalog/properties.h"
#include "iceberg/arrow_types.h"
#include "parquet/decoder.h"
#include "parquet/foreign_files.h"
#include "parquet/format.h"
#include "parquet/portability.h"
#include "scan/plan.h"
#include "storage/paths.h"
#include "write/file_writer.h"
#include "write/partitioner.h"

namespace intarsia {
namespace {

class ExistingFileCheck {
 public:
  ExistingFileCheck(const TableState& state, const ParquetFile& file)
      : state_(state), file_(file) {}

  // The table's columns that the file has.
  Fields CheckSchema() const {
    CheckNothingIsLeftOut();
    CheckFields(ArrowFieldsOf(file_), state_.schema().fields(), "");
    Fields present = state_.schema().fields();
    std::erase_if(present, [&](const Field& field) { return !file_.FindColumn(field.id); });
    if (const auto problem = FindUnportableColumn(file_, present)) Refuse(*problem);
    return present;
  }

  // Decodes what the footer cannot vouch for: required and nested columns. A bad value throws.
  std::vector<ColumnMetrics> CheckValues(const Fields& present) const {
    FileMetrics metrics(present);
    for (size_t group = 0; group < file_.groups().size(); ++group) {
      for (const Field& field : present) {
        auto chunk = ChunkMetrics(file_, group, field);
        const bool is_vouched =
            !field.type.is_nested() && (!field.required || chunk.at(0).null_count == 0);
        if (!is_vouched) chunk = ChunkMetrics(file_, group, field, Decode(group, field));
        metrics.Add(chunk);
      }
    }
    return metrics.Finish();
  }

  Values FindPartition() const {
    const Schema& schema = state_.schema();
    std::map<std::string, Values> found;
    for (size_t group = 0; group < file_.groups().size() && found.size() < 2; ++group) {
      const auto column = [&](size_t i) { return Decode(group, schema.fields()[i]); };
      for (auto& part : SplitByPartition(schema, state_.default_spec(), column,
                                         RowsExcept(file_.groups()[group].rows))) {
        found.emplace(IdentityOf(part.partition), std::move(part.partition));
      }
    }
    if (found.size() > 1) Refuse("its rows lie in more than one partition");
    return found.empty() ? Values(state_.default_spec().fields.size()) : found.begin()->second;
  }

 private:
  [[noreturn]] void Refuse(std::string_view problem) const {
    throw SchemaMismatchError(Cat(file_.path(), " cannot be added as it is: ", problem,
                                  ". Append read_file(path) instead, which writes new files."),
                              file_.path());
  }

  ArrayPtr Decode(size_t group, const Field& field) const {
    const auto column = file_.FindColumn(field.id);
    if (!column) return RepeatDefault(field, /*initial=*/true, file_.groups()[group].rows);
    try {
      return DecodeColumn(file_, group, *column, field);
    } catch (const CorruptTableError& cause) {
      const std::string_view message = cause.what();
      const size_t begin = message.find(file_.path()) + file_.path().size() + 2;
      Refuse(message.substr(begin, message.rfind(". Restore") - begin));
    }
  }

  // With another name, the id is more likely that of another table's column.
  bool HasHadName(const Field& field, const std::string& name) const {
    bool has_had = field.name == name;
    for (const MetadataItem& item : has_had ? MetadataItems() : state_.metadata().schemas) {
      VisitFields(state_.metadata().FindSchema(static_cast<int>(item.id))->fields(),
                  [&](const Field& old) { has_had |= old.id == field.id && old.name == name; });
    }
    return has_had;
  }

  // Values that lie outside the file's columns, where no engine looks for a table's.
  void CheckNothingIsLeftOut() const {
    const auto is_stored = [&](const std::string& name) {
      return std::ranges::count(file_.columns(), name, &SchemaNode::name) > 0;
    };
    for (const auto& [column, value] : FolderValuesOf(file_.path(), state_.root())) {
      const bool is_layout =
          state_.schema().FindColumn(column) == nullptr &&
          (file_.has_own_ids() ||
           std::ranges::count(state_.default_spec().fields, column, &PartitionField::name) > 0);
      if (!is_stored(column) && !is_layout)
        Refuse(Cat("its column '", column, "' lies only in the name of its folder"));
    }
    const auto notes = file_.KeyValue("pandas");
    for (const PandasLevel& level : WhileReading("Parquet file", file_.path(), [&] {
           return notes ? PandasIndexOf(*notes) : std::vector<PandasLevel>();
         })) {
      if (level.name && !is_stored(*level.name))
        Refuse(Cat("pandas did not store its index '", *level.name, "' as a column"));
    }
  }

  void CheckFields(const arrow::FieldVector& theirs, const Fields& ours,
                   const std::string& prefix) const {
    std::map<std::string, const Field*> unused;
    for (const Field& field : ours) unused[std::to_string(field.id)] = &field;
    for (const auto& column : theirs) {
      const auto id =
          column->metadata() ? column->metadata()->Get("PARQUET:field_id").ValueOr("") : "";
      const auto found = unused.extract(id);
      const std::string name = prefix + column->name();
      if (const auto namesake = std::ranges::find(ours, column->name(), &Field::name);
          !found && namesake != ours.end()) {
        Refuse(Cat("its column '", name, "' has ",
                   id.empty() || id == "-1" ? "no field id" : "the field id " + id,
                   ", where the table's has ", namesake->id));
      }
      if (!found) Refuse(Cat("its column '", name, "' is not one of the table's"));
      if (file_.has_own_ids() && !HasHadName(*found.mapped(), column->name())) {
        Refuse(Cat("its column '", name, "' has the field id ", id,
                   ", which in the table is that of '", prefix, found.mapped()->name, "'"));
      }
      CheckType(*column, *found.mapped(), name);
    }
    for (const auto& [id, field] : unused) {
      if (field->required && field->initial_default.empty()) {
        Refuse(Cat("it lacks the required column '", prefix, field->name, "'"));
      }
    }
  }

  void CheckType(const arrow::Field& theirs, const Field& ours, const std::string& name) const {
    const arrow::DataType& type = *theirs.type();
    if (type.id() == arrow::Type::STRUCT && ours.type.id == TypeId::kStruct) {
      return CheckFields(type.fields(), ours.type.fields, name + ".");
    }
    const bool is_map = type.id() == arrow::Type::MAP;
    if ((is_map || arrow::is_list(type.id())) &&
        ours.type.id == (is_map ? TypeId::kMap : TypeId::kList)) {
      const arrow::FieldVector& children = is_map ? type.field(0)->type()->fields() : type.fields();
      for (size_t i = 0; i < children.size(); ++i) {
        CheckType(*children[i], ours.type.fields.at(i),
                  Cat(name, ".", ours.type.fields.at(i).name));
      }
      return;
    }
    if (!IsReadableAs(theirs, ours)) {
      Refuse(Cat("its column '", name, "' has the type ", type.ToString(),
                 ", which Iceberg does not read as ", ToString(ours.type)));
    }
  }

  // Only what every engine reads: the type itself, or one that Iceberg widens to it.
  bool IsReadableAs(const arrow::Field& theirs, const Field& ours) const {
    const arrow::DataType& type = *theirs.type();
    if (type.id() == arrow::Type::NA) return !ours.required;
    if (type.id() == arrow::Type::UINT64 || type.id() == arrow::Type::UINT32 ||
        type.id() == arrow::Type::HALF_FLOAT || type.id() == arrow::Type::TIME32) {
      return false;
    }
    if (type.id() == arrow::Type::TIME64)
      return ours.type.id == TypeId::kTime && type.Equals(StoredType(ours.type));
    if (type.id() == arrow::Type::TIMESTAMP) {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      const SchemaNode* leaf = file_.FindLeaf(ours.id);
      const bool is_int96 =
          leaf != nullptr && leaf->element.Integer(pq::element::kType) == pq::physical::kInt96;
      const bool same_unit =
          (time.unit() == arrow::TimeUnit::NANO) == (ours.type.unit_nanos() == 1);
      return ours.type.is_timestamp() &&
             (is_int96 || (same_unit && time.timezone().empty() != ours.type.is_zoned()));
    }
    const Type found = FieldsFromArrow({theirs.WithName("column")}, 3)[0].type;
    return found == WithoutDurations(ours.type) ||
           CanWiden(found, ours.type, state_.metadata().format_version) ||
           (ours.type.id == TypeId::kUuid && type.byte_width() == 16 &&
            found.id == TypeId::kFixed) ||
           (ours.type.id == TypeId::kBinary && found.id == TypeId::kString);
  }

  const TableState& state_;
  const ParquetFile& file_;
};

}  // namespace

ExistingFile InspectExistingFile(const TableState& state, const std::string& path) {
  if (state.awaits_schema()) {
    throw SchemaMismatchError("The table has no schema yet. Append a source before adding files.");
  }
  const Json old_mapping =
      ParseJson(state.metadata().Property(property::kNameMapping).value_or("[]"));
  Json mapping = old_mapping;
  ExtendNameMapping(mapping, state.schema().fields());
  const NameMapping names = NameMappingFromJson(mapping);
  try {
    const ParquetFile parquet(state.storage().Open(path), &names);
    const ExistingFileCheck check(state, parquet);
    AssembledFile contents{
        parquet.rows(), parquet.input().size(), {}, check.CheckValues(check.CheckSchema())};
    for (size_t group = 0; group < parquet.groups().size(); ++group) {
      contents.split_offsets.push_back(WhileReading("Parquet file", path, [&] {
        return ChunkExtent(parquet.ColumnMetadata(group, 0)).offset;
      }));
    }
    if (!std::ranges::is_sorted(contents.split_offsets)) contents.split_offsets.clear();
    DataFile file{
        .path = path, .spec_id = state.default_spec().id, .partition = check.FindPartition()};
    const bool needs_mapping = !parquet.has_own_ids() && mapping != old_mapping;
    return {DescribeFile(std::move(file), std::move(contents), WriteSettings(state).metrics),
            needs_mapping ? std::optional(Dump(mapping)) : std::nullopt};
  } catch (const FileNotFoundError& cause) {
    throw InputError(cause.what(), path);
  } catch (const CorruptTableError& cause) {
    throw InputError(cause.what(), path);
  }
}

void RefuseFileOfAnotherTable(const TableState& state, const std::string& canonical_path) {
  Storage& storage = state.storage();
  const std::string root = storage.Canonical(state.root());
  // Opening a file of another storage fails, with the better message.
  if (HasScheme(root) != HasScheme(canonical_path)) return;
  for (std::string folder = ParentOf(canonical_path);
       folder != root && folder.find('/', 1) != std::string::npos && !folder.ends_with(":/");
       folder = ParentOf(folder)) {
    try {
      if (MetadataListing(storage, folder + "/metadata").files().empty()) continue;
    } catch (const StorageError&) {
      continue;  // A folder above the file need not be ours to list.
    }
    throw InputError(Cat(canonical_path, " lies in another table, ", folder,
                         ", whose upkeep or drop would delete it. Nothing was changed. ",
                         "Append read_file(path) instead, which writes new files."),
                     canonical_path);
  }
}

void RefuseLiveFiles(const TableState& state, const std::vector<std::string>& paths) {
  std::set<std::string> names;
  for (const std::string& path : paths) names.insert(BaseName(path));
  for (const DataFilePtr& file : LiveFiles(state, state.current_snapshot())) {
    if (!names.contains(BaseName(file->path))) continue;
    const std::string path = state.storage().Canonical(state.Resolve(file->path));
    if (std::ranges::count(paths, path) > 0) {
      throw InputError(Cat(path, " is already in the table, and its rows would count twice."),
                       path);
    }
  }
}

void RequireSameNameMapping(const TableState& then, const TableState& now) {
  if (then.schema().id() == now.schema().id() &&
      then.metadata().Property(property::kFormerNameMappings) ==
          now.metadata().Property(property::kFormerNameMappings))
    return;
  throw ConflictError(
      "The schema changed while a file without field ids was being added, so its names may no "
      "longer mean the same columns. Nothing was changed. Add the file again.",
      then.version(), now.version());
}

}  // namespace intarsia
