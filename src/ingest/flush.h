// Committing some buffered rows, exactly once.
#pragma once

#include <optional>

#include "catalog/table_state.h"
#include "ingest/intake.h"
#include "intarsia/reports.h"

namespace intarsia {

struct FlushOutcome {
  uint64_t version = 0;
  WriterStats counts;  // But for the refused rows.
  std::vector<RefusedRows> refused;
};

// It outlives a failure, and is then committed again.
struct PendingFlush {
  Parts parts;
  // Set while a commit of these rows after that version may have landed. No row may then be added.
  std::optional<uint64_t> in_doubt_since;
  FlushOutcome last_tried;
};

// Throws if no row has been settled. A row that cannot be stored is among the outcome's refused.
FlushOutcome CommitFlush(TableHandle& table, int64_t writer_id, const WriterOptions& options,
                         const IntakeRules& rules, PendingFlush& flush);

}  // namespace intarsia
