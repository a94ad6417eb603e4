// Iceberg's column metrics, from a footer or from values.
#pragma once

#include <optional>
#include <vector>

#include "iceberg/manifest.h"
#include "parquet/parquet_file.h"

namespace intarsia {

// What the footer can be trusted to say about a primitive field under structs only.
std::optional<ColumnMetrics> LeafMetrics(const ParquetFile& file, size_t group, int field_id,
                                         const Type& type);

// For every leaf of a column that the file has; those inside lists and maps get only their size.
// If the column's `values` are given, they supply what the footer leaves out.
std::vector<ColumnMetrics> ChunkMetrics(const ParquetFile& file, size_t group, const Field& column,
                                        const ArrayPtr& values = nullptr);

// The sum of chunk metrics over a file.
class FileMetrics {
 public:
  explicit FileMetrics(const Fields& columns);

  void Add(const std::vector<ColumnMetrics>& chunks);
  std::vector<ColumnMetrics> Finish() const;

 private:
  std::unordered_map<int, Type> types_;
  std::map<int, ColumnMetrics> totals_;
};

}  // namespace intarsia
