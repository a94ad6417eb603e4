// The blobs of Puffin files, and the Roaring bitmaps in them. We never read a Puffin footer: the
// manifest says where a blob is. The input is the cardinality, in a varint, and the blob's body.
#include "base/hash.h"
#include "iceberg/puffin.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

std::string VectorSeed(uint64_t cardinality, std::string_view body) {
  std::string seed;
  PutVarint(seed, cardinality);
  return seed.append(body);
}

Seeds VectorSeeds() {
  Positions dense;
  for (int64_t i = 0; i < 4100; ++i) dense.push_back(3 * i);
  Seeds seeds;
  for (const Positions& positions :
       {Positions{}, Positions{0, 5, 65'536, int64_t{1} << 40}, dense}) {
    const std::string blob = EncodeDeletionVector(positions);
    seeds.push_back(VectorSeed(positions.size(), blob.substr(4, blob.size() - 8)));
  }
  // Only other engines write runs. These are 5 to 7, and 9.
  seeds.push_back(VectorSeed(
      4, *ParseHex("d1d339640100000000000000000000003b300000010000030002000500020009000000")));
  return seeds;
}

void RunDeletionVector(std::string_view input) {
  WhileReading("deletion vector", "of the fuzzer", [&] {
    ByteReader in(input);
    // The manifest's count is all that bounds the positions, and more would only be slower.
    const auto cardinality = static_cast<int64_t>(in.Varint() % 200'000);
    const std::string_view body = in.Bytes(in.remaining());
    MayRefuse([&] { DecodeDeletionVector(body, cardinality); });

    std::string blob;
    PutFixed(blob, __builtin_bswap32(static_cast<uint32_t>(body.size())));
    blob += body;
    PutFixed(blob, __builtin_bswap32(Crc32(body)));
    const Positions positions = DecodeDeletionVector(blob, cardinality);
    Require(std::ssize(positions) == cardinality && (positions.empty() || positions[0] >= 0));
    MustWork([&] {
      const PuffinFile file = WriteDeletionVectorFile("f", positions);
      Require(DecodeDeletionVector(file.bytes.substr(file.blob_offset, file.blob_length),
                                   cardinality) == positions);
    });
  });
}

}  // namespace

Target DeletionVectorTarget() { return {VectorSeeds, RunDeletionVector}; }

}  // namespace intarsia::fuzz
