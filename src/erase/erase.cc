#include "erase/erase.h"

#include <algorithm>

#include "catalog/properties.h"
#include "commit/overtaking.h"
#include "edit/editor.h"
#include "erase/clean_states.h"
#include "erase/strays.h"
#include "maintain/expire.h"
#include "maintain/reachable_files.h"
#include "maintain/tags.h"
#include "maintain/vacuum.h"
#include "patch/patch_set.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

void CheckMayErase(const TableState& state) {
  CheckMayDeleteFiles(state);
  const TableMetadata& metadata = state.metadata();
  if (KeepSnapshotsUntil(metadata)) {
    throw UnsupportedError(Cat(
        "No snapshot may expire before ", *metadata.Property(property::kKeepSnapshotsUntil),
        ", so that the upgrade can be rolled back. Nothing was changed. To erase sooner, remove ",
        "the property ", property::kKeepSnapshotsUntil, "."));
  }
  for (const auto& [name, ref] : metadata.refs) {
    if (!ref.is_branch || name == kMainBranch || name == kPatchBranch) continue;
    throw UnsupportedError(Cat("The branch '", name, "' may hold such rows, and Intarsia writes ",
                               "only to main. Nothing was changed. Drop that branch, or make it a ",
                               "tag, with the engine that made it."));
  }
}

void RequireInside(const TableState& state, const std::string& path) {
  Storage& storage = state.storage();
  if (IsInside(storage.Canonical(path), storage.Canonical(state.root()))) return;
  throw UnsupportedError(
      Cat("The file ", path, " may hold such rows, and lies outside the table's folder, where ",
          "nothing is ever deleted. Nothing was changed. Copy the other rows into a new table, "
          "and ",
          "delete this one and that file."),
      path);
}

// The snapshots whose sequence numbers lie in it expire: the oldest that is tainted, and all up to
// the clean ones. A later one may hold the values in cells that were derived from them.
struct Span {
  int64_t first = 0;
  int64_t last = 0;

  bool Holds(int64_t sequence_number) const {
    return first <= sequence_number && sequence_number <= last;
  }
};

// Whether a rival has rolled back to one of those snapshots, or tagged one.
bool IsInUseAgain(const TableMetadata& metadata, Span span) {
  const auto is_in_span = [&](std::optional<int64_t> id) {
    const auto snapshot = metadata.FindSnapshot(id);
    return snapshot && span.Holds(snapshot->sequence_number);
  };
  for (const auto& [name, ref] : metadata.refs) {
    if (!IsReservedRef(name) && is_in_span(ref.snapshot_id)) return true;
  }
  return std::ranges::any_of(metadata.AllSnapshots(), [&](Snapshot snapshot) {
    if (snapshot.sequence_number <= span.last || snapshot.summary[summary::kCall] == kEraseCall)
      return false;
    if (IsPatchSnapshot(snapshot)) return snapshot.summary.contains(summary::kRestores);
    return is_in_span(snapshot.parent_id) || span.Holds(PlaceOf(snapshot));
  });
}

class Eraser {
 public:
  Eraser(TableHandle& table, const TableStatePtr& newest, const Filter& filter, bool dry_run)
      : table_(table),
        traces_(filter, *newest),
        strays_(newest, traces_),
        report_{.starting_version = newest->version(), .dry_run = dry_run} {}

