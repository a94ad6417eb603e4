#include "series/region.h"

#include <arrow/array.h>

#include <algorithm>

#include "base/parallel.h"
#include "iceberg/arrow_types.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

// Beyond so many, an entity's last span takes in the others, which keeps a region small.
constexpr size_t kMaxSpans = 64;

}  // namespace

// Looks for some rows beyond one end of each span, in the nearest files first. Any rows will do,
// since reaching them passes at least as many.
class Region::RowCounter {
 public:
  RowCounter(const Region& region, Direction direction, int64_t rows, bool counts_from_start)
      : region_(region),
        goes_back_(direction == Direction::kBack),
        missing_(region.spans_.size(), rows) {
    for (const IndexRange& span : region.spans_) {
      edges_.push_back(goes_back_          ? span.first
                       : counts_from_start ? Int128{span.first} - 1
                                           : span.last);
      reached_.push_back(goes_back_ ? span.first : span.last);
    }
    open_ = missing_.size();
  }

  void Count(const Planner& plan, DeleteLoader& deletes) {
    const Field& index = region_.shape_.moment[0];
    const auto [lowest, highest] = std::ranges::minmax(edges_);
    Predicate beyond =
        goes_back_ ? Predicate::On(index, Predicate::Op::kLess, {Saturate(highest)})
                   : Predicate::On(index, Predicate::Op::kGreaterEqual, {Saturate(lowest + 1)});
    const FileVersions versions = plan(index.required ? beyond : Predicate());
    std::vector<std::pair<Int128, size_t>> files;
    for (const FileVersion& version : versions) {
      const auto [first, last] = region_.shape_.IndexSpan(RangesOf(deletes.state(), version));
      files.emplace_back(goes_back_ ? -Int128{last} : first, files.size());
    }
    std::ranges::sort(files);
    for (size_t next = 0; next < files.size() && open_ > 0; ++next) {
      const FileVersion& version = versions[files[next].second];
      if (!MayHelp(RangesOf(deletes.state(), version))) continue;
      const FileReader reader(version, deletes);
      // An entity's row groups follow one another in time, so a few at once seldom overshoot.
      for (size_t done = 0; done < reader.group_count(); done += 8) {
        ForEachRequest(deletes.state().storage(), std::min<size_t>(8, reader.group_count() - done),
                       [&](size_t i) {
                         const size_t group =
                             goes_back_ ? reader.group_count() - 1 - done - i : done + i;
                         if (MayHelp(reader.Ranges(group))) CountGroup(reader, group);
                       });
      }
    }
  }

  int64_t reached(size_t span) const { return reached_[span]; }
  bool found_any() const { return open_ < missing_.size(); }

 private:
  uint32_t FirstSpanOf(uint32_t entity) const {
    return entity == 0 ? 0 : region_.ends_[entity - 1];
  }

  bool MayHelp(const RangeLookup& ranges) const {
    const auto span = region_.shape_.IndexSpan(ranges);
    const std::scoped_lock lock(mutex_);
    return region_.entities_.MayHave(ranges, [&](uint32_t entity) {
      for (uint32_t i = FirstSpanOf(entity); i < region_.ends_[entity]; ++i) {
        if (missing_[i] > 0 && (goes_back_ ? span.first < edges_[i] : span.second > edges_[i]))
          return true;
      }
      return false;
    });
  }

