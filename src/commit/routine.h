// Routine commits are a writer's flushes, and upkeep. They alone may expire early, so their
// snapshots say what they are.
#pragma once

#include <optional>

#include "catalog/table_state.h"
#include "commit/changes.h"

namespace intarsia {

// The values of summary::kRoutine.
inline constexpr const char* kFlush = "flush";
inline constexpr const char* kUpkeep = "upkeep";

Properties UpkeepSummary();

// Adds to the summary of the snapshot that follows `base` what is known of the commits that came
// between it and its parent. They added no snapshot, so they would leave no trace.
void NoteCommitsBetween(const TableState& base, Properties& summary);

// Records that the commit after `base` is a flush of this writer.
void RecordFlush(const TableState& base, int64_t writer_id, MetadataUpdates& updates);

// The version of the writer's flush, if it has committed one after the version `since`. Throws
// CommitUnknownError if so many other writers have flushed since that the table has forgotten.
std::optional<uint64_t> FindFlush(const TableMetadata& metadata, int64_t writer_id, uint64_t since);

}  // namespace intarsia
