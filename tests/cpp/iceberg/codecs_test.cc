#include "base/hash.h"
#include "fixtures.h"
#include "iceberg/manifest.h"
#include "iceberg/puffin.h"
#include "iceberg/updates.h"

namespace intarsia {
namespace {

TableMetadata SampleMetadata() {
  return MetadataFromJson(R"json({
    "format-version": 3, "table-uuid": "u", "location": "/t", "last-sequence-number": 0, "next-row-id": 0,
    "last-updated-ms": 4102444800000, "last-column-id": 1, "current-schema-id": 0, "vendor": {"a": ["]\""]},
    "schemas": [{"schema-id": 0, "type": "struct", "note": 1,
                 "fields": [{"id": 1, "name": "p", "required": false, "type": "decimal(9, 2)"}]}],
    "partition-specs": [{"spec-id": 0, "fields": [
        {"source-id": 1, "field-id": 1000, "name": "9.p", "transform": "identity"}]}]})json",
                          "sample");
}

ManifestEntry Entry(EntryStatus status, Value partition, std::optional<int64_t> sequence_number) {
  DataFile file{.path = "f", .partition = {std::move(partition)}, .record_count = 10};
  file.sequence_number = sequence_number;
  return {status, std::make_shared<DataFile>(file)};
}

TEST(MetadataTest, WhatWeDoNotUnderstandIsKept) {
  const Json written = ParseJson(MetadataToJson(SampleMetadata()));
  EXPECT_EQ(written["vendor"]["a"][0], "]\"");
  EXPECT_EQ(written["schemas"][0]["note"], 1);
}

TEST(MetadataTest, NoCutDocumentLoads) {
  const std::string text = MetadataToJson(SampleMetadata());
  for (size_t size = 0; size < text.size(); ++size) {
    EXPECT_THROW(MetadataFromJson(text.substr(0, size), "cut"), Malformed) << size;
  }
  EXPECT_THAT([] { ParseJson(std::string(100'000, '[')); }, FailsWith<Malformed>("too deeply"));
}

TEST(MetadataTest, AClockThatIsBehindKeepsTheLogInOrder) {
  const TableMetadata from_2100 = SampleMetadata();
  EXPECT_EQ(NextChangeTimeMs(from_2100), from_2100.last_updated_ms);
}

TEST(MetadataTest, ExpiryLeavesNoHoleInTheSnapshotLog) {
  TableMetadata metadata = SampleMetadata();
  const int64_t start_ms = metadata.last_updated_ms;
  for (const int64_t id : {1, 2, 3}) {
    MetadataUpdates updates;
    updates.AddSnapshot({.id = id, .timestamp_ms = start_ms + (id * 10), .manifest_list = "list"});
    updates.SetRef(kMainBranch, {id});
    metadata = updates.ApplyTo(metadata);
  }
  EXPECT_EQ(metadata.SnapshotIdAsOf(start_ms + 25), 2);
  MetadataUpdates expiry;
  expiry.RemoveSnapshots({2});
  EXPECT_EQ(expiry.ApplyTo(metadata).SnapshotIdAsOf(start_ms + 25), std::nullopt);
}

TEST(ManifestTest, OnlyAddedEntriesInheritASequenceNumberAndAllLiveOnesTakeRowIds) {
  const TableMetadata metadata = SampleMetadata();
  ManifestFile manifest{.sequence_number = 7, .first_row_id = 100};
  const std::string bytes = WriteManifest(
      {Entry(EntryStatus::kExisting, {}, 0), Entry(EntryStatus::kDeleted, Int128{5}, 3),
       Entry(EntryStatus::kAdded, Int128{-128}, std::nullopt)},
      metadata, manifest);
  const ManifestEntries entries = ReadManifest(bytes, manifest, metadata.Spec(0));
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].file->sequence_number, 0);
  EXPECT_EQ(entries[2].file->sequence_number, 7);
  EXPECT_EQ(entries[2].file->first_row_id, 110);
  EXPECT_TRUE(IsNull(entries[0].file->partition[0]) &&
              entries[2].file->partition[0] == Value(Int128{-128}));
  EXPECT_EQ(manifest.min_sequence_number, 0);
  EXPECT_TRUE(manifest.partitions[0].contains_null);
}

TEST(ManifestTest, NoCutManifestLoads) {
  const TableMetadata metadata = SampleMetadata();
  ManifestFile manifest;
  const std::string bytes = WriteManifest({Entry(EntryStatus::kAdded, {}, 1)}, metadata, manifest);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(ReadManifest(bytes.substr(0, size), manifest, metadata.Spec(0)), Malformed)
        << size;
  }
}

TEST(DeletionVectorTest, SparseDenseAndLargePositionsRoundTrip) {
  Positions positions = {0, 65'535};
  for (int64_t i = 0; i < 5000; ++i) positions.push_back(70'000 + (i * 3));
  positions.push_back((int64_t{1} << 40) + 5);
  std::string blob = EncodeDeletionVector(positions);
  EXPECT_EQ(DecodeDeletionVector(blob, std::ssize(positions)), positions);
  EXPECT_THAT([&] { DecodeDeletionVector(blob, 3); }, FailsWith<Malformed>("more positions"));
  blob[50] = static_cast<char>(blob[50] ^ 1);
  EXPECT_THAT([&] { DecodeDeletionVector(blob, std::ssize(positions)); },
              FailsWith<Malformed>("checksum"));
}

TEST(DeletionVectorTest, ReadsRuns) {
  // One bitmap with one container of runs: 5 to 7, and 9.
  const std::string body = ParseHex(
                               "d1d33964"
                               "0100000000000000"
                               "00000000"
                               "3b300000"
                               "01"
                               "00000300"
                               "0200"
                               "05000200"
                               "09000000")
                               .value();
  std::string blob;
  PutFixed(blob, __builtin_bswap32(static_cast<uint32_t>(body.size())));
  blob += body;
  PutFixed(blob, __builtin_bswap32(Crc32(body)));
  EXPECT_THAT(DecodeDeletionVector(blob, 4), testing::ElementsAre(5, 6, 7, 9));
}

}  // namespace
}  // namespace intarsia
