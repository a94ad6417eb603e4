#include "catalog/metadata_folder.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/bytes.h"
#include "base/compression.h"
#include "intarsia/catalog.h"
#include "intarsia/object_store.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

[[noreturn]] void ThrowNoTable(const std::string& location) {
  TableNotFoundError error(
      Cat("There is no Iceberg table at ", location,
          IsWebAddress(location) ? ": over HTTP, its metadata/version-hint.text must name a "
                                   "version. Check the address."
                                 : ": no metadata file was found. Check the path."),
      location);
  error.set_table_root(location);
  throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

std::vector<std::string> NamesFromHint(Storage& storage, const std::string& folder) {
  const auto hint = ReadHint(storage, folder);
  if (!hint) return {};
  std::vector<std::string> names = {kVersionHintName};
  auto newest = FindVersionFile(storage, folder, *hint);
  for (uint64_t next = *hint + 1; auto later = FindVersionFile(storage, folder, next); ++next)
    newest = later;
  if (newest) names.push_back(BaseName(newest->path));
  return names;
}

// Manifests outnumber versions, and ours lie between those that begin with a digit and with "v".
std::vector<std::string> NamesOfVersions(ObjectStore& store, const std::string& folder) {
  std::array<std::vector<ListedObject>, 2> parts;
  ConcurrentFor(2, [&](size_t i) {
    parts.at(i) = i == 0 ? store.List(folder, "v", "w") : store.List(folder, "", ":");
  });
  std::vector<std::string> names;
  for (const ListedObject& object : parts | std::views::join) {
    if (ParentOf(object.url) == folder) names.push_back(BaseName(object.url));
  }
  return names;
}

std::vector<std::string> NamesInMetadataFolder(Storage& storage, const std::string& folder) {
  if (storage.object_store() == nullptr) return storage.List(folder);
  return IsWebAddress(folder) ? NamesFromHint(storage, folder)
                              : NamesOfVersions(*storage.object_store(), folder);
}

}  // namespace

