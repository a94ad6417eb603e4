#include "ingest/part.h"

#include <arrow/api.h>
#include <arrow/array/concatenate.h>

namespace intarsia {
namespace {

// Most conversions keep some buffers, such as the bytes of strings.
int64_t BytesNotIn(const arrow::ArrayData& given, const arrow::ArrayData& converted) {
  int64_t bytes = 0;
  for (const auto& buffer : converted.buffers) {
    if (buffer && std::ranges::count(given.buffers, buffer) == 0) bytes += buffer->size();
  }
  for (size_t i = 0; i < converted.child_data.size(); ++i)
    bytes += BytesNotIn(i < given.child_data.size() ? *given.child_data[i] : given,
                        *converted.child_data[i]);
  return bytes;
}

}  // namespace

int64_t Part::size_bytes() const {
  constexpr int64_t kColumnBytes = 300;
  int64_t bytes = batch ? SizeInBytes(batch->columns()) + (kColumnBytes * batch->num_columns()) : 0;
  for (int i = 0; batch && converted && i < batch->num_columns(); ++i) {
    const auto column = converted->columns.find(batch->column_name(i));
    if (column != converted->columns.end())
      bytes += BytesNotIn(*batch->column_data(i), *column->second.values->data());
  }
  for (const Row& row : rows) bytes += SizeInBytes(row);
  return bytes;
}

Part Part::Slice(int64_t begin, int64_t count) const {
  if (batch) return {batch->Slice(begin, count), {}, first_row + begin};
  return {nullptr, {rows.begin() + begin, rows.begin() + begin + count}, first_row + begin};
}

int64_t SizeInBytes(const Row& row) {
  constexpr int64_t kFieldBytes = 150;
  int64_t bytes = kFieldBytes;
  for (const auto& [name, value] : row.fields) {
    bytes += kFieldBytes;
    if (!value || !value->is_valid) continue;
    if (arrow::is_base_binary_like(value->type->id()))
      bytes += static_cast<const arrow::BaseBinaryScalar&>(*value).value->size();
    if (arrow::is_list_like(value->type->id()))
      bytes += SizeInBytes(*static_cast<const arrow::BaseListScalar&>(*value).value);
  }
  return bytes;
}

int64_t RowCountOf(const Parts& parts) {
  int64_t rows = 0;
  for (const Part& part : parts) rows += part.size();
  return rows;
}

std::set<std::string> NamesIn(const Parts& parts) {
  std::set<std::string> names;
  for (const Part& part : parts) {
    for (int i = 0; part.batch && i < part.batch->num_columns(); ++i)
      names.insert(part.batch->column_name(i));
    for (const Row& row : part.rows) {
      for (const auto& [name, value] : row.fields) names.insert(name);
    }
  }
  return names;
}

Parts PickRows(const Parts& parts, const RowIndices& rows) {
  Parts picked;
  size_t next = 0;
  int64_t offset = 0;
  for (const Part& part : parts) {
    const int64_t end = offset + part.size();
    while (next < rows.size() && rows[next] < end) {
      const size_t first = next++;
      while (next < rows.size() && rows[next] < end && rows[next] == rows[next - 1] + 1) ++next;
      picked.push_back(part.Slice(rows[first] - offset, static_cast<int64_t>(next - first)));
    }
    offset = end;
  }
  return picked;
}

GivenRows AsGiven(const Parts& parts) {
  GivenRows given;
  for (const Part& part : parts) {
    if (part.batch) given.batches.push_back(part.batch);
    given.rows.insert(given.rows.end(), part.rows.begin(), part.rows.end());
  }
  return given;
}

BatchPtr OwnCopyOf(const arrow::RecordBatch& batch) {
  Arrays columns = batch.columns();
  for (ArrayPtr& column : columns) column = arrow::Concatenate({column}).ValueOr(column);
  return arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), std::move(columns));
}

}  // namespace intarsia
