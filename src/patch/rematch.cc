#include "patch/rematch.h"

#include <arrow/array/array_primitive.h>
#include <algorithm>
#include <map>
#include "base/clock.h"
#include "base/parallel.h"
#include "base/spill.h"
#include "patch/ancestry.h"
#include "patch/patch_writer.h"
#include "scan/locate.h"
#include "storage/memory_file.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

bool IsNewer(const DataFile& file, int64_t sequence_number) {
  return file.file_sequence_number.value_or(INT64_MAX) > sequence_number;
}

// The rows of one commit's patches that have lost their place.
struct MovedCells {
  Fields equality;
  Fields assigned;
  int64_t stored_at = INT64_MAX;  // A row can only have moved to a file that is newer.
  bool has_bases = false;
  bool was_ambiguous = false;                // Then the row can be in any file.
  std::map<std::string, DataFilePtr> homes;  // The names of files that may only have a new path.
  // The equality columns, the assigned ones, their bases, and a number for each row.
  KeptBatches rows;
  int64_t row_count = 0;

  void Add(Arrays columns) {
    std::vector<int64_t> numbers(columns[0]->length());
    std::iota(numbers.begin(), numbers.end(), row_count);
    row_count += std::ssize(numbers);
    columns.push_back(ArrayOf(std::move(numbers)));
    rows.Add(std::move(columns));
  }

  Arrays Read(const PatchFile& file, size_t group) const {
    Arrays columns;
    for (const Field& field : Concatenated(equality, assigned))
      columns.push_back(file.Column(group, field));
    for (const Field& field : has_bases ? assigned : Fields())
      columns.push_back(file.Base(group, field));
    return columns;
  }
};

// A cell that differs from its base was changed by the other engine, whose value then stands.
// Returns the rows in which any cell was only carried.
CellEdits CarriedCells(const FileReader& reader, size_t group, const MovedCells& moved,
                       CellEdits found) {
  const size_t count = moved.assigned.size();
  if (!moved.has_bases) return found;
  std::optional<RowIndices> changed_whole;
  for (size_t i = 0; i < count; ++i) {
    const ArrayPtr stored = TakeRows(reader.StoredColumn(group, moved.assigned[i]), found.rows);
    const RowIndices changed = DifferingRows(*stored, *found.values[count + i]);
    if (!changed.empty())
      found.values[i] = Overlay(ArrayPtr(found.values[i]), {{changed, TakeRows(stored, changed)}});
    changed_whole = changed_whole ? IntersectionOf(*changed_whole, changed) : changed;
  }
  RowIndices kept;
  for (const uint32_t i : RowsExcept(std::ssize(found.rows), changed_whole.value()))
    kept.push_back(found.rows[i]);
  return found.Only(kept);
}

// The numbers of the rows that several rows of the table match.
std::set<int64_t> AmbiguousRows(const Located& located) {
  std::set<int64_t> ambiguous;
  if (located.join.ambiguous.count == 0) return ambiguous;
  std::vector<bool> is_seen(located.join.source_rows);
  for (const auto& [version, cells, groups] : located.files) {
    for (const size_t group : groups) {
      const ArrayPtr numbers = cells(group).value().values.back();
      for (const int64_t number : ValuesOf<int64_t>(*numbers)) {
        if (is_seen[number]) ambiguous.insert(number);
        is_seen[number] = true;
      }
    }
  }
  return ambiguous;
}

class Rematcher {
 public:
  Rematcher(const TableState& state, const Snapshot& snapshot, int64_t sound_at, PatchSet& set)
      : state_(state),
        snapshot_(snapshot),
        sound_at_(sound_at),
        set_(set),
        deletes_(state.shared_from_this()) {
    const auto then =
        snapshot.schema_id ? state.metadata().FindSchema(*snapshot.schema_id) : nullptr;
    schema_ = then ? then : state.metadata().schema;
  }

  void Run() {
    std::unordered_map<std::string, FileVersion> live;
    for (FileVersion& version : PlanFiles(state_, snapshot_, {}, set_)) {
      if (!version.patches.empty()) live[NormalizePath(version.data->path)] = std::move(version);
    }
    for (const auto& [path, patches] : std::exchange(set_.by_data_file, {})) {
      CheckInterrupt();
      const auto found = live.find(path);
      if (found != live.end()) CollectDeleted(found->second);
      for (const Patch& patch : patches) {
        if (found != live.end() && !patch.is_ambiguous()) continue;
        MovedCells* moved = CollectAll(patch);
        if (moved != nullptr && found == live.end() &&
            (IsOurs(snapshot_) || MayHaveNewPath(state_, path)))
          moved->homes[BaseName(path)] = patch.file;
      }
    }
    for (const auto& [commit, moved] : moved_) Place(std::get<0>(commit), moved);
  }

