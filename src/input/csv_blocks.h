// Cutting delimited text into cells, a few megabytes at a time.
#pragma once

#include <arrow/csv/parser.h>
#include <arrow/io/type_fwd.h>
#include <arrow/util/compression.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace intarsia {

using CsvBlock = arrow::csv::BlockParser;

// Arrow's streaming reader is not used: it fixes types at the first block, and takes a quote that
// is never closed for one last cell, which would drop every row after it.
class CsvBlocks {
 public:
  // Reads the header. Like Next, throws Unreadable.
  CsvBlocks(const std::string& path, char delimiter, bool gzipped);

  const std::vector<std::string>& names() const { return names_; }

  // Returns null at the end.
  std::unique_ptr<CsvBlock> Next() { return Parse(arrow::csv::kMaxParserNumRows); }

 private:
  std::unique_ptr<CsvBlock> Parse(int32_t max_rows);
  void ReadMore();

  arrow::csv::ParseOptions options_;
  std::unique_ptr<arrow::util::Codec> codec_;  // Outlives the stream that uses it.
  std::shared_ptr<arrow::io::InputStream> input_;
  bool ended_ = false;
  std::string pending_;
  int64_t next_row_ = 1;  // The header is row 1.
  std::vector<std::string> names_;
};

}  // namespace intarsia