  EraseReport Run() {
    constexpr int kMaxRounds = 10;
    for (int round = 1;; ++round) {
      const std::optional<Span> span = CommitCleanStates();
      if (!span || report_.dry_run || Expire(*span)) break;
      if (round < kMaxRounds) continue;
      throw ConflictError(
          Cat("Another writer keeps going back to states that hold the rows. Pause ",
              "it, and run ", Call("erase"), " again."),
          report_.starting_version, report_.committed_version);
    }
    report_.no_op = !traces_.any() && !strays_.has_unfinished_erase();
    if (report_.no_op) return NothingFound();
    if (!report_.dry_run && !strays_.has_unfinished_erase()) strays_.Record();
    for (const UnusedFile& file : report_.dry_run ? strays_.Chosen() : strays_.Delete()) {
      if (file.path.ends_with(".avro")) continue;
      report_.files.push_back(file.path);
      report_.file_size_bytes += file.size_bytes;
    }
    if (!report_.dry_run && strays_.HasSparedAny()) {
      report_.note = Cat("Another write is under way, and its unfinished files were not searched. ",
                         "If it is killed, run ", Call("erase"), " again.");
    }
    return report_;
  }

 private:
  EraseReport NothingFound() {
    if (!report_.dry_run) {
      RemoveEmptyFolders(*table_.state());
      ForgetRecordsForGood(*table_.state());
    }
    report_.note = Message("No row matches the filter, in any state or file. Nothing was changed.");
    if (strays_.unsearchable_count() > 0) {
      report_.note = Cat(*report_.note, " Unfinished work has left files that cannot be searched; ",
                         Call("vacuum"), " lists them.");
    }
    return report_;
  }

  // The first commit. It gives main and each tag from the span a state with no trace.
  std::optional<Span> CommitCleanStates() {
    Transaction transaction(table_, kEraseCall);
    CleanStates states(transaction, traces_);
    std::optional<Span> span;
    std::vector<std::string> tags;
    report_.committed_version = transaction.Commit([&]() -> std::optional<Changes> {
      const TableStatePtr base = transaction.shared_base();
      span.reset();
      CheckMayErase(*base);
      traces_.Search(base);
      if (!has_chosen_strays_ && (traces_.any() || strays_.has_unfinished_erase()))
        strays_.Choose();
      has_chosen_strays_ = traces_.any();
      if (!traces_.first()) return std::nullopt;
      for (const std::string& path : traces_.paths()) RequireInside(*base, path);
      span = Span{*traces_.first(), base->metadata().last_sequence_number};
      tags = TagsIn(*base, *span);
      if (!report_.dry_run) return Clean(transaction, states, tags);
      Foresee(base, states, *span, tags);
      return std::nullopt;
    });
    if (!span) return span;
    report_.rows_erased += traces_.current_rows();
    for (const std::string& name : tags) {
      if (std::ranges::count(report_.tags, name) == 0) report_.tags.push_back(name);
    }
    return span;
  }

  std::vector<std::string> TagsIn(const TableState& base, Span span) const {
    std::vector<std::string> names;
    for (const auto& [name, ref] : base.metadata().refs) {
      if (ref.is_branch || IsReservedRef(name)) continue;
      const TableView view = ChooseView(base, {.tag = name});
      if (!traces_.rows().CanTellBy(*view.schema) && !LiveFiles(base, view.snapshot).empty()) {
        throw UnsupportedError(
            Cat("The tag '", name, "' lacks a column of the filter, and no key shows which of its ",
                "rows are meant. Nothing was changed. Filter on columns that it has, or ",
                Call("drop_tag"), " first."));
      }
      if (span.Holds(view.snapshot->sequence_number)) names.push_back(name);
    }
    return names;
  }

