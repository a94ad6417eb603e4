// A flipped bit in a file that we wrote gives an error or the right rows, never other values.
#include <fstream>

#include "base/compression.h"
#include "base/hash.h"
#include "fixtures.h"
#include "intarsia/read_file.h"
#include "parquet/assembler.h"
#include "parquet/decoder.h"
#include "parquet/format.h"
#include "storage/memory_file.h"
#include "stride.h"

namespace intarsia {
namespace {

std::string WithBitFlipped(std::string bytes, size_t bit) {
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  return bytes;
}

void Overwrite(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary | std::ios::in) << bytes;
}

std::vector<ByteRange> ChunksOf(std::string_view file) {
  const size_t length = LoadFixed<uint32_t>(&file[file.size() - 8]);
  std::vector<ByteRange> chunks;
  for (const auto group :
       ThriftStruct(file.substr(file.size() - 8 - length)).List(pq::file::kRowGroups)) {
    for (const auto chunk : ThriftStruct(group).List(pq::group::kChunks)) {
      chunks.push_back(ChunkExtent(ThriftStruct(chunk).Struct(pq::chunk::kMetadata)));
    }
  }
  return chunks;
}

// Parquet's own checksums leave out the footer and the headers of pages. There, one bit can give a
// column another id, or a page another encoding or number of values.
TEST(DamageTest, NoBitOfAParquetFileChangesAValue) {
  const Fields fields = {{1, "flag", false, {TypeId::kBoolean}},
                         {2, "code", true, {.id = TypeId::kFixed, .length = 1}},
                         {3, "number", true, {TypeId::kLong}}};
  const Arrays columns = {
      FromJson(arrow::boolean(), "[true, null, true, true, false, true, true, true]"),
      FromJson(arrow::fixed_size_binary(1), R"(["a", "b", "a", "c", "b", "b", "a", "c"])"),
      FromJson(arrow::int64(), "[5, 7, 5, 9, 7, 7, 9, 9]")};
  MemoryOutput output;
  FileAssembler assembler(output, fields);
  std::vector<ColumnChunks> chunks;
  for (size_t i = 0; i < fields.size(); ++i) {
    chunks.push_back(EncodeColumn(
        fields[i], columns[i], {.codec = arrow::Compression::UNCOMPRESSED, .page_row_limit = 2}));
  }
  assembler.AddRowGroup(chunks, {});
  assembler.Finish(nullptr);

  size_t unnoticed = 0;
  for (size_t bit = 0; bit < 8 * output.bytes.size(); bit += SweepStride()) {
    try {
      const ParquetFile file(std::make_shared<MemoryInput>(
          "file", arrow::Buffer::FromString(WithBitFlipped(output.bytes, bit))));
      for (size_t i = 0; i < fields.size(); ++i) {
        const auto column = file.FindColumn(fields[i].id);
        ASSERT_TRUE(column && DecodeColumn(file, 0, *column, fields[i])->Equals(columns[i])) << bit;
      }
      ++unnoticed;
    } catch (const CorruptTableError& error) {
      EXPECT_EQ(error.path(), "file");
    }
  }
  // Only the magic number at the start and the seal, which hold no data, can go unnoticed.
  EXPECT_LE(unnoticed, 8 * (4 + 12));
}

// A table with every kind of file, in the format version that is the parameter.
class DamagedTableTest : public testing::TestWithParam<int> {
 protected:
  DamagedTableTest() {
    TimeSeriesOptions options;
    options.index = {"t", "int64", "1", {"site"}};
    options.format_version = GetParam();
    options.properties = {{"write.parquet.page-row-limit", "2"}};
    Table table = TimeSeriesTable::Create(root_, options);
    table.Append(Rows(R"(["a", "a", "a", "b"])", "[1, 2, 3, 1]", "[10, 20, 30, 40]"));
    table.Append(Rows(R"(["a", "b", "b", "b"])", "[4, 2, 3, 4]", "[50, 60, null, 80]"));
    table.DeleteByEquality(SourceOf({arrow::field("t", arrow::int64())}, {Longs("[2]")}), {"t"});
    table.UpdateRows(Rows(R"(["a"])", "[1]", "[11]"), {{"v"}, table.version()});
    table.DeleteWhere("site = 'b' AND t = 3", DeleteMode::kMergeOnRead);
    table.UpdateRows(
        Rows(R"(["b"])", "[4]", "[88]"),
        {.columns = {"v"}, .expected_version = table.version(), .mode = UpdateMode::kPatch});
    table.ExpireSnapshots({.keep_last = 1});
    TimeSeriesTable(table).Latest();
  }

  static ArrayPtr Longs(const std::string& json) { return FromJson(arrow::int64(), json); }
  static Source Rows(const std::string& sites, const std::string& times,
                     const std::string& values) {
    return SourceOf({arrow::field("site", arrow::utf8()), arrow::field("t", arrow::int64()),
                     arrow::field("v", arrow::int64())},
                    {FromJson(arrow::utf8(), sites), Longs(times), Longs(values)});
  }

  std::vector<std::string> FilesEndingWith(const std::vector<std::string>& endings) const {
    std::vector<std::string> paths;
    for (const std::string& path : folder_.Files()) {
      if (std::ranges::any_of(endings, [&](auto& end) { return path.ends_with(end); }))
        paths.push_back(path);
    }
    return paths;
  }

  // Each is the rows as sorted text, or nothing after an error.
  std::vector<std::optional<std::string>> Answers() const {
    const TimeSeriesTable table = TimeSeriesTable::Open(root_);
    const std::vector<std::function<std::shared_ptr<arrow::Table>()>> queries = {
        [&] { return table.NewScan().ToTable(); },
        [&] { return table.NewScan({.filter = "v > 30 AND t < 4"}).ToTable(); },
        [&] { return table.Latest(); }, [&] { return table.Coverage(); }};
    std::vector<std::optional<std::string>> answers;
    for (const auto& query : queries) {
      try {
        answers.emplace_back(SortedText(*query()));
      } catch (const CorruptTableError&) {
        answers.emplace_back();
      }
    }
    return answers;
  }