bool IsMetadataFileName(std::string_view name) {
  return !name.starts_with('.') &&
         (name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz"));
}

std::optional<MetadataName> ParseMetadataName(std::string_view name) {
  if (!IsMetadataFileName(name)) return std::nullopt;
  const bool from_catalog = !name.starts_with('v');
  const std::string_view rest = name.substr(from_catalog ? 0 : 1);
  const size_t digits = rest.find_first_not_of("0123456789");
  const auto number = ParseInteger(rest.substr(0, digits));
  const std::string_view suffix = rest.substr(digits);
  // A bare UUID may begin with eight digits and a dash, but then no second UUID follows.
  const bool is_bare_uuid = digits == 8 && rest.find('.') == 36;
  const bool fits = from_catalog
                        ? suffix.starts_with('-') && !is_bare_uuid
                        : suffix.starts_with(".metadata.") || suffix.starts_with(".gz.metadata.");
  if (!number || !fits) return std::nullopt;
  return MetadataName{std::string(name), static_cast<uint64_t>(*number) + (from_catalog ? 1 : 0),
                      from_catalog};
}

std::string MetadataPath(const std::string& folder, uint64_t version) {
  return Cat(folder, "/v", version, ".metadata.json");
}

std::optional<VersionFile> FindVersionFile(Storage& storage, const std::string& folder,
                                           uint64_t version) {
  std::array<std::optional<VersionFile>, 3> found;
  const auto look = [&](size_t i, const char* suffix) {
    return [&, i, suffix] {
      const std::string path = Cat(folder, "/v", version, suffix);
      if (const auto status = storage.Stat(path)) found.at(i) = {path, *status};
    };
  };
  InOneRoundTrip(storage, {look(0, ".metadata.json"), look(1, ".gz.metadata.json"),
                           look(2, ".metadata.json.gz")});
  return found[0] ? found[0] : found[1] ? found[1] : found[2];
}

std::optional<std::string> ReadIfNewest(Storage& storage, const std::string& folder,
                                        uint64_t version) {
  bool has_successor = false;
  std::optional<uint64_t> hint;
  std::string text;
  try {
    InOneRoundTrip(
        storage,
        {[&] { has_successor = FindVersionFile(storage, folder, version + 1).has_value(); },
         [&] { hint = ReadHint(storage, folder); },
         [&] { text = ReadMetadataText(storage, MetadataPath(folder, version)); }});
  } catch (const FileNotFoundError&) {
    return std::nullopt;
  }
  return !has_successor && hint == version ? std::optional(std::move(text)) : std::nullopt;
}

bool HasFilesOfCatalog(Storage& storage, const std::string& folder) {
  const auto is_theirs = [](const std::string& name) {
    return !name.starts_with('v') && ParseMetadataName(name);
  };
  if (storage.object_store() == nullptr)
    return std::ranges::any_of(storage.List(folder), is_theirs);
  return std::ranges::any_of(storage.object_store()->List(folder, "", ":"), is_theirs,
                             [](const ListedObject& object) { return BaseName(object.url); });
}

MetadataListing::MetadataListing(Storage& storage, std::string folder)
    : folder_(std::move(folder)) {
  for (const std::string& name : NamesInMetadataFolder(storage, folder_)) {
    if (auto parsed = ParseMetadataName(name)) files_.push_back(*std::move(parsed));
    if (name == kVersionHintName) has_hint_ = true;
  }
  std::ranges::sort(files_, {}, &MetadataName::version);
}

MetadataListing MetadataListing::Find(Storage& storage, const std::string& location) {
  MetadataListing below(storage, location + "/metadata");
  if (!below.files().empty()) return below;
  MetadataListing here(storage, location);
  if (here.files().empty()) ThrowNoTable(location);
  return here;
}

const MetadataName& MetadataListing::Newest() const {
  if (files_.empty()) ThrowNoTable(ParentOf(folder_));
  const MetadataName& newest = files_.back();
  const MetadataName* rival = nullptr;
  if (files_.size() > 1 && files_[files_.size() - 2].version == newest.version) {
    rival = &files_[files_.size() - 2];
  }
  // A catalog does not see vN files, so a commit of its own at or above the first is a branch.
  const MetadataName* last_by_path = nullptr;
  const MetadataName* last_by_catalog = nullptr;
  uint64_t first_by_path = UINT64_MAX;
  for (const MetadataName& file : files_) {
    (file.from_catalog ? last_by_catalog : last_by_path) = &file;
    if (!file.from_catalog) first_by_path = std::min(first_by_path, file.version);
  }
  if (rival == nullptr && last_by_catalog != nullptr && last_by_catalog->version >= first_by_path) {
    rival = newest.from_catalog ? last_by_path : last_by_catalog;
  }
  if (rival == nullptr) return newest;
  throw CorruptTableError(
      Cat("The table has forked: ", PathOf(*rival), " and ", PathOf(newest),
          " both claim to be its newest state. Open either file by its path to read it, and move "
          "the metadata files of the unwanted branch out of the folder."),
      folder_);
}

std::string ReadMetadataText(Storage& storage, const std::string& path) {
  std::string bytes = storage.ReadAll(path);
  if (!bytes.starts_with("\x1F\x8B")) return bytes;
  return WhileReading("metadata file", path, [&] { return Decompress(Compression::kGzip, bytes); });
}

std::optional<uint64_t> ReadHint(Storage& storage, const std::string& folder) {
  try {
    const int64_t number =
        ParseInteger(Trim(storage.ReadAll(Cat(folder, "/", kVersionHintName)))).value_or(-1);
    return number >= 0 ? std::optional<uint64_t>(number) : std::nullopt;
  } catch (const FileNotFoundError&) {
    return std::nullopt;
  }
}

// Two writers can replace the hint out of order, so each looks again after its own write.
void AdvanceHint(const std::shared_ptr<Storage>& storage, const std::string& folder,
                 uint64_t committed) {
  // Hadoop refuses a local file that does not match the checksum beside it.
  const std::string checksum = folder + "/.version-hint.text.crc";
  if (!storage->traits().has_round_trips && storage->Stat(checksum)) storage->Delete(checksum);
  const std::string path = Cat(folder, "/", kVersionHintName);
  uint64_t version = committed;
  for (int round = 0; round < 100; ++round) {
    uint64_t hint = 0;
    InOneRoundTrip(*storage, {[&] {
                                while (storage->Stat(MetadataPath(folder, version + 1))) ++version;
                              },
                              [&] { hint = ReadHint(*storage, folder).value_or(0); }});
    if (hint >= version) return;
    // The hint must not outlive a crash that a rival's unsynced version does not.
    if (version != committed) storage->SyncFolder(folder);
    if (storage->object_store() == nullptr) {
      storage->Replace(path, std::to_string(version));
    } else if (!storage->object_store()->PutSoon(path, std::to_string(version),
                                                 [=] { AdvanceHint(storage, folder, version); })) {
      return;
    }
  }
}

std::optional<uint64_t> ReadVersionHint(const std::string& location, Storage& storage) {
  const std::string path = AbsolutePath(location);
  const auto below = ReadHint(storage, path + "/metadata");
  return below ? below : ReadHint(storage, path);
}

std::string FindLatestMetadata(const std::string& location, Storage& storage) {
  const auto listing = MetadataListing::Find(storage, AbsolutePath(location));
  return listing.PathOf(listing.Newest());
}

std::string ReadMetadataFile(const std::string& path, Storage& storage) {
  std::string text = ReadMetadataText(storage, AbsolutePath(path));
  ParseTableMetadata(text, path);
  return text;
}

}  // namespace intarsia
