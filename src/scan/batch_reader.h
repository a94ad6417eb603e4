// A row stream as users get it: an Arrow reader, in the usual types.
#pragma once

#include <arrow/record_batch.h>

#include <memory>
#include <optional>

#include <functional>
#include "scan/row_stream.h"

namespace intarsia {

// Its errors carry the table's root, inside a status made by ToStatus.
std::shared_ptr<arrow::RecordBatchReader> MakeBatchReader(
    const TableStatePtr& state, FileVersions versions, const Fields& columns,
    std::shared_ptr<const BoundFilter> filter, std::optional<int64_t> limit = std::nullopt);

// The same for rows from anywhere. `next` gives no empty batch. Its rows begin with the `passed`
// columns, which stay as they are.
using NextRows = std::function<std::optional<RowStream::Rows>()>;
std::shared_ptr<arrow::RecordBatchReader> MakeBatchReader(
    const std::string& root, const Fields& columns, NextRows next,
    std::optional<int64_t> limit = std::nullopt, const arrow::FieldVector& passed = {});

}  // namespace intarsia
