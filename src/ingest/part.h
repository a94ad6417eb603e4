// The rows in a writer's buffer, which stay as they were given until they are committed.
#pragma once

#include <exception>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/arrays.h"
#include "catalog/table_state.h"
#include "intarsia/given_rows.h"

namespace intarsia {

struct GivenColumn {
  ArrayPtr values;    // In stored form, with nulls for the absent rows.
  RowIndices absent;  // The rows that do not give the field, which is not the same as a null.
};

using GivenColumns = std::map<std::string, GivenColumn>;

struct ConvertedPart {
  GivenColumns columns;
  TableStatePtr table;  // Whose columns these are; null if the writer was adding some.
};

// Either a batch or single rows.
struct Part {
  BatchPtr batch;
  std::vector<Row> rows;
  int64_t first_row = 0;  // In its source, for errors.
  std::shared_ptr<const ConvertedPart> converted;

  int64_t size() const { return batch ? batch->num_rows() : std::ssize(rows); }
  int64_t size_bytes() const;
  Part Slice(int64_t begin, int64_t count) const;
};

using Parts = std::vector<Part>;

int64_t SizeInBytes(const Row& row);
int64_t RowCountOf(const Parts& parts);
std::set<std::string> NamesIn(const Parts& parts);
// `rows` count through all the parts, and ascend.
Parts PickRows(const Parts& parts, const RowIndices& rows);
GivenRows AsGiven(const Parts& parts);

// A collector may fill its arrays again as soon as it has written them.
BatchPtr OwnCopyOf(const arrow::RecordBatch& batch);

struct RefusedRows {
  Parts parts;
  std::exception_ptr error;  // An Error.
};

}  // namespace intarsia