  static std::string SortedText(const arrow::Table& table) {
    std::vector<std::string> rows(table.num_rows());
    for (const auto& column : table.columns()) {
      for (int64_t row = 0; row < table.num_rows(); ++row) {
        rows[row] += Unwrap(column->GetScalar(row))->ToString() + " ";
      }
    }
    std::ranges::sort(rows);
    return Join(rows, "| ");
  }

  TemporaryFolder folder_;
  const std::string root_ = folder_ / "table";
};

TEST_P(DamagedTableTest, EveryPageOfEveryParquetFileHasAChecksum) {
  const auto paths = FilesEndingWith({".parquet"});
  // Appended, spliced, equality deletes, the patch, the index, and in format 2 position deletes.
  ASSERT_EQ(paths.size(), GetParam() == 2 ? 6 : 5);
  for (const std::string& path : paths) {
    const std::string bytes = LocalStorage()->ReadAll(path);
    for (const ByteRange chunk : ChunksOf(bytes)) {
      for (ByteReader in(std::string_view(bytes).substr(chunk.offset, chunk.length));
           in.remaining() > 0;) {
        const ThriftStruct header({in.position(), in.remaining()});
        in.Bytes(header.parsed_size());
        const std::string_view page = in.Bytes(header.RequiredInteger(pq::page::kCompressedSize));
        EXPECT_EQ(header.Integer(pq::page::kCrc), static_cast<int32_t>(Crc32(page))) << path;
      }
    }
  }
}

TEST_P(DamagedTableTest, AFlippedBitGivesAnErrorOrTheRightRows) {
  const auto right = Answers();
  ASSERT_EQ(right[0], "a 1 11 | a 3 30 | a 4 50 | b 1 40 | b 4 88 ");
  ASSERT_THAT(right, testing::Each(testing::Ne(std::nullopt)));
  for (const std::string& path : FilesEndingWith({".parquet", ".puffin", ".avro", "head.json"})) {
    const std::string bytes = LocalStorage()->ReadAll(path);
    for (size_t bit = 35; bit < 8 * bytes.size(); bit += 601 * SweepStride()) {
      Overwrite(path, WithBitFlipped(bytes, bit));
      const auto answers = Answers();
      for (size_t i = 0; i < right.size(); ++i) {
        // An index is never needed, so its damage is no excuse.
        if (answers[i] || path.find("/_intarsia/") != std::string::npos) {
          ASSERT_EQ(answers[i], right[i]) << "query " << i << ", bit " << bit << " of " << path;
        }
      }
    }
    Overwrite(path, bytes);
  }
}

TEST_P(DamagedTableTest, ADeepVerifyFindsAFlippedBitInAnyChunk) {
  ASSERT_TRUE(Table::Open(root_).Verify(/*deep=*/true).ok);
  for (const std::string& path : FilesEndingWith({".parquet"})) {
    const std::string bytes = LocalStorage()->ReadAll(path);
    for (const auto [offset, length] : ChunksOf(bytes)) {
      for (const int64_t byte : {offset + 3, offset + length - 1}) {
        Overwrite(path, WithBitFlipped(bytes, (8 * byte) + 1));
        const VerifyReport report = Table::Open(root_).Verify(/*deep=*/true);
        if (path.ends_with("last-values.parquet")) {
          EXPECT_THAT(report.notes, testing::Contains(testing::HasSubstr(path)));
        } else {
          EXPECT_TRUE(!report.ok && report.problems[0].path == path) << byte << " of " << path;
        }
      }
    }
    Overwrite(path, bytes);
  }
}

INSTANTIATE_TEST_SUITE_P(Format, DamagedTableTest, testing::Values(2, 3));

class DamagedPageTest : public testing::Test {
 protected:
  // The last byte of the column `v` is flipped.
  DamagedPageTest() {
    table_.Append(SourceOf(Series{{1, 10}, {2, 20}}), {.compression = "uncompressed"});
    path_ = table_.NewScan().Files().at(0).path;
    const std::string bytes = LocalStorage()->ReadAll(path_);
    const ByteRange chunk = ChunksOf(bytes).at(1);
    Overwrite(path_, WithBitFlipped(bytes, 8 * (chunk.offset + chunk.length - 1)));
  }

  TemporaryFolder folder_;
  Table table_ = CreateSeries(folder_ / "table");
  std::string path_;
};

TEST_F(DamagedPageTest, NoWriteGivesItAFreshChecksum) {
  const auto refuses = FailsWith<CorruptTableError>("checksum");
  EXPECT_THAT([&] { table_.UpdateRows(SourceOf(Series{{1, 11}}), {{"v"}, table_.version()}); },
              refuses);
  EXPECT_THAT([&] { table_.DeleteWhere("t = 1"); }, refuses);
  // A splice copies the chunk unread, with the checksum that shows the damage.
  table_.AddColumns(arrow::Schema({arrow::field("w", arrow::int64())}));
  table_.UpdateWhere("t = 1", {{"w", arrow::MakeScalar(int64_t{1})}});
  ASSERT_NE(table_.NewScan().Files().at(0).path, path_);
  EXPECT_THAT([&] { table_.NewScan().ToTable(); }, refuses);
}

TEST_F(DamagedPageTest, ItIsRefusedAsASource) {
  EXPECT_THAT([&] { Unwrap(ReadFile(path_)->ToTable()); }, FailsWith<InputError>("checksum"));
}

}  // namespace
}  // namespace intarsia
