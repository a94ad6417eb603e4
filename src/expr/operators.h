// The operators of expressions. All of these throw TypeFailure.
#pragma once

#include <string>

#include "expr/term.h"

namespace intarsia {

// `symbol` is one of + - * / %.
TermPtr Arithmetic(char symbol, const TermPtr& left, const TermPtr& right);
// `later` minus `earlier`, one of which is a timestamp, in microseconds.
TermPtr Elapsed(const TermPtr& later, const TermPtr& earlier, const TimeZone* zone);
TermPtr Negated(const TermPtr& number);
TermPtr Concatenation(Terms parts, const TimeZone* zone);

// `function` is Arrow's name for it. NaN compares as in a filter.
TermPtr Comparison(const std::string& function, const TermPtr& left, const TermPtr& right,
                   const TimeZone* zone);
// The value, and then its candidates, or the two ends of its range.
TermPtr Membership(Terms terms, const TimeZone* zone);
TermPtr InBetween(Terms terms, const TimeZone* zone);
TermPtr Likeness(const TermPtr& text, const std::string& pattern);
// `word` is "null", "nan", "true" or "false". It is never null.
TermPtr IsTest(const TermPtr& term, const std::string& word);

// `function` is "and_kleene", "or_kleene" or "invert".
TermPtr Logic(const std::string& function, Terms conditions);
// The arguments are as for Term::Kind::kCase.
TermPtr CaseTerm(Terms arguments, const TimeZone* zone);

// The term, which `fits` or is a bare NULL, in `type`. `wanted` describes what fits.
TermPtr Requiring(const TermPtr& term, bool fits, const Type& type, std::string_view wanted);
// A number stays as it is.
TermPtr RequiringNumber(const TermPtr& term);

}  // namespace intarsia
