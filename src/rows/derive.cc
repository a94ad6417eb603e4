#include "rows/derive.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/properties.h"
#include "commit/summary.h"
#include "edit/patch_keys.h"
#include "edit/repair.h"
#include "expr/tokens.h"
#include "rows/backfill_task.h"
#include "rows/define.h"
#include "write/patcher.h"

namespace intarsia {
namespace {

// The functions whose every cell is in doubt, and which are not at hand to check them.
std::set<int> UnsureColumns(const Definitions& definitions, const Staleness& stale,
                            const DerivedFunctions& functions) {
  std::set<int> ids;
  for (const Definition& definition : definitions) {
    if (definition.is_function() && stale.demand.whole.contains(definition.column.id) &&
        functions.Find(definition) == nullptr)
      ids.insert(definition.column.id);
  }
  return ids;
}

class Deriver {
 public:
  Deriver(TableHandle& table, const DeriveOptions& options, bool is_upkeep)
      : table_(table), options_(options), is_upkeep_(is_upkeep), transaction_(table, "derive") {}

  DeriveReport Run() {
    const uint64_t version = Commit();
    report_.committed_version = version;
    if (options_.dry_run) return report_;
    ForgetResults();
    for (auto& [id, function] : plan_.functions) function.given.executor = nullptr;
    table_.Keep(plan_.functions);
    table_.Advance(transaction_.shared_base());
    return report_;
  }

 private:
  void ForgetResults() const {
    functions_.Finish();
    for (const auto& [name, runner] : workers_) runner.Finish();
  }

  // A function that has failed is likely to be mended, and to keep its version. A worker's failure
  // leaves a mark instead, since the others may go on storing results.
  uint64_t Commit() {
    try {
      return transaction_.Commit([&] { return Prepare(); });
    } catch (const RowFailure&) {
      ForgetResults();
      throw;
    }
  }

  std::optional<Changes> Prepare() {
    const TableStatePtr base = transaction_.shared_base();
    plan_ = Redefine(base, options_);
    functions_.SetGiven(plan_.functions);
    for (const Definition& definition : plan_.definitions) {
      if (definition.is_function() && !options_.dry_run)
        FinishedWork(base, ResumeNameOf(definition)).ClearIfFailed();
    }
    const Staleness stale(base, plan_.definitions);
    const Repairer::Request request{.target = plan_.target,
                                    .mode = options_.mode,
                                    .stale = &stale,
                                    .fills_nulls = !is_upkeep_,
                                    .only_counts = options_.dry_run};
    Draft draft(base);
    Repair(request, draft);
    Changes changes{.updates = plan_.updates, .files = repairer_.OtherChanges(draft)};
    const std::set<int> unsure = UnsureColumns(plan_.definitions, stale, functions_);
    Report(unsure, changes.files);

    // Without a record, those cells would go on counting as stale.
    const bool has_checked = stale.demand.whole.size() > unsure.size() ||
                             (stale.has_foreign_changes && (is_upkeep_ || HasDoubtedAFunction()));
    if (options_.dry_run || (changes.files.empty() && changes.updates.empty() && !has_checked))
      return std::nullopt;
    if (!base->key() && !changes.files.added_patches.empty())
      patch_keys_.Run(changes.files.added_patches, changes.files.added_patches[0]->equality_ids);
    // A write that was prepared for other definitions then loses its race, in any catalog.
    changes.operation = changes.files.empty() ? "append" : "overwrite";
    RecordHeld(base->metadata().last_sequence_number + 1, unsure, changes.summary);
    Fields computed = DerivedColumns(*plan_.target);
    std::erase_if(computed,
                  [&](const Field& column) { return report_.rows_computed[column.name] == 0; });
    RecordColumns(computed, changes.summary);
    return changes;
  }

  // Workers compute their functions afterwards, so those that may read the results wait too.
  void Repair(const Repairer::Request& request, Draft& draft) {
    std::set<int> postponed;
    for (const Definition& definition : plan_.definitions) {
      const KeptFunction* function = definition.problem ? nullptr : functions_.Find(definition);
      if (function != nullptr && !options_.dry_run &&
          (function->given.executor != nullptr || !postponed.empty()))
        postponed.insert(definition.column.id);
    }
    functions_.Postpone(postponed);
    repairer_.Repair(request, plan_.definitions, request.stale->held, draft);
    for (const Definition& definition : plan_.definitions) {
      if (postponed.erase(definition.column.id) == 0) continue;
      functions_.Postpone(postponed);
      const KeptFunction& function = *functions_.Find(definition);
      if (function.given.executor != nullptr) {
        ComputeElsewhere(request, definition, function, draft);
      } else {
        repairer_.FillNulls(request, plan_.definitions, definition, draft);
      }
    }
  }

