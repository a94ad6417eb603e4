#include "catalog/rival_catalog.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/old_versions.h"
#include "iceberg/metadata.h"
#include "intarsia/errors.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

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
  auto text = ReadUnlessPruned(storage, path);
  return text ? ParseTableMetadata(*std::move(text), path) : nullptr;
}

}  // namespace

void ThrowOwnedByCatalog(const std::string& root) {
  throw UnsupportedError(
      Cat("The table at ", root, " belongs to a catalog, which would not see a change made by ",
          "path. Nothing was changed. Open it through that catalog with ",
          Call("Table.from_pyiceberg"), ". ", "If no catalog uses it any more, adopt it with ",
          Call("upgrade"), "."),
      root);
}

void RefuseLaterCatalogCommits(Storage& storage, const MetadataListing& listing) {
  const std::vector<std::string> paths = TellingFiles(listing);
  if (paths.empty()) return;
  // The files of a catalog that the table was adopted from are older than all of ours.
  std::shared_ptr<const TableMetadata> oldest;
  for (const MetadataName& file : listing.files()) {
    if (!oldest && !file.from_catalog) oldest = ReadListed(storage, listing.PathOf(file));
  }
  for (const std::string& path : paths) {
    const auto theirs = oldest ? ReadListed(storage, path) : nullptr;
    if (!theirs || theirs->last_updated_ms <= oldest->last_updated_ms) continue;
    throw UnsupportedError(
        Cat("A catalog has committed ", path, ", which a handle on the folder does not see. ",
            "Nothing was changed. Open the table through that catalog with ",
            Call("Table.from_pyiceberg"), "."),
        path);
  }
}

void RefuseFolderOfAnotherTable(Storage& storage, const StoredTable& table) {
  const auto name = ParseMetadataName(BaseName(table.metadata_location));
  if (!name || !name->from_catalog) return;
  const MetadataListing listing(storage, ParentOf(table.metadata_location));
  for (const std::string& path : TellingFiles(listing)) {
    const auto theirs = ReadListed(storage, path);
    if (!theirs || theirs->uuid == table.metadata->uuid) continue;
    throw UnsupportedError(
        Cat(path, " belongs to another table, whose files may lie in this folder too. ",
            "Nothing was deleted. If that table was dropped, delete its metadata files."),
        path);
  }
}

}  // namespace intarsia
