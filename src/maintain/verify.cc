#include "maintain/verify.h"

#include <arrow/compute/api.h>
#include <algorithm>
#include <mutex>
#include <ranges>
#include <unordered_set>
#include "base/parallel.h"
#include "base/progress.h"
#include "base/status.h"
#include "catalog/activity.h"
#include "edit/uniqueness.h"
#include "iceberg/arrow_types.h"
#include "index/head.h"
#include "index/last_values.h"
#include "keys/key_order.h"
#include "keys/key_summary.h"
#include "parquet/checksums.h"
#include "patch/patch_set.h"
#include "scan/file_reader.h"

namespace intarsia {
namespace {

[[noreturn]] void Fail(const FileReader& reader, const std::string& problem) {
  throw CorruptTableError(Cat("The data file ", reader.file()->path(), " ", problem, "."),
                          reader.file()->path());
}

// Pruning trusts these ranges, so a value outside one is a row that some query will miss.
void CheckBounds(const FileReader& reader, const Field& field, const ArrayPtr& values,
                 const ColumnRange& range) {
  if (values->null_count() > 0 && (field.required || !range.may_be_null))
    Fail(reader, Cat("has nulls in '", field.name, "', where it should have none"));
  const auto extremes = Unwrap(arrow::compute::MinMax(values)).scalar_as<arrow::StructScalar>();
  for (const auto& scalar : extremes.value) {
    const Value value = ValueAt(*Unwrap(arrow::MakeArrayFromScalar(*scalar, 1)), 0);
    if (IsNull(value) || IsNan(value) || range.MayEqual(value)) continue;
    Fail(reader, Cat("has the value ", QuoteValue(value, field.type), " in '", field.name,
                     "', outside its recorded bounds"));
  }
}

bool AreEqual(const FilledBuckets& a, const FilledBuckets& b, const Fields& entities) {
  const auto keys = [&](const FilledBuckets& filled) {
    return EncodeSortable(entities, filled.entities.columns, std::ssize(filled.entities.ends));
  };
  return a.entities.ends == b.entities.ends && a.runs == b.runs && keys(a)->Equals(*keys(b));
}

void DecodeGroup(const FileReader& reader, size_t group, const Fields& fields) {
  ParallelFor(fields.size(), [&](size_t i) {
    const ArrayPtr values = reader.Column(group, fields[i]);
    const Type& type = fields[i].type;
    if (!type.is_nested() && type.id != TypeId::kUnknown)
      CheckBounds(reader, fields[i], values, reader.Ranges(group)(fields[i].id, type));
  });
}

void Decode(const TableState& state, const FileReader& reader, const Fields& fields) {
  const auto summaries = KeySummaries::For(state.key());
  const auto summary = summaries ? summaries->Read(*reader.file()) : std::nullopt;
  std::vector<FilledBuckets> filled;
  for (size_t group = 0; group < reader.group_count(); ++group) {
    reader.DeletedRows(group);
    reader.patches().Rows(group);
    DecodeGroup(reader, group, fields);
    if (summary) filled.push_back(summaries->Summarize(reader.Columns(group, summaries->key())));
  }
  if (summary && !AreEqual(summaries->Merged({*summary}), summaries->Merged(std::move(filled)),
                           state.key()->entities()))
    Fail(reader, "has a key summary that its keys do not bear out");
}

class Verifier {
 public:
  // A new cache, since what matters is what is stored.
  Verifier(const TableState& held, bool deep)
      : state_(held.Uncached()),
        deletes_(state_),
        report_{.version = held.version(), .deep = deep} {}

  VerifyReport Run() {
    std::vector<Snapshot> snapshots = state_->metadata().AllSnapshots();
    for (const Snapshot& snapshot : snapshots) Attempt([&] { CheckManifests(snapshot); });
    std::erase_if(snapshots, IsPatchSnapshot);
    report_.snapshots = std::ssize(snapshots);
    Progress progress("Verifying", "snapshots", report_.snapshots);
    // Newest first, so that a file is read with the latest schema that it was used with.
    for (const Snapshot& snapshot : std::views::reverse(snapshots)) {
      Attempt([&] { CheckSnapshot(snapshot); });
      progress.Advance(1);
    }
    const bool is_series = state_->key() && !state_->awaits_schema();
    if (report_.deep && is_series && problems_.empty())
      Attempt([&] { CheckWholeTableIsUnique(state_); });
    if (report_.deep && !state_->key() && problems_.empty())
      Attempt([&] { CheckIdentifiersAreUnique(state_); });
    if (is_series && problems_.empty()) Attempt([&] { CheckLastValues(); });
    NoteIfDamaged(kHeadName, HeadState(*state_));

    for (const auto& [message, path] : problems_) report_.problems.push_back({path, message});
    report_.ok = problems_.empty();
    return report_;
  }

