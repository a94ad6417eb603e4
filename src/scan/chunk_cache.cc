#include "scan/chunk_cache.h"

#include <algorithm>

#include "base/settings.h"

namespace intarsia {

ArrayPtr ChunkCache::ColumnOf(const Chunk& chunk, const std::function<ArrayPtr()>& decode) {
  // Whole strings are large, and entities are mostly read as runs.
  if (!HasField(key_, chunk.field.id) || !chunk.field.type.is_integral()) return decode();
  if (const Kept* kept = Find(columns_, chunk)) return kept->values;
  ArrayPtr values = decode();
  Keep(columns_, chunk, {values});
  return values;
}

Runs ChunkCache::RunsOf(const Chunk& chunk, const std::function<Runs()>& decode) {
  if (const Kept* kept = Find(runs_, chunk)) return {{kept->values}, kept->places};
  Runs runs = decode();
  // A copy, since they were decoded into room for a whole column.
  Keep(runs_, chunk, {TakeRows(runs.columns[0], RowsExcept(std::ssize(runs.ends))), runs.ends});
  return runs;
}

void ChunkCache::KeepRows(const Chunk& chunk, const ArrayPtr& column, const RowIndices& rows) {
  if (std::ssize(rows) <= column->length() / 8) Keep(rows_, chunk, {TakeRows(column, rows), rows});
}

ArrayPtr ChunkCache::FindRows(const Chunk& chunk, const RowIndices& rows) {
  const Kept* kept = Find(rows_, chunk);
  if (kept == nullptr || !std::ranges::includes(kept->places, rows)) return nullptr;
  RowIndices picks;
  for (const uint32_t row : rows)
    picks.push_back(std::ranges::lower_bound(kept->places, row) - kept->places.begin());
  return TakeRows(kept->values, picks);
}

// A column can be read as more than one type, as with only some of its fields.
ChunkCache::Shelf::key_type ChunkCache::NameOf(const Chunk& chunk) {
  return {chunk.path, chunk.group, chunk.field.id, ToString(chunk.field.type)};
}

// What is kept never changes or moves, so it is read with no lock.
const ChunkCache::Kept* ChunkCache::Find(const Shelf& shelf, const Chunk& chunk) {
  const std::scoped_lock lock(mutex_);
  const auto found = shelf.find(NameOf(chunk));
  return found == shelf.end() ? nullptr : &found->second;
}

void ChunkCache::Keep(Shelf& shelf, const Chunk& chunk, Kept kept) {
  constexpr int64_t kEntryBytes = 1024;
  const int64_t bytes = kEntryBytes + SizeInBytes(*kept.values) + (4 * std::ssize(kept.places));
  const std::scoped_lock lock(mutex_);
  if (size_bytes_ + bytes > MemoryLimit() / 32) return;
  if (shelf.emplace(NameOf(chunk), std::move(kept)).second) size_bytes_ += bytes;
}

}  // namespace intarsia
