#include "base/posix.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/settings.h"
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

void ThrowSystemError(std::string_view action, const std::string& path) {
  const int code = errno;
  std::string message =
      Cat("Cannot ", action, " ", path, ": ", std::generic_category().message(code), ".");
  if (code == ENOENT) throw FileNotFoundError(message, path);
  if (code == ENOSPC || code == EDQUOT) message += " Free some space and try again.";
  throw StorageError(message, path);
}

int CreateScratchFile() {
  std::string path = Settings().scratch_dir + "/intarsia-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) ThrowSystemError("create a file in", ScratchName());
  unlink(path.c_str());
  return descriptor;
}

std::string ScratchName() {
  return Settings().scratch_dir + " (scratch space; see configure(scratch_dir=))";
}

void ReadFully(int descriptor, int64_t offset, int64_t length, char* out, const std::string& path) {
  for (int64_t done = 0; done < length;) {
    const ssize_t count = pread(descriptor, out + done, length - done, offset + done);
    if (count == 0) throw StorageError(Cat("Cannot read ", path, ": it ends too early."), path);
    if (count < 0 && errno != EINTR) ThrowSystemError("read", path);
    if (count > 0) done += count;
  }
}

void WriteFully(int descriptor, int64_t offset, std::string_view bytes, const std::string& path) {
  for (int64_t done = 0; done < std::ssize(bytes);) {
    const ssize_t count =
        pwrite(descriptor, bytes.data() + done, bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) ThrowSystemError("write", path);
    if (count > 0) done += count;
  }
}

}  // namespace intarsia
