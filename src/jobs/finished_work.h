// Where a job keeps what it has worked out, until its commit.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "base/spill.h"
#include "catalog/table_state.h"

namespace intarsia {

// Each record is stored under a key that says all that it was worked out from. With a `resume` name
// they lie in the table's folder, where a later run finds them; otherwise in memory or scratch
// space.
class FinishedWork {
 public:
  FinishedWork(TableStatePtr state, std::optional<std::string> resume)
      : state_(std::move(state)), resume_(std::move(resume)) {}

  const std::optional<std::string>& resume() const { return resume_; }

  bool Has(const std::string& key);
  void Put(const std::string& key, Arrays columns);
  // Any thread may call this, while none calls the others.
  Arrays Get(const std::string& key) const;
  // A worker is going to put it.
  void Expect(const std::string& key) { known_.try_emplace(key); }

  // A function that has failed is likely to have been mended since.
  void ClearIfFailed();

  // Removes the resume records, of this run and of earlier ones. It only warns of a failure.
  void Clear() const;
  // For a worker, whose records the caller can find only by listing them.
  void ClearIfUnlistable() const;

 private:
  std::string Folder() const;
  std::string RecordName(const std::string& key) const;
  std::optional<Arrays> ReadRecord(const std::string& key) const;
  // Nothing if a store does not let us list them.
  std::optional<std::vector<std::string>> ListedPaths(const std::string& folder) const;
  std::vector<std::string> KnownPaths() const;

  TableStatePtr state_;
  std::optional<std::string> resume_;
  std::map<std::string, size_t> known_;  // With its number in kept_.
  KeptBatches kept_;
};

// Calls the user's function. If that fails, a mark says so to later runs under the same name.
void MarkingFailure(FinishedWork& finished, const std::function<void()>& call);

}  // namespace intarsia
