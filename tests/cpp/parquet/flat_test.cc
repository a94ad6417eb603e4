// Our own page codec, with Arrow's reader and writer as the judges.
#include <arrow/io/memory.h>
#include <arrow/util/crc32.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/statistics.h>

#include <bit>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/short_bytes.h"
#include "fixtures.h"
#include "iceberg/arrow_types.h"
#include "parquet/assembler.h"
#include "parquet/checksums.h"
#include "parquet/flat_decoder.h"
#include "parquet/flat_types.h"
#include "parquet/hybrid.h"
#include "random_data.h"
#include "storage/memory_file.h"

namespace intarsia {
namespace {

using enum TypeId;
using Codec = arrow::Compression;
constexpr std::array kFlatTypes = {kInt,           kLong,      kFloat,       kDouble,
                                   kDate,          kTimestamp, kTimestampTz, kTimestampNs,
                                   kTimestampTzNs, kString,    kBinary};
constexpr std::array kCodecs = {Codec::UNCOMPRESSED, Codec::ZSTD, Codec::SNAPPY,
                                Codec::GZIP,         Codec::LZ4,  Codec::BROTLI};

// With runs, a dictionary of any size, and an offset.
ArrayPtr VariedColumn(RandomData& random, const Field& field) {
  const int64_t distinct = random.OneIn(2) ? random.Between(1, 5) : random.Between(1, 700);
  const ArrayPtr values = random.Column(field, distinct);
  RowIndices picks;
  for (const int64_t rows = random.Between(4, 3000); std::ssize(picks) < rows;) {
    picks.insert(picks.end(), random.OneIn(30) ? random.Between(1, 100) : 1,
                 random.Between(0, distinct - 1));
  }
  return TakeRows(values, picks)->Slice(3);
}

std::shared_ptr<arrow::Buffer> WrittenByUs(const Field& field, const ArrayPtr& values,
                                           const EncodeOptions& options) {
  MemoryOutput output;
  FileAssembler assembler(output, {field});
  assembler.AddRowGroup({EncodeColumn(field, values, options)}, {});
  assembler.Finish(nullptr);
  return arrow::Buffer::FromString(output.bytes);
}

parquet::WriterProperties::Builder FormatOnePages() {
  return *parquet::WriterProperties::Builder().data_page_version(
      parquet::ParquetDataPageVersion::V1);
}

std::shared_ptr<arrow::Buffer> WrittenByArrow(
    const Field& field, const ArrayPtr& values,
    parquet::WriterProperties::Builder properties = FormatOnePages()) {
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto type = ParquetField(field);
  const auto table =
      arrow::Table::Make(arrow::schema({type}), {Reshape(values, type->type(), field.name)});
  Check(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), sink, 1 << 20,
                                   properties.enable_page_checksum()->build()));
  return Unwrap(sink->Finish());
}

ArrayPtr ReadByArrow(const std::shared_ptr<arrow::Buffer>& bytes, const Type& type) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  Check(builder.Open(std::make_shared<arrow::io::BufferReader>(bytes), properties));
  std::shared_ptr<arrow::ChunkedArray> values;
  Check(Unwrap(builder.Build())->ReadColumn(0, &values));
  return CastArray(ConcatenateArrays(values->chunks()), StoredType(type));
}

ArrayPtr ReadByUs(const std::shared_ptr<arrow::Buffer>& bytes, const Type& type) {
  const ParquetFile file(bytes);
  return DecodeFlat(file, 0, file.columns()[0], type);
}

void ExpectSame(const ArrayPtr& found, const ArrayPtr& expected) {
  ASSERT_NE(found, nullptr);
  EXPECT_TRUE(found->ValidateFull().ok());
  EXPECT_TRUE(
      found->Equals(*expected, arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false)))
      << found->Diff(*expected);
}

std::string StatisticsOf(const std::shared_ptr<arrow::Buffer>& bytes) {
  const ParquetFile file(bytes);
  const ThriftStruct statistics = file.ColumnMetadata(0, 0).Struct(pq::column::kStatistics);
  std::string text = Cat(statistics.RequiredInteger(pq::statistics::kNulls));
  // Where one bound is too long, Arrow keeps the other.
  if (!statistics.Has(pq::statistics::kMin) || !statistics.Has(pq::statistics::kMax)) return text;
  for (const int id : {pq::statistics::kMin, pq::statistics::kMax, pq::statistics::kSignedMin,
                       pq::statistics::kSignedMax}) {
    text += Cat(" ", Hex(statistics.Binary(id).value_or("none")));
  }
  return text;
}

