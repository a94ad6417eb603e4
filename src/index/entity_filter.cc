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

// Of the values in the given columns. The two zeros are one.
std::string IdentityIn(const std::vector<bool>& is_given, Values entity) {
  for (size_t i = 0; i < entity.size(); ++i) {
    if (!is_given[i]) entity[i] = {};
    if (entity[i] == Value(0.0)) entity[i] = 0.0;
  }
  return IdentityOf(entity);
}

Value ValueOfConstant(const std::shared_ptr<arrow::Scalar>& constant, const Field& column,
                      const TimeSeriesKey& key) {
  if (!constant || !constant->is_valid)
    throw SchemaMismatchError(Cat("The key column '", column.name, "' is never null."));
  if (arrow::is_string(constant->type->id()) && column.type.id != TypeId::kString) {
    const auto typed = TypeLiteral({Literal::Kind::kString, constant->ToString()}, column.type,
                                   FindZone(key.spec.timezone.value_or("UTC")));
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
  const Type& type = key.index().type;
  if (constant && constant->is_valid && constant->type->id() == arrow::Type::TIMESTAMP &&
      type.is_timestamp() && IsNaiveTimestamp(*constant->type) != type.is_zoned()) {
    const Int128 nanos = Int128{static_cast<const arrow::TimestampScalar&>(*constant).value} *
                         NanosIn(static_cast<const arrow::TimestampType&>(*constant->type).unit());
    return Saturate(-FloorDiv<Int128>(-nanos, type.unit_nanos()));
  }
  return std::get<int64_t>(ValueOfConstant(constant, key.index(), key));
}

EntityFilter::EntityFilter(const TimeSeriesKey& key,
                           const std::optional<std::vector<Constants>>& choices) {
  if (!choices) return;
  using Op = Predicate::Op;
  const Fields columns = key.entities();
  choices_.emplace();
  for (const Constants& choice : *choices) {
    Values& entity = choices_->emplace_back(columns.size());
    std::vector<bool> is_given(columns.size());
    for (const auto& [name, constant] : choice) {
      // In an earlier state, the columns may have had other names. Today's come first.
      const auto& names = key.spec.entity_columns;
      const auto today = std::ranges::find(names, name);
      const auto column = today != names.end() ? columns.begin() + (today - names.begin())
                                               : std::ranges::find(columns, name, &Field::name);
      if (column == columns.end()) {
        throw SchemaMismatchError(Cat("'", name, "' is no entity column. The table has ",
                                      columns.empty() ? "none" : ListNames(NamesOf(columns)), "."));
      }
      entity[column - columns.begin()] = ValueOfConstant(constant, *column, key);
      is_given[column - columns.begin()] = true;
    }
    identities_[is_given].insert(IdentityIn(is_given, entity));
  }
  // One list for each column admits more than the choices do, but is quick to prune by.
  predicate_ = {choices->empty() ? Op::kFalse : Op::kAnd};
  for (size_t i = 0; i < columns.size() && !choices->empty(); ++i) {
    Values values;
    for (const Values& entity : *choices_) values.push_back(entity[i]);
    if (std::ranges::none_of(values, [](const Value& v) { return IsNull(v) || IsNan(v); }))
      predicate_.children.push_back(Predicate::On(columns[i], Op::kIn, std::move(values)));
  }
}

bool EntityFilter::Picks(const Values& entity) const {
  return !choices_ || std::ranges::any_of(identities_, [&](const auto& entry) {
    return entry.second.contains(IdentityIn(entry.first, entity));
  });
}

std::optional<std::vector<Values>> EntityFilter::Named() const {
  const auto is_whole = [](const Values& choice) { return std::ranges::none_of(choice, IsNull); };
  return choices_ && std::ranges::all_of(*choices_, is_whole) ? choices_ : std::nullopt;
}

}  // namespace intarsia
