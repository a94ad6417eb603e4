// System calls that finish their work or throw.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace intarsia {

// Throws StorageError for errno, or FileNotFoundError: "Cannot <action> <path>: <cause>."
[[noreturn]] void ThrowSystemError(std::string_view action, const std::string& path);

// A descriptor for a new file in the scratch folder. It has no name, so it vanishes with the
// process.
int CreateScratchFile();
// What errors call such a file.
std::string ScratchName();

void ReadFully(int descriptor, int64_t offset, int64_t length, char* out, const std::string& path);
void WriteFully(int descriptor, int64_t offset, std::string_view bytes, const std::string& path);

}  // namespace intarsia
