#include "series/lookup.h"

#include <arrow/array.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/parallel.h"
#include "base/settings.h"
#include "iceberg/arrow_types.h"
#include "patch/patch_set.h"
#include "series/entity_set.h"
#include "series/series_query.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

template <typename T>
std::vector<T> Picked(const std::vector<T>& values, const RowIndices& rows) {
  std::vector<T> picked(values.empty() ? 0 : rows.size());
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = values[rows[i]];
  return picked;
}

}  // namespace

// The labels are put in key order, as *slots*. A row is offered only to the first slot at or after
// it, and at the end each slot's row is handed on to the later slots of its entity that have none.
class Lookup::Search {
 public:
  Search(Lookup& lookup, const KeyShape& shape, const Labels& labels, const BoundFilter& filter,
         std::optional<int64_t> max_age)
      : lookup_(lookup), shape_(shape), filter_(filter), max_age_(max_age) {
    const int64_t count = std::ssize(labels.index);
    const auto moments_of = [&](std::vector<int64_t> index, std::vector<int64_t> sequence) {
      if (sequence.empty() && shape.moment.size() > 1) sequence.assign(count, INT64_MAX);
      return Moments(ArrayOf(std::move(index)),
                     sequence.empty() ? nullptr : ArrayOf(std::move(sequence)));
    };
    const SortableBytes keys = EncodeSortable(shape.entities, labels.entities, count);
    order_ = OrderByKey(*keys, moments_of(labels.index, labels.sequence));
    slots_ = moments_of(Picked(labels.index, order_.rows), Picked(labels.sequence, order_.rows));
    best_.resize(count);
    entities_.emplace(shape, labels.entities, *keys, order_);
    const auto [first, last] = std::ranges::minmax(labels.index);
    span_ = {EarliestFor(first), last};
  }

  void Run(const TableView& view) {
    const TableState& state = lookup_.deletes_.state();
    FileVersions& versions = lookup_.versions_ = PlanFiles(state, view.snapshot, Bounds());
    std::vector<std::pair<int64_t, size_t>> files;
    for (size_t file = 0; file < versions.size(); ++file)
      files.emplace_back(shape_.IndexSpan(RangesOf(state, versions[file])).second, file);
    std::ranges::sort(files, std::greater());
    // Waves start small, since the newest files may answer everything.
    for (size_t next = 0, size = 1; next < files.size(); size = std::min<size_t>(2 * size, 64)) {
      std::vector<size_t> wave;
      for (; next < files.size() && wave.size() < size; ++next) {
        if (MayImprove(RangesOf(state, versions[files[next].second])))
          wave.push_back(files[next].second);
      }
      ForEachRequest(state.storage(), wave.size(), [&](size_t i) { SearchFile(wave[i]); });
    }
    HandOn();
  }

 private:
  struct Offer {
    uint32_t slot;
    uint32_t row;
  };

  int64_t EarliestFor(int64_t index) const {
    return max_age_ ? Saturate(Int128{index} - *max_age_) : INT64_MIN;
  }

  Predicate Bounds() const {
    using Op = Predicate::Op;
    Predicate bounds{Op::kAnd, {filter_.predicate()}};
    if (shape_.moment.empty()) return bounds;
    bounds.children.push_back(Predicate::On(shape_.moment[0], Op::kGreaterEqual, {span_.first}));
    bounds.children.push_back(Predicate::On(shape_.moment[0], Op::kLessEqual, {span_.second}));
    return bounds;
  }

  bool MayImprove(uint32_t entity, std::pair<int64_t, int64_t> span) const {
    const uint32_t end = order_.ends[entity];
    const uint32_t slot = slots_.FirstFrom({span.first, INT64_MIN}, order_.begin(entity), end);
    if (slot == end || EarliestFor(slots_[slot].index) > span.second) return false;
    return !best_[slot].exists() || best_[slot].moment.index <= span.second ||
           slots_[slot].index <= span.second;
  }

