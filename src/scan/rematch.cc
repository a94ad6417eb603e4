#include "scan/rematch.h"

#include <arrow/array/array_primitive.h>
#include <algorithm>
#include <map>
#include "base/ids.h"
#include "base/parallel.h"
#include "base/spool.h"
#include "keys/key_errors.h"
#include "scan/locate.h"
#include "scan/patch_writer.h"
#include "storage/memory_file.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

bool IsNewer(const DataFile& file, int64_t sequence_number) {
  return file.file_sequence_number.value_or(INT64_MAX) > sequence_number;
}

// The rows of one commit's patches that have lost their place.
struct Strays {
  Fields equality;
  Fields assigned;
  int64_t stored_at = INT64_MAX;  // A row can only have moved to a file that is newer.
  Spool rows;
};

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
      if (const auto found = live.find(path); found != live.end()) {
        CollectDeleted(found->second);
      } else {
        for (const Patch& patch : patches) CollectAll(patch);
      }
    }
    for (const auto& [commit, strays] : strays_) Place(commit.first, strays);
  }

 private:
  // Null if every column that the patch assigns has been dropped.
  Strays* StraysOf(const Patch& patch, const PatchFile& file) {
    set_.outdated.push_back(patch.file);
    Fields assigned = file.AssignedColumns(*schema_);
    if (assigned.empty()) return nullptr;
    Strays& strays = strays_[{patch.file->sequence_number.value_or(0), NamesOf(assigned)}];
    strays.equality = EqualityColumns(file, *schema_);
    strays.assigned = std::move(assigned);
    strays.stored_at = std::min(strays.stored_at, patch.file->file_sequence_number.value_or(0));
    return &strays;
  }

  static Fields ColumnsOf(const Strays& strays) {
    return Concatenated(strays.equality, strays.assigned);
  }

  void CollectAll(const Patch& patch) {
    const PatchFile file(state_, patch);
    Strays* strays = StraysOf(patch, file);
    for (size_t group = 0; strays != nullptr && group < file.file().groups().size(); ++group) {
      Arrays columns;
      for (const Field& field : ColumnsOf(*strays)) columns.push_back(file.Column(group, field));
      strays->rows.Add(std::move(columns));
    }
  }

  void CollectDeleted(const FileVersion& version) {
    std::optional<FileReader> reader;
    std::vector<RowIndices> deleted;
    for (size_t i = 0; i < version.patches.size(); ++i) {
      const Patch& patch = version.patches[i];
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
    Strays* strays = StraysOf(old, reader.patches().file(patch));
    if (strays == nullptr) return true;
    for (const auto& [group, rows] : lost) {
      strays->rows.Add(reader.patches().Cells(patch, group, ColumnsOf(*strays))->Only(rows).values);
    }
    AttachUnstored(
        reader,
        ContentWithout(reader, patch, *schema_, [&](size_t group) { return deleted[group]; }),
        old.file->sequence_number.value_or(0));
    return true;
  }

  void Place(int64_t sequence_number, const Strays& strays) {
    const KeyCodec codec(strays.equality);
    size_t next = 0;
    const auto source = [&] {
      return next < strays.rows.size() ? std::optional(strays.rows.Read(next++)) : std::nullopt;
    };
    const auto newer_files = [&](const Predicate& bounds) {
      FileVersions versions = PlanFiles(state_, snapshot_, bounds, {});
      std::erase_if(versions, [&](const FileVersion& version) {
        return !IsNewer(*version.data, std::max(strays.stored_at, sound_at_));
      });
      return versions;
    };
    const Located located = LocateRows(codec, source, newer_files, deletes_);
    if (const auto key = FindAmbiguousKey(located.join)) {
      throw KeyMatchError(
          Cat("Another engine moved a row that has a pending patch, and its key is now ambiguous: ",
              codec.Describe(*key),
              ". Delete the duplicates with that engine, or rollback() to a snapshot from before "
              "its commit and fold()."),
          "ambiguous_target_key", codec.ToBatch(*key));
    }
    ParallelFor(located.files.size(), [&](size_t i) {
      AttachUnstored(FileReader(located.files[i].version, deletes_),
                     {strays.equality, strays.assigned, located.files[i].cells}, sequence_number);
    });
  }

  // It keeps its commit's sequence number, which orders it among the file's other patches.
  void AttachUnstored(const FileReader& reader, const PatchContent& content,
                      int64_t sequence_number) {
    MemoryOutput output;
    auto file = WritePatch(reader, content, {}, output);
    if (!file) return;
    const auto bytes = arrow::Buffer::FromString(std::move(output.bytes));
    const size_t number = bytes_->Add({std::make_shared<arrow::UInt8Array>(bytes->size(), bytes)});
    file->path = Cat("(matched again: ", RandomUuid(), ")");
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
  std::map<std::pair<int64_t, std::vector<std::string>>, Strays> strays_;
  std::shared_ptr<Spool> bytes_ = std::make_shared<Spool>();
  std::mutex mutex_;
};

}  // namespace

void Rematch(const TableState& state, const Snapshot& snapshot, int64_t sound_at, PatchSet& set) {
  Rematcher(state, snapshot, sound_at, set).Run();
}

}  // namespace intarsia
