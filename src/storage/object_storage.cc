#include <algorithm>
#include <deque>
#include <mutex>

#include "base/text.h"
#include "intarsia/errors.h"
#include "intarsia/object_store.h"
#include "storage/object_file.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

const std::string& ReadableUrl(const std::string& path) {
  if (HasScheme(path)) return path;
  throw UnsupportedError(
      Cat("The table is on an object store, so it cannot use the local file ", path, "."), path);
}

const std::string& WritableUrl(const std::string& path) {
  RefuseWebAddress(path, "written");
  return ReadableUrl(path);
}

// The last few whole files that were read or written. They are always asked for again, but are sent
// again only if they have changed: each commit looks at the metadata file three times.
class RecentObjects {
 public:
  using Object = std::shared_ptr<const ObjectPart>;

  Object Find(const std::string& url) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(objects_, url, &Entry::first);
    return found == objects_.end() ? nullptr : found->second;
  }

  void Add(const std::string& url, std::string_view content, const std::string& tag) {
    constexpr size_t kMaxObjects = 8;
    constexpr size_t kMaxBytes = 16 << 20;
    // The table caches manifests itself, and need not ask for them again.
    if (tag.empty() || content.size() > kMaxBytes || url.ends_with(".avro")) return;
    auto object =
        std::make_shared<const ObjectPart>(ObjectPart{.bytes = std::string(content), .tag = tag});
    const std::scoped_lock lock(mutex_);
    std::erase_if(objects_, [&](const Entry& entry) { return entry.first == url; });
    objects_.emplace_front(url, std::move(object));
    if (objects_.size() > kMaxObjects) objects_.pop_back();
  }

 private:
  using Entry = std::pair<std::string, Object>;
  mutable std::mutex mutex_;
  std::deque<Entry> objects_;
};

class ObjectStoreStorage : public Storage {
 public:
  explicit ObjectStoreStorage(std::shared_ptr<ObjectStore> store) : store_(std::move(store)) {}

  ObjectStore* object_store() override { return store_.get(); }

  std::shared_ptr<InputFile> Open(const std::string& path) override {
    return OpenAtEnd(path, kUsualFooterBytes);
  }
  std::shared_ptr<InputFile> OpenAtEnd(const std::string& path, int64_t last_bytes) override {
    return OpenObject(store_, ReadableUrl(path), last_bytes);
  }

  std::string ReadAll(const std::string& path) override {
    const RecentObjects::Object known = recent_.Find(path);
    auto object = store_->Get(ReadableUrl(path), {.unless_tag = known ? known->tag : ""});
    if (!object && known) return known->bytes;
    recent_.Add(path, object.value().bytes, object.value().tag);
    return std::move(object.value().bytes);
  }

  std::optional<FileStatus> Stat(const std::string& path) override {
    return store_->Head(ReadableUrl(path));
  }

  std::vector<std::string> List(const std::string& folder) override {
    RefuseWebAddress(folder, "listed");
    std::vector<std::string> names;
    for (const ListedObject& object : store_->ListFolder(ReadableUrl(folder)))
      names.push_back(BaseName(object.url));
    return names;
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    return CreateObject(store_, WritableUrl(path));
  }

  std::unique_ptr<OutputFile> CreateFrom(const std::string& path, const InputFile& source,
                                         int64_t length) override {
    return CreateObjectFrom(store_, WritableUrl(path), source, length);
  }

  bool CreateIfAbsent(const std::string& path, std::string_view content) override {
    const auto tag = store_->PutIfAbsent(WritableUrl(path), content);
    if (tag) recent_.Add(path, content, *tag);
    return tag.has_value();
  }

  void Replace(const std::string& path, std::string_view content) override {
    recent_.Add(path, content, store_->Put(WritableUrl(path), content));
  }

  void ReplaceUnsynced(const std::string& path, std::string_view content) override {
    recent_.Add(path, content, store_->PutSoon(WritableUrl(path), content, [] {}).value_or(""));
  }

  void SyncFolder(const std::string&) override {}
  void Delete(const std::string& path) override { store_->Delete({WritableUrl(path)}); }

  // Hadoop has names of its own for the same stores.
  std::string Canonical(const std::string& path) override {
    for (const auto& [theirs, ours] : {std::pair<std::string_view, std::string_view>{"s3a:", "s3:"},
                                       {"s3n:", "s3:"},
                                       {"gcs:", "gs:"},
                                       {"abfs:", "abfss:"}}) {
      if (path.starts_with(theirs)) return Cat(ours, path.substr(theirs.size()));
    }
    return path;
  }

 private:
  const std::shared_ptr<ObjectStore> store_;
  RecentObjects recent_;
};

}  // namespace

std::shared_ptr<Storage> ObjectStorage(std::shared_ptr<ObjectStore> store) {
  if (!store) throw InputError("The object store is null.");
  return std::make_shared<ObjectStoreStorage>(std::move(store));
}

}  // namespace intarsia
