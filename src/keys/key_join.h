// The join of two streams of keys, in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "iceberg/predicate.h"
#include "keys/key_codec.h"
#include "keys/matches.h"

namespace intarsia {

// Gives the next rows of the source: the key columns, without nulls, then any values.
using JoinSource = std::function<std::optional<Arrays>()>;

// The keys of one unit of the target. A key with a null matches nothing.
struct TargetKeys {
  int64_t unit = 0;
  Arrays columns;
  std::optional<RowIndices> rows;  // Each key's row in the unit, if that is not its index.
  // If it is set, each row of the columns but the last stands for a run of keys, which ends here.
  std::optional<RowIndices> run_ends;
};
using TargetVisitor = std::function<void(TargetKeys)>;
// Visits once, from any threads, each unit that may hold a key within `bounds`.
using JoinTarget = std::function<void(const Predicate& bounds, const TargetVisitor& visit)>;

// Source rows that share a fate, and the first few of them.
struct Finding {
  struct Example {
    int64_t source_row;
    Values key;
  };
  int64_t count = 0;
  std::vector<Example> examples;
};

struct JoinOptions {
  bool last_wins = false;      // Of source rows with one key, the last is matched, not the first.
  bool always_locate = false;  // Record matches even if the source has no values.
  bool list_unmatched = false;
};

struct JoinResult {
  int64_t source_rows = 0;
  int64_t value_bytes = 0;
  // Each source row is in exactly one of these four.
  Finding repeated;   // Another source row stands for its key.
  Finding unmatched;  // No target row has.
  Finding matched;    // One has.
  Finding ambiguous;  // Several have.
  std::shared_ptr<Matches> matches;
  std::vector<bool> is_unmatched;  // For each source row, if it was asked for.
};

// Reads the source once, on the calling thread, and then the target once. A source that passes the
// memory limit is partitioned through scratch files, and the target's keys with it.
JoinResult JoinKeys(const KeyCodec& codec, const JoinSource& source, const JoinTarget& target,
                    const JoinOptions& options = {});

}  // namespace intarsia
