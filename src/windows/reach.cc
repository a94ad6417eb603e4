#include "windows/reach.h"

#include <algorithm>

namespace intarsia {

void Reach::Include(const Reach& other) {
  steps.resize(std::max(steps.size(), other.steps.size()));
  for (size_t i = 0; i < other.steps.size(); ++i)
    steps[i] = {std::max(steps[i].index, other.steps[i].index),
                std::max(steps[i].rows, other.steps[i].rows)};
}

uint32_t Reach::FirstNeeded(const OrderedRows& rows) const {
  const uint32_t first = rows.entities.begin(rows.entities.ends.size() - 1);
  uint32_t row = rows.size() - 1;
  for (const Step& step : steps) {
    const int64_t oldest = Saturate(Int128{rows.moments[row].index} - step.index);
    row = std::min(rows.moments.FirstFrom({oldest, INT64_MIN}, first, row),
                   static_cast<uint32_t>(std::max<int64_t>(first, row - step.rows)));
  }
  return row;
}

Reach ReachBack(const Term& term) {
  Reach inner;
  for (const TermPtr& argument : term.arguments) {
    if (argument->has_windows) inner.Include(ReachBack(*argument));
  }
  if (term.kind != Term::Kind::kWindow) return inner;
  inner.Then(term.window);
  std::ranges::rotate(inner.steps, inner.steps.end() - 1);
  return inner;
}

Reach ReachForward(const Term& term, const std::function<Reach(int)>& of_column) {
  Reach reach = term.kind == Term::Kind::kColumn ? of_column(term.column.id) : Reach();
  for (const TermPtr& argument : term.arguments) reach.Include(ReachForward(*argument, of_column));
  if (term.kind == Term::Kind::kWindow) reach.Then(term.window);
  return reach;
}

}  // namespace intarsia
