#include "expr/filter.h"

#include <arrow/compute/api.h>
#include <arrow/util/bit_run_reader.h>

#include <set>

#include "base/status.h"
#include "base/text.h"
#include "expr/filter_parser.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"

namespace intarsia {
namespace {

using arrow::compute::Expression;

constexpr std::string_view kBadFilter = "Cannot use the filter";

const Field& ColumnOf(const arrow::FieldRef& reference, const Schema& schema) {
  const auto* steps = reference.nested_refs();
  const std::string* name = (steps != nullptr ? steps->at(0) : reference).name();
  const Field* column = name != nullptr ? schema.FindColumn(*name) : nullptr;
  if (column != nullptr) return *column;
  throw QueryError(Cat(kBadFilter, ": the table has no column '",
                       name ? *name : reference.ToString(), "'. Its columns are ",
                       ListNames(NamesOf(schema.fields())), "."));
}

// Null unless the expression names a field that is not nested.
const Field* PrimitiveFieldOf(const Expression& expression, const Schema& schema) {
  const arrow::FieldRef* reference = expression.field_ref();
  if (reference == nullptr) return nullptr;
  const Field* field = &ColumnOf(*reference, schema);
  const auto* steps = reference->nested_refs();
  for (size_t i = 1; steps != nullptr && i < steps->size(); ++i) {
    const std::string* name = (*steps)[i].name();
    if (name == nullptr || field->type.id != TypeId::kStruct) return nullptr;
    const auto child = std::ranges::find(field->type.fields, *name, &Field::name);
    if (child == field->type.fields.end()) return nullptr;
    field = &*child;
  }
  return field->type.is_nested() ? nullptr : field;
}

Expression WithNullsUnknown(const Expression& expression) {
  namespace cp = arrow::compute;
  const auto* call = expression.call();
  if (call == nullptr) return expression;
  std::vector<Expression> arguments;
  std::ranges::transform(call->arguments, std::back_inserter(arguments), WithNullsUnknown);
  const std::string& name = call->function_name;
  Expression same = cp::call(name, arguments, call->options);
  if (name != "is_null" && name != "is_valid" && name != "is_in") return same;
  return cp::call("if_else", {cp::is_valid(arguments[0]), std::move(same),
                              cp::literal(arrow::MakeNullScalar(arrow::boolean()))});
}

void CheckDepth(const Expression& expression, int depth = 0) {
  CheckFilterDepth(depth);
  if (const auto* call = expression.call()) {
    for (const Expression& argument : call->arguments) CheckDepth(argument, depth + 1);
  }
}

// Dates, and times with no zone, as the instants of a zoned field. Anything else stays.
arrow::Datum AsInstants(const arrow::Datum& constants, const Field& field, const TimeZone* zone) {
  const arrow::DataType& type = *constants.type();
  const bool is_local = type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::DATE64 ||
                        IsNaiveTimestamp(type);
  if (!is_local || constants.is_chunked_array()) return constants;
  const bool has_nanos = field.type.unit_nanos() == 1;
  const auto unit = has_nanos ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  const ArrayPtr given = constants.is_array()
                             ? constants.make_array()
                             : Unwrap(arrow::MakeArrayFromScalar(*constants.scalar(), 1));
  const ArrayPtr local =
      Unwrap<QueryError>(arrow::compute::Cast(*given, arrow::timestamp(unit)), kBadFilter);
  Values values(local->length());
  const int64_t step = field.type.unit_nanos();
  for (int64_t i = 0; i < local->length(); ++i) {
    if (local->IsValid(i))
      values[i] =
          Saturate(EarliestInstant(zone, Int128{ValuesOf<int64_t>(*local)[i]} * step) / step);
  }
  const ArrayPtr instants = ArrayFromValues(values, field.type);
  return constants.is_array() ? arrow::Datum(instants)
                              : arrow::Datum(Unwrap(instants->GetScalar(0)));
}

// Left to itself, Arrow takes a date for its midnight in UTC.
Expression InZone(const Expression& expression, const Schema& schema, const TimeZone* zone) {
  const auto* call = expression.call();
  if (call == nullptr) return expression;
  const Field* zoned = nullptr;
  for (const Expression& argument : call->arguments) {
    const Field* field = PrimitiveFieldOf(argument, schema);
    if (field != nullptr && field->type.is_zoned()) zoned = field;
  }
  std::vector<Expression> arguments;
  for (const Expression& argument : call->arguments) {
    arguments.push_back(zoned != nullptr && argument.literal() != nullptr
                            ? arrow::compute::literal(AsInstants(*argument.literal(), *zoned, zone))
                            : InZone(argument, schema, zone));
  }
  auto options = call->options;
  if (zoned != nullptr && call->function_name == "is_in") {
    auto lookup = std::make_shared<arrow::compute::SetLookupOptions>(
        static_cast<const arrow::compute::SetLookupOptions&>(*options));
    lookup->value_set = AsInstants(lookup->value_set, *zoned, zone);
    options = lookup;
  }
  return arrow::compute::call(call->function_name, std::move(arguments), std::move(options));
}

// Extension scalars (UUIDs) are compared by their storage, as the stored form has no extensions.
Expression WithoutExtensions(const Expression& expression) {
  if (const auto* call = expression.call()) {
    std::vector<Expression> arguments;
    for (const Expression& argument : call->arguments)
      arguments.push_back(WithoutExtensions(argument));
    return arrow::compute::call(call->function_name, std::move(arguments), call->options);
  }
  const arrow::Datum* constant = expression.literal();
  if (constant == nullptr || !constant->is_scalar() ||
      constant->type()->id() != arrow::Type::EXTENSION) {
    return expression;
  }
  return arrow::compute::literal(constant->scalar_as<arrow::ExtensionScalar>().value);
}

// Durations are stored as longs, which Arrow does not compare with durations.
Expression WithDurations(const Expression& expression, const Schema& schema) {
  namespace cp = arrow::compute;
  if (const Field* field = PrimitiveFieldOf(expression, schema); field && field->type.is_duration())
    return cp::call("cast", {expression}, cp::CastOptions::Safe(UserType(field->type)));
  const auto* call = expression.call();
  if (call == nullptr) return expression;
  std::vector<Expression> arguments;
  for (const Expression& argument : call->arguments)
    arguments.push_back(WithDurations(argument, schema));
  return cp::call(call->function_name, std::move(arguments), call->options);
}

// Finds the predicate in an expression. Whatever it does not recognise becomes opaque.
class PredicateFinder {
 public:
  explicit PredicateFinder(const Schema& schema) : schema_(schema) {}

