#include "keys/key_summary.h"

#include "fixtures.h"
#include "iceberg/value.h"
#include "storage/memory_file.h"

namespace intarsia {
namespace {

KeySummaries SummariesOf(TypeId entity) {
  return *KeySummaries::For(TimeSeriesKey{
      {.index_granularity = "1y"}, {{1, "e", true, {entity}}, {2, "t", true, {TypeId::kDate}}}});
}

// Writes a summary with a right checksum, and reads it for a key whose entity is an int.
std::optional<FilledBuckets> ReadBack(TypeId written, int64_t entity, BucketRun run) {
  const FilledBuckets filled{{{ArrayFromValues({entity}, {written})}, {1}}, {run}};
  const Field field{1, "e", true, {TypeId::kInt}};
  MemoryOutput output;
  FileAssembler assembler(output, {field});
  assembler.AddRowGroup({EncodeColumn(field, FromJson(arrow::int32(), "[1]"), {})}, {});
  assembler.Finish(nullptr, SummariesOf(written).Write({filled}, 1, 0));
  return SummariesOf(TypeId::kInt).Read(ParquetFile(arrow::Buffer::FromString(output.bytes)));
}

TEST(KeySummaryTest, OneThatNoKeysCouldGiveIsIgnored) {
  EXPECT_EQ(ReadBack(TypeId::kInt, 1, {-3, 5}).value().runs, (BucketRuns{{-3, 5}}));
  EXPECT_FALSE(ReadBack(TypeId::kInt, 1, {5, 3}));
  EXPECT_FALSE(ReadBack(TypeId::kInt, 1, {0, INT64_MAX}));
  EXPECT_FALSE(ReadBack(TypeId::kLong, int64_t{1} << 32, {0, 0}));
}

}  // namespace
}  // namespace intarsia
