#include "table/describe.h"

#include <algorithm>

#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "edit/columns.h"
#include "iceberg/arrow_types.h"
#include "index/head.h"
#include "index/last_values.h"
#include "patch/patch_set.h"
#include "scan/diff.h"
#include "scan/plan.h"
#include "storage/paths.h"
#include "table/scan_impl.h"
#include "write/patcher.h"

namespace intarsia {
namespace {

void AddDescriptions(const Fields& fields, const std::string& prefix, TableInfo& info) {
  for (const Field& field : fields) {
    if (!field.doc.empty()) info.descriptions[prefix + field.name] = field.doc;
    if (field.type.is_nested())
      AddDescriptions(field.type.fields, Cat(prefix, field.name, "."), info);
  }
}

TableView StartOf(const TableState& state, const ChangesOptions& options, uint64_t to_version) {
  const auto given = {options.from_version.has_value(), options.from_tag.has_value(),
                      options.since_ms.has_value()};
  if (std::ranges::count(given, true) != 1) {
    throw InputError(Cat("Give exactly one of ", Option("from_version"), ", ", Option("from_tag"),
                         " and ", Option("since"), "."));
  }
  if (options.since_ms) return ViewUpTo(state, *options.since_ms);
  TableView view = ChooseView(state, {.version = options.from_version, .tag = options.from_tag});
  if (options.from_version > to_version) {
    throw InputError(Cat("from_version is ", *options.from_version, ", which is after to_version, ",
                         to_version, "."));
  }
  return view;
}

}  // namespace

TableInfo DescribeTable(const TableStatePtr& state) {
  const TableMetadata& metadata = state->metadata();
  TableInfo info{BaseName(state->root()),  state->root(),
                 state->version(),         state->stored().metadata_location,
                 metadata.format_version,  metadata.Property(property::kFormatVersion),
                 ReaderFeatures(metadata), UserSchema(SupportedFields(state->schema().fields()))};
  if (state->key()) info.index = state->key()->spec;
  info.partition_by = state->awaits_schema() ? state->key()->pending_partition_by
                                             : ToTerms(state->default_spec(), state->schema());
  info.sort_by = ToTerms(metadata.DefaultSortOrder(), state->schema());
  AddDescriptions(state->schema().fields(), "", info);
  info.snapshot_id = metadata.current_snapshot_id();
  info.snapshots = std::ranges::count_if(metadata.AllSnapshots(), std::not_fn(IsPatchSnapshot));
  info.rows = MakeScan(state, {.columns = std::vector<std::string>()}).Count();
  for (const DataFilePtr& file : LiveFiles(*state, state->current_snapshot())) {
    ++(file->content == Content::kData ? info.files : info.delete_files);
    info.size_bytes += file->content_size_bytes.value_or(file->size_bytes);
  }
  const auto pending = PatchesOf(*state, state->current_snapshot());
  for (const auto& [data_file, patches] : pending->by_data_file) {
    info.pending_patches += std::ssize(patches);
    for (const Patch& patch : patches) info.patch_file_bytes += patch.file->size_bytes;
  }
  if (!pending->empty()) info.note = kPendingPatchesNote;
  if (state->key()) info.indexes["last_values"] = ToString(LastValuesState(*state));
  info.indexes["head"] = ToString(HeadState(*state));
  return info;
}

std::shared_ptr<arrow::RecordBatchReader> DescribeChanges(const TableStatePtr& state,
                                                          const ChangesOptions& options) {
  const uint64_t to_version = options.to_version.value_or(state->version());
  const TableView from = StartOf(*state, options, to_version);
  const TableView to = ViewOfVersion(*state, to_version);
  if (!options.from_version && options.to_version && from.snapshot &&
      (!to.snapshot || PlaceOf(*from.snapshot) > PlaceOf(*to.snapshot)))
    throw InputError(Cat("The state to start from is later than to_version, ", to_version, "."));
  Fields key =
      options.on || !state->KeyColumns().empty() ? MatchColumns(*state, options.on) : Fields();
  std::erase_if(key, [&](const Field& field) { return to.schema->FindRoute(field.id) == nullptr; });
  for (Field& field : key) field = *to.schema->FindRoute(field.id)->field;
  const FileVersions olds = PlanFiles(*state, from.snapshot);
  const FileVersions news = PlanFiles(*state, to.snapshot);
  return (options.summary ? CountDiff : Diff)(state, from, to, key, olds, news);
}

}  // namespace intarsia
