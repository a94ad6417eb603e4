#include "base/hash.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>
#include "base/bytes.h"

namespace intarsia {

uint64_t HashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string HexHash(std::string_view bytes) {
  std::string hash;
  PutFixed(hash, __builtin_bswap64(HashBytes(bytes)));
  return Hex(hash);
}

}  // namespace intarsia
