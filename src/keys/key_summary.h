// A data file's filled buckets, stored inside it. docs/format.md has the layout.
#pragma once

#include <optional>
#include <string>
#include "catalog/table_schema.h"
#include "keys/filled_buckets.h"
#include "parquet/assembler.h"

namespace intarsia {

class KeySummaries {
 public:
  // Nothing for a table whose buckets are not worth listing: one with no granularity or no key.
  static std::optional<KeySummaries> For(const std::optional<TimeSeriesKey>& key);

  const Fields& key() const { return key_; }
  FilledBuckets Summarize(const Arrays& keys) const;
  FilledBuckets Merged(std::vector<FilledBuckets> parts) const {
    return FilledBuckets::Merged({key_.begin(), key_.end() - 1}, std::move(parts));
  }

  // Adds nothing if the summary would be large beside the file's `size_bytes`.
  FooterExtras Write(std::vector<FilledBuckets> parts, int64_t rows, int64_t size_bytes) const;
  // The file's own, for a splice that keeps every row.
  FooterExtras Carry(const ParquetFile& file) const;
  // Nothing if the file has none, or one that is damaged or was made for another key.
  std::optional<FilledBuckets> Read(const ParquetFile& file) const;

 private:
  explicit KeySummaries(const TimeSeriesKey& key);
  std::string Header(int64_t rows) const;
  std::optional<std::string> ValidBlob(const ParquetFile& file) const;

  Fields key_;
  Buckets buckets_;
  std::string signature_;
};

}  // namespace intarsia
