#include "storage/object_file.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/text.h"
#include "intarsia/errors.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

constexpr int64_t kPieceBytes = 4 << 20;
constexpr int64_t kPartBytes = 8 << 20;
constexpr int64_t kMaxGapBytes = 1 << 20;
constexpr size_t kFewRequests = 16;

int64_t RangeEnd(const ByteRange& range) { return range.offset + range.length; }

// `ranges` are by ascending offset.
std::vector<ByteRange> JoinRanges(const std::vector<ByteRange>& ranges, int64_t gap_bytes) {
  std::vector<ByteRange> joined;
  for (const ByteRange& range : ranges) {
    if (range.length == 0) continue;
    if (joined.empty() || range.offset > RangeEnd(joined.back()) + gap_bytes) {
      joined.push_back(range);
    } else {
      joined.back().length = std::max(joined.back().length, RangeEnd(range) - joined.back().offset);
    }
  }
  return joined;
}

class ObjectInput : public InputFile {
 public:
  ObjectInput(std::shared_ptr<ObjectStore> store, std::string url, int64_t last_bytes)
      : store_(std::move(store)),
        url_(std::move(url)),
        end_(std::make_shared<const ObjectPart>(
            store_->Get(url_, {.last_bytes = std::max<int64_t>(1, last_bytes)}).value())) {}

  const std::string& path() const override { return url_; }
  int64_t size() const override { return end_->object_size_bytes; }
  int64_t held_bytes() const override { return std::ssize(end_->bytes); }
  const std::string& tag() const { return end_->tag; }

  void Read(int64_t offset, int64_t length, char* out) const override {
    if (offset < 0 || length < 0 || length > size() - offset)
      throw StorageError(Cat("Cannot read ", url_, ": it ends too early."), url_);
    std::vector<Part> parts = HeldParts();
    std::ranges::move(Fetch(Lacking({{offset, length}}, parts)), std::back_inserter(parts));
    for (const Part& part : parts) {
      const int64_t begin = std::max(offset, part->offset);
      const int64_t end = std::min(offset + length, part->offset + std::ssize(part->bytes));
      if (begin < end)
        std::memcpy(out + (begin - offset), &part->bytes[begin - part->offset], end - begin);
    }
  }

  Prefetched Prefetch(const std::vector<ByteRange>& wanted) const override {
    std::vector<ByteRange> ranges = wanted;
    // Whoever reads such a range says what is wrong with it.
    std::erase_if(ranges, [&](const ByteRange& range) {
      return range.offset < 0 || range.length < 0 || range.length > size() - range.offset;
    });
    const auto parts =
        std::make_shared<const std::vector<Part>>(Fetch(Lacking(ranges, HeldParts())));
    const std::scoped_lock lock(mutex_);
    std::erase_if(prefetched_, [](const auto& part) { return part.expired(); });
    prefetched_.insert(prefetched_.end(), parts->begin(), parts->end());
    return parts;
  }

 private:
  using Part = std::shared_ptr<const ObjectPart>;

  // By ascending offset.
  std::vector<Part> HeldParts() const {
    std::vector<Part> parts = {end_};
    const std::scoped_lock lock(mutex_);
    for (const auto& weak : prefetched_) {
      if (Part part = weak.lock()) parts.push_back(std::move(part));
    }
    std::ranges::sort(parts, {}, &ObjectPart::offset);
    return parts;
  }

  static std::vector<ByteRange> Lacking(const std::vector<ByteRange>& ranges,
                                        const std::vector<Part>& held) {
    std::vector<ByteRange> lacking;
    for (const ByteRange& range : ranges) {
      int64_t at = range.offset;
      for (const Part& part : held) {
        if (part->offset >= RangeEnd(range)) break;
        if (part->offset > at) lacking.push_back({at, part->offset - at});
        at = std::max(at, part->offset + std::ssize(part->bytes));
      }
      if (at < RangeEnd(range)) lacking.push_back({at, RangeEnd(range) - at});
    }
    return lacking;
  }

  // Unlike an open file on a disk, an object can go while it is read.
  ObjectPart Get(ByteRange range) const {
    try {
      return store_->Get(url_, {.range = range}).value();
    } catch (const FileNotFoundError&) {
      throw CorruptTableError(
          Cat("The file ", url_, " is missing. If its snapshot has expired since the table ",
              "was opened, start again from ", Call("refresh"), "; else restore the file."),
          url_);
    }
  }