 private:
  // Null if every column that the patch assigns has been dropped.
  MovedCells* MovedCellsOf(const Patch& patch, const PatchFile& file) {
    if (patch.is_committed) set_.outdated.push_back(patch.file);
    Fields assigned = file.AssignedColumns(*schema_);
    if (assigned.empty()) return nullptr;
    MovedCells& moved =
        moved_[{patch.file->sequence_number.value_or(0), NamesOf(assigned), file.has_bases()}];
    moved.has_bases = file.has_bases();
    moved.was_ambiguous = moved.was_ambiguous || patch.is_ambiguous();
    moved.equality = EqualityColumns(file, *schema_);
    moved.assigned = std::move(assigned);
    moved.stored_at = std::min(moved.stored_at, patch.file->file_sequence_number.value_or(0));
    return &moved;
  }

  MovedCells* CollectAll(const Patch& patch) {
    const PatchFile file(state_, patch);
    MovedCells* moved = MovedCellsOf(patch, file);
    for (size_t group = 0; moved != nullptr && group < file.file().groups().size(); ++group)
      moved->Add(moved->Read(file, group));
    return moved;
  }

  void CollectDeleted(const FileVersion& version) {
    std::optional<FileReader> reader;
    std::vector<RowIndices> deleted;
    for (size_t i = 0; i < version.patches.size(); ++i) {
      const Patch& patch = version.patches[i];
      if (patch.is_ambiguous()) continue;
      const auto is_newer = [&](const DataFilePtr& file) {
        return IsNewer(*file, patch.file->file_sequence_number.value_or(0));
      };
      if (!reader && std::ranges::any_of(version.deletes, is_newer)) {
        reader.emplace(version, deletes_);
        deleted.resize(reader->group_count());
        ParallelFor(deleted.size(),
                    [&](size_t group) { deleted[group] = reader->DeletedRows(group); });
      }
      if (!reader || !Split(*reader, i, deleted)) Attach(*version.data, patch);
    }
  }

  // Parts a patch's deleted rows from its live ones. Returns false if it has none.
  bool Split(const FileReader& reader, size_t patch, const std::vector<RowIndices>& deleted) {
    std::map<size_t, RowIndices> lost;
    for (size_t group = 0; group < deleted.size(); ++group) {
      const auto cells =
          deleted[group].empty() ? std::nullopt : reader.patches().Cells(patch, group, {});
      RowIndices rows = cells ? IntersectionOf(cells->rows, deleted[group]) : RowIndices();
      if (!rows.empty()) lost[group] = std::move(rows);
    }
    if (lost.empty()) return false;
    const Patch& old = reader.version().patches[patch];
    MovedCells* moved = MovedCellsOf(old, reader.patches().file(patch));
    if (moved == nullptr) return true;
    for (const auto& [group, rows] : lost) {
      CellEdits cells = *reader.patches().Cells(patch, group, {});
      cells.values =
          moved->Read(reader.patches().file(patch), reader.patches().GroupOf(patch, group));
      moved->Add(cells.Only(rows).values);
    }
    AttachUnstored(
        reader,
        ContentWithout(reader, patch, *schema_, [&](size_t group) { return deleted[group]; }),
        old.file->sequence_number.value_or(0), kPatchSuffix);
    return true;
  }

  void Place(int64_t sequence_number, const MovedCells& moved) {
    const KeyCodec codec(moved.equality);
    size_t next = 0;
    const auto source = [&] {
      return next < moved.rows.size() ? std::optional(moved.rows.Read(next++)) : std::nullopt;
    };
    const auto newer_files = [&](const Predicate& bounds) {
      FileVersions versions = PlanFiles(state_, snapshot_, bounds, {});
      std::erase_if(versions, [&](const FileVersion& version) {
        return !IsNewer(*version.data, std::max(moved.stored_at, sound_at_)) &&
               !moved.was_ambiguous && !moved.homes.contains(BaseName(version.data->path));
      });
      return versions;
    };
    const Located located = LocateRows(codec, source, newer_files, deletes_);
    // No commit of ours leaves a patch on a row that is gone.
    if (IsOurs(snapshot_) && located.join.unmatched.count > 0 && !moved.homes.empty())
      ThrowPatchHasNoFile(*moved.homes.begin()->second);
    const std::set<int64_t> ambiguous = AmbiguousRows(located);
    ParallelFor(located.files.size(), [&](size_t i) {
      const FileReader reader(located.files[i].version, deletes_);
      const auto attach = [&](bool takes_ambiguous, const char* suffix) {
        const auto cells = [&](size_t group) -> std::optional<CellEdits> {
          auto found = located.files[i].cells(group);
          if (!found) return found;
          const CellEdits carried = CarriedCells(reader, group, moved, *std::move(found));
          RowIndices rows;
          for (size_t at = 0; at < carried.rows.size(); ++at) {
            if (ambiguous.contains(ValuesOf<int64_t>(*carried.values.back())[at]) ==
                takes_ambiguous)
              rows.push_back(carried.rows[at]);
          }
          return carried.Only(rows);
        };
        AttachUnstored(reader, {moved.equality, moved.assigned, cells}, sequence_number, suffix);
      };
      attach(false, kPatchSuffix);
      if (!ambiguous.empty()) attach(true, kAmbiguousPatchSuffix);
    });
  }

