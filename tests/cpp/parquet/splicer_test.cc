#include "parquet/splicer.h"

#include <arrow/io/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/page_index.h>

#include <cstdlib>

#include "fixtures.h"
#include "iceberg/arrow_types.h"
#include "iceberg/predicate.h"
#include "parquet/decoder.h"
#include "parquet/extension.h"
#include "parquet/format.h"
#include "random_data.h"
#include "stride.h"

namespace intarsia {
namespace {

using Use = SpliceColumn::Use;
using Change = GroupChange::Kind;

// The judge in this file is Arrow's own reader, with its own footer parser.
std::unique_ptr<parquet::arrow::FileReader> ArrowReader(const std::string& path) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  Check(builder.OpenFile(path, false, properties));
  return Unwrap(builder.Build());
}

void ExpectSameColumn(const arrow::ChunkedArray& actual, const arrow::ChunkedArray& expected) {
  EXPECT_TRUE(actual.Equals(expected, arrow::EqualOptions().nans_equal(true)))
      << actual.ToString() << "\nis not\n"
      << expected.ToString();
}

std::string ChunkBytes(const std::string& path, int group, int leaf) {
  const auto metadata = ArrowReader(path)->parquet_reader()->metadata();
  const auto chunk = metadata->RowGroup(group)->ColumnChunk(leaf);
  const int64_t start =
      chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : chunk->data_page_offset();
  return LocalStorage()->ReadAll(path).substr(start, chunk->total_compressed_size());
}

// With Arrow's writer alone, as another engine would.
void WriteWithArrow(const std::string& path, const Fields& fields,
                    const std::vector<Arrays>& groups,
                    parquet::WriterProperties::Builder& properties) {
  arrow::FieldVector arrow_fields;
  for (const Field& field : fields) arrow_fields.push_back(ParquetField(field));
  const auto writer = Unwrap(parquet::arrow::FileWriter::Open(
      arrow::Schema(arrow_fields), arrow::default_memory_pool(),
      Unwrap(arrow::io::FileOutputStream::Open(path)), properties.build()));
  for (const Arrays& group : groups) {
    Check(writer->NewRowGroup());
    for (size_t i = 0; i < group.size(); ++i) {
      Check(writer->WriteColumnChunk(*Reshape(group[i], arrow_fields[i]->type(), "")));
    }
  }
  Check(writer->Close());
}

ParquetFilePtr OpenFile(const std::string& path) {
  return std::make_shared<const ParquetFile>(LocalStorage()->Open(path));
}

AssembledFile SpliceTo(const std::string& path, const ParquetFilePtr& source,
                       const SplicePlan& plan) {
  return Splice(source, plan, *LocalStorage()->Create(path));
}

// A random file, and a random change to it.
struct SpliceCase {
  explicit SpliceCase(uint64_t seed) : random(seed), drops_rows(random.OneIn(3)) {
    old_count = random.Between(1, 6);
    for (size_t i = 0, count = old_count + random.Between(0, 2); i < count; ++i) {
      fields.push_back(random.NewField(Cat("c.", i)));
      columns.push_back({fields[i], i < old_count ? std::optional(i) : std::nullopt,
                         i < old_count && random.OneIn(3) ? Use::kEdited : Use::kKept});
    }
    for (int64_t groups = random.Between(1, 4); groups > 0; --groups) AddGroup();
  }

  void AddGroup() {
    const int64_t rows = random.Between(2, 400);
    const auto kind =
        static_cast<Change>(random.Between(0, !drops_rows ? 1 : 3 - (before.empty() ? 1 : 0)));
    RowIndices kept = RowsExcept(rows);
    if (kind == Change::kSomeRowsDropped)
      std::erase_if(kept, [&](uint32_t row) { return row > 0 && random.OneIn(3); });
    before.emplace_back();
    after.emplace_back();
    changes.push_back(kind);
    for (size_t i = 0; i < fields.size(); ++i) {
      ArrayPtr values = random.Column(fields[i], rows);
      if (i < old_count) before.back().push_back(values);
      if (columns[i].use == Use::kEdited && kind != Change::kNone)
        values = random.Column(fields[i], rows);
      after.back().push_back(TakeRows(values, kept));
    }
  }

