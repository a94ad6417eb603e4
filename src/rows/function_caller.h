// Calling a backfill's function on rows of one file, in batches.
#pragma once

#include "edit/columns.h"
#include "edit/functions.h"
#include "jobs/job.h"
#include "scan/file_reader.h"

namespace intarsia {

struct FunctionResults {
  Arrays values;
  RowIndices failed;  // Rows of the group. Their values are null.
};

// Use it on the calling thread. All that it is given must outlive it.
class FunctionCaller {
 public:
  FunctionCaller(const Task& task, const FileReader& reader, const Signature& signature,
                 const Compute& compute)
      : task_(task), reader_(reader), signature_(signature), compute_(compute) {}

  // `input` has the rows, of which there is at least one, and the columns that the function reads.
  FunctionResults Run(size_t group, const CellEdits& input);

  const ComputedRows& tally() const { return tally_; }
  // Counts rows whose values were known.
  void Reuse(int64_t rows) { tally_.reused += rows; }
  void NoteFailed(size_t group, const RowIndices& rows);

 private:
  void Sift(size_t group, const CellEdits& input, int64_t begin, int64_t count,
            std::vector<Arrays>& parts, RowIndices& failed);
  std::string DescribeRows(size_t group, std::span<const uint32_t> rows) const;
  Message Explain(const Error& cause, size_t group, std::span<const uint32_t> rows) const;

  const Task& task_;
  const FileReader& reader_;
  const Signature& signature_;
  const Compute& compute_;
  ComputedRows tally_;
};

}  // namespace intarsia