  bool MayImprove(const RangeLookup& ranges) const {
    const auto span = shape_.IndexSpan(ranges);
    if (span.first > span_.second || span.second < span_.first ||
        !filter_.predicate().MayMatch(ranges))
      return false;
    const std::scoped_lock lock(mutex_);
    return entities_->MayHave(ranges, [&](uint32_t entity) { return MayImprove(entity, span); });
  }

  void SearchFile(size_t file) {
    const FileReader reader(lookup_.versions_[file], lookup_.deletes_);
    ForEachRequest(lookup_.deletes_.state().storage(), reader.group_count(), [&](size_t i) {
      const size_t group = reader.group_count() - 1 - i;
      if (MayImprove(reader.Ranges(group))) SearchGroup(reader, file, group);
    });
  }

  void SearchGroup(const FileReader& reader, size_t file, size_t group) {
    const Prefetched chunks = reader.Prefetch(group, shape_.fields());
    Runs runs = reader.RunsOf(group, shape_.entities);
    RowIndices codes = entities_->Find(*shape_.Encode(runs));
    if (std::ranges::count(codes, ByteDictionary::kAbsent) == std::ssize(codes)) return;
    Arrays columns;
    for (const Field& field : shape_.moment) columns.push_back(reader.Column(group, field));
    const auto rows = WithWholeKeys(runs, columns, reader.Select(group, filter_).rows);
    if (rows) {
      runs = runs.Take(*rows);
      codes = entities_->Find(*shape_.Encode(runs));
      columns = TakeRows(columns, *rows);
    }
    const Moments moments = shape_.MomentsOf(columns, runs.rows());
    std::vector<Offer> offers;
    for (size_t run = 0; run < codes.size(); ++run) {
      if (codes[run] != ByteDictionary::kAbsent)
        OfferRun(codes[run], moments, runs.begin(run), runs.ends[run], offers);
    }
    if (offers.empty()) return;

    const int64_t rank = RankOf(reader, group);
    const std::scoped_lock lock(mutex_);
    const auto number = static_cast<uint32_t>(lookup_.groups_.size());
    lookup_.groups_.emplace_back(file, group);
    for (const auto [slot, row] : offers) {
      const FoundRow offered{moments[row], rank, number, rows ? (*rows)[row] : row};
      FoundRow& best = best_[slot];
      if (best.exists() && best.moment == offered.moment && offered.moment == slots_[slot])
        lookup_.tied_.push_back(order_.rows[slot]);
      if (!best.exists() ||
          std::tie(offered.moment, rank, offered.row) > std::tie(best.moment, best.rank, best.row))
        best = offered;
    }
  }

  void OfferRun(uint32_t entity, const Moments& moments, uint32_t begin, uint32_t end,
                std::vector<Offer>& offers) const {
    const uint32_t first_slot = order_.begin(entity);
    const uint32_t end_slot = order_.ends[entity];
    const bool ascends = moments.Ascend(begin, end);
    for (uint32_t row = begin, slot = first_slot; row < end;) {
      slot = slots_.FirstFrom(moments[row], ascends ? slot : first_slot, end_slot);
      if (slot == end_slot && ascends) return;
      const uint32_t first = row++;
      if (slot == end_slot) continue;
      if (ascends) row = moments.FirstAfter(slots_[slot], row, end);
      // A row that repeats the key is offered too, to show the tie.
      if (row - first > 1 && moments[row - 2] == slots_[slot]) offers.push_back({slot, row - 2});
      offers.push_back({slot, row - 1});
    }
  }

  void HandOn() {
    lookup_.found_.resize(best_.size());
    const size_t count = order_.ends.size();
    const size_t tasks = std::min(count, 1 + (best_.size() >> 16));
    ParallelFor(tasks, [&](size_t task) {
      for (size_t entity = task * count / tasks; entity < (task + 1) * count / tasks; ++entity) {
        FoundRow newest;
        for (uint32_t slot = order_.begin(entity); slot < order_.ends[entity]; ++slot) {
          if (best_[slot].exists()) newest = best_[slot];
          lookup_.found_[order_.rows[slot]] = newest;
        }
      }
    });
    std::ranges::sort(lookup_.tied_);
  }

