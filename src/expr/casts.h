// Changing the type of a term, as DuckDB does. All of these throw TypeFailure.
#pragma once

#include "expr/term.h"

namespace intarsia {

inline bool IsInteger(const Type& type) {
  return type.id == TypeId::kInt || type.id == TypeId::kLong;
}
inline bool IsNumber(const Type& type) {
  return type.id >= TypeId::kInt && type.id <= TypeId::kDecimal;
}
inline bool IsDateOrTimestamp(const Type& type) {
  return type.id == TypeId::kDate || type.is_timestamp();
}

// The decimal that holds all values of an integer type. A decimal stays.
Type AsDecimal(const Type& type);

// Times with no zone are on the clocks of `zone`.
TermPtr CastTerm(const TermPtr& term, const Type& type, const TimeZone* zone);

// The terms in the one type that holds them all.
Terms InCommonType(Terms terms, const TimeZone* zone);

// A date or a timestamp as the clocks of the zone show it. Its type has no zone.
TermPtr OnClock(const TermPtr& term, const TimeZone* zone);

}  // namespace intarsia
