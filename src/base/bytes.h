// Reading and writing binary formats. Every read is checked against the end of the input.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

static_assert(std::endian::native == std::endian::little, "The codecs copy integers as they lie");

// Thrown by codecs, which do not know which file they are reading. See WhileReading.
class Malformed : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Runs `body`, and turns Malformed into a CorruptTableError that names the file.
template <typename Body>
auto WhileReading(std::string_view kind, const std::string& path, Body&& body) {
  try {
    return body();
  } catch (const Malformed& cause) {
    throw CorruptTableError(Cat("Cannot read the ", kind, " ", path, ": ", cause.what(),
                                ". Restore the file from a copy."),
                            path);
  }
}

[[noreturn]] inline void ThrowEncrypted(const std::string& path) {
  throw UnsupportedError(Cat(path, " is encrypted, and encryption is not supported."), path);
}

template <typename T>
T LoadFixed(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));
  return value;
}

template <typename T>
void PutFixed(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline void PutVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

// Its length, and the bytes.
inline void PutSized(std::string& out, std::string_view bytes) {
  PutVarint(out, bytes.size());
  out += bytes;
}

inline void PutZigZag(std::string& out, int64_t value) {
  PutVarint(out, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  const char* position() const { return at_; }
  size_t remaining() const { return static_cast<size_t>(end_ - at_); }

  std::string_view Bytes(uint64_t count) {
    if (count > remaining()) throw Malformed("it ends too early");
    at_ += count;
    return {at_ - count, count};
  }

  template <typename T>
  T Fixed() {
    return LoadFixed<T>(Bytes(sizeof(T)).data());
  }

  uint64_t Varint() {
    if (at_ != end_ && (*at_ & 0x80) == 0) return static_cast<uint8_t>(*at_++);
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed("a number is too long");
  }

  int64_t ZigZag() {
    const uint64_t bits = Varint();
    return static_cast<int64_t>((bits >> 1) ^ (0 - (bits & 1)));
  }

 private:
  const char* at_;
  const char* end_;
};

}  // namespace intarsia
