// An expression, as a tree in which every part has its type.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/arrays.h"
#include "iceberg/literal.h"

namespace intarsia {

struct Window {
  enum class Function : uint8_t { kLag, kCount, kSum, kMean, kMin, kMax, kStd, kFillForward };

  Function function = Function::kLag;
  // It spans one of these. Time is in nanoseconds, or in the units of an integer index.
  int64_t rows = 0;
  int64_t time = 0;
  int64_t index_unit = 1;  // The length of a step of the index, in the same terms.
  bool leaves_present_out = false;

  // How many rows, or how many steps of the index, it reaches back from a row.
  int64_t rows_back() const {
    return function == Function::kLag || leaves_present_out ? rows : std::max<int64_t>(0, rows - 1);
  }
  int64_t steps_back() const {
    return time == 0 ? 0 : (time - (leaves_present_out ? 0 : 1)) / index_unit;
  }
};

struct Term;
using TermPtr = std::shared_ptr<const Term>;
using Terms = std::vector<TermPtr>;

// Takes and gives arrays of one length, in stored form. Throws ValueFailure.
using Kernel = std::function<ArrayPtr(const Arrays& arguments)>;

struct Term {
  enum class Kind : uint8_t {
    kColumn,
    kConstant,
    kCall,
    kCase,      // Its arguments are pairs of a condition and a value, and then the value otherwise.
    kCoalesce,  // Like a case, it computes an argument only for the rows that need it.
    kWindow,
  };

  Kind kind;
  Type type;  // That of a bare NULL is unknown.
  Terms arguments;
  Field column;
  std::vector<int> children;  // That lead from the column to a field of a struct.
  Value constant;
  std::optional<Literal> literal;  // Quoted text takes the type of what it meets.
  Kernel kernel;
  Window window;
  int depth = 1;
  int64_t size = 1;
  bool has_windows = false;
};

// A term cannot be made of these arguments. The parser adds the place.
struct TypeFailure {
  std::string problem;
};

// A value of some row has no result, as when it overflows. The evaluator finds the row.
struct ValueFailure {
  std::string problem;
};

// These throw TypeFailure beyond the limits.
TermPtr MakeTerm(Term term);
TermPtr CallTerm(Type type, Terms arguments, Kernel kernel);
TermPtr ConstantTerm(Value value, Type type);
TermPtr ColumnTermOf(Field column);

// Visits the term and all below it.
void VisitTerms(const Term& term, const std::function<void(const Term&)>& visit);
// The columns that it reads, each once, after those in `known`.
Fields InputsOf(const Term& term, Fields known = {});

}  // namespace intarsia
