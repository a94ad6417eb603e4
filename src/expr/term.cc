#include "expr/term.h"

#include "base/text.h"

namespace intarsia {

TermPtr MakeTerm(Term term) {
  constexpr int kMaxDepth = 500;
  constexpr int64_t kMaxSize = 50'000;
  term.has_windows = term.kind == Term::Kind::kWindow;
  for (const TermPtr& argument : term.arguments) {
    term.depth = std::max(term.depth, argument->depth + 1);
    term.size += argument->size;
    term.has_windows = term.has_windows || argument->has_windows;
  }
  if (term.depth > kMaxDepth)
    throw TypeFailure{Cat("it has over ", kMaxDepth,
                          " operations on top of each other. Split it into several columns")};
  if (term.size > kMaxSize)
    throw TypeFailure{Cat("it has over ", kMaxSize, " parts. Split it into several columns")};
  return std::make_shared<const Term>(std::move(term));
}

TermPtr CallTerm(Type type, Terms arguments, Kernel kernel) {
  return MakeTerm({.kind = Term::Kind::kCall,
                   .type = std::move(type),
                   .arguments = std::move(arguments),
                   .kernel = std::move(kernel)});
}

TermPtr ConstantTerm(Value value, Type type) {
  return MakeTerm(
      {.kind = Term::Kind::kConstant, .type = std::move(type), .constant = std::move(value)});
}

TermPtr ColumnTermOf(Field column) {
  Type type = WithoutDurations(column.type);
  return MakeTerm(
      {.kind = Term::Kind::kColumn, .type = std::move(type), .column = std::move(column)});
}

void VisitTerms(const Term& term, const std::function<void(const Term&)>& visit) {
  visit(term);
  for (const TermPtr& argument : term.arguments) VisitTerms(*argument, visit);
}

Fields InputsOf(const Term& term, Fields known) {
  VisitTerms(term, [&](const Term& part) {
    if (part.kind == Term::Kind::kColumn && !HasField(known, part.column.id))
      known.push_back(part.column);
  });
  return known;
}

}  // namespace intarsia
