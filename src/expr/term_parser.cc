#include "expr/term_parser.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/functions.h"
#include "expr/operators.h"
#include "expr/tokens.h"
#include "iceberg/arrow_types.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

constexpr int kMaxTermNesting = 50;
constexpr int64_t kMaxWindowRows = 100'000'000;

std::string SubjectFor(const std::string& name) { return Cat("for '", name, "' the expression"); }

// From the operators that bind least to those that bind most, as in SQL.
class TermParser : TokenReader {
 public:
  TermParser(const std::string& name, std::string_view text, const TermScope& scope)
      : TokenReader(text, SubjectFor(name)),
        text_(text),
        scope_(scope),
        zone_(TakeZone(scope.zone)) {}

  ParsedTerm Parse() {
    TermPtr term = Whole();
    if (At("over")) Fail("a window goes over each entity's rows by itself; leave out OVER");
    if (Peek().kind != Token::Kind::kEnd) Fail("expected an operator or the end");
    return {std::move(term), std::string(Trim(by_ids_.append(text_.substr(copied_)))), counts_};
  }

 private:
  // Blames the part that begins at `offset` if its types do not fit.
  TermPtr Typed(size_t offset, const auto& make) {
    try {
      return make();
    } catch (const TypeFailure& failure) {
      FailAt(offset, failure.problem);
    }
  }

  TermPtr Nested(TermPtr (TermParser::*read)()) {
    if (++nesting_ > kMaxTermNesting)
      Fail(Cat("it is nested more than ", kMaxTermNesting, " levels deep"));
    TermPtr term = (this->*read)();
    --nesting_;
    return term;
  }

  TermPtr Whole() { return Nested(&TermParser::Alternatives); }

  TermPtr Chain(std::string_view word, TermPtr (TermParser::*read)(), const auto& combine) {
    const size_t offset = Peek().offset;
    Terms terms;
    do {
      terms.push_back((this->*read)());
    } while (Accept(word));
    return terms.size() == 1 ? terms[0] : Typed(offset, [&] { return combine(std::move(terms)); });
  }

  TermPtr Alternatives() {
    return Chain("or", &TermParser::Conditions,
                 [](Terms terms) { return Logic("or_kleene", std::move(terms)); });
  }

  TermPtr Conditions() {
    return Chain("and", &TermParser::Negation,
                 [](Terms terms) { return Logic("and_kleene", std::move(terms)); });
  }

  TermPtr Negation() {
    const size_t offset = Peek().offset;
    if (!Accept("not")) return Tests();
    return Typed(offset, [&] { return Logic("invert", {Nested(&TermParser::Negation)}); });
  }

  TermPtr Tests() {
    TermPtr term = Texts();
    for (TermPtr tested; (tested = Typed(Peek().offset, [&] { return AcceptTest(term); }));)
      term = tested;
    return term;
  }

  TermPtr AcceptTest(const TermPtr& term) {
    if (const auto function = AcceptComparison())
      return Comparison(*function, term, Texts(), zone_);
    const bool is = Accept("is");
    const bool negated = Accept("not");
    TermPtr test;
    if (is) {
      if (!At("null") && !At("nan") && !At("true") && !At("false"))
        Fail("expected NULL, NAN, TRUE or FALSE");
      test = IsTest(term, AsciiLower(Take().text));
    } else if (Accept("in")) {
      Expect("(");
      test = Membership(Arguments({term, Whole()}), zone_);
    } else if (Accept("between")) {
      const TermPtr from = Texts();
      Expect("and");
      test = InBetween({term, from, Texts()}, zone_);
    } else if (Accept("like")) {
      if (Peek().kind != Token::Kind::kString) Fail("LIKE takes a pattern in single quotes");
      test = Likeness(term, Take().text);
    } else if (negated) {
      Fail("expected IN, BETWEEN or LIKE");
    }
    return negated ? Logic("invert", {test}) : test;
  }

  TermPtr Texts() {
    return Chain("||", &TermParser::Sums,
                 [&](Terms terms) { return Concatenation(std::move(terms), zone_); });
  }

  TermPtr Operations(std::string_view symbols, TermPtr (TermParser::*read)()) {
    TermPtr term = (this->*read)();
    while (Peek().kind == Token::Kind::kSymbol &&
           symbols.find(Peek().text) != std::string_view::npos) {
      const Token& symbol = Take();
      term = Typed(symbol.offset, [&] { return Operation(symbol, term, (this->*read)()); });
    }
    return term;
  }

