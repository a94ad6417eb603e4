// Removing the rows that some test picks, as part of a commit.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "commit/file_work.h"
#include "commit/transaction.h"
#include "write/rewriter.h"

namespace intarsia {

struct RowTest {
  Predicate predicate;  // True of at least the rows that go.
  // Whether metadata shows that all of a file's rows go, or that none do.
  std::function<std::optional<bool>(const FileVersion&)> judge_file;
  // The live rows that go, ascending.
  std::function<RowIndices(const FileReader&, size_t group)> judge_group;
};

RowTest MatchingFilter(const TableState& state, const std::optional<Filter>& filter);

// One serves all attempts of a commit, with tests that pick the same rows.
class RowRemoval {
 public:
  RowRemoval(Transaction& transaction, DeleteMode mode) : transaction_(transaction), mode_(mode) {}

  // The removal from the transaction's present base.
  FileChanges Prepare(const RowTest& test);

 private:
  FileChanges Remove(const FileVersion& version, const RowTest& test, DeleteLoader& loader,
                     const WriteSettings& settings) const;

  Transaction& transaction_;
  DeleteMode mode_;
  FileWork work_;
};

}  // namespace intarsia
