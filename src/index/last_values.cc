#include "index/last_values.h"

#include <algorithm>
#include "base/parallel.h"
#include "catalog/properties.h"
#include "iceberg/arrow_types.h"
#include "index/entity_filter.h"
#include "index/newest_rows.h"
#include "parquet/decoder.h"
#include "patch/patch_set.h"
#include "scan/time_travel.h"
#include "storage/memory_file.h"

namespace intarsia {
namespace {

constexpr const char* kTableKey = "intarsia.table";
constexpr const char* kStateKey = "intarsia.state";
constexpr const char* kVersionKey = "intarsia.version";

// All that the rows depend on but the snapshot.
std::string TableIdentity(const TableState& state) {
  const TableMetadata& metadata = state.metadata();
  return Cat(metadata.uuid, ";", state.schema().id(), ";",
             metadata.Property(property::kKeyFieldIds).value_or(""));
}

std::string StateIdentity(const TableState& state, const Snapshot& snapshot) {
  const auto patches = PatchSnapshotOf(state, snapshot);
  return HasLivePatches(patches) ? Cat(snapshot.id, ";", patches->id) : Cat(snapshot.id);
}

// The index as it lies, if it was made for this table, schema and key.
class StoredIndex {
 public:
  explicit StoredIndex(const TableState& state)
      : StoredIndex(state, ReadIndexFile(state, kLastValuesName)) {}

  StoredIndex(const TableState& state, IndexFile found) {
    status_ = found.content ? IndexState::kStale : found.failure;
    if (!found.content) return;
    try {
      file_ = std::make_shared<ParquetFile>(arrow::Buffer::FromString(*std::move(found.content)));
    } catch (const Malformed&) {
      status_ = IndexState::kDamaged;
      return;
    }
    const std::string_view table = file_->KeyValue(kTableKey).value_or("");
    is_ahead_ =
        table.starts_with(state.metadata().uuid) &&
        std::cmp_greater(ParseInteger(file_->KeyValue(kVersionKey).value_or("")).value_or(0),
                         state.version());
    if (table != TableIdentity(state)) return;
    const std::string_view identity = file_->KeyValue(kStateKey).value_or("");
    snapshot_ = state.metadata().FindSnapshot(ParseInteger(identity.substr(0, identity.find(';'))));
    if (snapshot_ && identity != StateIdentity(state, *snapshot_)) snapshot_.reset();
    if (snapshot_ && snapshot_->id == state.metadata().current_snapshot_id())
      status_ = IndexState::kCurrent;
  }

  IndexState status() const { return status_; }
  // Whether a later version than the reader's wrote it.
  bool is_ahead() const { return is_ahead_; }
  // The kept snapshot that it describes, if any.
  const std::optional<Snapshot>& snapshot() const { return snapshot_; }

  Arrays Read(const Fields& fields) const {
    Arrays columns(fields.size());
    ParallelFor(fields.size(), [&](size_t i) {
      const auto column = file_->FindColumn(fields[i].id);
      columns[i] = column && file_->rows() > 0
                       ? DecodeColumn(*file_, 0, *column, fields[i])
                       : NullArray(StoredType(fields[i].type), file_->rows());
    });
    return columns;
  }

  void OfferTo(NewestRows& newest, const TableState& state, const Arrays& keys,
               std::optional<RowIndices> rows) const {
    newest.Offer(keys, std::move(rows), {}, [this, &state](const RowIndices& won) {
      return TakeRows(Read(WholeRowFields(state)), won);
    });
  }

 private:
  IndexState status_;
  bool is_ahead_ = false;
  ParquetFilePtr file_;
  std::optional<Snapshot> snapshot_;
};

// Returns false for a table with no rows, which needs no index.
bool Store(const TableState& state, const Arrays& rows) {
  if (rows[0]->length() == 0) return false;
  Fields fields = WholeRowFields(state);
  Arrays columns;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type.id != TypeId::kUnknown) columns.push_back(rows[i]);
  }
  std::erase_if(fields, [](const Field& field) { return field.type.id == TypeId::kUnknown; });
  // It is small, and is written often.
  const EncodeOptions encoding{.codec = arrow::Compression::UNCOMPRESSED,
                               .may_use_dictionary = false};
  std::vector<ColumnChunks> chunks(fields.size());
  ParallelFor(fields.size(),
              [&](size_t i) { chunks[i] = EncodeColumn(fields[i], columns[i], encoding); });

