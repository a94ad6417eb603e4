// Tables on object stores. Implement ObjectStore's few requests for a store's client;
// ObjectStorage adds the merging of ranges, uploads in parts and caching.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "intarsia/storage.h"

namespace intarsia {

struct GetOptions {
  // At most one of these two. With neither, the whole object is wanted.
  std::optional<ByteRange> range;
  std::optional<int64_t> last_bytes;
  // Not empty: if the object still has this tag, nothing is wanted.
  std::string unless_tag;
};

struct ObjectPart {
  std::string bytes;  // At least those that were asked for, as far as the object has them.
  int64_t offset = 0;
  int64_t object_size_bytes = 0;
  std::string tag;  // Changes when the content does. Empty if the store gives none.
};

struct ListedObject {
  std::string url;
  FileStatus status;
};

// The start of an object, as parts of one size.
struct CopiedParts {
  std::string url;
  std::string tag;  // Nothing may be copied unless the object still has it.
  int64_t part_bytes = 0;
  int64_t count = 0;
};

// An object that appears only when it is complete. Destroying it before then aborts it.
class Upload {
 public:
  virtual ~Upload() = default;

  // May return while the bytes are still on their way.
  virtual void Add(std::string_view bytes) = 0;
  virtual void Complete() = 0;
};

// Objects are named by whole URLs. Calls come from many threads at once. They retry what is worth
// retrying, and then fail with StorageError, or FileNotFoundError. No message holds a credential.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // Empty only because of `unless_tag`.
  virtual std::optional<ObjectPart> Get(const std::string& url, const GetOptions& options) = 0;
  virtual std::optional<FileStatus> Head(const std::string& url) = 0;
  // The objects at any depth below `folder`, from every page of the listing, whose names from there
  // sort after `after` and before `before`. An empty bound is none.
  virtual std::vector<ListedObject> List(const std::string& folder, const std::string& after,
                                         const std::string& before) = 0;
  // The objects and folders directly inside `folder`.
  virtual std::vector<ListedObject> ListFolder(const std::string& folder) = 0;

  // These return the new object's tag; PutIfAbsent returns nothing if the name is taken, which
  // after a retry may be its own doing.
  virtual std::string Put(const std::string& url, std::string_view content) = 0;
  virtual std::optional<std::string> PutIfAbsent(const std::string& url,
                                                 std::string_view content) = 0;
  // Like Put, but a store that limits the writes to one name may return nothing and write later,
  // unless newer content has come by then. It then calls `afterwards`.
  virtual std::optional<std::string> PutSoon(const std::string& url, std::string_view content,
                                             const std::function<void()>& /*afterwards*/) {
    return Put(url, content);
  }
  virtual std::unique_ptr<Upload> StartUpload(const std::string& url) = 0;
  // An upload that begins with parts which the store has copied by itself. Each Add is then one
  // more part, of the same size but for the last. Null, with no upload left open, if it has not.
  virtual std::unique_ptr<Upload> StartUploadFrom(const std::string& /*url*/,
                                                  const CopiedParts& /*first*/) {
    return nullptr;
  }
  // One that does not exist is no error.
  virtual void Delete(const std::vector<std::string>& urls) = 0;
};

// Locations that begin with http:// or https:// are only read, and never listed.
std::shared_ptr<Storage> ObjectStorage(std::shared_ptr<ObjectStore> store);

}  // namespace intarsia
