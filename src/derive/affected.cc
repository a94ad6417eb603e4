#include "derive/affected.h"

#include <algorithm>

#include "windows/evaluator.h"

namespace intarsia {
namespace {

// Only the rows shortly after a flag can have one in their window.
void FlagFrames(const Window& window, const OrderedRows& rows, const Flags& inside, Flags& flags) {
  Targets near;
  RowIndices flagged = FlaggedRows(inside);
  for (uint32_t next = 0, run = 0; const uint32_t row : flagged) {
    while (rows.entities.ends[run] <= row) ++run;
    const uint32_t end = rows.entities.ends[run];
    const int64_t newest = Saturate(Int128{rows.moments[row].index} + window.steps_back());
    next = std::max(next, row);
    const int64_t limit = window.time > 0 ? rows.moments.FirstAfter({newest, INT64_MAX}, next, end)
                                          : std::min<int64_t>(end, row + window.rows_back() + 1);
    while (next < limit) near.rows.push_back(next++);
  }
  const Frames frames = FramesOf(window, rows, near);
  for (size_t i = 0, first = 0; i < near.rows.size(); ++i) {
    while (first < flagged.size() && flagged[first] < frames.begins[i]) ++first;
    if (first < flagged.size() && flagged[first] < frames.ends[i]) flags[near.rows[i]] = 1;
  }
}

void FlagAfterHoles(const Window& window, const OrderedRows& rows, std::span<const Hole> holes,
                    Flags& flags) {
  for (uint32_t next = 0; const Hole& hole : holes) {
    const int64_t newest = Saturate(Int128{hole.last_index} + window.steps_back());
    const int64_t limit =
        window.time > 0 ? rows.moments.FirstAfter({newest, INT64_MAX}, hole.after, hole.entity_end)
                        : std::min<int64_t>(hole.entity_end, hole.after + window.rows_back());
    for (next = std::max(next, hole.begin); next < limit; ++next) flags[next] = 1;
  }
}

}  // namespace

void AddFlags(Flags& flags, std::span<const uint8_t> more) {
  if (more.empty()) return;
  flags.resize(more.size());
  std::ranges::transform(flags, more, flags.begin(), std::bit_or());
}

RowIndices FlaggedRows(std::span<const uint8_t> flags, uint32_t from) {
  const auto wanted = flags.subspan(std::min<size_t>(from, flags.size()));
  RowIndices rows(wanted.size() - std::ranges::count(wanted, 0));
  for (uint32_t row = from, found = 0; found < rows.size(); ++row) {
    rows[found] = row;
    found += flags[row] != 0 ? 1 : 0;
  }
  return rows;
}

std::vector<Hole> HolesOf(const Region& deleted, const OrderedRows& rows) {
  std::vector<Hole> holes;
  const RowIndices entities = deleted.Find(*rows.keys);
  for (size_t run = 0; run < entities.size(); ++run) {
    if (entities[run] == ByteDictionary::kAbsent) continue;
    const uint32_t end = rows.entities.ends[run];
    for (uint32_t row = rows.entities.begin(run);
         const auto [first, last] : deleted.SpansOf(entities[run])) {
      const uint32_t begin = rows.moments.FirstFrom({first, INT64_MIN}, row, end);
      row = rows.moments.FirstAfter({last, INT64_MAX}, begin, end);
      holes.push_back({begin, row, end, last});
    }
  }
  return holes;
}

std::vector<Hole> HolesBefore(int64_t cutoff, const OrderedRows& rows) {
  std::vector<Hole> holes;
  for (uint32_t begin = 0; const uint32_t end : rows.entities.ends) {
    holes.push_back({begin, rows.moments.FirstFrom({cutoff, INT64_MIN}, begin, end), end,
                     Saturate(Int128{cutoff} - 1)});
    begin = end;
  }
  return holes;
}

Flags Affected(const Term& term, const Disturbance& disturbance) {
  Flags inside = term.kind == Term::Kind::kColumn ? disturbance.changed(term.column.id) : Flags();
  for (const TermPtr& argument : term.arguments) AddFlags(inside, Affected(*argument, disturbance));
  if (term.kind != Term::Kind::kWindow) return inside;

  const OrderedRows& rows = *disturbance.rows;
  Flags flags(rows.size());
  FlagFrames(term.window, rows, inside, flags);
  // A new row moves all those that a lag counts past it.
  Window counted = term.window;
  if (counted.function == Window::Function::kLag)
    counted = {.function = Window::Function::kCount, .rows = counted.rows + 1};
  FlagFrames(counted, rows, {disturbance.inserted.begin(), disturbance.inserted.end()}, flags);
  FlagAfterHoles(term.window, rows, disturbance.holes, flags);
  return flags;
}

}  // namespace intarsia
