#include "maintain/shared_folder.h"

#include "base/text.h"
#include "catalog/metadata_folder.h"
#include "intarsia/errors.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

bool IsNamedByCatalog(const TableState& state) {
  const auto name = ParseMetadataName(BaseName(state.stored().metadata_location));
  return name && name->from_catalog;
}

// One table's files are numbered without a gap. So a second table's lie at one end of the listing,
// or repeat a number.
std::vector<std::string> TellingFiles(const MetadataListing& listing) {
  std::vector<MetadataName> names = listing.files();
  std::erase_if(names, [](const MetadataName& name) { return !name.from_catalog; });
  std::vector<std::string> paths;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == 0 || i + 1 == names.size() || names[i - 1].version == names[i].version ||
        names[i + 1].version == names[i].version) {
      paths.push_back(listing.PathOf(names[i]));
    }
  }
  return paths;
}

// Null if it was pruned since the listing.
std::shared_ptr<const TableMetadata> ReadListed(Storage& storage, const std::string& path) {
  try {
    return ParseTableMetadata(ReadMetadataText(storage, path), path);
  } catch (const FileNotFoundError&) {
    return nullptr;
  }
}

}  // namespace

void RefuseLaterCatalogCommits(const TableState& state) {
  if (IsNamedByCatalog(state)) return;
  Storage& storage = state.storage();
  const MetadataListing listing(storage, ParentOf(state.stored().metadata_location));
  const std::vector<std::string> paths = TellingFiles(listing);
  if (paths.empty()) return;
  // The files of a catalog that the table was adopted from are older than all of ours.
  const auto first = std::ranges::find(listing.files(), false, &MetadataName::from_catalog);
  const auto oldest =
      first == listing.files().end() ? nullptr : ReadListed(storage, listing.PathOf(*first));
  for (const std::string& path : paths) {
    const auto theirs = ReadListed(storage, path);
    if (!theirs || theirs->last_updated_ms <= (oldest ? *oldest : state.metadata()).last_updated_ms)
      continue;
    throw UnsupportedError(Cat("A catalog has committed ", path,
                               ", which this handle does not see. Nothing was deleted. ",
                               "Open the table through that catalog."),
                           path);
  }
}

void RefuseFolderOfAnotherTable(const TableState& state) {
  if (!IsNamedByCatalog(state)) return;
  const MetadataListing listing(state.storage(), ParentOf(state.stored().metadata_location));
  for (const std::string& path : TellingFiles(listing)) {
    const auto theirs = ReadListed(state.storage(), path);
    if (!theirs || theirs->uuid == state.metadata().uuid) continue;
    throw UnsupportedError(
        Cat(path, " belongs to another table, whose files may lie in this folder too. ",
            "Nothing was deleted. If that table was dropped, delete its metadata files."),
        path);
  }
}

}  // namespace intarsia
