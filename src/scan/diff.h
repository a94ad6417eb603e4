// The rows that differ between two states of a table.
#pragma once

#include <arrow/record_batch.h>
#include "scan/plan.h"
#include "scan/time_travel.h"

namespace intarsia {

// Streams the key, `change`, and the old and new values of the columns that changed. With no key,
// it throws SchemaMismatchError if a file was replaced.
std::shared_ptr<arrow::RecordBatchReader> Diff(const TableStatePtr& state, const TableView& from,
                                               const TableView& to, const Fields& key,
                                               const FileVersions& from_files,
                                               const FileVersions& to_files);

// The same, counted: `rows` for each `change`, and then for each `column` in which rows were
// updated.
std::shared_ptr<arrow::RecordBatchReader> CountDiff(const TableStatePtr& state,
                                                    const TableView& from, const TableView& to,
                                                    const Fields& key,
                                                    const FileVersions& from_files,
                                                    const FileVersions& to_files);

}  // namespace intarsia
