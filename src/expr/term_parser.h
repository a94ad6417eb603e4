// The text of expressions.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/term.h"
#include "expr/time_counts.h"
#include "intarsia/errors.h"

namespace intarsia {

// What the names in an expression mean.
struct TermScope {
  const Schema& schema;
  const TimeZone* zone = nullptr;
  const Field* index = nullptr;  // Without one, there are no windows.
  // It is asked first about each name, and gives null for one that is left to the schema.
  std::function<TermPtr(const std::string& name)> find_other;
  // For a name that it has found, what TimeCounts::UnitOfResult gave.
  std::function<int64_t(const std::string& name)> unit_of_other;
  // Whether an expression's own name means the stored column, and is no cycle.
  bool may_replace_column = false;
};

struct ParsedTerm {
  TermPtr term;
  // The text, with # and the field id in place of each of the schema's names.
  std::string by_ids;
  TimeCounts counts;
};

// Throws QueryError, which names the column `name` and the position.
ParsedTerm ParseTerm(const std::string& name, std::string_view text, const TermScope& scope);

// The text with today's names again. Throws QueryError if the schema lacks one of the ids.
std::string WithNames(const std::string& name, std::string_view by_ids, const Schema& schema);

// The most definitions that may each need the next.
inline constexpr size_t kMaxChain = 32;

QueryError CycleError(const std::vector<std::string>& names);

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

// Parses expressions that may name each other, and gives their terms in their order. `stand_in`
// gives what stands for one of them inside another. Throws QueryError, also for a cycle.
Terms ParseTogether(const NamedTexts& texts, const TermScope& scope,
                    const std::function<TermPtr(size_t number, const TermPtr& term)>& stand_in);

}  // namespace intarsia