  MemoryOutput output;
  FileAssembler assembler(output, fields);
  assembler.AddRowGroup(chunks, {});
  assembler.Finish(nullptr, {{{kTableKey, TableIdentity(state)},
                              {kStateKey, StateIdentity(state, *state.current_snapshot())},
                              {kVersionKey, std::to_string(state.version())},
                              {"intarsia.checksum", std::string(kBlankSeal)}}});
  return WriteIndexFile(state, kLastValuesName, std::move(output.bytes));
}

// The stored rows that may have lain in one of the files that are gone.
RowIndices Suspects(const TableState& state, const arrow::Array& index_values,
                    const FileVersions& gone) {
  const Field& index = state.key()->index();
  std::vector<ColumnRange> ranges;
  for (const FileVersion& version : gone)
    ranges.push_back(RangesOf(state, version)(index.id, index.type));
  RowIndices rows;
  for (uint32_t row = 0; row < index_values.length(); ++row) {
    const Value value = ValueAt(index_values, row);
    if (std::ranges::any_of(ranges,
                            [&](const ColumnRange& range) { return range.MayEqual(value); }))
      rows.push_back(row);
  }
  return rows;
}

// Where another engine has repeated the key of one of these rows, the other row may be the later.
void SearchForRepeats(const TableState& state, const Arrays& keys, FileVersions files,
                      NewestRows& newest) {
  const Field& index = state.key()->index();
  std::set<Value> values;
  for (int64_t row = 0; row < keys.back()->length(); ++row)
    values.insert(ValueAt(*keys[state.key()->index_place()], row));
  std::erase_if(files, [&](const FileVersion& version) {
    const ColumnRange range = RangesOf(state, version)(index.id, index.type);
    const auto first = IsNull(range.lower) ? values.begin() : values.lower_bound(range.lower);
    return first == values.end() || !range.MayEqual(*first);
  });
  int64_t last_commit = -1;
  for (const FileVersion& version : files)
    last_commit = std::max(last_commit, version.data->sequence_number.value_or(0));
  if (!newest.Reaches(keys, last_commit)) newest.Search(std::move(files));
}

// Nothing if the index's own state can no longer be read.
std::optional<FileVersions> FilesThen(const TableState& state, const StoredIndex& stored) {
  try {
    return stored.snapshot() ? std::optional(PlanFiles(state, stored.snapshot())) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Arrays Rebuild(const TableStatePtr& state, const StoredIndex& stored) {
  NewestRows newest(state);
  const FileVersions now = PlanFiles(*state, state->current_snapshot());
  const auto then = FilesThen(*state, stored);
  if (!then) {
    newest.Search(now);
    return newest.Finish();
  }
  const FileVersions gone = VersionsNotIn(*then, now);
  const FileVersions added = VersionsNotIn(now, *then);
  if (gone.empty()) {
    newest.Search(added);
    return NewestOfBoth(*state, stored.Read(WholeRowFields(*state)), newest.Finish());
  }
  const Arrays keys = stored.Read(state->key()->fields);
  const RowIndices suspects = Suspects(*state, *keys[state->key()->index_place()], gone);
  stored.OfferTo(newest, *state, keys, RowsExcept(keys[0]->length(), suspects));
  newest.Search(added);
  // No file that stayed has a row newer than the stored one, so reaching that is enough.
  if (const Arrays suspected = TakeRows(keys, suspects); newest.Reaches(suspected)) {
    SearchForRepeats(*state, suspected, VersionsNotIn(now, added), newest);
  } else {
    newest.Search(VersionsNotIn(now, added));
  }
  return newest.Finish();
}

Arrays Select(const Arrays& columns, const Fields& all, const Fields& wanted) {
  Arrays selected;
  for (size_t i = 0; i < all.size(); ++i) {
    if (selected.size() < wanted.size() && all[i].id == wanted[selected.size()].id)
      selected.push_back(columns[i]);
  }
  return selected;
}

// `fields` are in schema order.
Arrays CurrentValues(const TableStatePtr& state, const Fields& fields) {
  // An index that describes this very state is right for it, however long ago it was fetched.
  if (const auto fetched = state->cache().FindFile(SidePath(*state, kLastValuesName))) {
    const StoredIndex held(*state, Unseal(ContentOf(*fetched)));
    if (held.status() == IndexState::kCurrent) return held.Read(fields);
  }
  const StoredIndex stored(*state);
  if (stored.status() == IndexState::kCurrent) return stored.Read(fields);
  const Arrays rows = Rebuild(state, stored);
  try {
    if (KeepsIndexes(*state) && !stored.is_ahead()) Store(*state, rows);
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): a reader may not be allowed to.
  }
  return Select(rows, WholeRowFields(*state), fields);
}

// The index serves only the current state.
Arrays ValuesIn(const TableStatePtr& state, const TableView& view, const Fields& fields) {
  if (view.schema == state->shared_schema() && view.snapshot &&
      view.snapshot->id == state->metadata().current_snapshot_id())
    return CurrentValues(state, fields);
  NewestRows newest(state, KeyIn(*state, view), fields);
  newest.Search(PlanFiles(*state, view.snapshot));
  return newest.Finish();
}

}  // namespace