  static Changes Clean(Transaction& transaction, CleanStates& states,
                       const std::vector<std::string>& tags) {
    const TableState& base = transaction.base();
    const auto clean = [&](const TableStatePtr& state, bool is_tag) {
      FileChanges files = states.Clean(state, is_tag);
      for (const FileVersion& version : files.removed)
        RequireInside(base, base.Resolve(version.data->path));
      return files;
    };
    Changes changes{.files = clean(transaction.shared_base(), /*is_tag=*/false), .erases = true};
    changes.operation = OperationOfDeletion(changes.files);
    std::map<int64_t, int64_t> copies;
    for (const std::string& name : tags) {
      SnapshotRef ref = base.metadata().refs.at(name);
      const TableView view = ChooseView(base, {.tag = name});
      const auto [copy, is_new] = copies.try_emplace(ref.snapshot_id);
      if (is_new) {
        const int64_t version = view.snapshot->SummaryNumber(summary::kVersion).value_or(0);
        copy->second =
            AddCopy(transaction, base, view,
                    {.files = clean(AsItWas(base, view), /*is_tag=*/true),
                     .summary = {{summary::kVersion, Cat(version)}, {summary::kCall, kEraseCall}},
                     .erases = true},
                    changes);
      }
      ref.snapshot_id = copy->second;
      changes.updates.SetRef(name, ref);
      if (base.metadata().refs.contains(kPatchTagPrefix + name))
        changes.updates.RemoveRef(kPatchTagPrefix + name);
    }
    return changes;
  }

  // The files that only the expiring snapshots reach.
  std::set<std::string> NoteExpiry(const TableState& base, const Expiry& expiry) {
    report_.snapshots.clear();
    for (const Snapshot& snapshot : expiry.expired) {
      if (!IsPatchSnapshot(snapshot)) report_.snapshots.push_back(snapshot.id);
    }
    std::set<std::string> paths = ReachableFiles(base, expiry.expired, OnUnreadable::kSkip);
    for (const std::string& path : ReachableFiles(base, expiry.kept, OnUnreadable::kThrow))
      paths.erase(path);
    return paths;
  }

  void Foresee(const TableStatePtr& base, CleanStates& states, Span span,
               const std::vector<std::string>& tags) {
    std::set<std::string> paths =
        NoteExpiry(*base, PlanExpiryBetween(*base, span.first, span.last));
    const auto spare = [&](const TableState& state, bool is_tag) {
      const FileVersions all = PlanFiles(state, state.current_snapshot());
      for (const FileVersion& version : VersionsNotIn(all, states.TaintedVersions(state, is_tag))) {
        paths.erase(state.Resolve(version.data->path));
        for (const Patch& patch : version.patches) paths.erase(state.Resolve(patch.file->path));
        for (const DataFilePtr& file : version.deletes) {
          if (!traces_.Taints(state, *file)) paths.erase(state.Resolve(file->path));
        }
      }
    };
    spare(*base, /*is_tag=*/false);
    for (const std::string& name : tags)
      spare(*AsItWas(*base, ChooseView(*base, {.tag = name})), /*is_tag=*/true);
    strays_.Add(paths);
  }

  // The second commit. Returns false, having made none, if the first must be made again.
  bool Expire(Span span) {
    Transaction transaction(table_);
    bool is_possible = false;
    bool is_recorded = false;
    report_.committed_version = transaction.Commit([&]() -> std::optional<Changes> {
      const TableState& base = transaction.base();
      is_possible = !IsInUseAgain(base.metadata(), span);
      if (!is_possible) return std::nullopt;
      const Expiry expiry = PlanExpiryBetween(base, span.first, span.last);
      // No rival can add to the span, so the first attempt's list serves all.
      if (!is_recorded) {
        strays_.Add(NoteExpiry(base, expiry));
        strays_.Add(traces_.paths());  // A rival may have expired their snapshots.
        strays_.Record();
        is_recorded = true;
      }
      return expiry.expired.empty() ? std::nullopt : std::optional(ChangesOf(base, expiry));
    });
    return is_possible;
  }

  TableHandle& table_;
  Traces traces_;
  Strays strays_;
  bool has_chosen_strays_ = false;
  EraseReport report_;
};

}  // namespace

EraseReport Erase(TableHandle& table, const Filter& filter, bool dry_run) {
  // It refuses a table that we may not write, and keeps this process's upkeep away.
  const Transaction guard(table);
  CheckMayVacuum(guard.base());
  CheckMayErase(guard.base());
  return Eraser(table, guard.shared_base(), filter, dry_run).Run();
}

}  // namespace intarsia