  TermPtr Operation(const Token& symbol, const TermPtr& left, const TermPtr& right) {
    if (symbol.text == "*" || symbol.text == "/") counts_.Scale();
    if (symbol.text != "-" || (!left->type.is_timestamp() && !right->type.is_timestamp()))
      return Arithmetic(symbol.text[0], left, right);
    RequireOneUnit("the difference of timestamps", 1000, symbol.offset);
    return Elapsed(left, right, zone_);
  }

  TermPtr Sums() { return Operations("+-", &TermParser::Products); }
  TermPtr Products() { return Operations("*/%", &TermParser::Signed); }

  TermPtr Signed() {
    return Typed(Peek().offset, [&] {
      // To SQL this begins a comment, so it must not quietly mean something else.
      if (At("-") && text_.substr(Peek().offset - (Peek().offset > 0 ? 1 : 0), 3).find("--") !=
                         std::string_view::npos)
        Fail("comments are not supported; write - - for two signs");
      if (Peek(1).kind != Token::Kind::kNumber || At("::", 2)) {
        if (Accept("-")) return Negated(Nested(&TermParser::Signed));
        if (Accept("+")) return RequiringNumber(Nested(&TermParser::Signed));
      }
      TermPtr term = Operand();
      while (Accept("::")) term = CastTerm(term, ReadType(), zone_);
      return term;
    });
  }

  TermPtr Operand() {
    if (Accept("(")) {
      TermPtr inner = Whole();
      Expect(")");
      return inner;
    }
    if (Accept("case")) return Case();
    if (Peek(1).kind == Token::Kind::kString &&
        (At("timestamp") || At("timestamptz") || At("date") || At("time") || At("uuid"))) {
      Type type = ReadType();
      const Literal text = AcceptLiteral().value();
      // As in a filter, a TIMESTAMP may have an offset.
      if (type.id == TypeId::kTimestamp && !TypeLiteral(text, type)) type = {TypeId::kTimestampTz};
      return CastTerm(TermOf(text), type, zone_);
    }
    if (const auto literal = AcceptLiteral()) return TermOf(*literal);
    if (Peek().kind == Token::Kind::kWord && At("(", 1)) return Function();
    return Column();
  }

  static TermPtr TermOf(const Literal& literal) {
    using enum Literal::Kind;
    if (literal.kind == kNull) return ConstantTerm({}, {});
    if (literal.kind == kBoolean) return ConstantTerm(literal.text == "true", {TypeId::kBoolean});
    if (literal.kind != kNumber) {
      return MakeTerm({.kind = Term::Kind::kConstant,
                       .type = {literal.kind == kString ? TypeId::kString : TypeId::kBinary},
                       .constant = literal.text,
                       .literal = literal});
    }
    const bool is_whole = literal.text.find_first_of(".eE") == std::string::npos;
    for (const Type& type :
         is_whole ? std::vector<Type>{{TypeId::kInt}, {TypeId::kLong}, {TypeId::kDecimal, 38}}
                  : std::vector<Type>{{TypeId::kDouble}}) {
      const auto typed = TypeLiteral(literal, type);
      if (typed && typed->fit == TypedLiteral::Fit::kExact) return ConstantTerm(typed->value, type);
    }
    throw TypeFailure{Cat(Utf8Prefix(literal.text, 50), " is no number that a type can hold")};
  }

  void RequireOneUnit(const std::string& what, int64_t unit_nanos, size_t offset) {
    if (const auto clash = counts_.Add(what, unit_nanos)) FailAt(offset, *clash);
  }

  TermPtr Column() {
    const size_t offset = Peek().offset;
    const bool is_name =
        Peek().kind == Token::Kind::kWord || Peek().kind == Token::Kind::kQuotedName;
    if (!is_name) Fail("expected a column, a constant or a function");
    if (TermPtr other =
            scope_.find_other && !At(".", 1) ? scope_.find_other(Peek().text) : nullptr) {
      const std::string& name = Take().text;
      if (scope_.unit_of_other)
        RequireOneUnit(Cat("'", name, "'"), scope_.unit_of_other(name), offset);
      return other;
    }
    const std::vector<const Field*> path = ReadColumn(scope_.schema);
    if (SupportedFields({*path[0]}).empty())
      FailAt(offset, Cat("the type of the column '", path[0]->name, "' is not supported"));
    RequireOneUnit(Cat("'", path.back()->name, "'"), path.back()->type.duration_nanos, offset);
    by_ids_ += Cat(text_.substr(copied_, offset - copied_), "#", path.back()->id);
    copied_ = last().end;
    return MakeTerm({.kind = Term::Kind::kColumn,
                     .type = WithoutDurations(path.back()->type),
                     .column = *path[0],
                     .children = scope_.schema.FindRoute(path.back()->id)->children});
  }

