#include "windows/computed_columns.h"

#include "base/parallel.h"

namespace intarsia {

ComputedColumns::ComputedColumns(const NamedTexts& texts, const TableState& state,
                                 const TableView& view) {
  if (texts.empty()) return;
  const Fields key = state.key() ? KeyIn(state, view).fields : Fields();
  const TermScope scope{*view.schema,
                        state.zone(),
                        key.empty() ? nullptr : &key[state.key()->index_place()],
                        /*find_other=*/nullptr,
                        /*unit_of_other=*/nullptr,
                        /*may_replace_column=*/true};
  terms = ParseTogether(texts, scope, [](size_t, const TermPtr& term) { return term; });
  for (const TermPtr& term : terms) {
    fields.push_back(
        {-1 - static_cast<int>(fields.size()), texts[fields.size()].first, false, term->type});
    inputs = InputsOf(*term, std::move(inputs));
    back.Include(ReachBack(*term));
  }
}

Arrays ComputedColumns::Compute(const OrderedRows* rows, const Fields& read,
                                std::span<const ArrayPtr> columns, const Targets& targets,
                                const std::function<std::string(uint32_t)>& describe) const {
  const Evaluator evaluator(rows, [&](int id) {
    return columns[std::ranges::find(read, id, &Field::id) - read.begin()];
  });
  Arrays results(terms.size());
  ParallelFor(terms.size(), [&](size_t i) {
    results[i] = evaluator.Compute(fields[i].name, *terms[i], targets, describe);
  });
  return results;
}

}  // namespace intarsia
