// A user's file of rows, in any format, after a first look at all of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/arrays.h"
#include "base/progress.h"
#include "input/cell_parser.h"
#include "input/cell_survey.h"
#include "input/column_names.h"
#include "input/text_file.h"

namespace intarsia::input {

enum class FileFormat { kDelimited, kJsonLines, kParquet };

struct FileColumn {
  std::shared_ptr<arrow::Field> stored;  // In Parquet.
  CellSurvey survey;                     // In text.
  ColumnPlan plan;                       // It has only the name until the types are settled.
  size_t position = 0;                   // In the file.
  int64_t absent_line = 0;               // In JSON, the first line that lacks its key.
};

// One array for each column; none at the end.
using NextColumns = std::function<Arrays()>;

// Holds no descriptor, so that thousands of files can wait their turn.
struct SourceFile {
  std::string path;
  FileFormat format = FileFormat::kParquet;
  char delimiter = 0;
  int64_t rows = 0;
  bool has_field_ids = false;
  std::vector<FileColumn> columns;
  // Streams these columns, as their plans say.
  std::function<NextColumns(const std::vector<FileColumn>&)> read;
};

// These and their streams throw Unreadable.
SourceFile OpenParquetFile(const std::string& path, const ReadFileOptions& options);
SourceFile SurveyTextFile(const TextOrigin& origin, const ReadFileOptions& options,
                          const ColumnNames& expected, Progress& progress_bytes);

inline constexpr const char* kFileChanged = "It changed while it was being read";

}  // namespace intarsia::input