  TermPtr Case() {
    const TermPtr subject = At("when") ? nullptr : Whole();
    Terms arguments;
    do {
      Expect("when");
      arguments.push_back(subject ? Comparison("equal", subject, Whole(), zone_) : Whole());
      Expect("then");
      arguments.push_back(Whole());
    } while (At("when"));
    arguments.push_back(Accept("else") ? Whole() : ConstantTerm({}, {}));
    Expect("end");
    return CaseTerm(std::move(arguments), zone_);
  }

  // The rest of a list, to its closing parenthesis.
  Terms Arguments(Terms terms) {
    while (Accept(",")) terms.push_back(Whole());
    Expect(")");
    return terms;
  }

  TermPtr Function() {
    const Token& token = Take();
    const std::string name = AsciiLower(token.text);
    Expect("(");
    if (const auto function = FindWindowFunction(name)) return WindowOf(*function, name);
    if (name == "cast") {
      const TermPtr value = Whole();
      Expect("as");
      const Type type = ReadType();
      Expect(")");
      return CastTerm(value, type, zone_);
    }
    return FunctionTerm(name, Arguments(At(")") ? Terms() : Terms{Whole()}), zone_);
  }

  int64_t ReadCount(int64_t least, int64_t most, std::string_view what) {
    const auto count =
        Peek().kind == Token::Kind::kNumber ? ParseInteger(Peek().text) : std::nullopt;
    if (!count || *count < least || *count > most)
      Fail(Cat("expected ", what, ", a whole number from ", least, " to ", most));
    Take();
    return *count;
  }

  Type ReadType() {
    static const std::map<std::string_view, TypeId> kTypes = {{"boolean", TypeId::kBoolean},
                                                              {"bool", TypeId::kBoolean},
                                                              {"integer", TypeId::kInt},
                                                              {"int", TypeId::kInt},
                                                              {"bigint", TypeId::kLong},
                                                              {"long", TypeId::kLong},
                                                              {"float", TypeId::kFloat},
                                                              {"real", TypeId::kFloat},
                                                              {"double", TypeId::kDouble},
                                                              {"decimal", TypeId::kDecimal},
                                                              {"varchar", TypeId::kString},
                                                              {"text", TypeId::kString},
                                                              {"string", TypeId::kString},
                                                              {"date", TypeId::kDate},
                                                              {"time", TypeId::kTime},
                                                              {"timestamp", TypeId::kTimestamp},
                                                              {"timestamptz", TypeId::kTimestampTz},
                                                              {"uuid", TypeId::kUuid}};
    const auto found = kTypes.find(AsciiLower(Peek().text));
    if (found == kTypes.end() || Peek().kind != Token::Kind::kWord)
      Fail(
          "expected BOOLEAN, INTEGER, BIGINT, FLOAT, DOUBLE, DECIMAL(p, s), VARCHAR, DATE, TIME, "
          "TIMESTAMP, TIMESTAMPTZ or UUID");
    Take();
    Type type{found->second};
    if (type.id != TypeId::kDecimal) return type;
    Expect("(");
    type.precision = static_cast<int>(ReadCount(1, 38, "the precision"));
    if (Accept(",")) type.scale = static_cast<int>(ReadCount(0, type.precision, "the scale"));
    Expect(")");
    return type;
  }

  TermPtr WindowOf(Window::Function function, const std::string& name) {
    if (scope_.index == nullptr)
      throw TypeFailure{Cat(name, " is a window, and the table is no time series")};
    if (At("*")) Fail(Cat("expected a value; to count rows, give ", SpellName(scope_.index->name)));
    const TermPtr argument = Whole();
    Window window{function};
    if (function == Window::Function::kLag) {
      window.rows = Accept(",") ? ReadCount(0, kMaxWindowRows, "the number of rows") : 1;
    } else {
      if (!Accept(",")) Fail("expected a comma and a span, such as '24h' or 24 ROWS");
      ReadSpan(window);
      window.leaves_present_out = Accept(",");
      if (window.leaves_present_out &&
          (Peek().kind != Token::Kind::kString || Peek().text != "left"))
        Fail("expected 'left'");
      if (window.leaves_present_out) Take();
    }
    Expect(")");
    return WindowTerm(window, argument);
  }

