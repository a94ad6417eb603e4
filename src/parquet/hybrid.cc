#include "parquet/hybrid.h"

#include <algorithm>
#include <array>
#include <utility>
#include "base/bytes.h"

namespace intarsia {
namespace {

// Values are packed in eights, which take `width` bytes.
constexpr size_t kEight = 8;
// Packing and unpacking move whole words, and so touch this many bytes past the end.
constexpr size_t kSlackBytes = 8;

template <size_t Width>
void PackEights(const uint32_t* in, size_t eights, char* out) {
  for (; eights > 0; --eights, in += kEight, out += Width) {
    std::array<uint64_t, 5> words{};
#pragma GCC unroll 8
    for (size_t i = 0; i < kEight; ++i) {
      const size_t shift = i * Width % 64;
      words[i * Width / 64] |= uint64_t{in[i]} << shift;
      if (shift + Width > 64) words[(i * Width / 64) + 1] |= uint64_t{in[i]} >> 1 >> (63 - shift);
    }
    std::memcpy(out, words.data(), (Width + 7) / 8 * 8);
  }
}

template <size_t Width>
void UnpackEights(const char* in, size_t eights, uint32_t* out) {
  constexpr uint64_t kMask = (uint64_t{1} << Width) - 1;
  for (; eights > 0; --eights, in += Width, out += kEight) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kEight; ++i) {
      out[i] = static_cast<uint32_t>(
          (LoadFixed<uint64_t>(in + (i * Width / 8)) >> (i * Width % 8)) & kMask);
    }
  }
}

// One of each for every width, so that all shifts are constants.
constexpr auto kPackers = []<size_t... Widths>(std::index_sequence<Widths...>) {
  return std::array{std::pair(&PackEights<Widths>, &UnpackEights<Widths>)...};
}(std::make_index_sequence<33>());

void PutPackedRun(std::string& out, std::span<const uint32_t> values, size_t width) {
  if (values.empty()) return;
  const auto pack = kPackers.at(width).first;
  const size_t whole = values.size() / kEight;
  const size_t eights = (values.size() + kEight - 1) / kEight;
  PutVarint(out, (eights << 1) | 1);
  const size_t start = out.size();
  out.resize(start + (eights * width) + kSlackBytes);
  pack(values.data(), whole, &out[start]);
  std::array<uint32_t, kEight> last{};
  std::ranges::copy(values.subspan(whole * kEight), last.begin());
  pack(last.data(), eights - whole, &out[start + (whole * width)]);
  out.resize(out.size() - kSlackBytes);
}

// `bytes` go on to the end of the input, which may cut off the padding of the last eight.
void ReadPackedRun(std::string_view bytes, size_t width, std::span<uint32_t> values) {
  if (((values.size() * width) + 7) / 8 > bytes.size()) throw Malformed("a page ends too early");
  const auto unpack = kPackers.at(width).second;
  const size_t safe =
      bytes.size() < kSlackBytes ? 0 : (bytes.size() - kSlackBytes) / std::max<size_t>(width, 1);
  const size_t whole = std::min(values.size() / kEight, safe);
  unpack(bytes.data(), whole, values.data());
  for (size_t eight = whole; eight * kEight < values.size(); ++eight) {
    std::array<char, 32 + kSlackBytes> padded{};
    std::array<uint32_t, kEight> last{};
    bytes.copy(padded.data(), width, eight * width);
    unpack(padded.data(), 1, last.data());
    std::copy_n(last.begin(), std::min(kEight, values.size() - (eight * kEight)),
                &values[eight * kEight]);
  }
}

}  // namespace

void PutHybrid(std::string& out, std::span<const uint32_t> values, int width) {
  // No other writer makes longer ones.
  constexpr size_t kMaxPackedValues = 63 * kEight;
  // A shorter repeat saves nothing over packing it.
  const size_t min_repeat = width < 4 ? 4 * kEight : kEight;
  size_t packed_from = 0;
  const auto pack_until = [&](size_t end) {
    PutPackedRun(out, values.subspan(packed_from, end - packed_from), width);
    packed_from = end;
  };
  for (size_t at = 0; at + kEight <= values.size();) {
    const uint32_t value = values[at];
    size_t end = at + 1;
    // One test that random values nearly always fail.
    if (((value ^ values[at + 1]) | (value ^ values[at + 4]) | (value ^ values[at + 7])) == 0) {
      while (end < values.size() && values[end] == value) ++end;
    }
    if (end - at >= min_repeat) {
      pack_until(at);
      PutVarint(out, (end - at) << 1);
      out.append(reinterpret_cast<const char*>(&value), (width + 7) / 8);
      at = packed_from = end;
    } else if (at += kEight; at - packed_from == kMaxPackedValues) {
      pack_until(at);
    }
  }
  pack_until(values.size());
}

void ReadHybrid(std::string_view bytes, int width, std::span<uint32_t> values) {
  if (width > 32) throw Malformed("a page has numbers of over 32 bits");
  for (ByteReader in(bytes); !values.empty();) {
    const uint64_t header = in.Varint();
    const uint64_t length = std::min<uint64_t>(header >> 1, UINT32_MAX);
    const bool is_packed = (header & 1) != 0;
    const auto run =
        values.first(std::min<uint64_t>(values.size(), is_packed ? length * kEight : length));
    if (is_packed) {
      ReadPackedRun({in.position(), in.remaining()}, width, run);
      in.Bytes(std::min<uint64_t>(length * width, in.remaining()));
    } else {
      uint32_t value = 0;
      in.Bytes((width + 7) / 8).copy(reinterpret_cast<char*>(&value), sizeof(value));
      std::ranges::fill(run, value);
    }
    values = values.subspan(run.size());
  }
}

}  // namespace intarsia