  bool HasDoubtedAFunction() const {
    return std::ranges::any_of(plan_.definitions, [&](const Definition& definition) {
      return definition.is_function() && TallyOf(definition).doubted > 0;
    });
  }

  Tally TallyOf(const Definition& definition) const {
    const auto found = repairer_.tallies().find(definition.column.id);
    return found == repairer_.tallies().end() ? Tally() : found->second;
  }

  // The repair has left the function's stale cells null, and workers backfill those.
  void ComputeElsewhere(const Repairer::Request& request, const Definition& definition,
                        const KeptFunction& function, Draft& draft) {
    const TableState& target = *plan_.target;
    Job job{.kind = Job::Kind::kBackfill,
            .columns = {{definition.column.id, function.column_name}},
            .filter = SpellName(definition.column.name) + " IS NULL",
            .skips_nulls = true};
    for (size_t i = 0; i < function.read_ids.size(); ++i)
      job.reads.push_back({function.read_ids[i], function.given.reads[i]});
    if (options_.mode == UpdateMode::kPatch)
      job.equality_ids = IdsOf(PatchKeyOrNone(target, {definition.column}));
    const FileVersions files = draft.Plan(BoundFilter(job.filter, target.schema()).predicate());
    const std::string name = ResumeNameOf(definition);
    Runner& runner =
        workers_.try_emplace(name, transaction_, function.given.executor, name).first->second;
    const auto results =
        runner.Run(plan_.target, job, OneTaskEach(files),
                   Storing(ComputingCells(target.schema(), job, function.given.compute), job));
    repairer_.AddFunctionCells(request, plan_.definitions, definition, files, results, draft);
  }

  int64_t RowsComputed(const Definition& definition) const {
    if (!definition.is_function()) return TallyOf(definition).doubted;
    if (options_.dry_run)
      return functions_.Find(definition) != nullptr ? TallyOf(definition).doubted : 0;
    const auto workers = workers_.find(ResumeNameOf(definition));
    return workers != workers_.end() ? workers->second.RowsComputed()
                                     : functions_.RowsComputed(definition);
  }

  void Report(const std::set<int>& unsure, const FileChanges& files) {
    report_ = {.starting_version = transaction_.base().version(), .dry_run = options_.dry_run};
    const auto note = [&](const Message& sentence) {
      report_.note = report_.note ? Cat(*report_.note, " ", sentence) : sentence;
    };
    for (const Definition& definition : plan_.definitions) {
      const std::string& name = definition.column.name;
      report_.rows_computed[name] = RowsComputed(definition);
      const bool lacks_code = definition.is_function() && functions_.Find(definition) == nullptr;
      if (lacks_code && (unsure.contains(definition.column.id) || TallyOf(definition).doubted > 0))
        note(Cat("The column '", name, "' stays stale until ", Call("derive"),
                 " is given its function."));
      try {
        if (definition.problem) std::rethrow_exception(definition.problem);
      } catch (const Error& problem) {
        note(Cat("The column '", name, "' stays stale until it is defined again. ",
                 problem.message()));
      }
    }
    if (!files.added_patches.empty()) note(kPendingPatchesNote);
  }

  TableHandle& table_;
  const DeriveOptions& options_;
  const bool is_upkeep_;
  Transaction transaction_;
  DerivedFunctions functions_{table_.functions(), transaction_.shared_base()};
  Repairer repairer_{transaction_, functions_};
  Runner runner_{transaction_};
  PatchKeyCheck patch_keys_{transaction_, runner_};
  std::map<std::string, Runner> workers_;
  Redefinition plan_;
  DeriveReport report_;
};

}  // namespace

DeriveReport Derive(TableHandle& table, const DeriveOptions& options) {
  return Deriver(table, options, /*is_upkeep=*/false).Run();
}

std::optional<DeriveReport> RepairStale(TableHandle& table) {
  const TableStatePtr state = table.state();
  const Definitions definitions = DefinitionsOf(*state);
  if (definitions.empty()) return std::nullopt;
  const Staleness stale(state, definitions);
  if (!stale.has_foreign_changes &&
      stale.demand.whole == UnsureColumns(definitions, stale, DerivedFunctions(table.functions())))
    return std::nullopt;
  const DeriveOptions options{.mode = RepairModeOf(state->metadata())};
  return Deriver(table, options, /*is_upkeep=*/true).Run();
}

}  // namespace intarsia
