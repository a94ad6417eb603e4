// The functions of windows, over ranges of rows that only move forward.
#pragma once

#include "expr/term.h"

namespace intarsia {

// Each window is the rows [begins[i], ends[i]). Neither list ever falls.
struct Frames {
  RowIndices begins;
  RowIndices ends;
};

// One result for each frame, in linear time. A value has no effect on the results of frames that do
// not hold it. Throws ValueFailure.
ArrayPtr OverFrames(const Term& window, const ArrayPtr& values, Frames frames);

}  // namespace intarsia
