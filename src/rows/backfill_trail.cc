#include "rows/backfill_trail.h"

#include "base/array_edits.h"
#include "base/text.h"
#include "iceberg/schema_json.h"

namespace intarsia {
namespace {

// Both have the same rows.
RowIndices RowsThatDiffer(const CellEdits& a, const CellEdits& b, size_t column) {
  RowIndices rows = DifferingRows(*a.values[column], *b.values[column]);
  for (uint32_t& place : rows) place = a.rows[place];
  return rows;
}

ArrayPtr FailureFlags(const Trail::Filled& file, int64_t first_row, const RowIndices& rows) {
  std::vector<uint8_t> flags;
  for (const uint32_t row : rows)
    flags.push_back(std::ranges::binary_search(file.failed_rows, first_row + row) ? 1 : 0);
  return ArrayOf(std::move(flags));
}

}  // namespace

TrailFollower::TrailFollower(const Task& task, const FileReader& reader, const Signature& signature,
                             const BoundFilter& filter)
    : reader_(reader), signature_(signature) {
  const Trail& trail = task.job.trail.value();
  const Fields key = RowKeyOf(*task.table);
  const auto trace = [&](const FileVersions& olds, const OldCells& read) {
    Traced traced = TraceRows(olds, reader, key, task.deletes, read);
    if (!traced.doubtful_key) return std::move(traced.cells);
    throw ConflictError(
        Cat("Another commit has moved rows since version ", trail.start_version, ", and the key ",
            KeyCodec(key).Describe(*traced.doubtful_key), " does not name just one of them. ",
            "Nothing was changed. Run the backfill again."),
        trail.start_version, task.table->version());
  };
  start_ =
      trace(trail.began_with, [&filter, &signature](const FileReader& old, size_t, size_t group) {
        const RowIndices rows = old.Matching(group, filter);
        return CellEdits{rows, TakeRows(old.Columns(group, signature.columns), rows)};
      });
  FileVersions before;
  FileVersions after;
  for (const Trail::Filled& file : trail.filled) {
    before.push_back(file.before);
    after.insert(after.end(), file.after.begin(), file.after.end());
  }
  input_ = trace(before, [&trail, &signature](const FileReader& old, size_t file, size_t group) {
    CellEdits cells = LiveCells(old, group, Concatenated(signature.columns, signature.reads));
    cells.values.push_back(
        FailureFlags(trail.filled[file], old.group(group).first_row, cells.rows));
    return cells;
  });
  const Fields then =
      after.empty() ? Fields() : SchemaFromJson(ParseJson(trail.filled_columns))->fields();
  output_ = trace(after, [then](const FileReader& old, size_t, size_t group) {
    return LiveCells(old, group, then);
  });
}

std::optional<CellEdits> TrailFollower::Fill(size_t group, FunctionCaller& caller) const {
  const auto start = start_(group);
  if (!start) return std::nullopt;
  const size_t assigned = signature_.columns.size();
  Arrays stored = reader_.Columns(group, Concatenated(signature_.columns, signature_.reads));
  const CellEdits now{start->rows, TakeRows(stored, start->rows)};

  // For each column, the rows whose cell no rival has set.
  std::vector<RowIndices> ours;
  RowIndices wanted;
  for (size_t column = 0; column < assigned; ++column) {
    ours.push_back(Without(now.rows, RowsThatDiffer(now, *start, column)));
    wanted = UnionOf(wanted, ours.back());
  }
  if (wanted.empty()) return std::nullopt;

  const auto input = input_(group);
  const auto output = output_(group);
  RowIndices known = input && output
                         ? IntersectionOf(wanted, IntersectionOf(input->rows, output->rows))
                         : RowIndices();
  if (!known.empty()) {
    const CellEdits last = input->Only(known);
    const CellEdits first = start->Only(known);
    const CellEdits present = now.Only(known);
    for (size_t column = 0; column < stored.size(); ++column) {
      // A cell that was a rival's at the last attempt holds no value of ours there.
      known = Without(known, column < assigned
                                 ? IntersectionOf(RowsThatDiffer(last, first, column), ours[column])
                                 : RowsThatDiffer(last, present, column));
    }
  }

  std::vector<CellEdits> results;
  if (!known.empty()) {
    results.push_back(output->Only(known));
    const ArrayPtr flags = input->Only(known).values.back();
    RowIndices failed;
    for (size_t i = 0; i < known.size(); ++i) {
      if (ValuesOf<uint8_t>(*flags)[i] != 0) failed.push_back(known[i]);
    }
    caller.Reuse(std::ssize(known));
    caller.NoteFailed(group, failed);
  }
  if (const RowIndices stale = Without(wanted, known); !stale.empty()) {
    const Arrays reads(stored.begin() + static_cast<ptrdiff_t>(assigned), stored.end());
    results.push_back({stale, caller.Run(group, {stale, TakeRows(reads, stale)}).values});
  }

  CellEdits cells{wanted};
  for (size_t column = 0; column < assigned; ++column) {
    std::vector<Layer> layers;
    for (const CellEdits& result : results) layers.push_back({result.rows, result.values[column]});
    const RowIndices theirs = Without(wanted, ours[column]);
    if (!theirs.empty()) layers.push_back({theirs, TakeRows(stored[column], theirs)});
    cells.values.push_back(TakeRows(Overlay(stored[column], layers), wanted));
  }
  return cells;
}

}  // namespace intarsia