  std::vector<Part> Fetch(std::vector<ByteRange> ranges) const {
    const std::vector<ByteRange> requests = PlanRequests(std::move(ranges));
    std::vector<Part> parts(requests.size());
    ConcurrentFor(requests.size(), [&](size_t i) {
      ObjectPart part = Get(requests[i]);
      if (part.tag != end_->tag || part.object_size_bytes != size() ||
          part.offset > requests[i].offset ||
          part.offset + std::ssize(part.bytes) < RangeEnd(requests[i])) {
        throw StorageError(
            Cat("The file ", url_, " was replaced while it was in use. Open the table again."),
            url_);
      }
      parts[i] = std::make_shared<const ObjectPart>(std::move(part));
    });
    return parts;
  }

  const std::shared_ptr<ObjectStore> store_;
  const std::string url_;
  const Part end_;
  mutable std::mutex mutex_;
  mutable std::vector<std::weak_ptr<const ObjectPart>> prefetched_;
};

class ObjectOutput : public OutputFile {
 public:
  ObjectOutput(std::shared_ptr<ObjectStore> store, std::string url, int64_t part_bytes,
               std::unique_ptr<Upload> upload)
      : store_(std::move(store)),
        url_(std::move(url)),
        part_bytes_(part_bytes),
        upload_(std::move(upload)) {}

  void Write(std::string_view bytes) override {
    while (std::ssize(buffer_) + std::ssize(bytes) > part_bytes_) {
      const size_t room = part_bytes_ - buffer_.size();
      buffer_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      if (!upload_) upload_ = store_->StartUpload(url_);
      upload_->Add(buffer_);
      buffer_.clear();
    }
    buffer_ += bytes;
  }

  void Close() override {
    if (upload_) {
      upload_->Add(buffer_);
      upload_->Complete();
    } else {
      store_->Put(url_, buffer_);
    }
  }

  int64_t held_bytes() const override { return upload_ ? part_bytes_ : std::ssize(buffer_); }

 private:
  const std::shared_ptr<ObjectStore> store_;
  const std::string url_;
  const int64_t part_bytes_;
  std::string buffer_;
  std::unique_ptr<Upload> upload_;
};

}  // namespace

std::vector<ByteRange> PlanRequests(std::vector<ByteRange> ranges) {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  ranges = JoinRanges(ranges, 0);
  for (int64_t gap = 1 << 10; ranges.size() > kFewRequests && gap <= kMaxGapBytes; gap *= 2)
    ranges = JoinRanges(ranges, gap);
  std::vector<ByteRange> requests;
  for (const ByteRange& range : ranges) {
    for (int64_t at = range.offset; at < RangeEnd(range); at += kPieceBytes)
      requests.push_back({at, std::min(kPieceBytes, RangeEnd(range) - at)});
  }
  return requests;
}

std::shared_ptr<InputFile> OpenObject(std::shared_ptr<ObjectStore> store, const std::string& url,
                                      int64_t last_bytes) {
  return std::make_shared<ObjectInput>(std::move(store), url, last_bytes);
}

std::unique_ptr<OutputFile> CreateObject(std::shared_ptr<ObjectStore> store, std::string url) {
  return std::make_unique<ObjectOutput>(std::move(store), std::move(url), kPartBytes, nullptr);
}

// Some stores want all parts but the last to have one size, so the copy is cut evenly, and the few
// bytes that are left over go with the rest.
std::unique_ptr<OutputFile> CreateObjectFrom(std::shared_ptr<ObjectStore> store, std::string url,
                                             const InputFile& source, int64_t length) {
  constexpr int64_t kSmallestPartBytes = 5 << 20;
  constexpr int64_t kMostCopiedParts = 5000;  // Half of those that an upload may have.
  const auto* object = dynamic_cast<const ObjectInput*>(&source);
  if (object == nullptr || object->tag().empty() || length < kSmallestPartBytes) return nullptr;
  const int64_t count = std::clamp<int64_t>(length / kPartBytes, 1, kMostCopiedParts);
  const int64_t part_bytes = length / count;
  auto upload = store->StartUploadFrom(url, {source.path(), object->tag(), part_bytes, count});
  if (!upload) return nullptr;
  auto output = std::make_unique<ObjectOutput>(std::move(store), std::move(url), part_bytes,
                                               std::move(upload));
  output->Copy(source, count * part_bytes, length % count);
  return output;
}

}  // namespace intarsia
