// Table metadata, with the parts that are parsed only when they are used, and a commit on top.
#include "catalog/column_names.h"
#include "catalog/format_gate.h"
#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "catalog/retypes.h"
#include "catalog/table_schema.h"
#include "commit/batch_log.h"
#include "commit/expired_records.h"
#include "commit/routine.h"
#include "iceberg/arrow_types.h"
#include "iceberg/manifest.h"
#include "iceberg/schema_json.h"
#include "keys/buckets.h"
#include "samples.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

constexpr const char* kFormatOneDocument = R"json({"format-version":1,"location":"/t",
"last-updated-ms":1,"last-column-id":1,"current-snapshot-id":3,"statistics":[{"snapshot-id":3}],
"schema":{"type":"struct","fields":[{"id":1,"name":"a","required":false,"type":"date","initial-default":"2020-01-01"}]},
"partition-spec":[{"source-id":1,"name":"a","transform":"day"}],
"properties":{"intarsia.key-field-ids":"1","intarsia.index-type":"date",
"intarsia.pending-schema":"{\"entity-columns\":[\"e\"],\"partition-by\":[]}"},
"snapshots":[{"snapshot-id":3,"timestamp-ms":1,"manifests":["m"]}]})json";

TableMetadata WithSnapshot(const TableMetadata& base, int64_t id) {
  MetadataUpdates updates;
  updates.AddSnapshot({.id = id,
                       .parent_id = base.current_snapshot_id(),
                       .sequence_number = base.last_sequence_number + 1,
                       .timestamp_ms = 2000,
                       .manifest_list = "list",
                       .summary = {{"operation", "append"}},
                       .first_row_id = base.next_row_id,
                       .added_rows = 5});
  updates.SetRef(kMainBranch, {id});
  return updates.ApplyTo(base);
}

// Mutations of a small document are likelier to meet the part that matters.
TableMetadata WithOneColumn(const Field& field) {
  MetadataUpdates updates;
  updates.SetSchema(SampleMetadata(), Schema(1, {field}), 23);
  updates.RemoveSchemas({0});
  updates.SetSpec(
      {1, {{field.id, 1000, "p", Transform(field.type.is_nested() ? "void" : "identity")}}});
  updates.SetSortOrder(SampleMetadata(), {1, {{field.id, Transform()}}});
  Json mapping = Json::array();
  ExtendNameMapping(mapping, {field});
  updates.SetProperty(property::kNameMapping, Dump(mapping));
  TableMetadata base = SampleMetadata();
  base.properties.clear();
  base.specs.pop_back();
  return updates.ApplyTo(base);
}

Seeds MetadataSeeds() {
  MetadataUpdates more;
  more.SetRef("tag", {1, false, 1, 2, 3});
  more.SetProperty(property::kKeepSnapshotsUntil, "2030-01-01T00:00:00Z");
  more.SetProperty(property::kReaderFeatures, kPatchesFeature);
  more.SetProperty(property::kBatches, "00000000000000aa:7:1,00000000000000bb::3");
  more.SetProperty(property::kForks, "4:1");
  more.SetProperty(property::kFlushes, "7:3,9:4");
  more.SetProperty(property::kKeptStates, "1:1000:2000,3:4:5");
  more.SetProperty(property::kRetypedFields, "1:2,2:3");
  more.SetProperty(property::kFormerNameMappings,
                   R"([{"until":1,"mapping":[{"field-id":1,"names":["a"]}]}])");
  Seeds seeds = {kFormatOneDocument};
  const auto add = [&](TableMetadata metadata) {
    metadata.last_updated_ms = 2000;
    seeds.push_back(MetadataToJson(metadata));
  };
  add(more.ApplyTo(WithSnapshot(SampleMetadata(), 1)));
  for (const char* name : {"f", "n", "ns", "x", "r", "v", "m"}) {
    add(WithOneColumn(SampleMetadata().schema->Column(name)));
  }
  seeds.push_back(
      EncodeExpiredRecord({WithSnapshot(SampleMetadata(), 1).AllSnapshots(), {"data/a.parquet"}}));
  return seeds;
}

