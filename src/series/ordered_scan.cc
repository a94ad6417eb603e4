#include "series/ordered_scan.h"

#include <algorithm>

namespace intarsia {
namespace {

GroupReading ReadingOf(GroupReading reading, const Fields& columns,
                       const OrderedScan::ReadLiveRows& read_live_rows) {
  const Fields key = reading.shape.fields();
  // The two zeros are one entity, and each row keeps its own.
  std::ranges::copy_if(columns, std::back_inserter(reading.columns), [&](const Field& field) {
    return !HasField(key, field.id) || field.type.is_floating();
  });
  if (read_live_rows) {
    reading.read_live_rows = [read_live_rows, fields = reading.columns](const FileReader& reader,
                                                                        size_t group) {
      return read_live_rows(reader, group, fields);
    };
  }
  return reading;
}

size_t PlaceIn(const Fields& fields, const Field& field) {
  return std::ranges::find(fields, field.id, &Field::id) - fields.begin();
}

}  // namespace

OrderedScan::OrderedScan(FileVersions versions, DeleteLoader& deletes, GroupReading reading,
                         Fields columns, const ReadLiveRows& read_live_rows)
    : columns_(std::move(columns)),
      reading_(ReadingOf(std::move(reading), columns_, read_live_rows)),
      stream_(std::move(versions), deletes, reading_) {}

RowStream::Rows OrderedScan::Assemble(const OrderedRows& part) const {
  const KeyShape& shape = reading_.shape;
  RowStream::Rows rows{{}, part.size()};
  size_t next = 0;
  for (const Field& field : columns_) {
    if (next < reading_.columns.size() && reading_.columns[next].id == field.id) {
      rows.columns.push_back(part.columns[shape.moment.size() + next++]);
    } else if (HasField(shape.moment, field.id)) {
      rows.columns.push_back(part.columns[PlaceIn(shape.moment, field)]);
    } else {
      rows.columns.push_back(part.entities.Expand(PlaceIn(shape.entities, field)));
    }
  }
  return rows;
}

std::optional<RowStream::Rows> OrderedScan::Next() {
  if (ready_.empty()) {
    std::ranges::move(stream_.Next([&](const OrderedRows& part) { return Assemble(part); }),
                      std::back_inserter(ready_));
  }
  if (ready_.empty()) return std::nullopt;
  RowStream::Rows rows = std::move(ready_.front());
  ready_.pop_front();
  return rows;
}

}  // namespace intarsia