 private:
  void Attempt(const std::function<void()>& check) {
    try {
      check();
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex_);
      problems_.emplace(error.message(), error.path());
    }
  }

  bool IsNew(const std::string& identity) {
    const std::scoped_lock lock(mutex_);
    return seen_.insert(identity).second;
  }

  // Also what no scan needs: upkeep, ours and other engines', reads all of it.
  void CheckManifests(const Snapshot& snapshot) {
    for (const ManifestFile& manifest : state_->Manifests(snapshot)) {
      if (!IsNew(manifest.path)) continue;
      const ManifestEntriesPtr entries = state_->Entries(manifest);
      for (const auto& [status, file] : *entries) {
        if (status != EntryStatus::kDeleted) Attempt([&] { CheckFile(*file); });
      }
    }
  }

  void CheckSnapshot(const Snapshot& snapshot) {
    const auto then =
        snapshot.schema_id ? state_->metadata().FindSchema(*snapshot.schema_id) : nullptr;
    const bool is_current = snapshot.id == state_->metadata().current_snapshot_id();
    const Fields fields =
        SupportedFields((then && !is_current ? *then : state_->schema()).fields());

    FileVersions files;
    FileVersions patches;
    for (FileVersion& version : PlanFiles(*state_, snapshot)) {
      // What an ambiguous patch hides depends on those above it. Any other is checked alone.
      if (std::ranges::none_of(version.patches, &Patch::is_ambiguous)) {
        for (Patch& patch : std::exchange(version.patches, {})) {
          if (patch.unstored || seen_patches_.insert(patch.file->path).second)
            patches.push_back({version.data, {}, {std::move(patch)}});
        }
      }
      if (IsNew("version " + version.Identity())) files.push_back(std::move(version));
    }
    ParallelFor(files.size(), [&](size_t i) { Attempt([&] { CheckVersion(files[i], fields); }); });
    ParallelFor(patches.size(),
                [&](size_t i) { Attempt([&] { CheckPatch(patches[i], fields); }); });
  }

  void CheckVersion(const FileVersion& version, const Fields& fields) {
    const FileReader reader(version, deletes_);
    for (size_t patch = 0; patch < version.patches.size(); ++patch) reader.patches().file(patch);
    if (report_.deep) Decode(*state_, reader, fields);
  }

  void CheckPatch(const FileVersion& version, Fields fields) {
    const FileReader reader(version, deletes_);
    reader.patches().file(0);
    std::erase_if(fields,
                  [&](const Field& field) { return !version.patches[0].Assigns(field.id); });
    for (size_t group = 0; report_.deep && group < reader.group_count(); ++group) {
      if (!reader.patches().Rows(group).empty()) DecodeGroup(reader, group, fields);
    }
  }

  void CheckFile(const DataFile& file) {
    if (!IsNew(file.path)) return;
    // As its readers call it, so that a missing file is one problem.
    const char* kind = PatchedFile(file)                ? "patch file"
                       : file.content == Content::kData ? "data file"
                       : file.is_deletion_vector()      ? "deletion vector"
                                                        : "delete file";
    const auto input = state_->Open(kind, file.path);
    if (input->size() != file.size_bytes) {
      throw CorruptTableError(Cat("The file ", input->path(), " has ", input->size(),
                                  " bytes, but its manifest says ", file.size_bytes, "."),
                              input->path());
    }
    // Decoding passes over a patch's keys, and over columns that are dropped or patched whole.
    if (report_.deep && AsciiLower(file.format) == "parquet") CheckAllPages(ParquetFile(input));
    const std::scoped_lock lock(mutex_);
    ++report_.files;
    report_.rows += file.content == Content::kData && !PatchedFile(file) ? file.record_count : 0;
    report_.file_size_bytes += file.size_bytes;
  }

  void CheckLastValues() {
    NoteIfDamaged(kLastValuesName, LastValuesState(*state_));
    if (!report_.deep || LastValuesAreRight(state_)) return;
    const std::string path = SidePath(*state_, kLastValuesName);
    throw CorruptTableError(
        Cat("The index ", path,
            " differs from the data. Delete it; it is rebuilt when it is needed."),
        path);
  }

  void NoteIfDamaged(const char* name, IndexState index) {
    if (index == IndexState::kDamaged)
      report_.notes.push_back(Cat("The index ", SidePath(*state_, name),
                                  " is damaged. It is ignored, and ", Call("maintain"),
                                  " rebuilds it."));
  }

  TableStatePtr state_;
  DeleteLoader deletes_;
  VerifyReport report_;
  std::mutex mutex_;
  std::set<std::string> seen_;
  std::unordered_set<std::string> seen_patches_;
  std::map<Message, std::string> problems_;  // With their paths.
};

}  // namespace

VerifyReport Verify(const TableStatePtr& state, bool deep) {
  const Busy busy(*state, Busy::As::kReader);
  return Verifier(*state, deep).Run();
}

}  // namespace intarsia
