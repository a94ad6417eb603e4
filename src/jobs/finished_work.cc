#include "jobs/finished_work.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include "base/hash.h"
#include "base/ipc.h"
#include "base/settings.h"
#include "base/status.h"
#include "catalog/side_files.h"
#include "storage/requests.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

constexpr const char* kFailedKey = "failed";

std::string Checksum(const std::string& key, std::string_view bytes) {
  std::string sum;
  PutFixed(sum, HashBytes(key));
  PutFixed(sum, HashBytes(bytes));
  return sum;
}

// An Arrow stream of one batch, and a checksum.
std::string EncodeRecord(const std::string& key, const Arrays& columns) {
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(arrow::ipc::WriteRecordBatchStream({BatchOf(columns, columns[0]->length())}, IpcWriting(),
                                           sink.get()));
  const std::string bytes = Unwrap(sink->Finish())->ToString();
  return bytes + Checksum(key, bytes);
}

}  // namespace

std::string FinishedWork::Folder() const { return "resume/" + resume_.value(); }

std::string FinishedWork::RecordName(const std::string& key) const {
  return Cat(Folder(), "/", Hex(Checksum(key, "").substr(0, 8)), ".arrow");
}

std::optional<Arrays> FinishedWork::ReadRecord(const std::string& key) const {
  auto bytes = ReadSideFile(*state_, RecordName(key));
  if (!bytes || bytes->size() < 16) return std::nullopt;
  const std::string sum = bytes->substr(bytes->size() - 16);
  bytes->resize(bytes->size() - 16);
  if (sum != Checksum(key, *bytes)) return std::nullopt;

  const auto input =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(*std::move(bytes)));
  return Unwrap(Unwrap(arrow::ipc::RecordBatchStreamReader::Open(input, IpcReading()))->Next())
      ->columns();
}

bool FinishedWork::Has(const std::string& key) {
  if (!known_.contains(key) && resume_ && ReadRecord(key)) known_[key] = 0;
  return known_.contains(key);
}

void FinishedWork::Put(const std::string& key, Arrays columns) {
  if (resume_)
    state_->storage().Replace(SidePath(*state_, RecordName(key)), EncodeRecord(key, columns));
  known_[key] = resume_ ? 0 : kept_.Add(std::move(columns));
}

Arrays FinishedWork::Get(const std::string& key) const {
  auto columns = resume_ ? ReadRecord(key) : kept_.Read(known_.at(key));
  if (!columns) {
    const std::string path = SidePath(*state_, RecordName(key));
    throw StorageError(
        Cat("The resume record ", path,
            " was removed or damaged meanwhile. Nothing was changed. Run the backfill again."),
        path);
  }
  return *std::move(columns);
}

std::optional<std::vector<std::string>> FinishedWork::ListedPaths(const std::string& folder) const {
  std::vector<std::string> paths;
  try {
    for (const std::string& name : state_->storage().List(folder))
      paths.push_back(Cat(folder, "/", name));
  } catch (const StorageError&) {
    if (!state_->storage().traits().has_policies) throw;
    return std::nullopt;
  }
  return paths;
}

std::vector<std::string> FinishedWork::KnownPaths() const {
  std::vector<std::string> paths;
  for (const auto& [key, place] : known_) paths.push_back(SidePath(*state_, RecordName(key)));
  return paths;
}

void MarkingFailure(FinishedWork& finished, const std::function<void()>& call) {
  const auto mark = [&] {
    if (finished.resume()) finished.Put(kFailedKey, {ArrayOf<int64_t>({0})});
  };
  try {
    call();
  } catch (const InputError&) {
    mark();
    throw;
  } catch (const SchemaMismatchError&) {
    mark();
    throw;
  }
}

void FinishedWork::ClearIfFailed() {
  if (!Has(kFailedKey)) return;
  // The mark goes last, and a failure is an error, so that no result outlives it.
  const std::string mark = SidePath(*state_, RecordName(kFailedKey));
  auto paths = ListedPaths(SidePath(*state_, Folder())).value_or(std::vector<std::string>());
  std::erase(paths, mark);
  DeleteAll(state_->storage(), paths);
  DeleteAll(state_->storage(), {mark});
  known_.clear();
}

void FinishedWork::Clear() const {
  if (!resume_) return;
  const std::string folder = SidePath(*state_, Folder());
  try {
    std::vector<std::string> paths = ListedPaths(folder).value_or(KnownPaths());
    paths.push_back(folder);
    DeleteAll(state_->storage(), paths);
  } catch (const StorageError& cause) {
    Warn(Cat("The call's resume records were left behind. ", cause.what()));
  }
}

void FinishedWork::ClearIfUnlistable() const {
  if (resume_ && !known_.empty() && !ListedPaths(SidePath(*state_, Folder() + "/none")))
    DeleteAll(state_->storage(), KnownPaths());
}

}  // namespace intarsia
