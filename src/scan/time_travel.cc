#include "scan/time_travel.h"

#include "catalog/kept_states.h"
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

// Of the version just before the snapshot's, if that added no snapshot itself.
std::optional<TableView> ViewBefore(const TableState& state, const Snapshot& snapshot) {
  const auto id = snapshot.SummaryNumber(summary::kSchemaBefore);
  const auto schema = id ? state.metadata().FindSchema(static_cast<int>(*id)) : nullptr;
  auto parent = schema ? state.metadata().FindSnapshot(snapshot.parent_id) : std::nullopt;
  if (!parent) return std::nullopt;
  return TableView{VisibleSchema(state.metadata(), schema), std::move(parent)};
}

std::string TimeInUtc(int64_t time_ms) {
  return FormatTimestamp(Int128{time_ms} * 1'000'000) + "Z";
}

std::string DescribeKeptState(const TableMetadata& metadata, int64_t id) {
  const auto version =
      metadata.FindSnapshot(id).value_or(Snapshot()).SummaryNumber(summary::kVersion);
  return Cat(version ? Cat("version ", *version, ", ") : "", "snapshot ", id);
}

int64_t SnapshotAsOf(const TableMetadata& metadata, int64_t time_ms) {
  if (const auto id = metadata.SnapshotIdAsOf(time_ms)) return *id;
  const std::vector<KeptState> kept = KeptStates(metadata);
  const auto later =
      std::ranges::find_if(kept, [&](const KeptState& state) { return state.from_ms > time_ms; });
  if (later != kept.begin() && time_ms < std::prev(later)->until_ms)
    return std::prev(later)->snapshot_id;
  const bool is_thinned = metadata.Property(property::kThinnedAt).has_value();
  if ((!is_thinned && later == kept.begin()) || metadata.snapshot_log.empty()) {
    throw InputError(Cat("No snapshot is kept from as early as ", TimeInUtc(time_ms), ". ",
                         Call("history"), " lists those that are."));
  }
  const int64_t next_ms = later != kept.end() ? later->from_ms : metadata.snapshot_log[0].id;
  const int64_t next_id =
      later != kept.end() ? later->snapshot_id : metadata.SnapshotIdAsOf(next_ms).value_or(0);
  std::string nearest = Cat(DescribeKeptState(metadata, next_id), ", from ", TimeInUtc(next_ms));
  if (later != kept.begin()) {
    nearest = Cat(DescribeKeptState(metadata, std::prev(later)->snapshot_id), ", from ",
                  TimeInUtc(std::prev(later)->from_ms), ", and ", nearest);
  }
  throw InputError(Cat("No snapshot is kept from ", TimeInUtc(time_ms),
                       is_thinned ? ", since the history of a writer's flushes is thinned" : "",
                       ". The nearest kept ", later != kept.begin() ? "states are " : "state is ",
                       nearest, ". Ask for a kept state by its version or its time."));
}

std::optional<int64_t> FirstLogged(const TableMetadata& metadata) {
  return metadata.snapshot_log.empty() ? metadata.current_snapshot_id()
                                       : metadata.snapshot_log[0].text.IntegerMember("snapshot-id");
}

// Thinning leaves short holes. One before an erase, or after a tag, can be of any length.
bool IsThinnedBetween(const TableMetadata& metadata, int64_t earlier_id, int64_t later_id) {
  const bool is_tagged = std::ranges::any_of(metadata.refs, [&](const auto& ref) {
    return ref.second.snapshot_id == earlier_id && ref.first != kThinnedTag;
  });
  return metadata.Property(property::kThinnedAt) && !is_tagged &&
         metadata.FindSnapshot(later_id).value_or(Snapshot()).summary[summary::kCall] != kEraseCall;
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
    const int64_t its_version = snapshot.SummaryNumber(summary::kVersion).value_or(-1);
    if (std::cmp_equal(its_version, version)) return ViewOfSnapshot(state, snapshot.id);
    if (auto view =
            std::cmp_equal(its_version, version + 1) ? ViewBefore(state, snapshot) : std::nullopt)
      return *std::move(view);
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
  if (options.as_of_ms)
    return ViewOfSnapshot(state, SnapshotAsOf(state.metadata(), *options.as_of_ms));
  return ViewOfVersion(state, options.version.value_or(state.version()));
}

TableView ViewUpTo(const TableState& state, int64_t time_ms) {
  const TableMetadata& metadata = state.metadata();
  const std::vector<KeptState> kept = KeptStates(metadata);
  if (const auto id = metadata.SnapshotIdAsOf(time_ms)) return ViewOfSnapshot(state, *id);
  const auto later =
      std::ranges::find_if(kept, [&](const KeptState& one) { return one.from_ms > time_ms; });
  if (later != kept.begin()) {
    const int64_t earlier = std::prev(later)->snapshot_id;
    const bool stands_in = IsThinnedBetween(
        metadata, earlier,
        later != kept.end() ? later->snapshot_id : FirstLogged(metadata).value_or(0));
    return ViewOfSnapshot(state, stands_in ? earlier : SnapshotAsOf(metadata, time_ms));
  }
  const auto oldest =
      metadata.FindSnapshot(kept.empty() ? FirstLogged(metadata) : kept[0].snapshot_id);
  if (!oldest || (!oldest->parent_id && oldest->timestamp_ms > time_ms))
    return {state.shared_schema()};
  return ViewOfSnapshot(state, SnapshotAsOf(metadata, time_ms));
}

Fields KeyColumnsIn(const TableView& view, const Fields& columns) {
  Fields then;
  for (const Field& column : columns) {
    const FieldRoute* route = view.schema->FindRoute(column.id);
    if (route == nullptr) {
      throw SchemaMismatchError(Cat("The table did not have its key column '", column.name,
                                    "' yet in that state. Read a later one."));
    }
    then.push_back(*route->field);
  }
  return then;
}

TimeSeriesKey KeyIn(const TableState& state, const TableView& view) {
  TimeSeriesKey key = state.RequireKey();
  key.fields = view.schema->fields().empty() ? Fields() : KeyColumnsIn(view, key.fields);
  return key;
}

}  // namespace intarsia