  void CountGroup(const FileReader& reader, size_t group) {
    const KeyShape& shape = region_.shape_;
    const Prefetched chunks = reader.Prefetch(group, shape.fields());
    Runs runs = reader.RunsOf(group, shape.entities);
    ArrayPtr index = reader.Column(group, shape.moment[0]);
    if (const auto live = reader.LiveRows(group)) {
      runs = runs.Take(*live);
      index = TakeRows(index, *live);
    }
    const Moments moments(index, nullptr);
    const RowIndices entities = region_.Find(*shape.Encode(runs));
    const std::scoped_lock lock(mutex_);
    for (size_t run = 0; run < entities.size(); ++run) {
      if (entities[run] == ByteDictionary::kAbsent) continue;
      const uint32_t end = runs.ends[run];
      const bool ascends = moments.Ascend(runs.begin(run), end);
      for (uint32_t row = runs.begin(run); row < end; row = ascends ? end : row + 1) {
        for (uint32_t i = FirstSpanOf(entities[run]); i < region_.ends_[entities[run]]; ++i)
          CountRows(i, moments, row, ascends ? end : row + 1);
      }
    }
  }

  void CountRows(size_t span, const Moments& moments, uint32_t begin, uint32_t end) {
    if (missing_[span] == 0 || (!goes_back_ && edges_[span] == INT64_MAX)) return;
    if (goes_back_) {
      end = moments.FirstFrom({Saturate(edges_[span])}, begin, end);
    } else {
      begin = moments.FirstFrom({Saturate(edges_[span] + 1)}, begin, end);
    }
    const auto taken = static_cast<uint32_t>(std::min<int64_t>(missing_[span], end - begin));
    if (taken == 0) return;
    reached_[span] = goes_back_ ? std::min(reached_[span], moments[end - taken].index)
                                : std::max(reached_[span], moments[begin + taken - 1].index);
    if ((missing_[span] -= taken) == 0) --open_;
  }

  const Region& region_;
  const bool goes_back_;
  mutable std::mutex mutex_;
  std::vector<Int128> edges_;  // Rows count only beyond these.
  std::vector<int64_t> missing_;
  std::vector<int64_t> reached_;
  size_t open_;  // The spans that still miss rows.
};

void Region::Builder::Add(Arrays entities, const std::vector<IndexRange>& spans) {
  const std::scoped_lock lock(mutex_);
  entities_.push_back(std::move(entities));
  spans_.insert(spans_.end(), spans.begin(), spans.end());
}

void Region::Builder::AddRows(const Runs& entities, const Moments& moments,
                              const RowIndices& rows) {
  RowIndices runs;
  std::vector<IndexRange> spans;
  for (uint32_t i = 0, run = 0, in_run = 0; i < rows.size(); ++i) {
    if (entities.ends[run] <= rows[i]) in_run = 0;
    while (entities.ends[run] <= rows[i]) ++run;
    const int64_t index = moments[rows[i]].index;
    if (in_run > 0 && (rows[i - 1] + 1 == rows[i] || in_run == kMaxSpans)) {
      spans.back() = {std::min(spans.back().first, index), std::max(spans.back().last, index)};
      continue;
    }
    runs.push_back(run);
    spans.push_back({index, index});
    ++in_run;
  }
  if (!runs.empty()) Add(TakeRows(entities.columns, runs), spans);
}

Region Region::Builder::Build() && {
  if (entities_.empty()) {
    Arrays& none = entities_.emplace_back();
    for (const Field& field : shape_.entities) none.push_back(NullArray(StoredType(field.type), 0));
  }
  const Arrays columns = ConcatenateColumns(std::move(entities_));
  const SortableBytes keys = EncodeSortable(shape_.entities, columns, std::ssize(spans_));
  std::vector<int64_t> firsts;
  for (const IndexRange& span : spans_) firsts.push_back(span.first);
  KeyOrder order = OrderByKey(*keys, Moments(ArrayOf(std::move(firsts)), nullptr));
  Region region(shape_, EntitySet(shape_, columns, *keys, order));
  for (const uint32_t span : order.rows) region.spans_.push_back(spans_[span]);
  region.ends_ = std::move(order.ends);
  region.Tidy();
  return region;
}

