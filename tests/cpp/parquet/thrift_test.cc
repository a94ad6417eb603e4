#include "parquet/thrift.h"

#include "base/bytes.h"
#include "fixtures.h"
#include "parquet/parquet_file.h"
#include "storage/memory_file.h"

namespace intarsia {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

// 1: i32 = 3, 2: true, 40: binary "hi", 41: map<i32, double> with one entry.
const std::string kSample =
    "\x15\x06\x11\x08\x50\x02hi\x1B\x01\x57\x02"s + std::string(8, '\0') + '\0';

TEST(ThriftTest, ReadsMembersWithShortAndLongIds) {
  const ThriftStruct parsed(kSample);
  EXPECT_EQ(parsed.Integer(1), 3);
  EXPECT_TRUE(parsed.Flag(2));
  EXPECT_EQ(parsed.Binary(40), "hi");
  EXPECT_EQ(parsed.Integer(40), std::nullopt);
  EXPECT_EQ(parsed.parsed_size(), kSample.size());
}

TEST(ThriftTest, UnknownMembersKeepTheirBytesWhenOthersChange) {
  ThriftStruct parsed(kSample);
  EXPECT_EQ(parsed.Encode(), kSample);
  parsed.SetInteger(1, ThriftType::kI32, -1);
  EXPECT_EQ(parsed.Encode(), "\x15\x01" + kSample.substr(2));
}

TEST(ThriftTest, RefusesCutInputHugeListsAndDeepNesting) {
  for (size_t size = 0; size < kSample.size(); ++size) {
    EXPECT_THROW(ThriftStruct(std::string_view(kSample).substr(0, size)), Malformed);
  }
  EXPECT_THAT([] { ThriftStruct("\x19\xF5\xFF\xFF\xFF\xFF\x0F"); },
              FailsWith<Malformed>("longer than"));
  EXPECT_THAT([] { ThriftStruct(std::string(10'000, '\x1C')); },
              FailsWith<Malformed>("too deeply"));
}

TEST(ThriftTest, NestingInsideAColumnChunkCountsFromTheTopOfTheFooter) {
  // One row group with one chunk, which holds 29 structs inside each other.
  const std::string footer = "\x49\x1C\x19\x1C" + std::string(29, '\x1C') + std::string(32, '\0');
  std::string bytes = "PAR1" + footer;
  PutFixed(bytes, static_cast<uint32_t>(footer.size()));
  const auto file = std::make_shared<MemoryInput>("f", arrow::Buffer::FromString(bytes + "PAR1"));
  EXPECT_THAT([&] { ThriftStruct{footer}; }, FailsWith<Malformed>("too deeply"));
  EXPECT_THAT([&] { ParquetFile{file}; }, FailsWith<CorruptTableError>("too deeply"));
}

TEST(ThriftTest, OneByteMembersAndItemsAreLimited) {
  EXPECT_THROW(ThriftStruct(std::string(257, '\x11') + '\0'), Malformed);
  std::string list = "\x19\xFC";
  PutVarint(list, (1 << 22) + 1);
  list.resize(5 << 20);
  EXPECT_THAT([&] { ThriftStruct{list}; }, FailsWith<Malformed>("2^22 items"));
}

TEST(ThriftTest, ANumberTooLargeToSumCountsAsMissing) {
  ThriftStruct holder;
  holder.SetInteger(1, ThriftType::kI64, int64_t{1} << 40);
  holder.SetInteger(2, ThriftType::kI64, INT64_MAX);
  EXPECT_EQ(holder.RequiredInteger(1), int64_t{1} << 40);
  EXPECT_THROW(holder.RequiredInteger(2), Malformed);
}

}  // namespace
}  // namespace intarsia
