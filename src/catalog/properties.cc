#include "catalog/properties.h"

#include <algorithm>
#include <initializer_list>

#include "base/clock.h"
#include "base/time_text.h"
#include "iceberg/metrics.h"
#include "iceberg/schema_json.h"
#include "parquet/encoder.h"

namespace intarsia {
namespace {

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool IsNameMapping(const std::string& text) {
  try {
    NameMappingFromJson(ParseJson(text));
    return true;
  } catch (const Malformed&) {
    return false;
  }
}

bool IsDuration(const std::string& text) {
  try {
    ParseDuration(text);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// What the value should have been, or null if it is fine.
const char* Expectation(const std::string& key, const std::string& value) {
  using namespace property;  // NOLINT(google-build-using-namespace)
  const std::string word = AsciiLower(Trim(value));
  const auto number = ParseInteger(word);
  const auto unless = [](bool fine, const char* expected) { return fine ? nullptr : expected; };
  if (IsOneOf(key, {kMinSnapshotsToKeep, kMaxRefAgeMs, kManifestSize, kFileSize, kRowGroupSize,
                    kRowGroupRows, kPageSize, kPageRows, kDictionarySize})) {
    return unless(number > 0, "a whole number above 0");
  }
  if (IsOneOf(key,
              {kMaxSnapshotAgeMs, kMinCountToMerge, kPreviousVersions, "commit.retry.num-retries",
               "write.metadata.metrics.max-inferred-column-defaults"})) {
    return unless(number >= 0, "a whole number, 0 or more");
  }
  if (key == kCompressionLevel) return unless(number >= -22 && number <= 22, "a number up to 22");
  if (IsOneOf(key,
              {kGcEnabled, kMergeManifests, kDeleteOldMetadata, kOtherCatalog, kThinHistory}) ||
      key.starts_with(kBloomFilterPrefix)) {
    return unless(IsOneOf(word, {"true", "false"}), "true or false");
  }
  if (IsOneOf(key, {kDeleteMode, "write.update.mode", "write.merge.mode"})) {
    return unless(IsOneOf(word, {"copy-on-write", "merge-on-read"}),
                  "copy-on-write or merge-on-read");
  }
  if (key == kRepairMode) return unless(IsOneOf(word, {"rewrite", "patch"}), "rewrite or patch");
  if (key == kCodec) {
    return unless(ParseCodec(word).has_value(), "zstd, snappy, gzip, lz4, brotli or uncompressed");
  }
  if (key == "write.metadata.metrics.default" ||
      key.starts_with("write.metadata.metrics.column.")) {
    return unless(MetricsPolicy::ParseMode(word).has_value(), "none, counts, truncate(N) or full");
  }
  if (key == kRetention) return unless(IsDuration(value), "a duration, such as 90d");
  if (key == kKeepSnapshotsUntil)
    return unless(ParseTimestamp(value).has_value(), "a time, such as 2024-03-01T12:00:00Z");
  if (key == kFileFormat) return unless(IsOneOf(word, {"parquet", "orc", "avro"}), "parquet");
  if (key == kNameMapping) return unless(IsNameMapping(value), "a name mapping in JSON");
  if (key == kDataPath || key == kMetadataPath) {
    return unless(value.starts_with('/') || value.find(":/") != std::string::npos,
                  "an absolute path");
  }
  return nullptr;
}

// Whoever means months and gets minutes loses every row.
void RefuseBareM(const std::string& retention) {
  const std::string_view text = Trim(retention);
  const size_t digits = text.find_first_not_of("0123456789");
  if (Trim(text.substr(digits)) != "m") return;
  const std::string_view count = text.substr(0, digits);
  throw InputError(Cat("The retention '", text, "' could mean minutes or months. Write ", count,
                       "min or ", count, "mo."));
}

std::optional<std::string> CheckedWord(const TableMetadata& metadata, const char* key) {
  const auto value = metadata.Property(key);
  if (!value) return std::nullopt;
  CheckPropertyValue(key, *value);
  return AsciiLower(Trim(*value));
}

}  // namespace

int64_t NumberProperty(const TableMetadata& metadata, const char* key, int64_t fallback) {
  return ParseInteger(CheckedWord(metadata, key).value_or("")).value_or(fallback);
}

bool FlagProperty(const TableMetadata& metadata, const char* key, bool fallback) {
  const auto word = CheckedWord(metadata, key);
  return word ? word == "true" : fallback;
}

void CheckPropertyValue(const std::string& key, const std::string& value) {
  if (const char* expected = Expectation(key, value)) {
    throw InputError(Cat("The table property ", key, " must be ", expected, ", not '",
                         Utf8Prefix(value, 80), "'."));
  }
}

void CheckUserProperty(const std::string& key, const std::optional<std::string>& value) {
  if (Trim(key).empty()) throw InputError("A table property needs a name.");
  // Forgetting list sizes, units or definitions is the way out when another engine has broken them.
  const bool is_theirs =
      IsOneOf(key, {property::kRetention, property::kKeepSnapshotsUntil, property::kOtherCatalog,
                    property::kThinHistory, property::kRepairMode}) ||
      (!value &&
       IsOneOf(key, {property::kFixedSizeLists, property::kDurations, property::kDerivedColumns}));
  if (key.starts_with("intarsia.") && !is_theirs) {
    throw InputError(
        Cat("The table property ", key, " is kept by Intarsia and cannot be changed."));
  }
  if (value) CheckPropertyValue(key, *value);
  if (value && key == property::kRetention) RefuseBareM(*value);
  if (value && key == property::kFileFormat && AsciiLower(*value) != "parquet") {
    throw UnsupportedError(
        Cat("Only Parquet data is supported, so ", key, " cannot be ", *value, "."));
  }
}

UpdateMode RepairModeOf(const TableMetadata& metadata) {
  return CheckedWord(metadata, property::kRepairMode) == "patch" ? UpdateMode::kPatch
                                                                 : UpdateMode::kRewrite;
}

int64_t PlaceOf(const Snapshot& snapshot) {
  return snapshot.SummaryNumber(summary::kStandsFor).value_or(snapshot.sequence_number);
}

bool HasFlushes(const TableMetadata& metadata) {
  return metadata.properties.contains(property::kFlushes);
}

bool ThinsHistory(const TableMetadata& metadata) {
  return HasFlushes(metadata) && FlagProperty(metadata, property::kThinHistory, true);
}

std::vector<std::vector<int64_t>> NumberTuples(const TableMetadata& metadata, const char* key,
                                               size_t count) {
  std::vector<std::vector<int64_t>> tuples;
  for (const std::string& item : Split(metadata.Property(key).value_or(""), ',')) {
    std::vector<int64_t> numbers;
    const std::vector<std::string> parts = Split(item, ':');
    for (const std::string& part : parts) {
      if (const auto number = ParseInteger(part)) numbers.push_back(*number);
    }
    if (parts.size() == count && numbers.size() == count) tuples.push_back(std::move(numbers));
  }
  return tuples;
}

std::optional<int64_t> KeepSnapshotsUntil(const TableMetadata& metadata) {
  const auto text = metadata.Property(property::kKeepSnapshotsUntil);
  if (!text) return std::nullopt;
  CheckPropertyValue(property::kKeepSnapshotsUntil, *text);
  const auto until_ms = static_cast<int64_t>(ParseTimestamp(*text)->nanos / 1'000'000);
  return until_ms > NowMs() ? std::optional(until_ms) : std::nullopt;
}

}  // namespace intarsia
