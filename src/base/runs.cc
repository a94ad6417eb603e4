#include "base/runs.h"

#include <arrow/builder.h>

#include <algorithm>
#include <cstring>

#include "base/array_edits.h"
#include "base/short_bytes.h"
#include "base/status.h"

namespace intarsia {
namespace {

ArrayPtr ExpandStrings(const arrow::LargeBinaryArray& values, const Runs& runs) {
  int64_t size = 0;
  for (int64_t run = 0; run < values.length(); ++run)
    size += values.value_length(run) * (runs.ends[run] - runs.begin(run));
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(size));
  const std::shared_ptr<arrow::Buffer> offsets =
      Unwrap(arrow::AllocateBuffer((int64_t{runs.rows()} + 1) * 8));
  char* out = bytes->mutable_data_as<char>();
  auto* offset = offsets->mutable_data_as<int64_t>();
  int64_t at = *offset = 0;
  for (int64_t run = 0; run < values.length(); ++run) {
    const int64_t length = values.value_length(run);
    const int64_t start = at;
    for (uint32_t row = runs.begin(run); row < runs.ends[run]; ++row) *++offset = at += length;
    if (at > start) values.GetView(run).copy(out + start, length);
    // Each copy doubles what is there.
    for (int64_t filled = length; filled < at - start; filled *= 2)
      std::memcpy(out + start + filled, out + start, std::min(filled, at - start - filled));
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(values.type(), runs.rows(), {nullptr, offsets, bytes}, 0));
}

// The places after which the value changes.
RowIndices Changes(const arrow::Array& values) {
  const int64_t last = std::max<int64_t>(0, values.length() - 1);
  const auto where = [last](const auto& differs_from_next) {
    RowIndices places;
    for (uint32_t i = 0; i < last; ++i) {
      if (differs_from_next(i)) places.push_back(i);
    }
    return places;
  };
  const auto among = [&](const auto numbers) {
    return where([numbers](uint32_t i) { return numbers[i] != numbers[i + 1]; });
  };
  const arrow::Type::type id = values.null_count() == 0 ? values.type_id() : arrow::Type::NA;
  if (id == arrow::Type::INT32) return among(ValuesOf<int32_t>(values));
  if (id == arrow::Type::INT64) return among(ValuesOf<int64_t>(values));
  if (!arrow::is_large_binary_like(id))
    return DifferingRows(*values.Slice(0, last), *values.Slice(values.length() - last));
  const auto& strings = static_cast<const arrow::LargeBinaryArray&>(values);
  return where([&](uint32_t i) { return !SameBytes(strings.GetView(i), strings.GetView(i + 1)); });
}

ArrayPtr JoinNumbers(std::span<const arrow::Array* const> sources, std::span<const Piece> pieces,
                     int64_t rows) {
  const int64_t width = sources[0]->type()->byte_width();
  std::vector<const char*> starts;
  for (const arrow::Array* source : sources)
    starts.push_back(source->data()->GetValues<char>(1, source->offset() * width));
  const std::shared_ptr<arrow::Buffer> joined = Unwrap(arrow::AllocateBuffer(rows * width));
  char* out = joined->mutable_data_as<char>();
  for (const auto [source, begin, end] : pieces) {
    std::memcpy(out, starts[source] + (begin * width), (end - begin) * width);
    out += (end - begin) * width;
  }
  return arrow::MakeArray(arrow::ArrayData::Make(sources[0]->type(), rows, {nullptr, joined}, 0));
}

}  // namespace

RowIndices Runs::RunOfEachRow() const {
  RowIndices runs(rows());
  for (uint32_t run = 0; run < ends.size(); ++run)
    std::fill(runs.begin() + begin(run), runs.begin() + ends[run], run);
  return runs;
}

Runs Runs::Take(std::span<const uint32_t> rows) const {
  const RowIndices run_of = RunOfEachRow();
  RowIndices picks;
  RowIndices new_ends;
  for (uint32_t i = 0; i < rows.size(); ++i) {
    if (i + 1 < rows.size() && run_of[rows[i + 1]] == run_of[rows[i]]) continue;
    picks.push_back(run_of[rows[i]]);
    new_ends.push_back(i + 1);
  }
  return {TakeRows(columns, picks), std::move(new_ends)};
}

Runs Runs::Slice(uint32_t begin, uint32_t end) const {
  const auto first = std::ranges::upper_bound(ends, begin);
  Runs slice{{}, {first, std::ranges::lower_bound(ends, end) + 1}};
  slice.columns = SliceRows(columns, first - ends.begin(), std::ssize(slice.ends));
  for (uint32_t& run_end : slice.ends) run_end = std::min(run_end, end) - begin;
  return slice;
}

ArrayPtr Runs::Expand(size_t column) const {
  const ArrayPtr& values = columns[column];
  if (arrow::is_large_binary_like(values->type_id()) && values->null_count() == 0)
    return ExpandStrings(static_cast<const arrow::LargeBinaryArray&>(*values), *this);
  return TakeRows(values, RunOfEachRow());
}

Runs RunsOfOne(ArrayPtr values) {
  RowIndices ends(values->length());
  for (uint32_t row = 0; row < ends.size(); ++row) ends[row] = row + 1;
  return {{std::move(values)}, std::move(ends)};
}

Runs CommonRuns(const std::vector<Runs>& parts, uint32_t rows) {
  Runs common{{}, rows > 0 ? RowIndices{rows} : RowIndices()};
  for (const Runs& part : parts) {
    RowIndices ends = Changes(*part.columns[0]);
    for (uint32_t& end : ends) end = part.ends[end];
    common.ends = UnionOf(common.ends, ends);
  }
  for (const Runs& part : parts) {
    if (part.ends == common.ends) {
      common.columns.push_back(part.columns[0]);
      continue;
    }
    RowIndices picks;
    for (uint32_t run = 0; const uint32_t end : common.ends) {
      while (part.ends[run] < end) ++run;
      picks.push_back(run);
    }
    common.columns.push_back(TakeRows(part.columns[0], picks));
  }
  return common;
}

void AddPiece(std::vector<Piece>& pieces, Piece piece) {
  if (!pieces.empty() && pieces.back().source == piece.source && pieces.back().end == piece.begin) {
    pieces.back().end = piece.end;
  } else {
    pieces.push_back(piece);
  }
}

ArrayPtr JoinPieces(std::span<const arrow::Array* const> sources, std::span<const Piece> pieces) {
  if (pieces.size() == 1)
    return sources[pieces[0].source]->Slice(pieces[0].begin, pieces[0].end - pieces[0].begin);
  int64_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.end - piece.begin;
  const auto has_nulls = [](const arrow::Array* source) { return source->null_count() > 0; };
  if (sources[0]->type()->byte_width() > 0 && std::ranges::none_of(sources, has_nulls))
    return JoinNumbers(sources, pieces, rows);
  std::vector<arrow::ArraySpan> spans;
  for (const arrow::Array* source : sources) spans.emplace_back(*source->data());
  const auto builder = Unwrap(arrow::MakeBuilder(sources[0]->type()));
  Check(builder->Reserve(rows));
  for (const auto [source, begin, end] : pieces)
    Check(builder->AppendArraySlice(spans[source], begin, end - begin));
  return Unwrap(builder->Finish());
}

}  // namespace intarsia
