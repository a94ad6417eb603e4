#include "maintain/relocate.h"

#include <algorithm>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/properties.h"
#include "commit/transaction.h"
#include "parquet/decoder.h"
#include "patch/patch_set.h"
#include "scan/delete_loader.h"
#include "write/file_writer.h"

namespace intarsia {
namespace {

// Each manifest and delete file is rewritten once, however many snapshots share it.
class Relocation {
 public:
  Relocation(const TableState& state, StagedFiles& staged)
      : state_(state), staged_(staged), settings_(state), next_(state.metadata()) {}

  Changes Prepare() {
    MetadataUpdates updates;
    // We write no manifests of format 1.
    if (next_.format_version == 1) updates.UpgradeFormat(2);
    updates.RemoveSnapshots(UnreadableHistory());
    for (const char* key :
         {property::kOtherCatalog, property::kDataPath, property::kMetadataPath}) {
      updates.SetProperty(key, std::nullopt);
    }
    next_ = updates.ApplyTo(next_);
    next_.uuid = RandomUuid();
    next_.location = state_.root();
    next_.metadata_log.clear();
    for (MetadataItem& item : next_.snapshots) item.text = MoveSnapshot(item.text);
    for (auto& [key, text] : next_.other_members) {
      if (key == "statistics" || key == "partition-statistics") text = MoveStatistics(text);
    }
    return {.replacement = std::move(next_), .named_files = std::move(written_)};
  }

 private:
  // Old snapshots that lost their manifest list, which other engines also leave unread.
  std::vector<int64_t> UnreadableHistory() const {
    std::vector<int64_t> ids;
    for (const Snapshot& snapshot : next_.AllSnapshots()) {
      const bool is_named = std::ranges::any_of(
          next_.refs, [&](auto& ref) { return ref.second.snapshot_id == snapshot.id; });
      const std::string list = state_.Resolve(snapshot.manifest_list);
      if (is_named || snapshot.manifest_list.empty() || state_.storage().Stat(list)) continue;
      Warn(Cat("The old snapshot ", snapshot.id, " is left out, because its manifest list ", list,
               " is missing."));
      ids.push_back(snapshot.id);
    }
    return ids;
  }

  std::string Staged(std::string path) { return *written_.insert(std::move(path)).first; }

  JsonText MoveStatistics(const JsonText& text) const {
    Json files = text.Parse();
    for (Json& file : files)
      file["statistics-path"] = state_.Resolve(Get<std::string>(file, "statistics-path"));
    return JsonText(Dump(files));
  }

  JsonText MoveSnapshot(const JsonText& text) {
    CheckInterrupt();
    Json json = text.Parse();
    const Snapshot snapshot = SnapshotFromJson(json);
    ManifestFiles manifests = state_.Manifests(snapshot);
    for (ManifestFile& manifest : manifests) {
      const auto [known, is_new] =
          manifests_.try_emplace(Cat(manifest.path, "|", manifest.first_row_id.value_or(-1)));
      if (is_new) known->second = MoveManifest(manifest);
      manifest = known->second;
    }
    json.erase("manifests");
    json["manifest-list"] = Staged(
        staged_.WriteMetadataFile(Cat("snap-", snapshot.id, "-0-"),
                                  WriteManifestList(manifests, snapshot, next_.format_version)));
    if (!json.contains("summary")) json["summary"] = {{"operation", "overwrite"}};
    return JsonText(Dump(json));
  }

  ManifestFile MoveManifest(ManifestFile manifest) {
    ManifestEntries entries = *state_.Entries(manifest);
    for (auto& [status, file] : entries) {
      DataFile moved = *file;
      moved.path = state_.Resolve(file->path);
      if (moved.referenced_data_file)
        moved.referenced_data_file = state_.Resolve(*moved.referenced_data_file);
      if (status != EntryStatus::kDeleted) MoveLiveFile(*file, moved);
      file = std::make_shared<const DataFile>(std::move(moved));
    }
    const std::string bytes = WriteManifest(entries, next_, manifest);
    manifest.path = Staged(staged_.WriteMetadataFile("", bytes));
    return manifest;
  }

  void MoveLiveFile(const DataFile& old, DataFile& moved) {
    const auto [known, is_new] = files_.try_emplace(old.Identity(), moved);
    if (is_new && old.is_deletion_vector()) {
      RewriteVector(old, known->second);
    } else if (is_new && old.content == Content::kPositionDeletes) {
      RewritePositionDeletes(old, known->second);
    } else if (is_new) {
      known->second.size_bytes = state_.Open("data file", old.path)->size();
      // A patch names its data file by these bounds.
      if (const auto data_file = PatchedFile(old)) {
        auto& path = *std::ranges::find(known->second.metrics, DeleteFilePathField().id,
                                        &ColumnMetrics::field_id);
        path.lower = path.upper = state_.Resolve(*data_file);
      }
    }
    const DataFile& stored = known->second;
    moved.path = stored.path;
    moved.size_bytes = stored.size_bytes;
    moved.metrics = stored.metrics;
    moved.split_offsets = stored.split_offsets;
    moved.content_offset = stored.content_offset;
    moved.content_size_bytes = stored.content_size_bytes;
  }

  void RewriteVector(const DataFile& old, DataFile& moved) {
    const PuffinFile puffin = WriteDeletionVectorFile(moved.referenced_data_file.value_or(""),
                                                      ReadDeletionVector(state_, old));
    moved.path = Staged(staged_.WriteDataFile("", "-deletes.puffin", puffin.bytes));
    moved.size_bytes = std::ssize(puffin.bytes);
    moved.content_offset = puffin.blob_offset;
    moved.content_size_bytes = puffin.blob_length;
  }

  void RewritePositionDeletes(const DataFile& old, DataFile& moved) {
    const ParquetFilePtr file = OpenParquet(state_, old);
    FileWriter writer(state_, staged_, settings_, {DeleteFilePathField(), DeletePositionField()},
                      moved);
    for (size_t group = 0; group < file->groups().size(); ++group) {
      const ArrayPtr old_paths = DeleteColumn(*file, group, DeleteFilePathField());
      Values paths;
      for (int64_t row = 0; row < old_paths->length(); ++row) {
        paths.emplace_back(state_.Resolve(std::get<std::string>(ValueAt(*old_paths, row))));
      }
      writer.Write({ArrayFromValues(paths, DeleteFilePathField().type),
                    DeleteColumn(*file, group, DeletePositionField())},
                   RowsExcept(old_paths->length()));
    }
    for (const DataFilePtr& written : writer.Finish()) {
      moved = *written;
      Staged(moved.path);
    }
  }

  const TableState& state_;
  StagedFiles& staged_;
  const WriteSettings settings_;
  TableMetadata next_;
  std::map<std::string, ManifestFile> manifests_;
  std::map<std::string, DataFile> files_;
  std::set<std::string> written_;
};

}  // namespace

uint64_t Relocate(TableHandle& table) {
  Transaction transaction(table, {.allow_moved = true, .allow_format_1 = true});
  return transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    if (!base.is_moved()) return std::nullopt;
    return WhileReading("metadata file", base.metadata().file,
                        [&] { return Relocation(base, transaction.files()).Prepare(); });
  });
}

}  // namespace intarsia
