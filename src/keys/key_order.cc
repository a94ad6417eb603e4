#include "keys/key_order.h"

#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/status.h"
#include "keys/key_codec.h"

namespace intarsia {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

uint64_t SortableInteger(int64_t value) {
  return __builtin_bswap64(static_cast<uint64_t>(value) ^ kSignBit);
}

uint64_t SortableFloat(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto bits = std::bit_cast<uint64_t>(value + 0);
  return __builtin_bswap64((bits & kSignBit) != 0 ? ~bits : bits | kSignBit);
}

// It ends in two zeros, so a zero inside is followed by a one.
void PutSortableBytes(std::string& out, std::string_view bytes) {
  for (size_t zero = 0; (zero = bytes.find('\0')) != std::string_view::npos;) {
    out.append(bytes.substr(0, zero + 1)) += '\1';
    bytes.remove_prefix(zero + 1);
  }
  out.append(bytes).append(2, '\0');
}

void PutSortable(std::string& out, const arrow::Array& column, int64_t row) {
  out += column.IsValid(row) ? '\1' : '\0';
  if (column.IsNull(row)) return;
  if (arrow::is_large_binary_like(column.type_id()))
    return PutSortableBytes(out, static_cast<const arrow::LargeBinaryArray&>(column).GetView(row));
  const Value value = ValueAt(column, row);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    PutFixed(out, SortableInteger(*integer));
  } else if (const auto* number = std::get_if<double>(&value)) {
    PutFixed(out, SortableFloat(*number));
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    PutFixed(out, SortableInteger(static_cast<int64_t>(*unscaled >> 64)));
    PutFixed(out, __builtin_bswap64(static_cast<uint64_t>(*unscaled)));
  } else if (const auto* bytes = std::get_if<std::string>(&value)) {
    out += *bytes;
  } else {
    PutFixed(out, std::get<bool>(value));
  }
}

// The bytes that PutSortable gives for integers with no nulls, a column at a time.
SortableBytes EncodeSortableIntegers(const Arrays& columns, int64_t rows) {
  constexpr int64_t kCellBytes = 9;
  const int64_t row_bytes = kCellBytes * std::ssize(columns);
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(rows * row_bytes));
  const std::shared_ptr<arrow::Buffer> offsets = Unwrap(arrow::AllocateBuffer((rows + 1) * 8));
  for (int64_t row = 0; int64_t& offset : offsets->mutable_span_as<int64_t>())
    offset = row++ * row_bytes;
  for (int64_t i = 0; i < std::ssize(columns) && rows > 0; ++i) {
    const auto values = AsInt64(*columns[i]);
    char* cells = bytes->mutable_data_as<char>() + (i * kCellBytes);
    for (int64_t row = 0; row < rows; ++row) {
      const uint64_t bits = SortableInteger(values->Value(row));
      cells[row * row_bytes] = '\1';
      std::memcpy(cells + (row * row_bytes) + 1, &bits, sizeof(bits));
    }
  }
  return std::make_shared<arrow::LargeBinaryArray>(rows, offsets, bytes);
}

ArrayPtr WithLowestForNull(const arrow::Array& column) {
  auto values = AsInt64(column);
  if (column.null_count() == 0) return values;
  std::vector<int64_t> filled(values->raw_values(), values->raw_values() + values->length());
  for (const uint32_t row : NullRows(column)) filled[row] = INT64_MIN;
  return ArrayOf(std::move(filled));
}

// The first row that fails a test which all rows before it pass.
uint32_t Gallop(uint32_t begin, uint32_t end, const auto& passes) {
  constexpr uint32_t kNearRows = 16;
  for (const uint32_t near = begin + std::min(kNearRows, end - begin); begin < near; ++begin) {
    if (!passes(begin)) return begin;
  }
  uint64_t step = kNearRows;
  for (; step < end - begin && passes(begin + step); step *= 2) begin += step;
  // Halving with no branch on the outcome, which nothing could predict.
  auto count = static_cast<uint32_t>(std::min<uint64_t>(step, end - begin));
  for (; count > 1; count -= count / 2) begin += passes(begin + (count / 2)) ? count / 2 : 0;
  return begin + (count == 1 && passes(begin) ? 1 : 0);
}

void SortByMoment(std::span<uint32_t> rows, const Moments& moments) {
  if (std::ranges::is_sorted(rows, {}, [&](uint32_t row) { return moments[row]; })) return;
  std::vector<std::pair<int64_t, uint32_t>> pairs;
  pairs.reserve(rows.size());
  for (const uint32_t row : rows) pairs.emplace_back(moments[row].index, row);
  std::ranges::sort(pairs, [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::pair(moments[a.second].sequence, a.second) <
           std::pair(moments[b.second].sequence, b.second);
  });
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = pairs[i].second;
}

}  // namespace

