// Pulling a user's source as the table's columns.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/arrays.h"
#include "base/progress.h"
#include "iceberg/types.h"
#include "intarsia/options.h"

namespace intarsia {

// Use it on the calling thread, holding no lock: the source may be a query on this very table.
class SourceReader {
 public:
  struct Rules {
    bool may_omit_optional = false;   // They take their write default, or null.
    bool may_have_others = false;     // They are ignored.
    Message expectation;              // A sentence for errors, on what the source should hold.
    const Field* may_omit = nullptr;  // An optional one, whatever the first rule says.
    bool may_omit_unknown = false;    // Columns that hold only nulls.
    bool is_a_step = true;            // Otherwise the caller's own progress is the one that shows.
    Fields computed;                  // The source may hold them or not. Either way they are null.
  };

  // Matches by name. Throws SchemaMismatchError, before any row is read, if the columns do not fit.
  SourceReader(Source source, Fields fields, const Rules& rules);

  // The next rows in stored form, one array for each field; never empty, and small beside the
  // memory limit. Throws SchemaMismatchError, or InputError if the source fails.
  std::optional<Arrays> Next();

  int64_t rows_read() const { return rows_read_; }

 private:
  bool PullBatch();
  void CheckTypes() const;

  Source source_;
  Fields fields_;
  std::vector<int> positions_;  // Each field's place in the source, or -1.
  BatchPtr batch_;
  int64_t batch_offset_ = 0;
  int64_t slice_rows_ = 0;
  int64_t rows_read_ = 0;
  std::optional<Progress> progress_;  // Until the source ends.
};

// Throws InputError if some nulls of the source stand for keys that lines of JSON left out, and so
// must not clear a stored value.
void RefuseAbsentValues(const arrow::Schema& source, const Message& other_way = {});

}  // namespace intarsia
