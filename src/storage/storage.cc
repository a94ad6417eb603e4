#include "intarsia/storage.h"

#include <algorithm>

#include "storage/memory_file.h"

namespace intarsia {

void OutputFile::Copy(const InputFile& source, int64_t offset, int64_t length) {
  constexpr int64_t kBlockBytes = 8 << 20;
  constexpr int64_t kAheadBytes = 4 * kBlockBytes;
  std::string block;
  Prefetched ahead;
  for (int64_t done = 0; done < length; done += kBlockBytes) {
    if (done % kAheadBytes == 0) {
      ahead.reset();
      ahead = source.Prefetch({{offset + done, std::min(kAheadBytes, length - done)}});
    }
    block.resize(std::min(kBlockBytes, length - done));
    source.Read(offset + done, std::ssize(block), block.data());
    Write(block);
  }
}

std::string Storage::ReadAll(const std::string& path) { return ContentOf(*Open(path)); }

}  // namespace intarsia
