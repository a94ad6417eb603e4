#include "commit/claims.h"

#include "base/clock.h"
#include "base/text.h"
#include "catalog/side_files.h"
#include "intarsia/errors.h"
#include "storage/folder_lock.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

constexpr const char* kClaimsFolder = "claims";

}  // namespace

void ClaimFile(const TableState& state, const std::string& canonical_path, StagedFiles& staged) {
  Storage& storage = state.storage();
  if (!IsInside(canonical_path, storage.Canonical(state.root()))) return;
  const std::string claim = SidePath(state, Cat(kClaimsFolder, "/", RandomUuid()));
  staged.Adopt({claim});
  // Vacuum reads the claims while it holds this lock alone.
  const auto lock =
      LockFolder(storage, ParentOf(state.stored().metadata_location), LockMode::kShared);
  const auto output = storage.Create(claim);
  output->Write(canonical_path);
  output->Close();
}

std::map<std::string, std::string> ReadClaims(const TableState& state) {
  const std::string folder = SidePath(state, kClaimsFolder);
  std::map<std::string, std::string> claims;
  for (const std::string& name : state.storage().List(folder)) {
    const std::string path = Cat(folder, "/", name);
    try {
      claims.emplace(path, state.storage().ReadAll(path));
    } catch (const FileNotFoundError&) {  // NOLINT(bugprone-empty-catch): its append has ended.
    }
  }
  return claims;
}

}  // namespace intarsia
