// Small arrays, folders and tables for tests.
#pragma once

#include <arrow/api.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <string>

#include "base/arrays.h"
#include "base/status.h"
#include "intarsia/config.h"
#include "intarsia/table.h"

namespace intarsia {

ArrayPtr FromJson(const ArrowType& type, const std::string& json);
Source SourceOf(const arrow::FieldVector& fields, const Arrays& columns);

template <typename E>
auto FailsWith(const std::string& text) {
  return testing::ThrowsMessage<E>(testing::HasSubstr(text));
}

// Removed with the object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  std::set<std::string> Files() const;

 private:
  std::string path_;
};

// Changes the process's settings for the life of the object.
class WithConfig {
 public:
  explicit WithConfig(Config config) : before_(GetConfig()) { Configure(std::move(config)); }
  ~WithConfig() { Configure(before_); }
  WithConfig(const WithConfig&) = delete;
  WithConfig& operator=(const WithConfig&) = delete;

 private:
  Config before_;
};

// A time series with the index `t` and the value `v`, both longs.
using Series = std::map<int64_t, int64_t>;
Table CreateSeries(const std::string& root,
                   const std::shared_ptr<Storage>& storage = LocalStorage());
Source SourceOf(const Series& rows);
// Fails the test if an index value occurs twice.
Series RowsOf(const Table& table, const ScanOptions& options = {});

}  // namespace intarsia
