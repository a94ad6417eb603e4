// Removing the rows that some test picks, as part of a commit.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "commit/transaction.h"
#include "write/rewriter.h"

namespace intarsia {

struct RowTest {
  Predicate predicate;  // True of at least the rows that go.
  // Whether metadata shows that all of a file's rows go, or that none do.
  std::function<std::optional<bool>(const DataFile&)> judge_file;
  // The live rows that go, ascending.
  std::function<RowIndices(const FileReader&, size_t group)> judge_group;
};

RowTest MatchingFilter(const TableState& state, const std::optional<Filter>& filter);

// One serves all attempts of a commit, with tests that pick the same rows.
class RowRemoval {
 public:
  RowRemoval(Transaction& transaction, DeleteMode mode) : transaction_(transaction), mode_(mode) {}

  // Adds the removal from the transaction's present base to `changes`; returns the rows removed.
  int64_t Prepare(const RowTest& test, Changes& changes);

 private:
  struct Outcome {
    int64_t rows = 0;
    std::optional<Rewritten> replacement;  // The file goes, and these take its place;
    DataFilePtr deletes;                   // or it stays, with this.
  };

  Outcome Remove(const FileVersion& version, const RowTest& test, DeleteLoader& loader,
                 const WriteSettings& settings) const;

  Transaction& transaction_;
  DeleteMode mode_;
  FileWork<Outcome> work_;
};

}  // namespace intarsia