  Predicate Find(const Expression& expression) const {
    if (const arrow::Datum* constant = expression.literal()) {
      if (!constant->is_scalar() || constant->type()->id() != arrow::Type::BOOL) return kOpaque;
      if (!constant->scalar()->is_valid) return {Op::kNull};
      return {constant->scalar_as<arrow::BooleanScalar>().value ? Op::kTrue : Op::kFalse};
    }
    if (const Field* field = PrimitiveField(expression)) {
      return field->type.id == TypeId::kBoolean ? Predicate::On(*field, Op::kIn, {true}) : kOpaque;
    }
    const auto* call = expression.call();
    if (call == nullptr || call->arguments.empty()) return kOpaque;
    const std::string& name = call->function_name;
    const auto& arguments = call->arguments;
    if (name == "invert") return Not(Find(arguments[0]));
    if (name == "and_kleene" || name == "or_kleene") {
      return {name == "and_kleene" ? Op::kAnd : Op::kOr, {Find(arguments[0]), Find(arguments[1])}};
    }
    if (name == "if_else")
      return IfElse(Find(arguments[0]), Find(arguments[1]), Find(arguments[2]));
    return arguments.size() == 2 ? Comparison(*call) : Test(*call);
  }

 private:
  using Op = Predicate::Op;
  static inline const Predicate kOpaque{Op::kOpaque};

