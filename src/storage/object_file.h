// Reading an object by ranges, and writing one in parts.
#pragma once

#include <memory>
#include <string>
#include <vector>
#include "intarsia/object_store.h"

namespace intarsia {

inline constexpr int64_t kUsualFooterBytes = 64 << 10;

// The requests that fetch `ranges`. Neighbours are joined, and long ranges are cut so that their
// pieces arrive side by side. Bytes between ranges are fetched only to keep the requests few.
std::vector<ByteRange> PlanRequests(std::vector<ByteRange> ranges);

// One request, which gives the object's size and its last bytes.
std::shared_ptr<InputFile> OpenObject(std::shared_ptr<ObjectStore> store, const std::string& url,
                                      int64_t last_bytes);

// A small object is one request, made by Close.
std::unique_ptr<OutputFile> CreateObject(std::shared_ptr<ObjectStore> store, std::string url);

// As for Storage::CreateFrom.
std::unique_ptr<OutputFile> CreateObjectFrom(std::shared_ptr<ObjectStore> store, std::string url,
                                             const InputFile& source, int64_t length);

}  // namespace intarsia
