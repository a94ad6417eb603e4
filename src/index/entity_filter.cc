#include "index/entity_filter.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <algorithm>
#include "base/status.h"
#include "iceberg/convert.h"
#include "iceberg/literal.h"
#include "keys/buckets.h"

namespace intarsia {

namespace {

SchemaMismatchError Misfit(const arrow::Scalar& constant, const Field& column) {
  const char* advice = arrow::is_string(constant.type->id()) && column.type.is_timestamp()
                           ? " Write a time as 2026-03-01 or 2026-03-01T12:00."
                       : column.type.is_zoned()     ? " Give a time with a zone."
                       : column.type.is_timestamp() ? " Give a time with no zone."
                                                    : "";
  return SchemaMismatchError(Cat("'", constant.ToString(), "' is no value of the column '",
                                 column.name, "', of the type ", ToString(column.type), ".",
                                 advice));
}

Value ValueOfConstant(const std::shared_ptr<arrow::Scalar>& constant, const Field& column) {
  if (!constant || !constant->is_valid)
    throw SchemaMismatchError(Cat("The key column '", column.name, "' is never null."));
  if (arrow::is_string(constant->type->id()) && column.type.id != TypeId::kString) {
    const auto typed = TypeLiteral({Literal::Kind::kString, constant->ToString()}, column.type);
    if (typed && typed->fit == TypedLiteral::Fit::kExact) return typed->value;
    throw Misfit(*constant, column);
  }
  const ArrayPtr given = Unwrap<InputError>(arrow::MakeArrayFromScalar(*constant, 1));
  try {
    return ValueAt(*ConvertInput(given, column, 0), 0);
  } catch (const SchemaMismatchError&) {
    throw Misfit(*constant, column);
  }
}

}  // namespace

int64_t IndexValueOf(const std::shared_ptr<arrow::Scalar>& constant, const TimeSeriesKey& key) {
  const auto value = std::get<int64_t>(ValueOfConstant(constant, key.fields.back()));
  const auto time =
      arrow::is_string(constant->type->id()) ? ParseTimestamp(constant->ToString()) : std::nullopt;
  return time && !time->has_offset ? Buckets(key.spec, key.fields.back().type).FromLocal(value)
                                   : value;
}

EntityFilter::EntityFilter(const TimeSeriesKey& key,
                           const std::optional<std::vector<Constants>>& choices) {
  if (!choices) return;
  using Op = Predicate::Op;
  const Fields columns(key.fields.begin(), key.fields.end() - 1);
  choices_.emplace();
  predicate_ = {Op::kOr};
  for (const Constants& choice : *choices) {
    Values& entity = choices_->emplace_back(columns.size());
    Predicate& all = predicate_.children.emplace_back(Predicate{Op::kAnd});
    for (const auto& [name, constant] : choice) {
      const auto column = std::ranges::find(columns, name, &Field::name);
      if (column == columns.end()) {
        throw SchemaMismatchError(Cat("'", name, "' is no entity column. The table has ",
                                      columns.empty() ? "none" : ListNames(NamesOf(columns)), "."));
      }
      const Value& value = entity[column - columns.begin()] = ValueOfConstant(constant, *column);
      if (!IsNan(value)) all.children.push_back(Predicate::On(*column, Op::kIn, {value}));
    }
  }
}

bool EntityFilter::Picks(const Values& entity) const {
  const auto fits = [](const Value& wanted, const Value& value) {
    return IsNull(wanted) || wanted == value || (IsNan(wanted) && IsNan(value));
  };
  return !choices_ || std::ranges::any_of(*choices_, [&](const Values& choice) {
    return std::ranges::equal(choice, entity, fits);
  });
}

std::optional<std::vector<Values>> EntityFilter::Named() const {
  const auto is_whole = [](const Values& choice) { return std::ranges::none_of(choice, IsNull); };
  return choices_ && std::ranges::all_of(*choices_, is_whole) ? choices_ : std::nullopt;
}

}  // namespace intarsia
