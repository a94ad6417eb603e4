#include "base/entry.h"
#include "catalog/folder_catalog.h"
#include "index/coverage.h"
#include "index/last_values.h"
#include "intarsia/table.h"
#include "schema/create.h"
#include "series/resample.h"
#include "storage/paths.h"
#include "table/sources.h"
#include "windows/asof_join.h"

namespace intarsia {

TimeSeriesTable TimeSeriesTable::Create(const std::string& table_root,
                                        const TimeSeriesOptions& options,
                                        std::shared_ptr<Storage> storage) {
  const std::string root = AbsolutePath(table_root);
  return OnTable(root, [&] {
    const auto catalog = std::make_shared<FolderCatalog>(std::move(storage));
    return TimeSeriesTable(Table(catalog, catalog->Create(NewTimeSeries(root, options))));
  });
}

TimeSeriesTable TimeSeriesTable::Open(const std::string& table_root,
                                      std::shared_ptr<Storage> storage) {
  return TimeSeriesTable(Table::Open(table_root, std::move(storage)));
}

TimeSeriesTable::TimeSeriesTable(Table table) : Table(std::move(table)) {
  OnTable(root(), [&] { handle_->state()->RequireKey(); });
}

std::shared_ptr<arrow::Table> TimeSeriesTable::Latest(const LatestOptions& options) const {
  return OnTable(root(), [&] { return intarsia::Latest(handle_->StateToRead(), options); });
}

Source TimeSeriesTable::JoinAsof(const Source& left, const AsofOptions& options) const {
  return OnTable(root(), [&] {
    return intarsia::JoinAsof(handle_->StateToRead(), UnreadSource(left), options);
  });
}

Source TimeSeriesTable::Resample(const ResampleOptions& options) const {
  return OnTable(root(), [&] { return intarsia::Resample(handle_->StateToRead(), options); });
}

std::shared_ptr<arrow::Table> TimeSeriesTable::Coverage(const CoverageOptions& options) const {
  return OnTable(root(), [&] { return intarsia::Coverage(handle_->StateToRead(), options); });
}

std::shared_ptr<arrow::Table> TimeSeriesTable::CoverageSpan(const CoverageOptions& options) const {
  return OnTable(root(), [&] { return intarsia::CoverageSpan(handle_->StateToRead(), options); });
}

std::shared_ptr<arrow::Table> TimeSeriesTable::Gaps(const CoverageOptions& options) const {
  return OnTable(root(), [&] { return intarsia::Gaps(handle_->StateToRead(), options); });
}

std::shared_ptr<arrow::Table> TimeSeriesTable::LastFullWindow(
    const std::string& length, const CoverageOptions& options) const {
  return OnTable(root(),
                 [&] { return intarsia::LastFullWindow(handle_->StateToRead(), length, options); });
}

}  // namespace intarsia
