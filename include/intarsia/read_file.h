// Files as sources.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "intarsia/options.h"

namespace intarsia {

struct ReadFileOptions {
  // Types for the file's columns, by name. Fields that the file lacks are ignored, so a table's
  // schema serves for any file that is meant for it.
  std::shared_ptr<arrow::Schema> schema;
};

// Streams a local Parquet file, or a UTF-8 file of comma-separated values with a header (of
// tab-separated ones if it is named .tsv or .tab), gzipped or not.
//
// A text file's column with no given type gets the narrowest one that fits all of its values, which
// takes one more pass over the file. An empty cell is null, and so are NA, N/A and NULL in columns
// that are not text. Failures, here and from the reader, are InputErrors that name the file.
Source ReadFile(const std::string& path, const ReadFileOptions& options = {});

// The files one after another, with types that fit them all. They have the same column names, in
// any order.
Source ReadFiles(const std::vector<std::string>& paths, const ReadFileOptions& options = {});

}  // namespace intarsia