  // It keeps its commit's sequence number, which orders it among the file's other patches.
  void AttachUnstored(const FileReader& reader, const PatchContent& content,
                      int64_t sequence_number, const char* suffix) {
    MemoryOutput output;
    auto file = WritePatch(reader, content, {}, output);
    if (!file) return;
    const auto bytes = arrow::Buffer::FromString(std::move(output.bytes));
    const size_t number = bytes_->Add({std::make_shared<arrow::UInt8Array>(bytes->size(), bytes)});
    file->path = Cat("(matched again: ", RandomUuid(), ")", suffix);
    file->sequence_number = sequence_number;
    Attach(*reader.version().data, {std::make_shared<const DataFile>(*std::move(file)),
                                    [spool = bytes_, number] {
                                      const ArrayPtr array = spool->Read(number)[0];
                                      return arrow::SliceBuffer(array->data()->buffers[1], 0,
                                                                array->length());
                                    },
                                    /*is_committed=*/false});
  }

  void Attach(const DataFile& data, Patch patch) {
    const std::scoped_lock lock(mutex_);
    set_.by_data_file[NormalizePath(data.path)].push_back(std::move(patch));
  }

  const TableState& state_;
  const Snapshot& snapshot_;
  int64_t sound_at_;
  PatchSet& set_;
  DeleteLoader deletes_;
  std::shared_ptr<const Schema> schema_;
  std::map<std::tuple<int64_t, std::vector<std::string>, bool>, MovedCells> moved_;
  std::shared_ptr<KeptBatches> bytes_ = std::make_shared<KeptBatches>();
  std::mutex mutex_;
};

// The ends of the other engine's earlier commits that may have changed or deleted rows, oldest
// first. Looking at each shows a delete that an insert followed, or a change that was changed back.
std::vector<Snapshot> ChangesBefore(const TableMetadata& metadata, const Snapshot& snapshot,
                                    int64_t since) {
  constexpr size_t kMostSteps = 32;
  std::vector<Snapshot> steps;
  std::optional<Snapshot> end;  // Of the commit that the step belongs to, until it is taken.
  int64_t later = snapshot.sequence_number;
  int64_t later_ms = snapshot.timestamp_ms;
  for (auto step = IsOurs(snapshot) ? std::nullopt : metadata.FindSnapshot(snapshot.parent_id);
       step && !IsOurs(*step) && steps.size() < kMostSteps && step->sequence_number > since &&
       step->sequence_number < later;
       step = metadata.FindSnapshot(step->parent_id)) {
    later = step->sequence_number;
    const std::string& operation = step->summary["operation"];
    // PyIceberg updates by a delete and an append in one commit, which must count as one change. A
    // snapshot that ended a commit has the time of its metadata file.
    const bool ended_commit =
        step->timestamp_ms < later_ms &&
        std::ranges::count(metadata.metadata_log, step->timestamp_ms, &MetadataItem::id) > 0;
    later_ms = step->timestamp_ms;
    if (ended_commit) end = *step;
    if (end && operation != "append" && operation != "replace")
      steps.push_back(*std::exchange(end, std::nullopt));
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

bool MayHaveNewPath(const TableState& state, const std::string& data_file) {
  return !IsInside(data_file, NormalizePath(state.metadata().location));
}

void Rematch(const TableState& state, const Snapshot& snapshot, int64_t sound_at, PatchSet& set) {
  for (const Snapshot& step :
       ChangesBefore(state.metadata(), snapshot, set.snapshot->sequence_number))
    Rematcher(state, step, sound_at, set).Run();
  Rematcher(state, snapshot, sound_at, set).Run();
}

}  // namespace intarsia
