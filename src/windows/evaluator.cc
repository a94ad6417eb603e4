#include "windows/evaluator.h"

#include <arrow/array.h>

#include "base/array_edits.h"
#include "base/parallel.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"

namespace intarsia {
namespace {

Frames FramesOfLabels(const Window& window, const OrderedRows& rows, const Targets& targets) {
  const bool is_left = window.leaves_present_out || targets.leaves_present_out;
  Frames frames;
  uint32_t begin = 0;
  uint32_t end = 0;
  for (const auto& [entity, index, beyond] : targets.labels) {
    if (entity == kNoRow) {
      begin = end;
    } else {
      const int64_t back = beyond - window.time - (is_left ? 1 : 0);
      const Int128 too_old =
          Int128{index} + (window.index_unit == 1 ? back : FloorDiv(back, window.index_unit));
      const uint32_t last = rows.entities.ends[entity];
      begin = std::max(begin, rows.entities.begin(entity));
      if (too_old >= INT64_MIN)
        begin = rows.moments.FirstAfter({static_cast<int64_t>(too_old), INT64_MAX}, begin, last);
      end = std::max(begin, end);
      end = is_left && beyond == 0 ? rows.moments.FirstFrom({index, INT64_MIN}, end, last)
                                   : rows.moments.FirstAfter({index, INT64_MAX}, end, last);
    }
    frames.begins.push_back(begin);
    frames.ends.push_back(end);
  }
  return frames;
}

struct Frame {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// `frame_of` is given a row, the first row of its entity, and the previous target's frame.
Frames EachFrame(const OrderedRows& rows, const Targets& targets, const auto frame_of) {
  const uint32_t count = targets.size();
  Frames frames{RowIndices(count), RowIndices(count)};
  // These are copies, or each store would make the compiler read them again.
  const uint32_t* listed = targets.rows.empty() ? nullptr : targets.rows.data();
  const uint32_t start = targets.begin;
  uint32_t entity_begin = 0;
  uint32_t entity_end = 0;
  Frame frame;
  for (uint32_t i = 0, run = 0; i < count; ++i) {
    const uint32_t row = listed != nullptr ? listed[i] : start + i;
    while (entity_end <= row) entity_begin = std::exchange(entity_end, rows.entities.ends[run++]);
    frame = frame_of(row, entity_begin, frame);
    frames.begins[i] = frame.begin;
    frames.ends[i] = frame.end;
  }
  return frames;
}

// The rows in any frame, among which the frames are then counted.
Targets Covered(Frames& frames) {
  Targets covered;
  uint32_t next = 0;
  for (size_t i = 0; i < frames.ends.size(); ++i) {
    const uint32_t length = frames.ends[i] - frames.begins[i];
    for (next = std::max(next, frames.begins[i]); next < frames.ends[i]; ++next)
      covered.rows.push_back(next);
    frames.ends[i] = static_cast<uint32_t>(covered.rows.size());
    frames.begins[i] = frames.ends[i] - length;
  }
  if (covered.rows.empty() || covered.rows.back() - covered.rows[0] + 1 > covered.rows.size())
    return covered;
  return {covered.rows[0], covered.rows.back() + 1};
}

}  // namespace

Targets Targets::Only(const RowIndices& places) const {
  if (places.size() == size()) return *this;
  Targets some{.leaves_present_out = leaves_present_out};
  for (const uint32_t place : places) {
    some.rows.push_back((*this)[place]);
    if (!labels.empty()) some.labels.push_back(labels[place]);
  }
  return some;
}

ArrayPtr Targets::In(const ArrayPtr& column) const {
  return rows.empty() ? column->Slice(begin, end - begin) : TakeOrNull(column, rows);
}

Frames FramesOf(const Window& window, const OrderedRows& rows, const Targets& targets) {
  if (window.time > 0 && !targets.labels.empty()) return FramesOfLabels(window, rows, targets);
  if (window.time == 0) {
    const auto back = static_cast<uint32_t>(window.rows_back());
    const bool is_lag = window.function == Window::Function::kLag;
    const uint32_t present = window.leaves_present_out ? 0 : 1;
    return EachFrame(rows, targets, [=](uint32_t row, uint32_t first, Frame) {
      const uint32_t begin = row - std::min(back, row - first);
      return Frame{begin, is_lag ? begin + (row - first >= back ? 1 : 0) : row + present};
    });
  }
  const int64_t back = window.steps_back();
  const bool is_left = window.leaves_present_out;
  const Moments& moments = rows.moments;
  return EachFrame(rows, targets, [=, &moments](uint32_t row, uint32_t first, Frame last) {
    const int64_t now = moments[row].index;
    const int64_t oldest = now < INT64_MIN + back ? INT64_MIN : now - back;
    uint32_t begin = std::max(last.begin, first);
    while (moments[begin].index < oldest) ++begin;
    if (!is_left) return Frame{begin, row + 1};
    uint32_t end = std::max(begin, last.end);
    while (end < row && moments[end].index < now) ++end;
    return Frame{begin, end};
  });
}

ArrayPtr Evaluator::OverWindow(const Term& term, const Targets& targets) const {
  // A window of rows ends at the matched row, and there may be none.
  if (term.window.time == 0 && std::ranges::find(targets.rows, kNoRow) != targets.rows.end()) {
    RowIndices matched;
    RowIndices picks;
    for (uint32_t i = 0; i < targets.size(); ++i) {
      picks.push_back(targets[i] == kNoRow ? kNoRow : static_cast<uint32_t>(matched.size()));
      if (targets[i] != kNoRow) matched.push_back(i);
    }
    return TakeOrNull(Evaluate(term, targets.Only(matched)), picks);
  }
  Frames frames = FramesOf(term.window, *rows_, targets);
  const Term& argument = *term.arguments[0];
  // Where most rows are wanted, all of a column cost less than picking those.
  const bool takes_all =
      argument.kind == Term::Kind::kColumn && targets.size() > rows_->size() / 16;
  const ArrayPtr values =
      Evaluate(argument, takes_all ? Targets{0, rows_->size()} : Covered(frames));
  return OverFrames(term, values, std::move(frames));
}

ArrayPtr Evaluator::Choose(const Term& term, const Targets& targets) const {
  RowIndices open = RowsExcept(targets.size());
  std::vector<Layer> layers;
  for (size_t i = 0; i < term.arguments.size() && !open.empty(); ++i) {
    ArrayPtr values = Evaluate(*term.arguments[i], targets.Only(open));
    const bool is_last = i + 1 == term.arguments.size();
    const bool is_condition = term.kind == Term::Kind::kCase && !is_last;
    RowIndices taken;
    RowIndices chosen;
    for (uint32_t place = 0; place < open.size(); ++place) {
      if (!is_last &&
          (values->IsNull(place) ||
           (is_condition && !static_cast<const arrow::BooleanArray&>(*values).Value(place))))
        continue;
      taken.push_back(place);
      chosen.push_back(open[place]);
    }
    values = is_condition ? Evaluate(*term.arguments[++i], targets.Only(chosen))
                          : TakeRows(values, taken);
    open = Without(open, chosen);
    layers.push_back({std::move(chosen), std::move(values)});
  }
  return Overlay(NullArray(StoredType(term.type), targets.size()), layers);
}

ArrayPtr Evaluator::Evaluate(const Term& term, const Targets& targets) const {
  if (targets.size() == 0) return NullArray(StoredType(term.type), 0);
  switch (term.kind) {
    case Term::Kind::kColumn:
      return targets.In(FollowRoute(column_of_(term.column.id), {.children = term.children}));
    case Term::Kind::kConstant:
      return IsNull(term.constant) ? NullArray(StoredType(term.type), targets.size())
                                   : RepeatValue(term.constant, term.type, targets.size());
    case Term::Kind::kCase:
    case Term::Kind::kCoalesce:
      return Choose(term, targets);
    case Term::Kind::kWindow:
      return OverWindow(term, targets);
    case Term::Kind::kCall:
      break;
  }
  CheckInterrupt();
  Arrays arguments;
  for (const TermPtr& argument : term.arguments) arguments.push_back(Evaluate(*argument, targets));
  return term.kernel(arguments);
}

ArrayPtr Evaluator::Compute(const std::string& name, const Term& term, const Targets& targets,
                            const std::function<std::string(uint32_t)>& describe) const {
  std::string problem;
  const auto attempt = [&](const Targets& some) -> ArrayPtr {
    try {
      return Evaluate(term, some);
    } catch (const ValueFailure& failure) {
      problem = failure.problem;
      return nullptr;
    }
  };
  if (ArrayPtr values = attempt(targets)) return values;
  RowIndices suspects = RowsExcept(targets.size());
  while (suspects.size() > 1) {
    RowIndices half(suspects.begin(), suspects.begin() + (std::ssize(suspects) / 2));
    suspects = attempt(targets.Only(half)) ? Without(suspects, half) : std::move(half);
  }
  attempt(targets.Only(suspects));
  throw RowFailure(
      Cat("The column '", name, "' cannot be computed for ", describe(suspects[0]), ": ", problem,
          ". Nothing was changed. Correct that row, or guard the expression with CASE or CAST."));
}

std::string DescribeRow(const KeyShape& shape, const OrderedRows& rows, uint32_t row) {
  Values key;
  for (const ArrayPtr& column : rows.entities.columns)
    key.push_back(ValueAt(*column, static_cast<int64_t>(rows.RunOf(row))));
  for (size_t i = 0; i < shape.moment.size(); ++i) key.push_back(ValueAt(*rows.columns[i], row));
  return Cat("the row ", KeyCodec(shape.fields()).Describe(key));
}

}  // namespace intarsia