void ForManyColumns(const std::function<void(RandomData&, const Field&, const ArrayPtr&)>& check) {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(Cat("seed ", seed));
    RandomData random(seed);
    const Field field{7, "x", random.OneIn(3), {kFlatTypes[seed % kFlatTypes.size()]}};
    check(random, field, VariedColumn(random, field));
  }
}

TEST(FlatTest, ArrowReadsOurPagesAndWritesTheSameSchemaAndStatistics) {
  ForManyColumns([](RandomData& random, const Field& field, const ArrayPtr& values) {
    const auto ours = WrittenByUs(field, values,
                                  {.codec = kCodecs[random.Between(0, 5)],
                                   .page_size_bytes = random.Between(1, 9000),
                                   .page_row_limit = random.Between(20, 2000),
                                   .dictionary_size_bytes = random.Between(0, 6000)});
    ExpectSame(ReadByArrow(ours, field.type), values);
    ExpectSame(ReadByUs(ours, field.type), values);
    const auto theirs = WrittenByArrow(field, values);
    EXPECT_EQ(Hex(ParquetFile(ours).columns()[0].element.Encode()),
              Hex(ParquetFile(theirs).columns()[0].element.Encode()));
    EXPECT_EQ(ParquetFile(ours).ColumnOrder(0), ParquetFile(theirs).ColumnOrder(0));
    EXPECT_EQ(StatisticsOf(ours), StatisticsOf(theirs));
  });
}

TEST(FlatTest, AChunkHasADictionaryWhereThatMakesItSmaller) {
  constexpr int64_t kRows = 100'000;
  RandomData random(1);
  // Scrambled numbers do not compress.
  const auto expect = [&](bool wanted, int64_t distinct, bool scrambled, int64_t percent_zeros) {
    SCOPED_TRACE(Cat(distinct, " values, ", percent_zeros, "% zeros"));
    std::vector<int64_t> numbers(kRows);
    for (int64_t& number : numbers) {
      number = random.Between(1, 100) <= percent_zeros ? 0 : random.Between(1, distinct);
      if (scrambled) number = static_cast<int64_t>(MixBits(0, number));
    }
    const Field field{7, "x", false, {kLong}};
    const ArrayPtr values = ArrayOf(std::move(numbers));
    const auto ours = WrittenByUs(field, values, {});
    EXPECT_EQ(ParquetFile(ours).ColumnMetadata(0, 0).Has(pq::column::kDictionaryOffset), wanted);
    EXPECT_LE(ours->size(), WrittenByUs(field, values, {.may_use_dictionary = false})->size());
  };
  expect(true, 1000, false, 0);
  expect(true, kRows / 3, true, 0);
  expect(false, kRows / 3, false, 0);
  expect(false, 2 * kRows, true, 0);
  // One common value repeats often in a sample, although the others do not.
  expect(false, INT32_MAX, true, 10);
}

TEST(FlatTest, WeReadArrowsPagesAlsoWhereItsDictionaryOverflows) {
  ForManyColumns([](RandomData& random, const Field& field, const ArrayPtr& values) {
    auto properties = FormatOnePages();
    properties.compression(kCodecs[random.Between(0, 5)])
        ->write_batch_size(50)
        ->max_rows_per_page(random.Between(20, 2000));
    properties.dictionary_pagesize_limit(random.Between(1, 6000));
    ExpectSame(ReadByUs(WrittenByArrow(field, values, properties), field.type), values);
  });
}

TEST(FlatTest, OtherPagesAndOtherTypesAreLeftToArrow) {
  const Field field{1, "x", false, {kInt}};
  const ArrayPtr values = FromJson(arrow::int32(), "[1, null, 3]");

  EXPECT_EQ(ReadByUs(WrittenByArrow(
                         field, values,
                         *FormatOnePages().data_page_version(parquet::ParquetDataPageVersion::V2)),
                     field.type),
            nullptr);
  EXPECT_EQ(ReadByUs(WrittenByArrow(field, values,
                                    *FormatOnePages().disable_dictionary()->encoding(
                                        parquet::Encoding::BYTE_STREAM_SPLIT)),
                     field.type),
            nullptr);
  for (const TypeId other : {kLong, kDate, kFloat})
    EXPECT_EQ(ReadByUs(WrittenByArrow(field, values), {other}), nullptr);
}

