#include "catalog/format_gate.h"

#include <algorithm>

#include <array>
#include "catalog/properties.h"

namespace intarsia {
namespace {

std::optional<std::pair<int64_t, int64_t>> MajorAndMinor(std::string_view version) {
  const auto parts = Split(version.substr(0, version.find_first_of("-+")), '.');
  if (parts.size() != 3 ||
      !std::ranges::all_of(parts, [](auto& p) { return ParseInteger(p) >= 0; })) {
    return std::nullopt;
  }
  return std::pair(*ParseInteger(parts[0]), *ParseInteger(parts[1]));
}

void RequireAccess(const TableMetadata& metadata, Access needed) {
  const auto found = metadata.Property(property::kFormatVersion);
  if (!found || AccessTo(*found) >= needed) return;
  throw UnsupportedError(
      Cat("The table has the Intarsia format '", *found, "', which this release (format ",
          kTableFormat, ") cannot ", needed == Access::kRead ? "read" : "write",
          ". Please upgrade Intarsia."),
      metadata.file);
}

}  // namespace

Access AccessTo(std::string_view found, std::string_view supported) {
  const auto theirs = MajorAndMinor(found);
  const auto ours = MajorAndMinor(supported);
  if (!theirs || !ours) return Access::kNone;
  if (*theirs <= *ours) return Access::kWrite;
  return theirs->first == ours->first && ours->first > 0 ? Access::kRead : Access::kNone;
}

bool IsOlderFormat(const std::optional<std::string>& found) {
  return !found || MajorAndMinor(*found) < MajorAndMinor(kTableFormat);
}

void CheckReadable(const TableMetadata& metadata) {
  RequireAccess(metadata, Access::kRead);
  for (const std::string& feature : ReaderFeatures(metadata)) {
    constexpr std::array kKnown = {kAddedColumnsFeature, kPatchesFeature,     kPatchBasesFeature,
                                   kBatchLogFeature,     kFormerNamesFeature, kClockBucketsFeature,
                                   kSequenceFeature,     kDerivedFeature};
    if (std::ranges::count(kKnown, feature) > 0) continue;
    throw UnsupportedError(Cat("The table uses the feature '", feature,
                               "', which this release does not know. Please upgrade Intarsia."),
                           metadata.file);
  }
  const auto keys = metadata.other_members.find("encryption-keys");
  if (metadata.Property("encryption.key-id") ||
      (keys != metadata.other_members.end() &&
       keys->second.view().find('{') != std::string_view::npos)) {
    throw UnsupportedError("The table is encrypted, and encryption is not supported.",
                           metadata.file);
  }
}

void CheckFormatIsWritable(const TableMetadata& metadata) {
  RequireAccess(metadata, Access::kWrite);
}

std::vector<std::string> ReaderFeatures(const TableMetadata& metadata) {
  std::vector<std::string> features;
  for (const std::string& part :
       Split(metadata.Property(property::kReaderFeatures).value_or(""), ',')) {
    if (!Trim(part).empty()) features.emplace_back(Trim(part));
  }
  return features;
}

bool HasReaderFeature(const TableMetadata& metadata, std::string_view feature) {
  return std::ranges::count(ReaderFeatures(metadata), feature) > 0;
}

void DeclareReaderFeature(const TableMetadata& base, const std::string& feature,
                          MetadataUpdates& updates) {
  if (HasReaderFeature(base, feature)) return;
  // The same commit may declare another.
  std::vector<std::string> features = ReaderFeatures(updates.ApplyTo(base));
  features.push_back(feature);
  updates.SetProperty(property::kReaderFeatures, Join(features, ","));
}

}  // namespace intarsia
