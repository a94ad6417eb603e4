// Which rows of a block may get another value of an expression.
#pragma once

#include <functional>
#include <vector>

#include "expr/term.h"
#include "series/ordered_rows.h"
#include "series/region.h"

namespace intarsia {

// One for each row, or none at all if no row is flagged.
using Flags = std::vector<uint8_t>;

void AddFlags(Flags& flags, std::span<const uint8_t> more);
RowIndices FlaggedRows(std::span<const uint8_t> flags, uint32_t from = 0);

// Rows of one entity are missing among those in [begin, after), and just before `after`.
struct Hole {
  uint32_t begin;
  uint32_t after;
  uint32_t entity_end;
  int64_t last_index;
};

std::vector<Hole> HolesOf(const Region& deleted, const OrderedRows& rows);
// Before each entity's rows.
std::vector<Hole> HolesBefore(int64_t cutoff, const OrderedRows& rows);

struct Disturbance {
  const OrderedRows* rows;  // Null if there are no windows.
  std::span<const uint8_t> inserted;
  std::span<const Hole> holes;
  std::function<Flags(int column_id)> changed;
};

// Apart from the inserted rows themselves.
Flags Affected(const Term& term, const Disturbance& disturbance);

}  // namespace intarsia
