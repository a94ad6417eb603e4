// The pages of a flat column. The first byte picks the column, and the seeds have no checksums,
// like another writer's.
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>

#include "base/array_edits.h"
#include "base/runs.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "parquet/assembler.h"
#include "parquet/flat_decoder.h"
#include "parquet/format.h"
#include "parquet/pages.h"
#include "samples.h"
#include "storage/memory_file.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

struct SampleChunk {
  Type type;
  ParquetFilePtr file;
};

SampleChunk MakeSampleChunk(const Field& field, const EncodeOptions& options) {
  const ArrayPtr values = SampleColumn(field);
  RowIndices picks;
  for (uint32_t row = 0; row < 90; ++row)
    picks.push_back(row < 40 ? row * 7 % values->length() : 0);
  MemoryOutput output;
  FileAssembler assembler(output, {field});
  assembler.AddRowGroup({EncodeColumn(field, TakeRows(values, picks), options)}, {});
  assembler.Finish(nullptr);
  return {field.type, std::make_shared<ParquetFile>(arrow::Buffer::FromString(output.bytes))};
}

const std::vector<SampleChunk>& SampleChunks() {
  static const std::vector<SampleChunk> kChunks = [] {
    using arrow::Compression;
    std::vector<SampleChunk> chunks;
    for (const char* name : {"s", "y", "i", "tz", "f", "d"}) {
      const Field& field = SampleMetadata().schema->Column(name);
      chunks.push_back(
          MakeSampleChunk(field, {.codec = Compression::UNCOMPRESSED, .page_row_limit = 70}));
      chunks.push_back(MakeSampleChunk(
          field, {.codec = Compression::UNCOMPRESSED, .may_use_dictionary = false}));
      chunks.push_back(MakeSampleChunk(field, {.codec = Compression::SNAPPY}));
    }
    return chunks;
  }();
  return kChunks;
}

Seeds PagesSeeds() {
  Seeds seeds;
  for (const auto& [type, file] : SampleChunks()) {
    const std::string chunk = file->Read(ChunkExtent(file->ColumnMetadata(0, 0)));
    std::string seed(1, static_cast<char>(seeds.size()));
    for (Page& page : PagesOf(chunk)) {
      page.header.Remove(pq::page::kCrc);
      seed += Cat(page.header.Encode(), page.bytes);
    }
    seeds.push_back(seed);
  }
  return seeds;
}

void SetOnlyItem(ThriftStruct& holder, int id, const ThriftStruct& item) {
  ThriftList list;
  list.Add(item.Encode());
  holder.SetList(id, list);
}

std::shared_ptr<arrow::Buffer> WithPages(const ParquetFile& file, std::string_view pages) {
  ThriftStruct metadata = file.ColumnMetadata(0, 0);
  metadata.Remove(pq::column::kKeyValues);
  metadata.SetInteger(pq::column::kCompressedSize, ThriftType::kI64, std::ssize(pages));
  metadata.SetInteger(pq::column::kUncompressedSize, ThriftType::kI64, 1 << 20);
  ThriftStruct chunk(file.groups()[0].chunks[0]);
  chunk.SetStruct(pq::chunk::kMetadata, metadata);
  ThriftStruct group = file.groups()[0].entry;
  SetOnlyItem(group, pq::group::kChunks, chunk);
  ThriftStruct footer = file.footer();
  SetOnlyItem(footer, pq::file::kRowGroups, group);
  std::string tail = footer.Encode();
  PutFixed(tail, static_cast<uint32_t>(tail.size()));
  return arrow::Buffer::FromString(Cat(pq::kMagic, pages, tail, pq::kMagic));
}

// Where both readers take the pages, they must agree.
void RunPages(std::string_view input) {
  const SampleChunk& sample = SampleChunks()[TakeChoice(input) % SampleChunks().size()];
  const auto bytes = WithPages(*sample.file, input);
  const ParquetFile file(bytes);
  ArrayPtr ours;
  MayRefuse([&] { ours = DecodeFlat(file, 0, file.columns()[0], sample.type); });
  if (!ours) return;
  const ArrayPtr plain = sample.type.is_bytes() ? Unwrap(ours->View(arrow::large_binary())) : ours;
  Require(plain->length() == file.rows() && plain->ValidateFull().ok());

  Runs runs;
  runs.columns = {
      MustWork([&] { return DecodeFlat(file, 0, file.columns()[0], sample.type, &runs.ends); })};
  Require(DifferingRows(*runs.Expand(0), *ours).empty());

  const auto reader = Unwrap(parquet::arrow::OpenFile(
      std::make_shared<arrow::io::BufferReader>(bytes), arrow::default_memory_pool()));
  std::shared_ptr<arrow::ChunkedArray> theirs;
  if (!reader->ReadColumn(0, &theirs).ok() || theirs->length() != file.rows()) return;
  Require(plain->Equals(CastArray(ConcatenateArrays(theirs->chunks()), plain->type()),
                        arrow::EqualOptions().nans_equal(true)));
}

}  // namespace

Target PagesTarget() { return {PagesSeeds, RunPages}; }

}  // namespace intarsia::fuzz
