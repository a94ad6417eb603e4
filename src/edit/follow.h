// Keeping an edit's cells by key, while other commits move their rows.
#pragma once

#include <functional>
#include <vector>

#include "scan/locate.h"

namespace intarsia {

struct RowSearch {
  Fields key;
  bool may_be_repeated = false;  // A new file may hold a second row with a key, which matters.
  // What to look for: the rows of the files that have changed, and any that had no place so far.
  // Empty for nothing.
  std::function<JoinSource(const std::vector<FileCells>& moved)> rows;
  // Is given what became of them. If it throws, the cells stay as they were.
  std::function<void(Located& found)> check;
  JoinOptions options;
  // Every key of the source, if a join with a new file would read many of them again.
  std::function<JoinSource()> all_keys;
};

// Carries the cells over to the version `now`. It joins only the files that were not searched
// before and may hold one of the keys, so a rival that writes other keys costs only a manifest.
void FollowRows(Located& cells, const TableStatePtr& now, const RowSearch& search);

// Whether our own commits never repeat this key.
bool KeepsUnique(const TableState& table, const Fields& key);
// Moves the matched values to scratch space, if with `other_bytes` they would crowd the next step.
void FreeMemory(const JoinResult& join, int64_t other_bytes = 0);

}  // namespace intarsia