void UseSchema(const Schema& schema) {
  Require(MustWork([&] { return SchemaFromJson(SchemaToJson(schema)); })->fields() ==
          schema.fields());
  bool is_huge = false;
  VisitFields(schema.fields(), [&](const Field& field) { is_huge |= field.type.length > 1000; });
  const Fields fields = SupportedFields(schema.fields());
  UserSchema(fields);
  for (const Field& field : is_huge ? Fields() : fields) {
    for (const bool initial : {true, false}) {
      MayRefuse([&] {
        Require(RepeatDefault(field, initial, 2)->type()->Equals(StoredType(field.type)));
      });
    }
  }
}

void UseProperties(const TableMetadata& metadata) {
  MayRefuse([&] { CheckReadable(metadata); });
  MayRefuse([&] { CheckFormatIsWritable(metadata); });
  MayRefuse([&] { KeepSnapshotsUntil(metadata); });
  MayRefuse([&] {
    const auto key = ReadTimeSeriesKey(metadata);
    if (key && !key->fields.empty()) Buckets(*key).Around(0);
  });
  MayRefuse([&] {
    Json mapping = ParseJson(metadata.Property(property::kNameMapping).value_or("[]"));
    ExtendNameMapping(mapping, metadata.schema->fields());
  });
  MayRefuse([&] { ReadNameMappings(metadata); });
  MayRefuse([&] { FindFlush(metadata, 7, 2); });
  MayRefuse([&] {
    MetadataUpdates updates;
    RecordKeptStates(metadata, {1, 3}, updates);
  });
  MayRefuse([&] {
    for (const Field& field : metadata.schema->fields())
      RetypedFrom(metadata, Schema(0, {}), field);
  });
  MayRefuse([&] {
    BatchLog log(metadata);
    log.Find("id");
    MetadataUpdates updates;
    log.Expire({1, 3}, updates);
    log.Store(updates);
  });
  for (const auto& [key, value] : metadata.properties)
    MayRefuse([&] { CheckPropertyValue(key, value); });
}

void UseLayout(const TableMetadata& metadata) {
  ToTerms(metadata.Spec(metadata.default_spec_id), *metadata.schema);
  ToTerms(metadata.DefaultSortOrder(), *metadata.schema);
  ManifestFile manifest{.spec_id = metadata.default_spec_id};
  WriteManifest({}, metadata, manifest);
}

void UseCommits(const TableMetadata& metadata) {
  MetadataUpdates updates;
  Fields added = {{0, "added", false, {TypeId::kLong}}};
  int last_id = metadata.last_column_id;
  AssignFieldIds(added, last_id);
  ChangeSchema(metadata, Concatenated(metadata.schema->fields(), added), {}, updates);
  updates.RemoveSnapshots({1, 3});
  MetadataToJson(updates.ApplyTo(WithSnapshot(metadata, 2)));
}

void RunMetadata(std::string_view input) {
  MustWork([&] {
    const std::string record = EncodeExpiredRecord(DecodeExpiredRecord(input));
    Require(EncodeExpiredRecord(DecodeExpiredRecord(record)) == record);
  });
  if (!DecodeExpiredRecord(input).files.empty()) return;
  const TableMetadata metadata = WhileReading("metadata file", "of the fuzzer", [&] {
    return MetadataFromJson(std::string(input), "file");
  });
  MayRefuse([&] { UseSchema(*metadata.schema); });
  MayRefuse([&] { VisibleSchema(metadata, metadata.schema); });
  MayRefuse([&] { metadata.AllSnapshots(); });
  MayRefuse([&] { metadata.SnapshotIdAsOf(5000); });
  MayRefuse([&] { UseLayout(metadata); });
  MayRefuse([&] { UseCommits(metadata); });
  UseProperties(metadata);
  const std::string written = MetadataToJson(metadata);
  MustWork([&] { Require(MetadataToJson(MetadataFromJson(written, "file")) == written); });
}

}  // namespace

Target MetadataTarget() { return {MetadataSeeds, RunMetadata}; }

}  // namespace intarsia::fuzz
