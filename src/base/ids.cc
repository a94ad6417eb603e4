#include "base/ids.h"

#include <cstring>

#include "base/clock.h"
#include "base/text.h"

namespace intarsia {

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  CurrentClockAndRandom().FillRandom(bytes);
  return bytes;
}

int64_t RandomPositiveLong() {
  uint64_t bits = 0;
  std::memcpy(&bits, RandomBytes(sizeof(bits)).data(), sizeof(bits));
  return static_cast<int64_t>(bits >> 1) | 1;
}

std::string RandomUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return FormatUuid(bytes);
}

std::string FormatUuid(std::string_view sixteen_bytes) {
  std::string text = Hex(sixteen_bytes);
  for (const size_t at : {20, 16, 12, 8}) {
    if (at < text.size()) text.insert(at, 1, '-');
  }
  return text;
}

int64_t NowMs() { return CurrentClockAndRandom().NowMicros() / 1000; }

}  // namespace intarsia
