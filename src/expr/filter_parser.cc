#include "expr/filter_parser.h"

#include <arrow/compute/api.h>

#include <span>

#include "base/status.h"
#include "base/text.h"
#include "expr/tokens.h"

namespace intarsia {
namespace {

namespace cp = arrow::compute;
using cp::Expression;

// Balanced, so that a long chain does not become a deep tree.
Expression Combine(const char* function, std::span<const Expression> terms) {
  if (terms.size() == 1) return terms[0];
  const size_t half = terms.size() / 2;
  return cp::call(function,
                  {Combine(function, terms.first(half)), Combine(function, terms.subspan(half))});
}

Expression Unknown() { return cp::literal(arrow::MakeNullScalar(arrow::boolean())); }

struct ColumnTerm {
  Expression reference;
  const Field* field;

  // `value`, or null where the column is null.
  Expression Constant(bool value) const {
    return value ? cp::or_(cp::is_valid(reference), Unknown())
                 : cp::and_(cp::is_null(reference), Unknown());
  }
};

class FilterParser : TokenReader {
 public:
  FilterParser(std::string_view text, const Schema& schema, const TimeZone* zone)
      : TokenReader(text, "the filter"), schema_(schema), zone_(TakeZone(zone)) {}

  Expression Parse() {
    Expression expression = Disjunction(0);
    if (Peek().kind != Token::Kind::kEnd) Fail("expected AND, OR or the end");
    return expression;
  }

 private:
  Expression Disjunction(int depth) {
    std::vector<Expression> alternatives;
    do {
      std::vector<Expression> conditions;
      do {
        conditions.push_back(Unary(depth));
      } while (Accept("and"));
      alternatives.push_back(Combine("and_kleene", conditions));
    } while (Accept("or"));
    return Combine("or_kleene", alternatives);
  }

  Expression Unary(int depth) {
    if (depth > 200) Fail("it is nested more than 200 levels deep");
    if (Accept("not")) return cp::not_(Unary(depth + 1));
    if (Accept("(")) {
      Expression inner = Disjunction(depth + 1);
      Expect(")");
      return inner;
    }
    const auto literal = AcceptLiteral();
    if (!literal) return Condition(ReadTerm());
    if (const auto function = AcceptComparison(/*mirrored=*/true)) {
      return Compare(ReadTerm(), *function, *literal);
    }
    if (literal->kind == Literal::Kind::kNull) return Unknown();
    if (literal->kind != Literal::Kind::kBoolean) Fail("expected a comparison with a column");
    return cp::literal(literal->text == "true");
  }

  Literal ReadLiteral() {
    auto literal = AcceptLiteral();
    if (!literal) Fail("expected a constant; text goes in single quotes");
    return *std::move(literal);
  }

  ColumnTerm ReadTerm() {
    const std::vector<const Field*> path = ReadColumn(schema_);
    std::vector<arrow::FieldRef> steps;
    for (const Field* field : path) steps.emplace_back(field->name);
    return {cp::field_ref(arrow::FieldRef(steps)), path.back()};
  }

  Expression Condition(const ColumnTerm& column) {
    if (const auto function = AcceptComparison()) {
      return Compare(column, *function, ReadLiteral());
    }
    const bool is = Accept("is");
    const bool negated = Accept("not");
    Expression test = column.reference;
    if (is) {
      test = Is(column);
    } else if (Accept("in")) {
      test = In(column);
    } else if (Accept("like")) {
      test = Like(column);
    } else if (Accept("between")) {
      const Expression from = Compare(column, "greater_equal", ReadLiteral());
      Expect("and");
      test = cp::and_(from, Compare(column, "less_equal", ReadLiteral()));
    } else if (negated || column.field->type.id != TypeId::kBoolean) {
      Fail("expected a comparison, IN, BETWEEN, LIKE or IS");
    }
    return negated ? cp::not_(test) : test;
  }

