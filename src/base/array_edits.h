// Changing some rows of an array, and finding the rows in which two differ.
#pragma once

#include <vector>
#include "base/arrays.h"

namespace intarsia {

// New values for some rows, each named once.
struct Layer {
  RowIndices rows;
  ArrayPtr values;
};

// `base` with the layers laid over it, the last on top.
ArrayPtr Overlay(ArrayPtr base, const std::vector<Layer>& layers);

// Ascending. Null equals null and NaN equals NaN; 0.0 is not -0.0.
RowIndices DifferingRows(const arrow::Array& a, const arrow::Array& b);

// These take and give ascending rows.
RowIndices UnionOf(const RowIndices& a, const RowIndices& b);
RowIndices IntersectionOf(const RowIndices& a, const RowIndices& b);
RowIndices Without(const RowIndices& rows, const RowIndices& excluded);

}  // namespace intarsia
