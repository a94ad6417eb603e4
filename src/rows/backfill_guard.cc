#include "rows/backfill_guard.h"

#include <map>
#include <numeric>

#include "base/parallel.h"
#include "base/row_hash.h"
#include "base/text.h"
#include "scan/file_reader.h"

namespace intarsia {
namespace {

struct AssignedCells {
  uint64_t hash = 0;  // Row by row.
  bool has_values = false;
};

AssignedCells ReadAssigned(const FileVersion& version, const Fields& assigned,
                           DeleteLoader& deletes) {
  const FileReader reader(version, deletes);
  AssignedCells cells;
  for (const Field& field : assigned) {
    for (size_t group = 0; group < reader.group_count(); ++group) {
      CheckInterrupt();
      const ArrayPtr values = reader.Column(group, field);
      const std::vector<uint64_t> hashes = HashValues(values);
      cells.hash = std::accumulate(hashes.begin(), hashes.end(), cells.hash, ChainHash);
      cells.has_values = cells.has_values || values->null_count() < values->length();
    }
  }
  return cells;
}

}  // namespace

// A file's cells are known to be unchanged only if an old file had the very same, or if there are
// no values to lose on either side.
FileChanges RequireUnchangedCells(const Task& task) {
  const Trail& trail = task.job.trail.value();
  Fields assigned;
  for (const auto& [id, name] : task.job.columns)
    assigned.push_back(*task.table->schema().FindRoute(id)->field);
  std::multimap<uint64_t, bool> unpaired;
  for (const FileVersion& version : trail.began_with) {
    const AssignedCells cells = ReadAssigned(version, assigned, task.deletes);
    unpaired.emplace(cells.hash, cells.has_values);
  }
  bool is_any_new = false;
  bool has_values = false;
  for (const FileVersion& version : task.versions) {
    const AssignedCells cells = ReadAssigned(version, assigned, task.deletes);
    if (unpaired.extract(cells.hash)) continue;
    is_any_new = true;
    has_values = has_values || cells.has_values;
  }
  for (const auto& [hash, had_values] : unpaired) has_values = has_values || had_values;
  if (!is_any_new || !has_values) return {};
  throw ConflictError(
      Cat("The backfill cannot go on from version ", trail.start_version, " to ",
          task.table->version(), ": another commit may have changed ", ListNames(NamesOf(assigned)),
          ", and the table has no key to tell in which rows. Nothing was changed. Run it again, ",
          "with a filter that leaves out the rows which are to keep their values."),
      trail.start_version, task.table->version());
}

}  // namespace intarsia