  void ReadSpan(Window& window) {
    const Type& index = scope_.index->type;
    if (At("rows", 1)) {
      window.rows = ReadCount(1, kMaxWindowRows, "the number of rows");
      Take();
    } else if (!IsDateOrTimestamp(index)) {
      window.time = ReadCount(1, INT64_MAX, "a span of the integer index");
    } else {
      if (Peek().kind != Token::Kind::kString)
        Fail("expected a span, such as '24h' in single quotes or 24 ROWS");
      Duration span;
      try {
        span = ParseDuration(Peek().text);
      } catch (const InputError& cause) {
        Fail(std::string_view(cause.what(), cause.message().size() - 1));
      }
      if (span.months > 0) Fail("a month has no fixed length; give the span in days");
      Take();
      window.time = span.nanos + (span.days * kNanosPerDay);
      window.index_unit = index.unit_nanos();
    }
  }

  const std::string_view text_;
  const TermScope& scope_;
  const TimeZone* zone_;
  int nesting_ = 0;
  TimeCounts counts_;
  std::string by_ids_;
  size_t copied_ = 0;  // Of the text, into that.
};

}  // namespace

ParsedTerm ParseTerm(const std::string& name, std::string_view text, const TermScope& scope) {
  return TermParser(name, text, scope).Parse();
}

std::string WithNames(const std::string& name, std::string_view by_ids, const Schema& schema) {
  TokenReader tokens(by_ids, SubjectFor(name));
  std::string text;
  size_t copied = 0;
  while (tokens.Peek().kind != Token::Kind::kEnd) {
    if (!tokens.At("#")) {
      tokens.Take();
      continue;
    }
    const size_t offset = tokens.Take().offset;
    const int64_t id = ParseInteger(tokens.Take().text).value_or(-1);
    const FieldRoute* route =
        std::in_range<int>(id) ? schema.FindRoute(static_cast<int>(id)) : nullptr;
    if (route == nullptr)
      tokens.FailAt(offset, Cat("its input with the field id ", id, " was dropped"));
    const Field* field = &schema.fields()[route->column];
    text += Cat(by_ids.substr(copied, offset - copied), SpellName(field->name));
    for (const int child : route->children)
      text += Cat(".", SpellName((field = &field->type.fields[child])->name));
    copied = tokens.last().end;
  }
  return text.append(by_ids.substr(copied));
}

QueryError CycleError(const std::vector<std::string>& names) {
  return QueryError(Cat("The definitions form a cycle: '", Join(names, "' needs '"), "' needs '",
                        names[0], "'. Define one of them from other columns."));
}

Terms ParseTogether(const NamedTexts& texts, const TermScope& scope,
                    const std::function<TermPtr(size_t, const TermPtr&)>& stand_in) {
  std::map<std::string_view, size_t> numbers;
  for (const auto& [name, text] : texts) {
    if (!numbers.emplace(name, numbers.size()).second)
      throw QueryError(Cat("The column '", name, "' is defined twice. Keep one definition."));
  }
  Terms terms(texts.size());
  std::vector<size_t> lengths(texts.size(), 1);  // Of the longest chain that ends in each.
  std::vector<size_t> open;
  std::map<std::string, int64_t> units;
  TermScope inner = scope;
  inner.unit_of_other = [&](const std::string& name) { return units[name]; };
  const auto parse = [&](size_t number) {
    if (terms[number]) return;
    if (std::ranges::count(open, number) > 0) {
      std::vector<std::string> cycle;
      for (auto at = std::ranges::find(open, number); at != open.end(); ++at)
        cycle.push_back(texts[*at].first);
      throw CycleError(cycle);
    }
    open.push_back(number);
    if (open.size() <= kMaxChain) {
      const ParsedTerm parsed = ParseTerm(texts[number].first, texts[number].second, inner);
      terms[number] = parsed.term;
      units[texts[number].first] = parsed.counts.UnitOfResult(parsed.term->type);
    }
    if (std::max(open.size(), lengths[number]) > kMaxChain) {
      throw QueryError(Cat("The column '", texts[number].first, "' is part of a chain of over ",
                           kMaxChain, " definitions, each of which needs the next. Shorten it."));
    }
    open.pop_back();
  };
  inner.find_other = [&](const std::string& name) -> TermPtr {
    if (TermPtr other = scope.find_other ? scope.find_other(name) : nullptr) return other;
    const auto found = numbers.find(name);
    if (found == numbers.end()) return nullptr;
    if (scope.may_replace_column && found->second == open.back() && scope.schema.FindColumn(name))
      return nullptr;
    parse(found->second);
    lengths[open.back()] = std::max(lengths[open.back()], lengths[found->second] + 1);
    return stand_in(found->second, terms[found->second]);
  };
  for (size_t number = 0; number < texts.size(); ++number) parse(number);
  return terms;
}

}  // namespace intarsia
