// Combining column metrics, and cutting them down for a manifest.
#pragma once

#include <unordered_map>
#include <vector>

#include "iceberg/manifest.h"

namespace intarsia {

// Adds the metrics of more rows of the same column.
void MergeMetrics(ColumnMetrics& total, const ColumnMetrics& more, const Type& type);

// How much a manifest records of each column, by the write.metadata.metrics.* properties.
class MetricsPolicy {
 public:
  struct Mode {
    bool counts = true;
    int64_t bound_length = 0;  // 0 for no bounds.
  };

  // Records everything, as delete files need.
  MetricsPolicy() = default;
  // Key and sort columns keep their bounds however wide the table is.
  MetricsPolicy(const Schema& schema, const Properties& properties,
                const std::vector<int>& key_ids);

  // From "none", "counts", "truncate(16)" or "full".
  static std::optional<Mode> ParseMode(std::string_view text);

  void Apply(std::vector<ColumnMetrics>& metrics) const;

 private:
  struct Rule {
    Mode mode;
    TypeId type;
  };
  std::unordered_map<int, Rule> rules_;
};

}  // namespace intarsia