IndexState LastValuesState(const TableState& state) { return StoredIndex(state).status(); }

void PrefetchLastValues(Storage& storage, const std::string& root, ManifestCache& cache) {
  constexpr int64_t kMaxBytes = 2 << 20;
  try {
    const auto file =
        storage.OpenAtEnd(Cat(root, "/", kSideFolder, "/", kLastValuesName), kMaxBytes);
    if (file->size() <= kMaxBytes) cache.AddFile(file);
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch)
  }
}

bool UpdateLastValues(const TableStatePtr& state) {
  if (!KeepsIndexes(*state) || !state->key() || state->awaits_schema() ||
      !state->current_snapshot())
    return false;
  const StoredIndex stored(*state);
  return stored.status() != IndexState::kCurrent && Store(*state, Rebuild(state, stored));
}

void ExtendLastValues(const TableState& base, const TableStatePtr& now,
                      const std::vector<Arrays>& appended) {
  const Fields fields = WholeRowFields(*now);
  if (!now->key() || fields.size() != now->schema().fields().size()) return;
  NewestRows newest(now);
  int64_t appended_bytes = 0;
  for (const Arrays& rows : appended) {
    Arrays keys;
    for (const Field& field : now->key()->fields)
      keys.push_back(rows[now->schema().FindRoute(field.id)->column]);
    newest.Offer(keys, std::nullopt, {},
                 [&rows](const RowIndices& won) { return TakeRows(rows, won); });
    appended_bytes += SizeInBytes(rows);
  }
  if (!base.metadata().current_snapshot_id()) {
    Store(*now, newest.Finish());
    return;
  }
  // A small append to a table of very many entities does not pay for them all. A reader catches up.
  const auto status = base.storage().Stat(SidePath(base, kLastValuesName));
  if (!status || status->size_bytes > std::max<int64_t>(1 << 20, 8 * appended_bytes)) return;
  const StoredIndex stored(base);
  if (stored.status() == IndexState::kCurrent && base.schema().id() == now->schema().id())
    Store(*now, NewestOfBoth(*now, stored.Read(fields), newest.Finish()));
}

bool LastValuesAreRight(const TableStatePtr& state) {
  const StoredIndex stored(*state);
  if (stored.status() != IndexState::kCurrent) return true;
  NewestRows newest(state);
  newest.Search(PlanFiles(*state, state->current_snapshot()));
  return std::ranges::equal(stored.Read(WholeRowFields(*state)), newest.Finish(),
                            [](const ArrayPtr& a, const ArrayPtr& b) {
                              return a->length() == b->length() && DifferingRows(*a, *b).empty();
                            });
}

std::shared_ptr<arrow::Table> Latest(const TableStatePtr& state, const LatestOptions& options) {
  const TableView view = ChooseView(*state, {.version = options.version, .tag = options.tag});
  const TimeSeriesKey key = KeyIn(*state, view);
  if (key.fields.empty()) return arrow::Table::Make(arrow::schema({}), Arrays(), 0);
  Fields fields = SupportedFields(view.schema->fields());
  if (options.columns) {
    Fields named = key.fields;
    for (const std::string& name : *options.columns) named.push_back(view.schema->Column(name));
    UserSchema(named);  // Refuses a column that cannot be read.
    std::erase_if(fields, [&](const Field& field) { return !HasField(named, field.id); });
  }
  const EntityFilter filter(key, options.entities);
  Arrays columns = ValuesIn(state, view, fields);

  if (options.entities) {
    RowIndices picked;
    for (uint32_t row = 0; row < columns[0]->length(); ++row) {
      Values entity;
      for (size_t i = 0; i < key.index_place(); ++i) {
        entity.push_back(ValueAt(
            *columns[std::ranges::find(fields, key.fields[i].id, &Field::id) - fields.begin()],
            row));
      }
      if (filter.Picks(entity)) picked.push_back(row);
    }
    columns = TakeRows(columns, picked);
  }
  const auto schema = UserSchema(fields);
  for (int i = 0; i < schema->num_fields(); ++i)
    columns[i] = Reshape(columns[i], schema->field(i)->type(), fields[i].name);
  return arrow::Table::Make(schema, columns);
}

}  // namespace intarsia
