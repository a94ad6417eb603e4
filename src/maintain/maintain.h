// Doing all the upkeep that is due.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

MaintainReport Maintain(TableHandle& table, const MaintainOptions& options,
                        bool is_in_background = false);

// Counts the commits since the last round of upkeep, for whoever does it on a table that is never
// idle.
class Backlog {
 public:
  explicit Backlog(const TableMetadata& metadata);

  bool HasPiledUp(const TableMetadata& now) const {
    return now.last_sequence_number - cleared_at_ >= 50;
  }
  void Clear(const TableMetadata& now) { cleared_at_ = now.last_sequence_number; }

 private:
  int64_t cleared_at_ = 0;
};

}  // namespace intarsia