SortableBytes EncodeSortable(const Fields& fields, const Arrays& columns, int64_t rows) {
  if (fields.size() == 1 && fields[0].required &&
      (fields[0].type.id == TypeId::kString || fields[0].type.id == TypeId::kBinary)) {
    return std::static_pointer_cast<arrow::LargeBinaryArray>(
        columns.empty() ? ArrayFromValues(Values(rows, std::string()), fields[0].type)
                        : columns[0]);
  }
  const auto holds_integers = [](const ArrayPtr& column) {
    const arrow::Type::type id = column->type_id();
    return column->null_count() == 0 && (id == arrow::Type::INT32 || id == arrow::Type::INT64);
  };
  if (std::ranges::all_of(columns, holds_integers)) return EncodeSortableIntegers(columns, rows);
  std::string bytes;
  std::vector<int64_t> offsets(rows + 1);
  for (int64_t row = 0; row < rows; ++row) {
    for (const ArrayPtr& column : columns) PutSortable(bytes, *column, row);
    offsets[row + 1] = std::ssize(bytes);
  }
  return std::make_shared<arrow::LargeBinaryArray>(rows,
                                                   arrow::Buffer::FromVector(std::move(offsets)),
                                                   arrow::Buffer::FromString(std::move(bytes)));
}

Moments::Moments(const ArrayPtr& index, const ArrayPtr& sequence)
    : held_{WithLowestForNull(*index)}, index_(ValuesOf<int64_t>(*held_[0]).data()) {
  if (sequence)
    sequence_ = ValuesOf<int64_t>(*held_.emplace_back(WithLowestForNull(*sequence))).data();
}

bool Moments::Ascend(uint32_t begin, uint32_t end) const {
  if (sequence_ == nullptr) return std::is_sorted(index_ + begin, index_ + end);
  for (uint32_t row = begin + 1; row < end; ++row) {
    if ((*this)[row] < (*this)[row - 1]) return false;
  }
  return true;
}

uint32_t Moments::FirstAfter(Moment moment, uint32_t begin, uint32_t end) const {
  if (sequence_ == nullptr && moment.sequence >= 0)
    return Gallop(begin, end, [&](size_t row) { return index_[row] <= moment.index; });
  return Gallop(begin, end, [&](size_t row) { return (*this)[row] <= moment; });
}

uint32_t Moments::FirstFrom(Moment moment, uint32_t begin, uint32_t end) const {
  if (sequence_ == nullptr && moment.sequence <= 0)
    return Gallop(begin, end, [&](size_t row) { return index_[row] < moment.index; });
  return Gallop(begin, end, [&](size_t row) { return (*this)[row] < moment; });
}

// Counting by entity keeps each entity's rows in their order of arrival, which is mostly time
// order.
KeyOrder OrderByKey(const arrow::LargeBinaryArray& entities, const Moments& moments,
                    const RowIndices* run_ends) {
  ByteDictionary distinct;
  const std::vector<uint32_t> codes = CodesOf(entities, distinct);
  RowIndices ranked = RowsExcept(distinct.size());
  const auto bytes_of = [&](uint32_t code) { return distinct.At(code); };
  if (!std::ranges::is_sorted(ranked, {}, bytes_of)) std::ranges::sort(ranked, {}, bytes_of);

  const auto end_of = [&](uint32_t run) {
    return run_ends != nullptr ? (*run_ends)[run] : run + 1;
  };
  RowIndices places(distinct.size());
  for (uint32_t run = 0, row = 0; run < codes.size(); row = end_of(run++))
    places[codes[run]] += end_of(run) - row;
  KeyOrder order;
  uint32_t count = 0;
  for (const uint32_t code : ranked) {
    const uint32_t rows = std::exchange(places[code], count);
    count += rows;
    order.ends.push_back(count);
  }
  order.rows.resize(count);
  for (uint32_t run = 0, row = 0; run < codes.size(); ++run) {
    while (row < end_of(run)) order.rows[places[codes[run]]++] = row++;
  }

  const size_t tasks = std::min({ranked.size(), 8 * ThreadCount(), 1 + (size_t{count} >> 14)});
  ParallelFor(tasks, [&](size_t task) {
    for (size_t i = task * ranked.size() / tasks; i < (task + 1) * ranked.size() / tasks; ++i) {
      SortByMoment(std::span(order.rows).subspan(order.begin(i), order.ends[i] - order.begin(i)),
                   moments);
    }
  });
  return order;
}

}  // namespace intarsia
