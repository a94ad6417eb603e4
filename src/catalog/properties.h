// The table properties and snapshot summary keys that we read and write.
#pragma once

#include <cstdint>
#include <string>

#include "iceberg/metadata.h"
#include "intarsia/options.h"

namespace intarsia {

namespace property {
inline constexpr const char* kFormatVersion = "intarsia.format-version";
inline constexpr const char* kReaderFeatures = "intarsia.reader-features";
inline constexpr const char* kKeyFieldIds = "intarsia.key-field-ids";
inline constexpr const char* kSequenceFieldId = "intarsia.sequence-field-id";
inline constexpr const char* kIndexType = "intarsia.index-type";
inline constexpr const char* kIndexGranularity = "intarsia.index-granularity";
inline constexpr const char* kTimezone = "intarsia.timezone";
inline constexpr const char* kPendingSchema = "intarsia.pending-schema";
inline constexpr const char* kDurations = "intarsia.durations";
inline constexpr const char* kFixedSizeLists = "intarsia.fixed-size-lists";
inline constexpr const char* kOtherCatalog = "intarsia.other-catalog";
inline constexpr const char* kExpiredBatchIds = "intarsia.expired-batch-ids";
inline constexpr const char* kBatches = "intarsia.batches";
inline constexpr const char* kForks = "intarsia.forks";
inline constexpr const char* kRetypedFields = "intarsia.retyped-fields";
inline constexpr const char* kFormerNameMappings = "intarsia.former-name-mappings";
inline constexpr const char* kIngestTimeFieldId = "intarsia.ingest-time-field-id";
inline constexpr const char* kRetention = "intarsia.retention";
inline constexpr const char* kKeepSnapshotsUntil = "intarsia.keep-snapshots-until";
inline constexpr const char* kKeyAdoptedAt = "intarsia.key-adopted-at";
inline constexpr const char* kVersionsBeforeCatalog = "intarsia.versions-before-catalog";

inline constexpr const char* kFlushes = "intarsia.flushes";
inline constexpr const char* kThinHistory = "intarsia.thin-history";
inline constexpr const char* kThinnedAt = "intarsia.thinned-at";
inline constexpr const char* kKeptStates = "intarsia.kept-states";
inline constexpr const char* kDerivedColumns = "intarsia.derived-columns";
inline constexpr const char* kFormerDefinitions = "intarsia.former-definitions";
inline constexpr const char* kRepairMode = "intarsia.repair-mode";
inline constexpr const char* kRetentionCutoff = "intarsia.retention-cutoff";
inline constexpr const char* kNameMapping = "schema.name-mapping.default";
inline constexpr const char* kGcEnabled = "gc.enabled";
inline constexpr const char* kMaxSnapshotAgeMs = "history.expire.max-snapshot-age-ms";
inline constexpr const char* kMinSnapshotsToKeep = "history.expire.min-snapshots-to-keep";
inline constexpr const char* kMaxRefAgeMs = "history.expire.max-ref-age-ms";
inline constexpr const char* kMergeManifests = "commit.manifest-merge.enabled";
inline constexpr const char* kMinCountToMerge = "commit.manifest.min-count-to-merge";
inline constexpr const char* kManifestSize = "commit.manifest.target-size-bytes";
inline constexpr const char* kDataPath = "write.data.path";
inline constexpr const char* kMetadataPath = "write.metadata.path";
inline constexpr const char* kFileFormat = "write.format.default";
inline constexpr const char* kDeleteMode = "write.delete.mode";
inline constexpr const char* kFileSize = "write.target-file-size-bytes";
inline constexpr const char* kCodec = "write.parquet.compression-codec";
inline constexpr const char* kCompressionLevel = "write.parquet.compression-level";
inline constexpr const char* kRowGroupSize = "write.parquet.row-group-size-bytes";
inline constexpr const char* kRowGroupRows = "write.parquet.row-group-limit";
inline constexpr const char* kPageSize = "write.parquet.page-size-bytes";
inline constexpr const char* kPageRows = "write.parquet.page-row-limit";
inline constexpr const char* kDictionarySize = "write.parquet.dict-size-bytes";
inline constexpr const char* kBloomFilterPrefix = "write.parquet.bloom-filter-enabled.column.";
inline constexpr const char* kDeleteOldMetadata = "write.metadata.delete-after-commit.enabled";
inline constexpr const char* kPreviousVersions = "write.metadata.previous-versions-max";
}  // namespace property

namespace summary {
inline constexpr const char* kVersion = "intarsia.version";
inline constexpr const char* kManifestCount = "intarsia.manifest-count";
inline constexpr const char* kBatchId = "intarsia.batch-id";
inline constexpr const char* kCall = "intarsia.call";
inline constexpr const char* kColumns = "intarsia.columns";
inline constexpr const char* kRoutine = "intarsia.routine";
inline constexpr const char* kFollowsChange = "intarsia.follows-change";
inline constexpr const char* kSchemaBefore = "intarsia.schema-before";
inline constexpr const char* kPatchSnapshot = "intarsia.patch-snapshot-id";
inline constexpr const char* kHoldsPatches = "intarsia.holds-patches";
inline constexpr const char* kCopyOf = "intarsia.copy-of";
inline constexpr const char* kRestores = "intarsia.restores";
inline constexpr const char* kStandsFor = "intarsia.stands-for";
inline constexpr const char* kDerived = "intarsia.derived";
inline constexpr const char* kFollows = "intarsia.follows";
}  // namespace summary

inline constexpr const char* kEraseCall = "erase";

// These throw InputError for a value that another engine set and that makes no sense.
int64_t NumberProperty(const TableMetadata& metadata, const char* key, int64_t fallback);
bool FlagProperty(const TableMetadata& metadata, const char* key, bool fallback);

// Throws InputError for a bad value of a known property. Unknown properties take any value.
void CheckPropertyValue(const std::string& key, const std::string& value);
// Also throws for the properties that only we may set. No value means a removal.
void CheckUserProperty(const std::string& key, const std::optional<std::string>& value);

// How a call with no mode of its own stores the derived cells of other rows.
UpdateMode RepairModeOf(const TableMetadata& metadata);

// The sequence number of the state that the snapshot is, or is a copy of.
int64_t PlaceOf(const Snapshot& snapshot);

// Whether a writer has ever flushed to the table.
bool HasFlushes(const TableMetadata& metadata);
// Whether those flushes may expire before their age.
bool ThinsHistory(const TableMetadata& metadata);

// The items of a property such as "1:2,3:4" that are `count` integers each.
std::vector<std::vector<int64_t>> NumberTuples(const TableMetadata& metadata, const char* key,
                                               size_t count);

// The time in milliseconds before which no snapshot expires, if it is still to come.
std::optional<int64_t> KeepSnapshotsUntil(const TableMetadata& metadata);

}  // namespace intarsia