void Region::Tidy() {
  std::vector<IndexRange> tidy;
  for (uint32_t begin = 0; uint32_t& end : ends_) {
    const auto spans = std::span(spans_).first(end).subspan(std::exchange(begin, end));
    std::ranges::sort(spans, {}, &IndexRange::first);
    const size_t before = tidy.size();
    for (const IndexRange& span : spans) {
      if (tidy.size() == before ||
          (span.first > tidy.back().last && tidy.size() - before < kMaxSpans))
        tidy.push_back(span);
      tidy.back().last = std::max(tidy.back().last, span.last);
    }
    end = static_cast<uint32_t>(tidy.size());
    hull_ = {std::min(hull_.first, spans[0].first), std::max(hull_.last, tidy.back().last)};
  }
  spans_ = std::move(tidy);
}

std::span<const IndexRange> Region::SpansOf(uint32_t entity) const {
  return std::span(spans_).first(ends_[entity]).subspan(entity == 0 ? 0 : ends_[entity - 1]);
}

void Region::AddTo(Builder& builder) const {
  builder.Add(TakeRows(entities_.columns(), Runs{{}, ends_}.RunOfEachRow()), spans_);
}

Predicate Region::Bounds() const {
  using Op = Predicate::Op;
  if (empty() || !shape_.moment[0].required) return {empty() ? Op::kFalse : Op::kTrue};
  return {Op::kAnd,
          {Predicate::On(shape_.moment[0], Op::kGreaterEqual, {hull_.first}),
           Predicate::On(shape_.moment[0], Op::kLessEqual, {hull_.last})}};
}

bool Region::MayHoldAny(const RangeLookup& ranges) const {
  const auto other = shape_.IndexSpan(ranges);
  const auto meets = [&](const IndexRange& span) {
    return span.first <= other.second && other.first <= span.last;
  };
  return meets(hull_) && entities_.MayHave(ranges, [&](uint32_t entity) {
    return std::ranges::any_of(SpansOf(entity), meets);
  });
}

std::optional<RowIndices> Region::RowsInside(const Runs& entities, const Moments& moments) const {
  const RowIndices numbers = Find(*shape_.Encode(entities));
  RowIndices rows;
  for (size_t run = 0; run < numbers.size(); ++run) {
    if (numbers[run] == ByteDictionary::kAbsent) continue;
    const auto spans = SpansOf(numbers[run]);
    const uint32_t end = entities.ends[run];
    const bool ascends = moments.Ascend(entities.begin(run), end);
    for (uint32_t row = entities.begin(run); row < end;) {
      const auto span = std::ranges::lower_bound(spans, moments[row].index, {}, &IndexRange::last);
      const uint32_t limit = ascends ? end : row + 1;
      const uint32_t until =
          span == spans.end() ? limit : moments.FirstAfter({span->last, INT64_MAX}, row, limit);
      row = span == spans.end() ? until : moments.FirstFrom({span->first, INT64_MIN}, row, until);
      while (row < until) rows.push_back(row++);
    }
  }
  return rows.size() == entities.rows() ? std::nullopt : std::optional(std::move(rows));
}

void Region::Widen(Direction direction, int64_t index, int64_t rows, const Planner& plan,
                   DeleteLoader& deletes) {
  if (empty()) return;
  RowCounter counter(*this, direction, rows, /*counts_from_start=*/false);
  if (rows > 0) counter.Count(plan, deletes);
  for (size_t i = 0; i < spans_.size(); ++i) {
    auto& [first, last] = spans_[i];
    if (direction == Direction::kBack) {
      first = std::min(counter.reached(i), Saturate(Int128{first} - index));
    } else {
      last = std::max(counter.reached(i), Saturate(Int128{last} + index));
    }
  }
  Tidy();
}

bool Region::HasRowsFromStart(const Planner& plan, DeleteLoader& deletes) const {
  if (empty()) return false;
  RowCounter counter(*this, Direction::kForward, 1, /*counts_from_start=*/true);
  counter.Count(plan, deletes);
  return counter.found_any();
}

}  // namespace intarsia