  // IS is never null.
  Expression Is(const ColumnTerm& column) {
    const Expression& x = column.reference;
    const Type& type = column.field->type;
    if (Accept("null")) return cp::is_null(x);
    if (type.is_floating() && Accept("nan"))
      return cp::and_(cp::is_valid(x), cp::call("is_nan", {x}));
    if (type.id == TypeId::kBoolean && Accept("true")) return cp::and_(cp::is_valid(x), x);
    if (type.id == TypeId::kBoolean && Accept("false"))
      return cp::and_(cp::is_valid(x), cp::not_(x));
    Fail(At("nan") ? Cat("'", column.field->name, "' is not a float or a double")
                   : std::string("expected NULL or NAN"));
  }

  TypedLiteral Typed(const ColumnTerm& column, const Literal& literal) const {
    auto typed = TypeLiteral(literal, column.field->type, zone_);
    if (!typed) {
      FailAt(last().offset,
             Cat("the column '", column.field->name, "' has the type ",
                 ToString(column.field->type), ", and cannot be compared with '",
                 literal.kind == Literal::Kind::kBytes ? Hex(literal.text) : literal.text, "'"));
    }
    return *std::move(typed);
  }

  Expression Compare(const ColumnTerm& column, std::string function, const Literal& literal) const {
    if (literal.kind == Literal::Kind::kNull) return Unknown();
    const auto [value, fit] = Typed(column, literal);
    if (fit != TypedLiteral::Fit::kExact) {
      if (function == "equal" || function == "not_equal")
        return column.Constant(function != "equal");
      const bool less = function.starts_with("less");
      if (fit != TypedLiteral::Fit::kJustAbove) {
        return column.Constant(less == (fit == TypedLiteral::Fit::kAboveAll));
      }
      function = less ? "less_equal" : "greater";
    }
    const auto scalar = Unwrap(ArrayFromValues({value}, column.field->type)->GetScalar(0));
    return cp::call(function, {column.reference, cp::literal(scalar)});
  }

  Expression In(const ColumnTerm& column) {
    Values values;
    bool has_null = false;
    Expect("(");
    do {
      const Literal literal = ReadLiteral();
      has_null = has_null || literal.kind == Literal::Kind::kNull;
      if (literal.kind == Literal::Kind::kNull) continue;
      const auto [value, fit] = Typed(column, literal);
      if (fit != TypedLiteral::Fit::kExact) continue;
      values.push_back(value);
      // Arrow's sets tell the two zeros apart; equality does not.
      if (value == Value(0.0)) values.emplace_back(-std::get<double>(value));
    } while (Accept(","));
    Expect(")");
    if (values.empty()) return has_null ? Unknown() : column.Constant(false);
    const Expression found =
        cp::call("is_in", {column.reference},
                 cp::SetLookupOptions(ArrayFromValues(values, column.field->type)));
    return cp::or_(found, has_null ? Unknown() : column.Constant(false));
  }

  Expression Like(const ColumnTerm& column) {
    if (column.field->type.id != TypeId::kString || Peek().kind != Token::Kind::kString) {
      Fail("LIKE takes a string column and a pattern in single quotes");
    }
    const std::string& pattern = Take().text;
    const size_t special = std::min(pattern.size(), pattern.find_first_of("%_\\"));
    const Expression starts = cp::call("starts_with", {column.reference},
                                       cp::MatchSubstringOptions(pattern.substr(0, special)));
    if (pattern.substr(special) == "%") return starts;
    return cp::and_(starts,
                    cp::call("match_like", {column.reference}, cp::MatchSubstringOptions(pattern)));
  }

  const Schema& schema_;
  const TimeZone* zone_;
};

}  // namespace

Expression ParseFilter(std::string_view text, const Schema& schema, const TimeZone* zone) {
  return FilterParser(text, schema, zone).Parse();
}

}  // namespace intarsia
