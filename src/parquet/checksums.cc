#include "parquet/checksums.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "parquet/format.h"
#include "parquet/pages.h"

namespace intarsia {
namespace {

constexpr std::string_view kFooterSealTag = "\x9D\x49\xE7\x54\xB3\x0A\xC6\x82";
constexpr std::string_view kPageHeadersKey = "intarsia.crc";

std::string PageHeadersChecksum(std::string_view chunk) {
  std::string headers;
  for (const Page& page : PagesOf(chunk)) headers += page.header_bytes;
  std::string bytes;
  PutFixed(bytes, __builtin_bswap32(Crc32(headers)));
  return Hex(bytes);
}

}  // namespace

std::string FooterSeal(std::string_view footer) {
  std::string seal(kFooterSealTag);
  PutFixed(seal, Crc32(footer));
  return seal;
}

void CheckFooterSeal(std::string_view before, std::string_view footer) {
  if (before.starts_with(kFooterSealTag) && before != FooterSeal(footer)) {
    throw Malformed("the checksum of its footer is wrong");
  }
}

void SealPageHeaders(std::string_view chunk, ThriftStruct& metadata) {
  ThriftStruct pair;
  pair.SetBinary(pq::pair::kKey, kPageHeadersKey);
  pair.SetBinary(pq::pair::kValue, PageHeadersChecksum(chunk));
  ThriftList pairs;
  pairs.Add(pair.Encode());
  metadata.SetList(pq::column::kKeyValues, pairs);
}

void CheckPageHeaders(std::string_view chunk, const ThriftStruct& metadata) {
  for (const std::string_view bytes : metadata.List(pq::column::kKeyValues)) {
    const ThriftStruct pair(bytes);
    if (pair.Binary(pq::pair::kKey) != kPageHeadersKey) continue;
    try {
      if (pair.Binary(pq::pair::kValue) == PageHeadersChecksum(chunk)) return;
    } catch (const Malformed&) {
      throw Malformed("the header of a page is damaged");
    }
    throw Malformed("the checksum of its page headers is wrong");
  }
}

void CheckAllPages(const ParquetFile& file) {
  if (file.has_defective_writer()) return;  // It may have the sizes of its chunks wrong.

  WhileReading("Parquet file", file.path(), [&] {
    for (size_t group = 0; group < file.groups().size(); ++group) {
      CheckInterrupt();
      for (size_t leaf = 0; leaf < file.groups()[group].chunks.size(); ++leaf) {
        const ThriftStruct metadata = file.ColumnMetadata(group, leaf);
        const std::string chunk = file.Read(ChunkExtent(metadata));
        CheckPageHeaders(chunk, metadata);
        for (const Page& page : PagesOf(chunk)) page.CheckCrc();
      }
    }
  });
}

}  // namespace intarsia
