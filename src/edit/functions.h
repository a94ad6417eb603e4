// Calling users' functions: for a backfill, and for derived columns.
#pragma once

#include <map>
#include <set>

#include "derive/sheets.h"
#include "jobs/finished_work.h"

namespace intarsia {

// With the names that the function knows.
struct Signature {
  Fields reads;
  Fields columns;
};

// Takes and gives arrays in stored form. Throws InputError if the function fails, and
// SchemaMismatchError if it returns something else.
Arrays CallFunction(const Compute& compute, const Signature& signature, Arrays input, int64_t rows);

// How many of these rows a function is given at once, unless the user says.
int64_t UsualBatchRows(const Arrays& input, int64_t rows);

// The functions that one call has for derived columns.
class DerivedFunctions {
 public:
  // With a table to resume in, results are stored there until Finish, for a run after this one.
  explicit DerivedFunctions(KeptFunctions functions, TableStatePtr resumes_in = nullptr)
      : functions_(std::move(functions)), resumes_in_(std::move(resumes_in)) {}

  // Those that the call itself was given, by the ids that their columns have in this attempt.
  void SetGiven(KeptFunctions given) { given_ = std::move(given); }
  // Null unless its `reads` and `version` are the definition's.
  const KeptFunction* Find(const Definition& definition) const;

  // Until its turn, a function is not called, and its stale cells become null.
  void Postpone(std::set<int> column_ids) { postponed_ = std::move(column_ids); }
  // For Demand::call.
  ArrayPtr Call(const Definition& definition, const Arrays& inputs, const DescribePlace& describe);

  int64_t RowsComputed(const Definition& definition) const;
  void Finish() const;

 private:
  ArrayPtr CallBatch(const Definition& definition, const KeptFunction& function,
                     const Arrays& inputs);

  KeptFunctions functions_;
  KeptFunctions given_;
  std::set<int> postponed_;
  TableStatePtr resumes_in_;
  std::map<std::string, FinishedWork> finished_;
  std::map<std::string, int64_t> rows_computed_;
};

// Under it, the work on that function's column is kept for a rerun. No backfill can be given it.
std::string ResumeNameOf(const Definition& definition);

}  // namespace intarsia
