// Which tables this release may read and write, by Intarsia's own table format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/updates.h"

namespace intarsia {

inline constexpr const char* kTableFormat = "0.1.0";
inline constexpr const char* kAddedColumnsFeature = "added-columns";
inline constexpr const char* kPatchesFeature = "patches";
inline constexpr const char* kPatchBasesFeature = "patch-bases";
inline constexpr const char* kBatchLogFeature = "batch-log";
inline constexpr const char* kFormerNamesFeature = "former-names";
inline constexpr const char* kClockBucketsFeature = "clock-buckets";
inline constexpr const char* kSequenceFeature = "sequence-column";
inline constexpr const char* kDerivedFeature = "derived-columns";

enum class Access : uint8_t { kNone, kRead, kWrite };

// What a release that writes `supported` may do with a table of the format `found`.
Access AccessTo(std::string_view found, std::string_view supported = kTableFormat);
// Whether upgrading has a format to record: the table is plain, or of an earlier minor version.
bool IsOlderFormat(const std::optional<std::string>& found);

// These throw UnsupportedError.
void CheckReadable(const TableMetadata& metadata);
void CheckFormatIsWritable(const TableMetadata& metadata);

std::vector<std::string> ReaderFeatures(const TableMetadata& metadata);
bool HasReaderFeature(const TableMetadata& metadata, std::string_view feature);
void DeclareReaderFeature(const TableMetadata& base, const std::string& feature,
                          MetadataUpdates& updates);

}  // namespace intarsia