  SplicePlan Plan() const {
    return {columns, drops_rows, [this](size_t group) {
              return GroupChange{
                  changes[group], [this, group](const Field& field) {
                    return after[group]
                                [std::ranges::find(fields, field.id, &Field::id) - fields.begin()];
                  }};
            }};
  }

  std::vector<Arrays> Survivors() const {
    std::vector<Arrays> groups;
    for (size_t i = 0; i < after.size(); ++i) {
      if (changes[i] != Change::kAllRowsDropped) groups.push_back(after[i]);
    }
    return groups;
  }

  RandomData random;
  bool drops_rows;
  size_t old_count = 0;
  Fields fields;
  std::vector<SpliceColumn> columns;
  std::vector<Change> changes;
  std::vector<Arrays> before;
  std::vector<Arrays> after;
};

// Returns the bytes compared.
int64_t ExpectUntouchedChunksAreTheSameBytes(const SpliceCase& test, const std::string& old_path,
                                             const std::string& new_path) {
  const ParquetFilePtr old_file = OpenFile(old_path);
  int64_t compared = 0;
  for (int group = 0, new_group = 0; group < std::ssize(test.changes); ++group) {
    const Change change = test.changes[group];
    for (size_t i = 0; i < test.old_count && change < Change::kSomeRowsDropped; ++i) {
      if (test.columns[i].use == Use::kEdited && change == Change::kCells) continue;
      const SchemaNode& node = old_file->columns()[i];
      for (auto leaf = static_cast<int>(node.first_leaf);
           std::cmp_less(leaf, node.first_leaf + node.leaf_count); ++leaf) {
        const std::string bytes = ChunkBytes(old_path, group, leaf);
        EXPECT_TRUE(ChunkBytes(new_path, new_group, leaf) == bytes)
            << "group " << group << ", leaf " << leaf;
        compared += std::ssize(bytes);
      }
    }
    if (change != Change::kAllRowsDropped) ++new_group;
  }
  return compared;
}

void ExpectMetricsHold(const ColumnMetrics& metrics, const Field& field,
                       const arrow::Array& values) {
  const ColumnRange range = RangeFromMetrics(metrics, field.type);
  EXPECT_EQ(metrics.value_count, values.length());
  EXPECT_EQ(metrics.null_count, values.null_count());
  int64_t nans = 0;
  for (int64_t row = 0; row < values.length(); ++row) {
    const Value value = ValueAt(values, row);
    nans += IsNan(value) ? 1 : 0;
    ASSERT_TRUE(IsNull(value) || IsNan(value) || range.MayEqual(value))
        << FormatValue(value, field.type);
  }
  EXPECT_THAT(metrics.nan_count, testing::AnyOf(kUnknownCount, nans));
}

TEST(SplicerTest, AnExtendedFileBeginsWithTheOldOneAndEqualsASplicedOne) {
  int extended = 0;
  for (uint64_t seed = 1; seed <= 300 && !HasFailure(); seed += SweepStride()) {
    SCOPED_TRACE(Cat("seed ", seed));
    const TemporaryFolder folder;
    const SpliceCase test(seed);
    parquet::WriterProperties::Builder properties;
    properties.enable_write_page_index();
    WriteWithArrow(
        folder / "old",
        {test.fields.begin(), test.fields.begin() + static_cast<int64_t>(test.old_count)},
        test.before, properties);
    const ParquetFilePtr old_file = OpenFile(folder / "old");
    const auto body = BodyOf(old_file, test.Plan());
    if (!body) continue;
    ++extended;
    EXPECT_FALSE(test.drops_rows || test.columns[0].use == Use::kEdited);
    const auto output = LocalStorage()->Create(folder / "extended");
    output->Copy(old_file->input(), 0, body->size_bytes);
    const AssembledFile file = Splice(old_file, test.Plan(), *output, body->size_bytes);
    SpliceTo(folder / "spliced", old_file, test.Plan());

    const auto reader = ArrowReader(folder / "extended");
    const auto found = Unwrap(reader->ReadTable());
    const auto expected = Unwrap(ArrowReader(folder / "spliced")->ReadTable());
    for (int i = 0; i < expected->num_columns(); ++i)
      ExpectSameColumn(*found->column(i), *expected->column(i));
    const int64_t dead_bytes = DeadBytesOf(*OpenFile(folder / "extended"));
    EXPECT_LE(4 * dead_bytes, body->size_bytes);
    EXPECT_TRUE(dead_bytes == 0 || body->may_have_dead_bytes);
    const auto metadata = reader->parquet_reader()->metadata();
    for (int i = 0; i < metadata->num_row_groups(); ++i) {
      const auto group = metadata->RowGroup(i);
      EXPECT_LT(group->ColumnChunk(0)->data_page_offset(), body->size_bytes);
      EXPECT_LT(group->file_offset() + (group->total_compressed_size() / 2), file.size_bytes);
    }
  }
  EXPECT_GT(extended, 30 / SweepStride());
}

TEST(SplicerTest, ASplicedFileEqualsAReencodedOneAndKeepsUntouchedBytes) {
  for (uint64_t seed = 1; seed <= 300 && !HasFailure(); seed += SweepStride()) {
    SCOPED_TRACE(Cat("seed ", seed));
    SpliceCase test(seed);
    const TemporaryFolder folder;
    parquet::WriterProperties::Builder properties;
    properties.enable_store_decimal_as_integer()->max_rows_per_page(test.random.Between(10, 500));
    properties.compression(test.random.OneIn(2) ? arrow::Compression::SNAPPY
                                                : arrow::Compression::GZIP);
    if (test.random.OneIn(2)) properties.disable_dictionary();
    if (test.random.OneIn(2)) properties.disable_write_page_index();
    if (test.random.OneIn(2)) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
    WriteWithArrow(folder / "old",
                   {test.fields.begin(), test.fields.begin() + std::ssize(test.before[0])},
                   test.before, properties);
    WriteWithArrow(folder / "expected", test.fields, test.Survivors(), properties);

    const int64_t decoded = GetCounters().column_chunks_decoded;
    const AssembledFile result = SpliceTo(folder / "new", OpenFile(folder / "old"), test.Plan());
    EXPECT_EQ(GetCounters().column_chunks_decoded, decoded);

    const auto actual = Unwrap(ArrowReader(folder / "new")->ReadTable());
    const auto expected = Unwrap(ArrowReader(folder / "expected")->ReadTable());
    ASSERT_TRUE(actual->schema()->Equals(*expected->schema(), /*check_metadata=*/true));
    for (int i = 0; i < actual->num_columns(); ++i)
      ExpectSameColumn(*actual->column(i), *expected->column(i));
    EXPECT_EQ(result.rows, expected->num_rows());
    EXPECT_EQ(result.size_bytes, std::filesystem::file_size(folder / "new"));
    EXPECT_EQ(result.bytes_copied,
              ExpectUntouchedChunksAreTheSameBytes(test, folder / "old", folder / "new"));

    const Arrays whole = ConcatenateColumns(test.Survivors());
    const DataFile described{.metrics = result.metrics};
    for (size_t i = 0; i < test.fields.size(); ++i) {
      if (test.fields[i].type.is_nested() ||
          (i < test.old_count && test.columns[i].use == Use::kKept))
        continue;
      ExpectMetricsHold(*described.FindMetrics(test.fields[i].id), test.fields[i], *whole[i]);
    }
  }
}

TEST(SplicerTest, WhatWeEncodeDecodesToTheSameValues) {
  for (uint64_t seed = 1; seed <= 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(Cat("seed ", seed));
    RandomData random(seed);
    const Field field = random.NewField("c");
    const ArrayPtr values = random.Column(field, 300)->Slice(random.Between(0, 100));
    const ColumnChunks chunks = EncodeColumn(field, values, {});
    ExpectSameColumn(arrow::ChunkedArray(DecodeColumn(*chunks.file, 0, 0, field)),
                     arrow::ChunkedArray(values));
  }
}

class SmallSpliceTest : public testing::Test {
 protected:
  SmallSpliceTest() {
    parquet::BloomFilterOptions bloom;
    bloom.ndv = 100;
    parquet::WriterProperties::Builder properties;
    properties.enable_write_page_index()->max_rows_per_page(2)->enable_bloom_filter("b", bloom);
    properties.set_sorting_columns({{1, false, true}, {0, false, true}});
    const auto group = [](const std::string& a, const std::string& b) {
      return Arrays{FromJson(arrow::int32(), a), FromJson(arrow::int64(), b)};
    };
    WriteWithArrow(folder_ / "old", {a_, b_},
                   {group("[1, 2, 3]", "[10, 20, 30]"), group("[4, 5, 6]", "[40, 50, 60]")},
                   properties);
  }

