// The columns that a query computes and does not store.
#pragma once

#include "expr/term_parser.h"
#include "scan/time_travel.h"
#include "windows/evaluator.h"
#include "windows/reach.h"

namespace intarsia {

struct ComputedColumns {
  ComputedColumns() = default;
  // An expression may name another, which then hides a stored column of that name. Throws
  // QueryError.
  ComputedColumns(const NamedTexts& texts, const TableState& state, const TableView& view);

  Fields fields;  // Their ids are negative.
  Terms terms;
  Fields inputs;
  Reach back;

  // `columns` are those of `read`, among which are the inputs.
  Arrays Compute(const OrderedRows* rows, const Fields& read, std::span<const ArrayPtr> columns,
                 const Targets& targets,
                 const std::function<std::string(uint32_t place)>& describe) const;
};

}  // namespace intarsia
