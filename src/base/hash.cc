#include "base/hash.h"

#include <arrow/util/crc32.h>
#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/bytes.h"

namespace intarsia {
namespace {

uint32_t CrcByTable(std::string_view bytes, uint32_t before) {
  return arrow::internal::crc32(before, bytes.data(), bytes.size());
}

#ifdef __x86_64__
// Every page that is read or written is summed, and tables manage a tenth of the speed of
// carry-less multiplication.
constexpr int kLaneBytes = 16;
constexpr int kStrideBytes = 4 * kLaneBytes;

// x to that power, modulo the polynomial, in the bit order of a carry-less product.
constexpr int64_t PowerOfX(int power) {
  uint32_t remainder = 0x80000000;
  for (; power > 0; --power) remainder = (remainder >> 1) ^ ((remainder & 1) * 0xEDB88320);
  return int64_t{remainder} << 1;
}

// NOLINTBEGIN(portability-simd-intrinsics)
__m128i LoadLane(const char* at) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at)); }

// Moves a lane forward by a stride, which keeps its remainder, and adds the bytes that lie there.
__attribute__((target("pclmul"))) __m128i FoldLane(__m128i lane, const char* next) {
  constexpr int64_t kLow = PowerOfX((8 * kStrideBytes) + 32);
  constexpr int64_t kHigh = PowerOfX((8 * kStrideBytes) - 32);
  const __m128i factors = _mm_set_epi64x(kHigh, kLow);
  return _mm_clmulepi64_si128(lane, factors, 0x00) ^ _mm_clmulepi64_si128(lane, factors, 0x11) ^
         LoadLane(next);
}

__attribute__((target("pclmul"))) uint32_t CrcByFolding(std::string_view bytes, uint32_t before) {
  __m128i first = LoadLane(bytes.data()) ^ _mm_cvtsi32_si128(static_cast<int>(~before));
  __m128i second = LoadLane(&bytes[16]);
  __m128i third = LoadLane(&bytes[32]);
  __m128i fourth = LoadLane(&bytes[48]);
  for (bytes.remove_prefix(kStrideBytes); bytes.size() >= kStrideBytes;
       bytes.remove_prefix(kStrideBytes)) {
    first = FoldLane(first, bytes.data());
    second = FoldLane(second, &bytes[16]);
    third = FoldLane(third, &bytes[32]);
    fourth = FoldLane(fourth, &bytes[48]);
  }
  const struct {
    __m128i first, second, third, fourth;
  } folded{first, second, third, fourth};
  return CrcByTable(
      bytes, CrcByTable({reinterpret_cast<const char*>(&folded), sizeof(folded)}, UINT32_MAX));
}
// NOLINTEND(portability-simd-intrinsics)
#endif

}  // namespace

uint32_t Crc32(std::string_view bytes, uint32_t before) {
#ifdef __x86_64__
  if (bytes.size() >= 256 && __builtin_cpu_supports("pclmul")) return CrcByFolding(bytes, before);
#endif
  return CrcByTable(bytes, before);
}

uint64_t HashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string HexHash(std::string_view bytes) {
  std::string hash;
  PutFixed(hash, __builtin_bswap64(HashBytes(bytes)));
  return Hex(hash);
}

}  // namespace intarsia
