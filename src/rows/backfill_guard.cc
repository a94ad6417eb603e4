#include "rows/backfill_guard.h"

#include <numeric>

#include "base/array_edits.h"
#include "base/parallel.h"
#include "base/row_hash.h"
#include "base/text.h"
#include "edit/cell_guard.h"
#include "patch/patch_set.h"
#include "scan/file_reader.h"
#include "scan/locate.h"

namespace intarsia {
namespace {

class BackfillGuard {
 public:
  BackfillGuard(const TableStatePtr& now, const Job& job)
      : now_(now), job_(job), deletes_(now), filter_(job.filter, now->schema(), now->zone()) {
    for (const auto& [id, name] : job.columns)
      assigned_.push_back(*now->schema().FindRoute(id)->field);
  }

  void Check(const FileVersions& fresh) {
    const auto start = now_->metadata().FindSnapshot(job_.start_snapshot_id);
    if (!start && job_.start_snapshot_id != 0)
      throw Conflict("the version that it began with has expired");
    const FileVersions before = PlanFiles(*now_, start);
    const FileVersions after = PlanFiles(*now_, now_->current_snapshot());
    gone_ = VersionsNotIn(before, after);
    added_ = VersionsNotIn(after, before);
    to_fill_ = VersionsNotIn(fresh, before);
    if (now_->key()) {
      CompareByKey();
    } else {
      CompareFiles();
    }
  }

 private:
  ConflictError Conflict(const std::string& cause) const {
    return ConflictError(
        Cat("The backfill cannot go on from version ", job_.start_version, " to ", now_->version(),
            ": ", cause, ". Nothing was changed. Run it again, with a filter that leaves out the ",
            "rows which are to keep their values."),
        job_.start_version, now_->version());
  }

  void CompareByKey() {
    const CellGuard guard{now_->key()->fields, assigned_,
                          [&](const std::string& cause) { return Conflict(cause); }};
    // Each row brings along whether the filter chose it.
    const auto old_rows = [&](const FileReader& reader, size_t, size_t group) {
      std::vector<uint8_t> was_chosen(reader.group(group).rows);
      for (const uint32_t row : reader.Matching(group, filter_)) was_chosen[row] = 1;
      const RowIndices live = reader.LiveRows(group).value_or(RowsExcept(reader.group(group).rows));
      return guard.WithOldValues(reader, group,
                                 {live, {TakeRows(ArrayOf(std::move(was_chosen)), live)}});
    };
    const Located located = LocateRows(
        KeyCodec(guard.key), GroupByGroup(gone_, deletes_, old_rows),
        [&](const Predicate&) { return added_; }, deletes_);
    std::map<std::string, FileCells> files;
    std::set<std::string> to_fill;
    for (const FileVersion& version : to_fill_) {
      files[version.Identity()].version = version;
      to_fill.insert(version.Identity());
    }
    for (const FileCells& file : located.files) files[file.version.Identity()] = file;
    for (const auto& entry : files) {
      const FileReader reader(entry.second.version, deletes_);
      const CellSource& joined = entry.second.cells;
      ParallelFor(reader.group_count(), [&](size_t group) {
        const auto old = joined ? joined(group) : std::nullopt;
        RowIndices chosen;
        for (size_t i = 0; old && i < old->rows.size(); ++i) {
          if (ValuesOf<uint8_t>(*old->values[0])[i] != 0) chosen.push_back(old->rows[i]);
        }
        if (to_fill.contains(entry.first))
          chosen = UnionOf(chosen, reader.Matching(group, filter_));
        guard.Check(reader, group, old, chosen);
      });
    }
  }

  struct Content {
    uint64_t hash = 0;  // Of the assigned columns, row by row.
    bool has_values = false;
  };

  Content ContentOf(const FileVersion& version) {
    const FileReader reader(version, deletes_);
    Content content;
    for (const Field& field : assigned_) {
      for (size_t group = 0; group < reader.group_count(); ++group) {
        CheckInterrupt();
        const ArrayPtr values = reader.Column(group, field);
        const std::vector<uint64_t> hashes = HashValues(values);
        content.hash = std::accumulate(hashes.begin(), hashes.end(), content.hash, ChainHash);
        content.has_values = content.has_values || values->null_count() < values->length();
      }
    }
    return content;
  }

  // With no key, a file's cells are known to be unchanged only if an old file had the very same, or
  // if there are no values to lose on either side.
  void CompareFiles() {
    std::multimap<uint64_t, bool> unpaired;
    for (const FileVersion& version : gone_) {
      const Content content = ContentOf(version);
      unpaired.emplace(content.hash, content.has_values);
    }
    bool is_any_new = false;
    bool has_values = false;
    for (const FileVersion& version : to_fill_) {
      const Content content = ContentOf(version);
      if (unpaired.extract(content.hash)) continue;
      is_any_new = true;
      has_values = has_values || content.has_values;
    }
    for (const auto& [hash, had_values] : unpaired) has_values = has_values || had_values;
    if (is_any_new && has_values) {
      throw Conflict(Cat("another commit may have changed ", ListNames(NamesOf(assigned_)),
                         ", and the table has no index to tell in which rows"));
    }
  }

  TableStatePtr now_;
  const Job& job_;
  DeleteLoader deletes_;
  BoundFilter filter_;
  Fields assigned_;
  FileVersions gone_;
  FileVersions added_;
  FileVersions to_fill_;
};

}  // namespace

FileChanges RequireUnchangedCells(const Task& task) {
  BackfillGuard(task.table, task.job).Check(task.versions);
  return {};
}

}  // namespace intarsia
