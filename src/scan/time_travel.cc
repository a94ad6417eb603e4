#include "scan/time_travel.h"

#include "catalog/properties.h"

namespace intarsia {
namespace {

TableView ViewOfSnapshot(const TableState& state, int64_t id) {
  const TableMetadata& metadata = state.metadata();
  auto snapshot = metadata.FindSnapshot(id);
  if (snapshot && IsPatchSnapshot(*snapshot)) {
    throw InputError(Cat("The snapshot ", id, " holds patches, and is no state of the table. ",
                         Call("history"), " lists those that are."));
  }
  if (!snapshot) {
    throw InputError(Cat("The table has no snapshot ", id, ": it never had, or it has expired. ",
                         Call("history"), " lists those that are kept."));
  }
  auto schema = snapshot->schema_id ? metadata.FindSchema(*snapshot->schema_id) : nullptr;
  return {schema ? VisibleSchema(metadata, schema) : state.shared_schema(), std::move(snapshot)};
}

}  // namespace

TableView ViewOfVersion(const TableState& state, uint64_t version) {
  if (version == state.version()) return {state.shared_schema(), state.current_snapshot()};
  if (version == 0 || version > state.version()) {
    throw InputError(Cat("There is no version ", version,
                         " to read: the table was last seen at version ", state.version(),
                         ". If the table has moved on, start again from ", Call("refresh"), "."));
  }
  if (const auto stored = state.catalog().LoadVersion(state.stored(), version)) {
    const TableMetadata& then = *stored->metadata;
    auto snapshot = state.metadata().FindSnapshot(then.current_snapshot_id());
    if (snapshot || !then.current_snapshot_id())
      return {VisibleSchema(then, then.schema), snapshot};
  }
  for (const Snapshot& snapshot : state.metadata().AllSnapshots()) {
    if (std::cmp_equal(snapshot.SummaryNumber(summary::kVersion).value_or(-1), version)) {
      return ViewOfSnapshot(state, snapshot.id);
    }
  }
  throw InputError(Cat("Version ", version, " is no longer kept: its snapshot has expired, or its ",
                       "metadata file was pruned. ", Call("history"),
                       " lists the versions that can be read."));
}

TableView ChooseView(const TableState& state, const ScanOptions& options) {
  const auto given = {options.version.has_value(), options.snapshot_id.has_value(),
                      options.tag.has_value(), options.as_of_ms.has_value()};
  if (std::ranges::count(given, true) > 1) {
    throw InputError("Give only one of version, snapshot_id, tag and as_of.");
  }
  if (options.snapshot_id) return ViewOfSnapshot(state, *options.snapshot_id);
  if (options.tag) {
    const auto ref = state.metadata().refs.find(*options.tag);
    if (ref == state.metadata().refs.end()) {
      throw InputError(
          Cat("The table has no tag '", *options.tag, "'. ", Call("history"), " lists its tags."));
    }
    TableView view = ViewOfSnapshot(state, ref->second.snapshot_id);
    if (ref->second.is_branch) view.schema = state.shared_schema();
    return view;
  }
  if (options.as_of_ms) {
    const auto id = state.metadata().SnapshotIdAsOf(*options.as_of_ms);
    if (id) return ViewOfSnapshot(state, *id);
    throw InputError(Cat("No snapshot is kept from as early as ",
                         FormatTimestamp(Int128{*options.as_of_ms} * 1'000'000), "Z. ",
                         Call("history"), " lists those that are."));
  }
  return ViewOfVersion(state, options.version.value_or(state.version()));
}

}  // namespace intarsia