  static Predicate Not(Predicate predicate) { return {Op::kNot, {std::move(predicate)}}; }

  // DuckDB sends IN as if_else(is_valid(x), is_in(x), null).
  static Predicate IfElse(const Predicate& condition, const Predicate& then,
                          const Predicate& other) {
    if (condition.op != Op::kNot || condition.children[0].op != Op::kIsNull) return kOpaque;
    return {Op::kOr, {{Op::kAnd, {condition, then}}, {Op::kAnd, {Not(condition), other}}}};
  }

  // It sees through the cast that WithDurations adds.
  const Field* PrimitiveField(const Expression& expression) const {
    const auto* call = expression.call();
    if (call == nullptr || call->function_name != "cast" || !call->options ||
        call->arguments.size() != 1)
      return PrimitiveFieldOf(expression, schema_);
    const Field* field = PrimitiveFieldOf(call->arguments[0], schema_);
    const auto& to = static_cast<const arrow::compute::CastOptions&>(*call->options).to_type;
    return field && field->type.is_duration() && to == UserType(field->type) ? field : nullptr;
  }

  // The constants as values of the field, if every one is exactly that, and not null or NaN.
  static std::optional<Values> ValuesFor(const Field& field, const arrow::Datum& constants) {
    if (!constants.is_scalar() && !constants.is_array()) return std::nullopt;
    // Arrow compares these in floating point, which is not exact.
    const auto id = constants.type()->id();
    if (field.type.is_floating() ? arrow::is_decimal(id) : arrow::is_floating(id))
      return std::nullopt;
    try {
      const ArrayPtr array = ConvertInput(
          constants.is_array() ? constants.make_array()
                               : Unwrap(arrow::MakeArrayFromScalar(*constants.scalar(), 1)),
          field, 0);
      Values values;
      for (int64_t i = 0; i < array->length(); ++i) {
        values.push_back(ValueAt(*array, i));
        if (IsNull(values.back()) || IsNan(values.back())) return std::nullopt;
      }
      return values;
    } catch (const SchemaMismatchError&) {
      return std::nullopt;
    }
  }

  Predicate Comparison(const Expression::Call& call) const {
    const bool mirrored = call.arguments[0].literal() != nullptr;
    const Field* field = PrimitiveField(call.arguments[mirrored ? 1 : 0]);
    const arrow::Datum* constant = call.arguments[mirrored ? 0 : 1].literal();
    const auto values = field && constant ? ValuesFor(*field, *constant) : std::nullopt;
    if (!values || values->size() != 1) return kOpaque;
    const auto on = [&](Op plain, Op mirror) {
      return Predicate::On(*field, mirrored ? mirror : plain, *values);
    };
    const std::string& name = call.function_name;
    if (name == "equal") return on(Op::kIn, Op::kIn);
    if (name == "not_equal") return Not(on(Op::kIn, Op::kIn));
    if (name == "less") return on(Op::kLess, Op::kGreater);
    if (name == "less_equal") return on(Op::kLessEqual, Op::kGreaterEqual);
    if (name == "greater") return on(Op::kGreater, Op::kLess);
    return name == "greater_equal" ? on(Op::kGreaterEqual, Op::kLessEqual) : kOpaque;
  }

