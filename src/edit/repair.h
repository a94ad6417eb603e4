// Widening a commit by the derived cells that it would leave wrong.
#pragma once

#include <optional>

#include "commit/transaction.h"
#include "derive/staleness.h"
#include "edit/functions.h"

namespace intarsia {

// One serves all attempts of a commit.
class Repairer {
 public:
  struct Request {
    TableStatePtr target;  // With the definitions, and the schema of new files.
    UpdateMode mode = UpdateMode::kRewrite;
    // The data files whose staged patches and deletes only stand in until they are rewritten.
    std::set<std::string> to_rewrite;
    // For derive(). Otherwise only what the draft changes is repaired.
    const Staleness* stale = nullptr;
    bool fills_nulls = false;  // Those of functions.
    bool only_counts = false;
  };

  Repairer(Transaction& transaction, DerivedFunctions& functions)
      : transaction_(transaction), functions_(functions) {}

  // Adds the repairs to `draft`, which has come from `held`. After a lost race it keeps those of
  // the last attempt, and repairs what the rivals have changed, unless that is more work.
  void Repair(const Request& request, const Definitions& definitions, const Draft& held,
              Draft& draft);

  // After Repair: adds the cells that workers have computed for one function, and repairs the
  // columns that read it.
  void AddFunctionCells(const Request& request, const Definitions& definitions,
                        const Definition& function, const FileVersions& files,
                        const std::vector<FileChanges>& results, Draft& draft);

  // The same for a function that is called here.
  void FillNulls(const Request& request, const Definitions& definitions, const Definition& function,
                 Draft& draft);

  // Of this attempt, by the column's id.
  const std::map<int, Tally>& tallies() const { return tallies_; }
  // The draft's changes but for new rows' files, with the bytes that the repairs took.
  FileChanges OtherChanges(const Draft& draft) const;

 private:
  struct Step {
    FileVersion version;
    FileChanges changes;
  };

  struct Attempt {
    Draft draft;
    std::string meaning;
    Standing standing;
    bool was_right = false;  // Every cell was.
  };

  bool IsWorthKeeping(const Attempt& last, const Draft& draft) const;
  void RepairSince(const Draft& from, bool goes_on, const Request& request,
                   const Definitions& definitions, Draft& draft);
  void Replay(Draft& draft);
  void Compute(const Request& request, const Definitions& definitions, const Marks& marks,
               Demand demand, Draft& draft);
  void Store(const Request& request, const std::vector<RepairedCells::File>& files,
             DeleteLoader& deletes, Draft& draft);
  void Settle(const Request& request, Draft& draft);
  void Take(const FileVersions& files, const std::vector<FileChanges>& results, Draft& draft);

  Transaction& transaction_;
  DerivedFunctions& functions_;
  std::optional<Attempt> last_;
  std::vector<Step> steps_;
  int64_t cells_doubted_ = 0;  // Of the column with the most, over the attempts that `steps_` span.
  std::map<int, Tally> tallies_;
};

// The columns by which patches of these would find their rows; none if they cannot be patched.
Fields PatchKeyOrNone(const TableState& state, const Fields& assigned);

}  // namespace intarsia