TEST(FlatTest, NansAreCountedAndAreInNoBound) {
  const Field field{1, "x", false, {kDouble}};
  const auto metrics =
      EncodeColumn(field, FromJson(arrow::float64(), "[NaN, 0.0, null, NaN, -0.0]"), {})
          .metrics.at(0);
  EXPECT_EQ(std::pair(metrics.nan_count, metrics.null_count), std::pair(int64_t{2}, int64_t{1}));
  EXPECT_EQ(metrics.lower, EncodeValue(-0.0, field.type));
  EXPECT_EQ(metrics.upper, EncodeValue(0.0, field.type));
  EXPECT_FALSE(EncodeColumn(field, FromJson(arrow::float64(), "[NaN]"), {}).metrics.at(0).lower);
}

TEST(FlatTest, AValueThatEndsLikeAFootersSealIsStored) {
  const Field field{1, "x", true, {kBinary}};
  const ArrayPtr values = ArrayFromValues({FooterSeal("another footer")}, field.type);
  const auto bytes =
      WrittenByUs(field, values, {.codec = Codec::UNCOMPRESSED, .may_use_dictionary = false});
  ExpectSame(ReadByArrow(bytes, field.type), values);
}

TEST(FlatTest, ColumnOrdersThatAreNoStructsAreRefusedAndNotSplicedOn) {
  const auto bytes = WrittenByUs({1, "x", false, {kInt}}, FromJson(arrow::int32(), "[1]"), {});
  const ParquetFile file(bytes);
  ThriftStruct footer = file.footer();
  ThriftList orders(ThriftType::kI16);
  orders.Add("\x1C");
  footer.SetList(pq::file::kColumnOrders, orders);
  std::string tail = footer.Encode();
  PutFixed(tail, static_cast<uint32_t>(tail.size()));
  EXPECT_THROW(ParquetFile(arrow::Buffer::FromString(Cat(tail, pq::kMagic))), Malformed);
}

TEST(HybridTest, PacksAsTheSpecificationsExample) {
  std::string bytes;
  PutHybrid(bytes, std::vector<uint32_t>{0, 1, 2, 3, 4, 5, 6, 7}, 3);
  EXPECT_EQ(bytes, "\x03\x88\xC6\xFA");
}

TEST(HybridTest, EveryWidthComesBackAndEveryCutIsNoticed) {
  RandomData random(1);
  for (int width = 1; width <= 32; ++width) {
    std::vector<uint32_t> values;
    while (values.size() < 1200)
      values.insert(values.end(), random.OneIn(400) ? 50 : 1,
                    random.Between(0, (int64_t{1} << width) - 1));
    values.resize(1193 + (width % 8));
    std::string bytes;
    PutHybrid(bytes, values, width);
    std::vector<uint32_t> read(values.size());
    ReadHybrid(bytes, width, read);
    EXPECT_EQ(read, values) << width;
    for (size_t size = 0; size + width < bytes.size(); size += 37)
      EXPECT_THROW(ReadHybrid(bytes.substr(0, size), width, read), Malformed);
  }
}

TEST(Crc32Test, EqualsArrowsAtEveryLengthAndAlignment) {
  std::string bytes;
  for (uint64_t i = 0; i < 200; ++i) PutFixed(bytes, MixBits(1, i));
  for (size_t size = 0; size < 1500; ++size) {
    const std::string_view part = std::string_view(bytes).substr(size % 17, size);
    EXPECT_EQ(Crc32(part, size), arrow::internal::crc32(size, part.data(), size)) << size;
  }
}

TEST(ShortBytesTest, AChangeOfAnyByteIsSeen) {
  for (size_t size = 1; size < 40; ++size) {
    const std::string text(size, 'a');
    EXPECT_TRUE(SameBytes(text, std::string(size, 'a')));
    EXPECT_FALSE(SameBytes(text, text.substr(1)));
    for (size_t at = 0; at < size; ++at)
      EXPECT_FALSE(SameBytes(text, std::string(text).replace(at, 1, "b")));
  }
}

}  // namespace
}  // namespace intarsia
