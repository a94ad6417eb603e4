// Manifests and manifest lists. The readers throw Malformed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "iceberg/layout.h"
#include "iceberg/metadata.h"

namespace intarsia {

// A count that the writer left out. Nothing may be concluded from it.
inline constexpr int64_t kUnknownCount = -1;

struct ColumnMetrics {
  int field_id = 0;
  int64_t size_bytes = kUnknownCount;
  int64_t value_count = kUnknownCount;  // Nulls and NaNs included.
  int64_t null_count = kUnknownCount;
  int64_t nan_count = kUnknownCount;
  std::optional<std::string> lower;  // In the single-value binary form.
  std::optional<std::string> upper;
};

// `metrics` are by ascending field id.
const ColumnMetrics* FindMetrics(const std::vector<ColumnMetrics>& metrics, int field_id);

enum class Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// A data or delete file, with what it inherits from its manifest entry.
struct DataFile {
  Content content = Content::kData;
  std::string path;
  std::string format = "PARQUET";
  int spec_id = 0;
  Values partition;
  int64_t record_count = 0;
  int64_t size_bytes = 0;
  std::vector<ColumnMetrics> metrics;  // By ascending field id.
  std::optional<std::string> key_metadata;
  std::vector<int64_t> split_offsets;
  std::vector<int> equality_ids;
  std::optional<int64_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size_bytes;

  // Absent until the file is committed.
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> sequence_number;
  std::optional<int64_t> file_sequence_number;

  const ColumnMetrics* FindMetrics(int field_id) const {
    return intarsia::FindMetrics(metrics, field_id);
  }
  bool is_deletion_vector() const { return content_offset.has_value(); }
  // Unique in a snapshot. The path is not: one Puffin file holds many deletion vectors.
  std::string Identity() const;
  // Equal for files of the same spec and partition.
  std::string PartitionKey() const;
};
using DataFilePtr = std::shared_ptr<const DataFile>;
using DataFiles = std::vector<DataFilePtr>;

enum class EntryStatus : uint8_t { kExisting, kAdded, kDeleted };

struct ManifestEntry {
  EntryStatus status;
  DataFilePtr file;
};
using ManifestEntries = std::vector<ManifestEntry>;

struct PartitionSummary {
  bool contains_null = true;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

// Of a time series' index, in the single-value binary form. An unknown bound is empty.
struct IndexBounds {
  int field_id = 0;
  std::string lower;
  std::string upper;
};
// The key in a manifest list's header that holds them.
inline constexpr const char* kIndexBoundsKey = "intarsia.index-bounds";

// An entry of a manifest list.
struct ManifestFile {
  std::string path;
  int64_t length = 0;
  int spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  // Indexed by EntryStatus.
  std::array<int64_t, 3> file_counts = {kUnknownCount, kUnknownCount, kUnknownCount};
  std::array<int64_t, 3> row_counts = {kUnknownCount, kUnknownCount, kUnknownCount};
  std::vector<PartitionSummary> partitions;
  std::optional<std::string> key_metadata;
  std::optional<int64_t> first_row_id;
  std::optional<IndexBounds> index_bounds;  // Lost when another engine writes the list.

  bool has_counts() const;
  bool is_known_empty() const { return file_counts[0] == 0 && file_counts[1] == 0; }
  int64_t live_rows() const { return row_counts[0] + row_counts[1]; }
  void CountEntries(const ManifestEntries& entries);
};
using ManifestFiles = std::vector<ManifestFile>;

ManifestFiles ReadManifestList(std::string_view bytes);
using EntryTest = std::function<bool(const ManifestEntry&)>;
// Fills in what entries inherit, and checks their number against the list's. Only those that
// `keep` passes are held, if it is given.
ManifestEntries ReadManifest(std::string_view bytes, const ManifestFile& manifest,
                             const PartitionSpec& spec, const EntryTest& keep = nullptr);
// For format 1 snapshots that have no manifest list.
int ReadManifestSpecId(std::string_view bytes);

// Returns the bytes, and sets the length, counts, summaries and lowest sequence number of
// `manifest`, whose other members the caller has set.
std::string WriteManifest(const ManifestEntries& entries, const TableMetadata& metadata,
                          ManifestFile& manifest);
std::string WriteManifestList(const ManifestFiles& manifests, const Snapshot& snapshot,
                              int format_version);

}  // namespace intarsia