  Lookup& lookup_;
  const KeyShape& shape_;
  const BoundFilter& filter_;
  const std::optional<int64_t> max_age_;
  KeyOrder order_;  // The label in each slot.
  Moments slots_;
  std::optional<EntitySet> entities_;
  std::pair<int64_t, int64_t> span_;  // Of the index, in all rows that can matter.
  mutable std::mutex mutex_;
  std::vector<FoundRow> best_;  // For each slot.
};

Labels Labels::Take(const RowIndices& rows) const {
  return {TakeRows(entities, rows), Picked(index, rows), Picked(sequence, rows)};
}

Lookup::Lookup(DeleteLoader& deletes, const TableView& view, const KeyShape& shape,
               const Labels& labels, const BoundFilter& filter, std::optional<int64_t> max_age)
    : deletes_(deletes) {
  if (!labels.index.empty()) Search(*this, shape, labels, filter, max_age).Run(view);
}

Fetched Lookup::Fetch(const Fields& columns) const {
  std::vector<std::vector<std::pair<uint32_t, uint32_t>>> wanted(groups_.size());
  for (uint32_t label = 0; label < found_.size(); ++label) {
    if (found_[label].exists()) wanted[found_[label].group].emplace_back(found_[label].row, label);
  }
  std::map<size_t, RowIndices> by_file;
  for (uint32_t group = 0; group < groups_.size() && !columns.empty(); ++group) {
    if (!wanted[group].empty()) by_file[groups_[group].first].push_back(group);
  }
  const std::vector<std::pair<size_t, RowIndices>> files(by_file.begin(), by_file.end());
  Int128 bytes = 0;
  for (const auto& [file, groups] : files) {
    const DataFile& data = *versions_[file].data;
    bytes += Int128{EstimateRowBytes(data, columns)} *
             std::min(data.record_count, std::ssize(groups) << 17);
  }

  Fetched fetched{{}, RowIndices(found_.size(), kNoRow)};
  std::vector<Arrays> parts;
  for (const Field& field : columns)
    fetched.columns.push_back(NullArray(StoredType(field.type), 0));
  uint32_t count = 0;
  std::mutex mutex;
  // Waiting for many requests at once holds all their chunks.
  const auto for_each = [&](size_t items, const std::function<void(size_t)>& body) {
    bytes < MemoryLimit() / 4 ? ForEachRequest(deletes_.state().storage(), items, body)
                              : ParallelFor(items, body);
  };
  for_each(files.size(), [&](size_t i) {
    const FileReader reader(versions_[files[i].first], deletes_);
    for_each(files[i].second.size(), [&](size_t j) {
      const auto& labels = wanted[files[i].second[j]];
      const size_t group = groups_[files[i].second[j]].second;
      RowIndices places(reader.group(group).rows, kNoRow);
      for (const auto& [row, label] : labels) places[row] = 0;
      RowIndices rows;
      for (uint32_t row = 0; row < places.size(); ++row) {
        if (places[row] == kNoRow) continue;
        places[row] = static_cast<uint32_t>(rows.size());
        rows.push_back(row);
      }
      const Prefetched chunks = reader.Prefetch(group, columns);
      Arrays values(columns.size());
      ParallelFor(columns.size(), [&](size_t k) {
        values[k] = TakeRows(reader.Column(group, columns[k], &rows), rows);
      });
      std::unique_lock lock(mutex);
      parts.push_back(std::move(values));
      const uint32_t first = std::exchange(count, count + rows.size());
      lock.unlock();
      for (const auto& [row, label] : labels) fetched.row_of_label[label] = first + places[row];
    });
  });
  if (!parts.empty()) fetched.columns = ConcatenateColumns(std::move(parts));
  return fetched;
}

}  // namespace intarsia
