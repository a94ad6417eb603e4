#include "scan/file_changes.h"

namespace intarsia {

void FileChanges::Add(const FileChanges& more) {
  for (const auto list : {&FileChanges::added, &FileChanges::superseded,
                          &FileChanges::added_patches, &FileChanges::dropped_patches}) {
    (this->*list).insert((this->*list).end(), (more.*list).begin(), (more.*list).end());
  }
  removed.insert(removed.end(), more.removed.begin(), more.removed.end());
  rows_set += more.rows_set;
  rows_removed += more.rows_removed;
  bytes_copied += more.bytes_copied;
  bytes_encoded += more.bytes_encoded;
  computed.computed += more.computed.computed;
  computed.reused += more.computed.reused;
  std::ranges::copy(more.computed.failed, std::back_inserter(computed.failed));
  if (computed.failure.empty()) computed.failure = more.computed.failure;
}

bool FileChanges::empty() const {
  return added.empty() && removed.empty() && superseded.empty() && added_patches.empty() &&
         dropped_patches.empty();
}

int64_t TotalBytes(const DataFiles& files) {
  int64_t bytes = 0;
  for (const DataFilePtr& file : files)
    bytes += file->content_size_bytes.value_or(file->size_bytes);
  return bytes;
}

int64_t TotalBytes(const FileVersions& versions) {
  int64_t bytes = 0;
  for (const FileVersion& version : versions) bytes += version.data->size_bytes;
  return bytes;
}

}  // namespace intarsia
