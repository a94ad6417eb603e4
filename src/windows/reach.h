// How far from a row the rows lie that it rests on, or that rest on it.
#pragma once

#include <vector>

#include "expr/term.h"
#include "series/ordered_rows.h"

namespace intarsia {

// Steps that are taken one after another. Each goes so far along the index, or so many rows,
// whichever is further. Their order matters, since rows lie unevenly in time.
struct Reach {
  struct Step {
    int64_t index = 0;
    int64_t rows = 0;
  };
  std::vector<Step> steps;

  // Goes at least as far as `other` too.
  void Include(const Reach& other);
  void Then(const Window& window) { steps.push_back({window.steps_back(), window.rows_back()}); }

  // The first row that the last of `rows`, or any later row of its entity, may rest on.
  uint32_t FirstNeeded(const OrderedRows& rows) const;
};

// Back from a row to all that the term reads for it.
Reach ReachBack(const Term& term);
// Forward from a change to all rows whose value of the term it can alter. `of_column` gives the
// reach of the change in each column that the term reads.
Reach ReachForward(const Term& term, const std::function<Reach(int id)>& of_column);

}  // namespace intarsia
