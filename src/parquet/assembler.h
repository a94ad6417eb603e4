// Lays column chunks out as a Parquet file and writes its footer. Every file that we write is made
// here, whether its chunks were just encoded or lie in another file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <map>
#include "intarsia/storage.h"
#include "parquet/encoder.h"
#include "parquet/pages.h"
#include "parquet/statistics.h"

namespace intarsia {

struct SortedColumn {
  size_t column = 0;
  bool descending = false;
  bool nulls_first = true;
};

struct AssembledFile {
  int64_t rows = 0;
  int64_t size_bytes = 0;
  std::vector<int64_t> split_offsets;
  std::vector<ColumnMetrics> metrics;  // The sum of those that came with the chunks.
  int64_t bytes_copied = 0;
  int64_t bytes_encoded = 0;
};

// What we add to a footer's keys and values.
struct FooterExtras {
  std::map<std::string, std::string> values;
  // Each lies just before the footer, where other readers skip it; its key gives "offset,length".
  std::map<std::string, std::string> blobs;
};

class FileAssembler {
 public:
  // The columns give the names. Their types are used only to sum metrics.
  FileAssembler(OutputFile& output, const Fields& columns);
  // For an output that begins with so many bytes of a file. The chunks among them stay in place.
  FileAssembler(OutputFile& output, const Fields& columns, ParquetFilePtr body, int64_t body_bytes);

  // One entry for each column, with the same layout in every group. `sorting` names primitives.
  void AddRowGroup(const std::vector<ColumnChunks>& columns,
                   const std::vector<SortedColumn>& sorting);

  int64_t rows() const { return result_.rows; }
  int64_t size_bytes() const { return result_.size_bytes; }

  // Writes the footer, after at least one row group. `origin`, if any, is the file that chunks were
  // copied from: its writer's name and the rest of its footer are kept.
  AssembledFile Finish(const ParquetFile* origin, FooterExtras extras = {});

 private:
  struct PlacedChunk;

  void RecordSchema(const std::vector<ColumnChunks>& columns);
  PlacedChunk Place(const ColumnChunks& column, size_t leaf, const std::string& name);
  void PlaceBloomFilter(PlacedChunk& chunk);
  void TakePageIndexes(std::vector<PlacedChunk>& chunks);
  void PlacePageIndexes();

  // These return the offset that the bytes get. Neighbouring ranges and small writes are joined.
  int64_t Append(const ParquetFilePtr& file, ByteRange range);
  int64_t Append(std::string_view bytes);
  void Flush();

  OutputFile& output_;
  std::vector<std::string> names_;
  FileMetrics metrics_;
  AssembledFile result_;
  ParquetFilePtr body_;
  int64_t body_bytes_ = 0;
  int64_t last_midpoint_ = 0;

  ThriftList schema_;
  ThriftList column_orders_;
  std::vector<size_t> first_leaves_;
  size_t leaf_count_ = 0;
  std::vector<std::string> groups_;
  // One for each chunk so far, or none: some readers fail if only some chunks have them.
  std::vector<PageIndexes> page_indexes_;

  std::string pending_bytes_;
  ParquetFilePtr pending_file_;
  ByteRange pending_range_;
};

}  // namespace intarsia