  Predicate Test(const Expression::Call& call) const {
    namespace cp = arrow::compute;
    const Field* field = PrimitiveField(call.arguments[0]);
    if (field == nullptr) return kOpaque;
    const std::string& name = call.function_name;
    const Predicate is_null = Predicate::On(*field, Op::kIsNull);
    if (name == "is_valid") return Not(is_null);
    if (name == "is_nan") return Predicate::On(*field, Op::kIsNan);
    if (name == "is_null") {
      const auto* options = static_cast<const cp::NullOptions*>(call.options.get());
      return options != nullptr && options->nan_is_null ? kOpaque : is_null;
    }
    if (name == "starts_with" && field->type.id == TypeId::kString) {
      const auto& options = static_cast<const cp::MatchSubstringOptions&>(*call.options);
      return options.ignore_case ? kOpaque
                                 : Predicate::On(*field, Op::kStartsWith, {options.pattern});
    }
    if (name != "is_in") return kOpaque;
    const auto& options = static_cast<const cp::SetLookupOptions&>(*call.options);
    const auto values = ValuesFor(*field, options.value_set);
    if (!values) return kOpaque;
    Predicate in = Predicate::On(*field, Op::kIn, *values);
    const bool null_is_false = options.GetNullMatchingBehavior() == cp::SetLookupOptions::MATCH ||
                               options.GetNullMatchingBehavior() == cp::SetLookupOptions::SKIP;
    if (null_is_false) in = {Op::kAnd, {Not(is_null), in}};
    // A set of floats tells 0.0 from -0.0, which bounds do not.
    return field->type.is_floating() ? Predicate{Op::kAnd, {in, kOpaque}} : in;
  }

  const Schema& schema_;
};

}  // namespace

void CheckFilterDepth(int64_t depth) {
  constexpr int64_t kMaxDepth = 2000;
  if (depth <= kMaxDepth) return;
  throw QueryError(
      Cat(kBadFilter, ": it is nested more than ", kMaxDepth,
          " levels deep. Use isin() for a list of values, or give the filter as text."));
}

Expression ExpressionOf(const Filter& filter, const Schema& schema, const TimeZone* zone) {
  if (const auto* text = std::get_if<std::string>(&filter)) return ParseFilter(*text, schema, zone);
  CheckDepth(std::get<Expression>(filter));
  const Expression plain = WithDurations(WithoutExtensions(std::get<Expression>(filter)), schema);
  return zone != nullptr ? InZone(plain, schema, zone) : plain;
}

BoundFilter::BoundFilter(const std::optional<Filter>& filter, const Schema& schema,
                         const TimeZone* zone, std::vector<Expression> conditions) {
  if (filter) conditions.push_back(ExpressionOf(*filter, schema, zone));
  const Expression expression = arrow::compute::and_(conditions);
  std::set<int> seen;
  for (const arrow::FieldRef& reference : arrow::compute::FieldsInExpression(expression)) {
    const Field& column = ColumnOf(reference, schema);
    if (seen.insert(column.id).second) columns_.push_back(column);
  }
  arrow_schema_ = StoredSchema(columns_);
  expression_ = Unwrap<QueryError>(expression.Bind(*arrow_schema_), kBadFilter);
  if (expression_.type()->id() != arrow::Type::BOOL) {
    throw QueryError(
        Cat(kBadFilter, ": it gives a ", expression_.type()->ToString(), ", not true or false."));
  }
  predicate_ = PredicateFinder(schema).Find(expression);
}

BoundFilter BoundFilter::ByValues() const {
  BoundFilter stricter = *this;
  stricter.expression_ =
      Unwrap<QueryError>(WithNullsUnknown(expression_).Bind(*arrow_schema_), kBadFilter);
  return stricter;
}

RowIndices BoundFilter::Select(const Arrays& columns, int64_t rows) const {
  const arrow::compute::ExecBatch batch({columns.begin(), columns.end()}, rows);
  const arrow::Datum result =
      Unwrap<QueryError>(arrow::compute::ExecuteScalarExpression(expression_, batch), kBadFilter);
  if (result.is_scalar()) {
    const auto& constant = result.scalar_as<arrow::BooleanScalar>();
    return RowsExcept(constant.is_valid && constant.value ? rows : 0);
  }
  const arrow::BooleanArray mask(result.array());
  RowIndices selected;
  arrow::internal::VisitSetBitRunsVoid(mask.values(), mask.offset(), rows,
                                       [&](int64_t begin, int64_t count) {
                                         for (int64_t row = begin; row < begin + count; ++row) {
                                           if (mask.IsValid(row))
                                             selected.push_back(static_cast<uint32_t>(row));
                                         }
                                       });
  return selected;
}

}  // namespace intarsia
