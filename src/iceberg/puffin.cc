#include "iceberg/puffin.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/bytes.h"
#include "base/hash.h"
#include "iceberg/json.h"
#include "intarsia/config.h"

namespace intarsia {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";
constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

// Roaring keeps each 65,536 positions in a container: a sorted array, a bitmap, or a list of runs.
constexpr uint32_t kCookieWithoutRuns = 12346;
constexpr uint32_t kCookieWithRuns = 12347;
constexpr size_t kMaxArraySize = 4096;
constexpr size_t kBitmapWords = 1024;

void DecodeContainer(ByteReader& in, int64_t base, size_t size, bool is_runs, Positions& out) {
  const size_t end = out.size() + size;
  if (is_runs) {
    for (auto runs = in.Fixed<uint16_t>(); runs > 0; --runs) {
      const int64_t first = in.Fixed<uint16_t>();
      const int64_t last = first + in.Fixed<uint16_t>();
      if (last > 0xFFFF || out.size() + (last - first) >= end) {
        throw Malformed("a run passes the end of its container");
      }
      for (int64_t low = first; low <= last; ++low) out.push_back(base + low);
    }
  } else if (size <= kMaxArraySize) {
    while (out.size() < end) out.push_back(base + in.Fixed<uint16_t>());
  } else {
    for (int64_t word = 0; word < int64_t{kBitmapWords}; ++word) {
      for (auto bits = in.Fixed<uint64_t>(); bits != 0; bits &= bits - 1) {
        out.push_back(base + (word * 64) + std::countr_zero(bits));
      }
    }
  }
  if (out.size() != end) throw Malformed("a container has the wrong size");
}

void DecodeRoaring(ByteReader& in, int64_t base, int64_t cardinality, Positions& out) {
  const auto cookie = in.Fixed<uint32_t>();
  const bool has_runs = (cookie & 0xFFFF) == kCookieWithRuns;
  if (!has_runs && cookie != kCookieWithoutRuns) throw Malformed("it holds no Roaring bitmap");
  const uint64_t count = has_runs ? (cookie >> 16) + 1 : in.Fixed<uint32_t>();
  const std::string_view run_flags = in.Bytes(has_runs ? (count + 7) / 8 : 0);
  ByteReader headers(in.Bytes(count * 4));
  if (!has_runs || count >= 4) in.Bytes(count * 4);  // Offsets, for random access.
  for (uint64_t i = 0; i < count; ++i) {
    const int64_t key = headers.Fixed<uint16_t>();
    const size_t size = headers.Fixed<uint16_t>() + size_t{1};
    if (std::cmp_greater(out.size() + size, cardinality)) {
      throw Malformed("it holds more positions than its manifest says");
    }
    const bool is_runs = has_runs && ((run_flags[i / 8] >> (i % 8)) & 1) != 0;
    DecodeContainer(in, base + (key << 16), size, is_runs, out);
  }
}

// Cuts positions into runs that agree above their lowest `bits` bits.
std::vector<std::span<const int64_t>> GroupByHighBits(std::span<const int64_t> positions,
                                                      int bits) {
  std::vector<std::span<const int64_t>> groups;
  while (!positions.empty()) {
    const auto end = std::ranges::upper_bound(positions, positions[0] | ((int64_t{1} << bits) - 1));
    groups.emplace_back(positions.begin(), end);
    positions = {end, positions.end()};
  }
  return groups;
}

void EncodeRoaring(std::span<const int64_t> positions, std::string& out) {
  const auto containers = GroupByHighBits(positions, 16);
  PutFixed(out, kCookieWithoutRuns);
  PutFixed(out, static_cast<uint32_t>(containers.size()));
  std::string offsets;
  std::string bodies;
  for (const auto& container : containers) {
    PutFixed(out, static_cast<uint16_t>(container[0] >> 16));
    PutFixed(out, static_cast<uint16_t>(container.size() - 1));
    PutFixed(offsets, static_cast<uint32_t>(8 + (8 * containers.size()) + bodies.size()));
    if (container.size() <= kMaxArraySize) {
      for (const int64_t position : container) PutFixed(bodies, static_cast<uint16_t>(position));
      continue;
    }
    std::array<uint64_t, kBitmapWords> words{};
    for (const int64_t position : container) {
      words.at((position & 0xFFFF) / 64) |= uint64_t{1} << (position % 64);
    }
    PutFixed(bodies, words);
  }
  out += offsets + bodies;
}

}  // namespace

Positions DecodeDeletionVector(std::string_view blob, int64_t cardinality) {
  // A few bytes can stand for 65,536 positions, so only this number bounds the memory.
  if (cardinality > INT32_MAX) throw Malformed("it holds 2^31 positions or more");
  ByteReader outer(blob);
  const std::string_view body = outer.Bytes(__builtin_bswap32(outer.Fixed<uint32_t>()));
  if (!body.starts_with(kVectorMagic)) throw Malformed("it holds no deletion vector");
  if (__builtin_bswap32(outer.Fixed<uint32_t>()) != Crc32(body)) {
    throw Malformed("its checksum is wrong");
  }
  ByteReader in(body.substr(kVectorMagic.size()));
  Positions positions;
  for (auto bitmaps = in.Fixed<uint64_t>(); bitmaps > 0; --bitmaps) {
    const int64_t key = in.Fixed<int32_t>();
    if (key < 0 || key == INT32_MAX) throw Malformed("a position is out of range");
    DecodeRoaring(in, key << 32, cardinality, positions);
  }
  if (std::ssize(positions) != cardinality ||
      std::ranges::adjacent_find(positions, std::greater_equal()) != positions.end()) {
    throw Malformed("its positions are out of order, or fewer than its manifest says");
  }
  return positions;
}

std::string EncodeDeletionVector(const Positions& positions) {
  std::string body(kVectorMagic);
  const auto bitmaps = GroupByHighBits(positions, 32);
  PutFixed<uint64_t>(body, bitmaps.size());
  for (const auto& bitmap : bitmaps) {
    PutFixed(body, static_cast<uint32_t>(bitmap[0] >> 32));
    EncodeRoaring(bitmap, body);
  }
  std::string blob;
  PutFixed(blob, __builtin_bswap32(static_cast<uint32_t>(body.size())));
  blob += body;
  PutFixed(blob, __builtin_bswap32(Crc32(body)));
  return blob;
}

PuffinFile WriteDeletionVectorFile(const std::string& data_file, const Positions& positions) {
  constexpr int kRowPositionFieldId = 2147483645;
  const std::string blob = EncodeDeletionVector(positions);
  const Json description = {
      {"type", "deletion-vector-v1"},
      {"fields", Json::array({kRowPositionFieldId})},
      {"snapshot-id", -1},
      {"sequence-number", -1},
      {"offset", kPuffinMagic.size()},
      {"length", blob.size()},
      {"properties",
       {{"referenced-data-file", data_file}, {"cardinality", std::to_string(positions.size())}}}};
  const std::string footer =
      Dump({{"blobs", Json::array({description})},
            {"properties", Json::object({{"created-by", Cat("Intarsia ", LibraryVersion())}})}});
  std::string bytes = Cat(kPuffinMagic, blob, kPuffinMagic, footer);
  PutFixed(bytes, static_cast<uint32_t>(footer.size()));
  PutFixed<uint32_t>(bytes, 0);  // Flags: the footer is not compressed.
  bytes += kPuffinMagic;
  return {std::move(bytes), std::ssize(kPuffinMagic), std::ssize(blob)};
}

}  // namespace intarsia
