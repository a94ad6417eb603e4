#include "schema/metadata_check.h"

#include <algorithm>
#include <set>

#include "catalog/properties.h"
#include "iceberg/arrow_types.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

void Require(bool holds, std::string_view problem) {
  if (!holds) throw Malformed(std::string(problem));
}

// Every commit extends the log, so a document that lacks the base's last entry is an older one.
void RefuseStaleDocument(const TableState& base, const TableMetadata& next) {
  const MetadataItems& log = base.metadata().metadata_log;
  const bool has_last_entry =
      log.empty() || std::ranges::any_of(next.metadata_log, [&](const MetadataItem& entry) {
        return entry.text.Parse() == log.back().text.Parse();
      });
  if (has_last_entry) return;
  throw ConflictError(
      Cat("The metadata was not taken from version ", base.version(), ", and committing it ",
          "would undo later commits. Nothing was changed. Start again from metadata()."),
      base.version() - 1, base.version());
}

// Files refer to these by id, so what an id means never changes.
void CheckItems(const MetadataItems& before, const MetadataItems& after, std::string_view kind,
                bool may_go) {
  std::set<int64_t> ids;
  for (const MetadataItem& item : after)
    Require(ids.insert(item.id).second, Cat("two ", kind, "s share an id"));
  for (const MetadataItem& item : before) {
    const MetadataItem* kept = FindItem(after, item.id);
    Require(kept != nullptr ? kept->text.Parse() == item.text.Parse() : may_go,
            Cat("the ", kind, " ", item.id, " was changed or removed; add a new one instead"));
  }
}

void CheckEvolution(const TableMetadata& base, const TableMetadata& next) {
  std::map<int, const Field*> before;
  VisitFields(base.schema->fields(), [&](const Field& field) { before[field.id] = &field; });
  const bool has_rows = !next.snapshots.empty();
  const std::function<void(const Fields&, bool)> check = [&](const Fields& fields,
                                                             bool parent_is_new) {
    std::set<std::string> names;
    for (const Field& field : fields) {
      const std::string column = Cat("the column '", field.name, "' ");
      Require(names.insert(field.name).second, column + "occurs twice");
      Require(field.id <= next.last_column_id, column + "has an id above last-column-id");
      const auto old = before.find(field.id);
      if (old == before.end()) {
        Require(parent_is_new || !has_rows || !field.required || !field.initial_default.empty(),
                column + "is required, but old rows have no value for it");
      } else {
        const Type& was = old->second->type;
        Require(was.is_nested()
                    ? was.id == field.type.id
                    : was == field.type || CanWiden(was, field.type, next.format_version),
                Cat(column, "cannot change from ", ToString(was), " to ", ToString(field.type)));
        Require(!has_rows || !field.required || old->second->required, column + "may hold nulls");
      }
      check(field.type.fields, old == before.end());
    }
  };
  check(next.schema->fields(), false);
  CheckSchemaLimits(next.schema->fields());
  for (const int id : next.schema->identifier_ids()) {
    const FieldRoute* route = next.schema->FindRoute(id);
    Require(route != nullptr && route->field->required,
            "an identifier field is missing or optional");
  }
}

void CheckLayout(const TableMetadata& next) {
  const auto fits = [&](int source_id, const Transform& transform) {
    const FieldRoute* route = next.schema->FindRoute(source_id);
    return transform.kind() == Transform::Kind::kVoid ||
           (route != nullptr && transform.Accepts(route->field->type));
  };
  for (const PartitionField& field : next.Spec(next.default_spec_id).fields) {
    Require(fits(field.source_id, field.transform),
            Cat("the partition field '", field.name, "' does not fit its column"));
    Require(field.field_id <= next.last_partition_id,
            "a partition field has an id above last-partition-id");
  }
  for (const SortField& field : next.DefaultSortOrder().fields) {
    Require(fits(field.source_id, field.transform), "a sort field does not fit its column");
  }
}

void CheckProperties(const TableMetadata& base, const TableMetadata& next) {
  for (const auto& [key, value] : next.properties) {
    if (base.Property(key) != value) CheckUserProperty(key, value);
  }
  for (const auto& [key, value] : base.properties) {
    if (!next.Property(key)) CheckUserProperty(key, std::nullopt);
  }
}

void CheckSnapshots(const TableState& base, TableMetadata& next) {
  StoredTable stored = base.stored();
  stored.metadata = std::make_shared<const TableMetadata>(next);
  const TableStatePtr state = base.At(std::move(stored));
  for (const Snapshot& snapshot : next.AllSnapshots()) {
    Require(snapshot.sequence_number <= next.last_sequence_number,
            "a snapshot is above last-sequence-number");
    if (FindItem(base.metadata().snapshots, snapshot.id) == nullptr) state->Manifests(snapshot);
    if (!HasLostPatches(base.metadata(), snapshot)) PatchSnapshotOf(next, snapshot);
  }
  next.last_updated_ms = NextChangeTimeMs(base.metadata());
  const auto current = next.current_snapshot_id();
  if (current && (next.snapshot_log.empty() ||
                  next.snapshot_log.back().text.IntegerMember("snapshot-id") != current)) {
    const Json entry = {{"timestamp-ms", next.last_updated_ms}, {"snapshot-id", *current}};
    next.snapshot_log.push_back({next.last_updated_ms, JsonText(Dump(entry))});
  }
}

}  // namespace

TableMetadata CheckedSuccessor(const TableState& base, const std::string& json) {
  const TableMetadata& old = base.metadata();
  try {
    ParseJson(json);
    TableMetadata next = MetadataFromJson(json, "given");
    Require(next.uuid == old.uuid && next.location == old.location,
            "table-uuid and location cannot change");
    RefuseStaleDocument(base, next);
    Require(next.format_version >= std::max(2, old.format_version),
            "format-version must be 2 or 3, and cannot fall");
    Require(next.last_column_id >= old.last_column_id &&
                next.last_partition_id >= old.last_partition_id &&
                next.last_sequence_number >= old.last_sequence_number &&
                next.next_row_id >= old.next_row_id,
            "last-column-id, last-partition-id, last-sequence-number and next-row-id cannot fall");
    CheckItems(old.schemas, next.schemas, "schema", /*may_go=*/true);
    CheckItems(old.specs, next.specs, "partition spec", /*may_go=*/false);
    CheckItems(old.sort_orders, next.sort_orders, "sort order", /*may_go=*/true);
    CheckItems(old.snapshots, next.snapshots, "snapshot", /*may_go=*/true);
    const auto patch_branch = [](const TableMetadata& metadata) {
      return metadata.refs.contains(kPatchBranch) ? RefToJson(metadata.refs.at(kPatchBranch))
                                                  : Json();
    };
    Require(patch_branch(next) == patch_branch(old),
            Cat("the branch ", kPatchBranch, " cannot change"));
    CheckEvolution(old, next);
    CheckLayout(next);
    CheckProperties(old, next);
    CheckSnapshots(base, next);
    return next;
  } catch (const Malformed& cause) {
    throw InputError(
        Cat("The metadata cannot be committed: ", cause.what(), ". Nothing was changed."));
  } catch (const CorruptTableError& cause) {
    throw InputError(
        Cat("The metadata cannot be committed, and nothing was changed. ", cause.message()));
  }
}

}  // namespace intarsia
