// Index files: sealed with a checksum, and written on a best-effort basis.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "catalog/side_files.h"

namespace intarsia {

// Stands in a file's content where its checksum is to go.
inline constexpr std::string_view kBlankSeal = "xxh3:0000000000000000";

enum class IndexState : uint8_t { kMissing, kDamaged, kStale, kCurrent };
const char* ToString(IndexState state);

struct IndexFile {
  std::optional<std::string> content;         // With a blank seal.
  IndexState failure = IndexState::kMissing;  // Why there is none.
};
IndexFile ReadIndexFile(const TableState& state, std::string_view name);
IndexFile Unseal(std::optional<std::string> content);
// False if an object store did not take it: table buckets allow only data/ and metadata/.
bool WriteIndexFile(const TableState& state, std::string_view name, std::string content);

// Only in our own tables, where we may write.
bool KeepsIndexes(const TableState& state);

}  // namespace intarsia
