#include "intarsia/storage.h"

#include <algorithm>

namespace intarsia {

void OutputFile::Copy(const InputFile& source, int64_t offset, int64_t length) {
  constexpr int64_t kBlockBytes = 8 << 20;
  std::string block;
  for (int64_t done = 0; done < length; done += kBlockBytes) {
    block.resize(std::min(kBlockBytes, length - done));
    source.Read(offset + done, std::ssize(block), block.data());
    Write(block);
  }
}

std::string Storage::ReadAll(const std::string& path) {
  const auto file = Open(path);
  std::string content(file->size(), '\0');
  file->Read(0, file->size(), content.data());
  return content;
}

}  // namespace intarsia
