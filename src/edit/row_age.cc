#include "edit/row_age.h"

#include <algorithm>
#include "base/array_edits.h"
#include "base/clock.h"
#include "base/settings.h"
#include "catalog/properties.h"
#include "keys/key_codec.h"
#include "scan/plan.h"

namespace intarsia {

const Field* IngestTimeField(const TableState& state) {
  const int64_t id = NumberProperty(state.metadata(), property::kIngestTimeFieldId, 0);
  const FieldRoute* route =
      id > 0 && id <= INT32_MAX ? state.schema().FindRoute(static_cast<int>(id)) : nullptr;
  return route != nullptr && route->children.empty() && route->field->type.is_zoned() ? route->field
                                                                                      : nullptr;
}

void StampIngestTime(const TableState& state, Arrays& columns) {
  const Field* field = IngestTimeField(state);
  if (field == nullptr) return;
  ArrayPtr& column = columns[state.schema().FindRoute(field->id)->column];
  RowIndices unset = NullRows(*column);
  const ArrayPtr times =
      RepeatValue(CurrentClockAndRandom().NowMicros() * 1000 / field->type.unit_nanos(),
                  field->type, std::ssize(unset));
  column = Overlay(column, {{std::move(unset), times}});
}

void CheckRetention(const TableMetadata& metadata) {
  const auto retention = metadata.Property(property::kRetention);
  if (!retention) return;
  CheckPropertyValue(property::kRetention, *retention);
  const auto type = metadata.Property(property::kIndexType);
  if (type != "timestamp" && type != "date")
    throw InputError("retention applies only to a table with an index of times.");
}

std::optional<int64_t> RetentionCutoff(const TableState& state) {
  const auto retention = state.metadata().Property(property::kRetention);
  if (!retention || state.awaits_schema()) return std::nullopt;
  CheckRetention(state.metadata());
  const Duration age = ParseDuration(*retention);
  const int64_t now = NowMs() * 1'000'000;
  // Months go back to the same day of the month, or to that month's last.
  const int64_t today = now / kNanosPerDay;
  const int64_t month = MonthOfDay(today) - age.months;
  const int64_t then = std::min(FirstDayOfMonth(month) + today - FirstDayOfMonth(MonthOfDay(today)),
                                FirstDayOfMonth(month + 1) - 1);
  return FloorDiv(now - age.nanos - ((age.days + today - then) * kNanosPerDay),
                  state.RequireKey().index().type.unit_nanos());
}

void WarnOfExpiredRows(const TableState& state, const DataFiles& files) {
  const auto cutoff = RetentionCutoff(state);
  if (!cutoff) return;
  const Field& index = state.key()->index();
  for (const DataFilePtr& file : files) {
    const Value oldest = RangesOf(state, *file)(index.id, index.type).lower;
    if (IsNull(oldest) || oldest >= Value(*cutoff)) continue;
    return Warn(Cat("The source has rows from as early as ", FormatValue(oldest, index.type),
                    ", which is older than the table's retention of ",
                    *state.metadata().Property(property::kRetention), ". ", Call("maintain"),
                    " will delete them."));
  }
}

}  // namespace intarsia
