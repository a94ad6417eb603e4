#include "iceberg/metrics.h"

#include <algorithm>
#include <cmath>

namespace intarsia {
namespace {

bool HasValues(const ColumnMetrics& metrics) {
  return metrics.lower || metrics.value_count < 0 ||
         metrics.value_count >
             std::max<int64_t>(0, metrics.null_count) + std::max<int64_t>(0, metrics.nan_count);
}

// Iceberg puts -0.0 before 0.0.
bool BoundIsBelow(const std::string& a, const std::string& b, const Type& type) {
  const Value first = DecodeValue(a, type);
  const Value second = DecodeValue(b, type);
  if (first != second || !type.is_floating()) return first < second;
  return std::signbit(std::get<double>(first));
}

// The shortest text above every text that begins with `prefix`, if there is one of its length.
std::optional<std::string> TextAbove(std::string prefix) {
  while (!prefix.empty()) {
    size_t start = prefix.size() - 1;
    while (start > 0 && (prefix[start] & 0xC0) == 0x80) --start;
    // Raising the last byte alone keeps the text valid; at its maximum, drop the character.
    const auto last = static_cast<uint8_t>(prefix.back());
    if (last < (start + 1 == prefix.size() ? 0x7F : 0xBF)) {
      prefix.back() = static_cast<char>(last + 1);
      return prefix;
    }
    prefix.resize(start);
  }
  return std::nullopt;
}

std::optional<std::string> BytesAbove(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (prefix.empty()) return std::nullopt;
  prefix.back() = static_cast<char>(static_cast<uint8_t>(prefix.back()) + 1);
  return prefix;
}

void ShortenBounds(ColumnMetrics& metrics, bool is_text, int64_t length) {
  const auto prefix_of = [&](const std::string& bound) {
    return is_text ? std::string(Utf8Prefix(bound, length)) : bound.substr(0, length);
  };
  if (metrics.lower) metrics.lower = prefix_of(*metrics.lower);
  if (!metrics.upper) return;
  const std::string prefix = prefix_of(*metrics.upper);
  if (prefix != *metrics.upper) metrics.upper = is_text ? TextAbove(prefix) : BytesAbove(prefix);
}

}  // namespace

void MergeMetrics(ColumnMetrics& total, const ColumnMetrics& more, const Type& type) {
  if (!HasValues(total)) {
    total.lower = more.lower;
    total.upper = more.upper;
  } else if (total.lower && total.upper && more.lower && more.upper) {
    if (BoundIsBelow(*more.lower, *total.lower, type)) total.lower = more.lower;
    if (BoundIsBelow(*total.upper, *more.upper, type)) total.upper = more.upper;
  } else if (HasValues(more)) {
    total.lower = total.upper = std::nullopt;
  }
  for (const auto count : {&ColumnMetrics::size_bytes, &ColumnMetrics::value_count,
                           &ColumnMetrics::null_count, &ColumnMetrics::nan_count}) {
    total.*count = total.*count < 0 || more.*count < 0 ? kUnknownCount : total.*count + more.*count;
  }
}

std::optional<MetricsPolicy::Mode> MetricsPolicy::ParseMode(std::string_view text) {
  const std::string name = AsciiLower(Trim(text));
  if (name == "none" || name == "counts") return Mode{name == "counts"};
  if (name == "full") return Mode{true, INT64_MAX};
  if (!name.starts_with("truncate(") || !name.ends_with(')')) return std::nullopt;
  const int64_t length = ParseInteger(name.substr(9, name.size() - 10)).value_or(0);
  return length > 0 ? std::optional(Mode{true, length}) : std::nullopt;
}

MetricsPolicy::MetricsPolicy(const Schema& schema, const Properties& properties,
                             const std::vector<int>& key_ids) {
  const auto setting = [&](const std::string& suffix) -> std::string_view {
    const auto found = properties.find("write.metadata.metrics." + suffix);
    return found == properties.end() ? std::string_view() : found->second;
  };
  const auto chosen = ParseMode(setting("default"));
  int64_t inferred = ParseInteger(setting("max-inferred-column-defaults")).value_or(100);
  VisitFields(schema.fields(), [&](const Field& field) {
    if (field.type.is_nested() || schema.FindRoute(field.id) == nullptr) return;
    Mode mode = chosen.value_or(inferred-- > 0 ? Mode{true, 16} : Mode{false});
    if (std::ranges::find(key_ids, field.id) != key_ids.end()) {
      mode = {true, std::max<int64_t>(mode.bound_length, 64)};
    }
    mode = ParseMode(setting("column." + schema.DottedName(field.id))).value_or(mode);
    rules_.emplace(field.id, Rule{mode, field.type.id});
  });
}

void MetricsPolicy::Apply(std::vector<ColumnMetrics>& metrics) const {
  for (ColumnMetrics& column : metrics) {
    const auto found = rules_.find(column.field_id);
    if (found == rules_.end()) continue;
    const auto [mode, type] = found->second;
    if (!mode.counts) column = {column.field_id, column.size_bytes};
    if (mode.bound_length == 0) column.lower = column.upper = std::nullopt;
    if (type == TypeId::kString || type == TypeId::kBinary) {
      ShortenBounds(column, type == TypeId::kString, mode.bound_length);
    }
  }
}

}  // namespace intarsia
