// Input that is made to exhaust memory, time or the stack, or to overflow a number.
#include "base/compression.h"
#include "base/hash.h"
#include "fixtures.h"
#include "iceberg/avro.h"
#include "iceberg/literal.h"
#include "iceberg/manifest.h"
#include "iceberg/puffin.h"

namespace intarsia {
namespace {

// One column `p`, by which the table is partitioned. `more` are further members.
TableMetadata TableOf(const std::string& type, const std::string& more = "") {
  return MetadataFromJson(
      Cat(R"({"format-version": 1, "location": "/t", "last-updated-ms": 0, "last-column-id": 1,
              "partition-spec": [{"source-id": 1, "name": "p", "transform": "identity"}],
              "schema": {"fields": [{"id": 1, "name": "p", "required": false, "type": ")",
          type, "\"}]}", more, "}"),
      "file");
}

std::string ManifestOf(const DataFiles& files, const std::string& type, ManifestFile& manifest) {
  ManifestEntries entries;
  for (const DataFilePtr& file : files) entries.push_back({EntryStatus::kAdded, file});
  return WriteManifest(entries, TableOf(type), manifest);
}

void ReadBackAs(const DataFile& file, const std::string& written, const std::string& read,
                int copies = 1) {
  ManifestFile manifest;
  const std::string bytes =
      ManifestOf(DataFiles(copies, std::make_shared<DataFile>(file)), written, manifest);
  ReadManifest(bytes, manifest, TableOf(read).Spec(0));
}

void SkipRecords(const std::string& schema, size_t count, const std::string& record) {
  const std::string bytes =
      WriteAvroFile(schema, {}, count, [&](size_t, std::string& out) { out += record; });
  AvroFile(bytes).ForEachRecord([](AvroDecoder& in, const AvroType& type) { in.Skip(type); });
}

TEST(CompressionLimitTest, ZstdCannotExpandFurtherThanDeflate) {
  const std::string zeros(8 << 20, '\0');
  EXPECT_EQ(Decompress(Compression::kGzip, Compress(Compression::kGzip, zeros)), zeros);
  EXPECT_THAT([&] { Decompress(Compression::kZstd, Compress(Compression::kZstd, zeros)); },
              FailsWith<Malformed>("1,100 times"));
}

TEST(AvroLimitTest, NamesCannotNestASchemaDeeply) {
  Json types = Json::array({{{"type", "record"}, {"name", "r0"}}});
  for (int i = 1; i < 100; ++i) {
    types.push_back({{"type", "record"},
                     {"name", Cat("r", i)},
                     {"fields", Json::array({{{"type", Cat("r", i - 1)}}})}});
  }
  EXPECT_THAT([&] { SkipRecords(Dump(types), 0, ""); }, FailsWith<Malformed>("too deeply"));
}

TEST(AvroLimitTest, ItemsAndRecordsCannotComeFromNothing) {
  EXPECT_THAT([] { SkipRecords(R"({"type": "array", "items": "null"})", 1, {2, 0}); },
              FailsWith<Malformed>("no size"));
  EXPECT_THAT([] { SkipRecords(R"("int")", 50'000, {0}); }, FailsWith<Malformed>("more records"));
}

TEST(AvroLimitTest, NoFlippedBitOfOurOwnFileGoesUnnoticed) {
  const std::string bytes = WriteAvroFile(R"("int")", {{"key", "value"}}, 20,
                                          [](size_t i, std::string& out) { PutVarint(out, i); });
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_THROW(AvroFile{damaged}, Malformed) << bit;
  }
}

TEST(ManifestLimitTest, CountsAndTheirSumsCannotOverflow) {
  const auto refuses = FailsWith<Malformed>("2^53");
  DataFile file{.path = "f", .partition = {Value()}, .record_count = int64_t{1} << 53};
  ReadBackAs(file, "int", "int");
  EXPECT_THAT([&] { ReadBackAs(file, "int", "int", 2); }, refuses);
  file.metrics = {{.field_id = 1, .null_count = INT64_MAX}};
  EXPECT_THAT([&] { ReadBackAs(file, "int", "int"); }, refuses);
  const std::string list =
      WriteManifestList({{.path = "m", .row_counts = {INT64_MAX, 1, 0}}}, {}, 2);
  EXPECT_THAT([&] { ReadManifestList(list); }, refuses);
}

TEST(ManifestLimitTest, APartitionValueMustFitItsType) {
  EXPECT_THAT([] { ReadBackAs({.path = "f", .partition = {int64_t{1} << 32}}, "long", "int"); },
              FailsWith<Malformed>("out of range"));
  EXPECT_THAT(
      [] { ReadBackAs({.path = "f", .partition = {std::string("abc")}}, "binary", "fixed[2]"); },
      FailsWith<Malformed>("not a fixed[2]"));
}

TEST(ManifestLimitTest, ExtremePartitionValuesDoNotOverflow) {
  const Int128 most = (Int128{INT64_MAX} << 64) + UINT64_MAX;
  EXPECT_TRUE(
      IsNull(Transform("truncate[10]").SourceBounds(most, most, {TypeId::kDecimal, 38}).second));
  EXPECT_THAT(FormatValue(int64_t{INT64_MAX}, {TypeId::kTime}), testing::StartsWith("2562047:"));
}

TEST(MetadataLimitTest, AByteOrderMarkDoesNotHideNesting) {
  EXPECT_EQ(ParseJson("\xEF\xBB\xBF[1]"), Json::array({1}));
  const std::string deep = Cat("\xEF\xBB\xBF", std::string(1000, '['), std::string(1000, ']'));
  EXPECT_THAT([&] { ParseJson(deep); }, FailsWith<Malformed>("too deeply"));
}

TEST(MetadataLimitTest, AnItemCannotHaveTwoIds) {
  EXPECT_THAT(
      [] { TableOf("int", R"(, "schemas": [{"schema-id": 0, "schema-id": 1, "fields": []}])"); },
      FailsWith<Malformed>("two of 'schema-id'"));
}

TEST(MetadataLimitTest, CountersLeaveRoomForTheNextCommit) {
  EXPECT_THAT([] { TableOf("int", Cat(R"(, "last-sequence-number": )", INT64_MAX)); },
              FailsWith<Malformed>("out of range"));
  Fields fields(1);
  int last_id = INT32_MAX;
  EXPECT_THAT([&] { AssignFieldIds(fields, last_id); }, FailsWith<UnsupportedError>("field ids"));
}

TEST(MetadataLimitTest, ADefaultThatItsTypeCannotHoldIsRefused) {
  const Type map{.id = TypeId::kMap,
                 .fields = {{2, "key", true, {TypeId::kInt}}, {3, "value", true, {TypeId::kInt}}}};
  const std::vector<std::pair<Type, std::string>> cases = {
      {{TypeId::kInt}, "4294967296"},
      {{TypeId::kDouble}, R"("many")"},
      {{TypeId::kDecimal, 9, 2}, R"("1e-1000")"},
      {{TypeId::kDecimal, 3, 2}, R"("10.00")"},
      {{TypeId::kTimestampNs}, R"("9999-01-01T00:00:00")"},
      {{TypeId::kUnknown}, R"("2024-01-01")"},
      {map, R"({"keys": [null], "values": [1]})"}};
  for (const auto& [type, text] : cases) {
    EXPECT_THROW(RepeatDefault({.type = type, .initial_default = text}, true, 1), Malformed)
        << text;
  }
}

TEST(FilterLimitTest, AHugeExponentIsPlacedExactly) {
  const auto fit = [](const std::string& text) {
    return TypeLiteral({Literal::Kind::kNumber, text}, {TypeId::kLong})->fit;
  };
  EXPECT_EQ(fit("0e999999999"), TypedLiteral::Fit::kExact);
  EXPECT_EQ(fit("1e-999999999"), TypedLiteral::Fit::kJustAbove);
  EXPECT_EQ(fit(Cat("0.", std::string(200'000, '0'), "1e200001")), TypedLiteral::Fit::kExact);
}

TEST(DeletionVectorLimitTest, ARunStaysInItsContainerAndTheCountIsBounded) {
  // One container, whose one run is 65,535 and the position after.
  const std::string body =
      *ParseHex("d1d339640100000000000000000000003b30000001000001000100ffff0100");
  std::string blob;
  PutFixed(blob, __builtin_bswap32(static_cast<uint32_t>(body.size())));
  blob += body;
  PutFixed(blob, __builtin_bswap32(Crc32(body)));
  EXPECT_THAT([&] { DecodeDeletionVector(blob, 2); }, FailsWith<Malformed>("end of its container"));
  EXPECT_THAT([&] { DecodeDeletionVector(blob, int64_t{1} << 31); }, FailsWith<Malformed>("2^31"));
}

}  // namespace
}  // namespace intarsia