  // Sets every `a` of the first group to -7.
  AssembledFile EditFirstGroup() {
    const ParquetFilePtr old = OpenFile(folder_ / "old");
    const auto change = [&](size_t group) {
      return GroupChange{group == 0 ? Change::kCells : Change::kNone,
                         [&, group](const Field& field) {
                           return group == 0 ? RepeatValue(int64_t{-7}, field.type, 3)
                                             : DecodeColumn(*old, group, 0, field);
                         }};
    };
    return SpliceTo(folder_ / "new", old, {{{a_, 0, Use::kEdited}, {b_, 1}}, false, change});
  }

  TemporaryFolder folder_;
  Field a_{1, "a", false, {TypeId::kInt}};
  Field b_{2, "b", false, {TypeId::kLong}};
};

TEST_F(SmallSpliceTest, PageIndexesAndBloomFiltersFollowTheirChunks) {
  EditFirstGroup();
  const auto reader = ArrowReader(folder_ / "new");
  parquet::ParquetFileReader& file = *reader->parquet_reader();
  const auto indexes = file.GetPageIndexReader()->RowGroup(1);
  const auto offsets = indexes->GetOffsetIndex(1);
  ASSERT_EQ(offsets->page_locations().size(), 2);
  EXPECT_EQ(offsets->page_locations()[0].offset,
            file.metadata()->RowGroup(1)->ColumnChunk(1)->data_page_offset());
  const auto pages =
      std::static_pointer_cast<parquet::Int64ColumnIndex>(indexes->GetColumnIndex(1));
  EXPECT_THAT(pages->max_values(), testing::ElementsAre(50, 60));
  EXPECT_EQ(file.GetPageIndexReader()->RowGroup(0)->GetColumnIndex(0), nullptr);
  const auto bloom = file.GetBloomFilterReader().RowGroup(1)->GetColumnBloomFilter(1);
  EXPECT_TRUE(bloom->FindHash(bloom->Hash(int64_t{50})));
  EXPECT_FALSE(bloom->FindHash(bloom->Hash(int64_t{20})));
}

TEST_F(SmallSpliceTest, TheSortOrderIsCutAtTheChangedColumn) {
  EditFirstGroup();
  const auto metadata = ArrowReader(folder_ / "new")->parquet_reader()->metadata();
  EXPECT_THAT(metadata->RowGroup(1)->sorting_columns(),
              testing::ElementsAre(parquet::SortingColumn{1, false, true}));
}

TEST_F(SmallSpliceTest, BoundsSpanEncodedAndCopiedGroups) {
  const ColumnRange range = RangeFromMetrics(EditFirstGroup().metrics.at(0), a_.type);
  EXPECT_TRUE(range.lower == Value(int64_t{-7}) && range.upper == Value(int64_t{6}));
}

TEST_F(SmallSpliceTest, AWidenedColumnIsEncodedInEveryGroupAndARenamedOneIsCopied) {
  a_.type.id = TypeId::kLong;
  b_.name = "renamed";
  const AssembledFile result = EditFirstGroup();
  const auto table = Unwrap(ArrowReader(folder_ / "new")->ReadTable());
  ExpectSameColumn(*table->column(0),
                   arrow::ChunkedArray(FromJson(arrow::int64(), "[-7, -7, -7, 4, 5, 6]")));
  EXPECT_EQ(table->field(1)->name(), "renamed");
  EXPECT_EQ(result.bytes_copied,
            ChunkBytes(folder_ / "old", 0, 1).size() + ChunkBytes(folder_ / "old", 1, 1).size());
}

TEST_F(SmallSpliceTest, NoCutOrFlippedFooterCrashes) {
  const std::string bytes = LocalStorage()->ReadAll(folder_ / "old");
  int refused = 0;
  for (size_t at = bytes.size() - 8 - LoadFixed<uint32_t>(&bytes[bytes.size() - 8]);
       at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x55);
    LocalStorage()->Replace(folder_ / "damaged", at % 7 == 0 ? bytes.substr(0, at) : damaged);
    try {
      const ParquetFilePtr file = OpenFile(folder_ / "damaged");
      if (!file->groups().empty() && !file->columns().empty()) DecodeColumn(*file, 0, 0, a_);
    } catch (const CorruptTableError& error) {
      EXPECT_EQ(error.path(), folder_ / "damaged");
      ++refused;
    } catch (const UnsupportedError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(SplicerTest, OtherWritersFilesTakeARowNumberColumn) {
  const char* configured = std::getenv("INTARSIA_OUTSIDE_DATA");
  const std::filesystem::path samples =
      std::filesystem::path(configured ? configured : "../shared/data") / "parquet";
  if (!std::filesystem::exists(samples))
    GTEST_SKIP() << "Other writers' files are not at " << samples;
  for (const auto& entry : std::filesystem::directory_iterator(samples)) {
    if (entry.path().extension() != ".parquet") continue;
    SCOPED_TRACE(entry.path());
    const TemporaryFolder folder;
    const ParquetFilePtr source = OpenFile(entry.path());
    Fields fields = FieldsFromArrow(ArrowFieldsOf(*source), 2);
    const size_t count = fields.size();
    fields.push_back({0, "row_number", true, {TypeId::kLong}});
    int last_id = 0;
    AssignFieldIds(fields, last_id);
    Json mapping = Json::array();
    ExtendNameMapping(mapping, fields);
    const NameMapping names = NameMappingFromJson(mapping);
    const auto mapped =
        std::make_shared<const ParquetFile>(LocalStorage()->Open(entry.path()), &names);

    const ArrayPtr numbers = CastArray(ArrayOf(RowsExcept(source->rows())), arrow::int64());
    SplicePlan plan;
    for (const Field& field : fields) plan.columns.push_back({field, mapped->FindColumn(field.id)});
    plan.change = [&](size_t group) {
      return GroupChange{Change::kCells, [&, group](const Field& field) {
                           const RowGroup& rows = mapped->groups()[group];
                           const auto column = mapped->FindColumn(field.id);
                           return column ? DecodeColumn(*mapped, group, *column, field)
                                         : numbers->Slice(rows.first_row, rows.rows);
                         }};
    };
    const AssembledFile result = SpliceTo(folder / "new", mapped, plan);

    const auto before = Unwrap(ArrowReader(entry.path())->ReadTable());
    const auto after = Unwrap(ArrowReader(folder / "new")->ReadTable());
    ASSERT_EQ(after->num_columns(), count + 1);
    EXPECT_EQ(result.bytes_copied > 0, !source->has_defective_writer());
    for (int i = 0; i < before->num_columns(); ++i)
      ExpectSameColumn(*after->column(i), *before->column(i));
    ExpectSameColumn(*after->columns().back(), arrow::ChunkedArray(numbers));
  }
}

}  // namespace
}  // namespace intarsia
