#include "windows/label_windows.h"

#include <arrow/array.h>
#include <ranges>

#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"
#include "patch/patch_set.h"
#include "windows/blocks.h"

namespace intarsia {
namespace {

// Whether it reads anything outside its outermost windows of time.
bool NeedsMatchedRow(const Term& term) {
  if (term.kind == Term::Kind::kWindow) return term.window.time == 0;
  return term.kind == Term::Kind::kColumn ||
         std::ranges::any_of(term.arguments,
                             [](const TermPtr& argument) { return NeedsMatchedRow(*argument); });
}

class LabelComputer {
 public:
  LabelComputer(const ComputedColumns& computed, const SeriesQuery& query, const Labels& labels,
                const RowIndices& rows, const LabelTimes::Bounds& bounds, bool allows_exact)
      : computed_(computed),
        query_(query),
        shape_(query.key),
        labels_(labels),
        rows_(rows),
        bounds_(bounds),
        allows_exact_(allows_exact),
        keys_(EncodeSortable(shape_.entities, labels.entities, std::ssize(rows))) {
    std::vector<int64_t> index;
    std::vector<int64_t> beyond;
    for (const uint32_t row : rows) {
      index.push_back(bounds.exact[row].first);
      beyond.push_back(bounds.exact[row].second);
    }
    const Moments moments(ArrayOf(std::move(index)), ArrayOf(std::move(beyond)));
    order_ = OrderByKey(*keys_, moments);
    for (const uint32_t label : order_.rows) times_.push_back(moments[label]);
  }

  Fetched Run(DeleteLoader& deletes) {
    // A label's window may be one step longer than a row's, as when it leaves the present out.
    Reach back = computed_.back;
    back.steps.insert(
        back.steps.begin(),
        {1, std::ranges::any_of(computed_.terms,
                                [](const TermPtr& term) { return NeedsMatchedRow(*term); })
                ? 1
                : 0});
    const auto plan = [&](const Predicate& bounds) {
      return PlanFiles(*query_.state, query_.view.snapshot, bounds);
    };
    Region region = RegionOfLabels();
    Widen(region, Region::Direction::kBack, back, plan, deletes);
    GroupReading reading{shape_, computed_.inputs,
                         std::make_shared<BoundFilter>(std::nullopt, *query_.view.schema),
                         std::nullopt, /*skips_null_keys=*/true};
    reading.region = &region;
    // Labels at a block's last time wait for the next block. Their match may be the row before all
    // of that time, and none of their windows reaches further than that row's.
    Reach carried = computed_.back;
    carried.steps.insert(carried.steps.begin(), {Reach::Step{0, 0}, Reach::Step{0, 1}});
    Blocks blocks(plan(region.Bounds()), deletes, reading, std::move(carried));

    std::vector<Arrays> parts;
    uint32_t done = 0;
    for (const std::vector<Block>* wave = nullptr; !(wave = &blocks.Next())->empty();) {
      RowIndices ends = {done};
      for (const Block& block : *wave)
        ends.push_back(done = std::max(done, SlotsAnsweredBy(block)));
      const size_t before = parts.size();
      parts.resize(before + wave->size());
      ParallelFor(wave->size(), [&](size_t i) {
        parts[before + i] = ComputeSlots((*wave)[i].rows, ends[i], ends[i + 1]);
      });
    }
    Arrays none;
    for (const Field& field : Concatenated(shape_.moment, computed_.inputs))
      none.push_back(NullArray(StoredType(field.type), 0));
    parts.push_back(
        ComputeSlots({.keys = std::static_pointer_cast<arrow::LargeBinaryArray>(keys_->Slice(0, 0)),
                      .columns = none},
                     done, static_cast<uint32_t>(times_.size())));

    Fetched results{ConcatenateColumns(std::move(parts)), RowIndices(times_.size())};
    for (uint32_t slot = 0; slot < times_.size(); ++slot)
      results.row_of_label[order_.rows[slot]] = slot;
    return results;
  }

 private:
  std::string_view KeyOf(size_t entity) const {
    return keys_->GetView(order_.rows[order_.begin(entity)]);
  }

  Region RegionOfLabels() const {
    RowIndices owners;
    std::vector<IndexRange> spans;
    for (size_t entity = 0; entity < order_.ends.size(); ++entity) {
      const uint32_t end = order_.ends[entity];
      const uint32_t step = 1 + ((end - order_.begin(entity)) / 32);
      for (uint32_t slot = order_.begin(entity); slot < end; slot += step) {
        owners.push_back(order_.rows[slot]);
        spans.push_back({times_[slot].index, times_[std::min(slot + step, end) - 1].index});
      }
    }
    Region::Builder region(shape_);
    region.Add(TakeRows(labels_.entities, owners), spans);
    return std::move(region).Build();
  }

  // How many of the sorted labels have no row to wait for after this block.
  uint32_t SlotsAnsweredBy(const Block& block) const {
    const KeyPlace last = block.rows.PlaceOf(block.rows.size() - 1);
    return *std::ranges::partition_point(
        std::views::iota(uint32_t{0}, static_cast<uint32_t>(times_.size())), [&](uint32_t slot) {
          const std::string_view entity = keys_->GetView(order_.rows[slot]);
          return entity < last.entity ||
                 (entity == last.entity &&
                  (!block.is_open || times_[slot].index < last.moment.index));
        });
  }

  Arrays ComputeSlots(const OrderedRows& rows, uint32_t begin, uint32_t end) const {
    Targets targets{.leaves_present_out = !allows_exact_};
    size_t entity = std::ranges::upper_bound(order_.ends, begin) - order_.ends.begin();
    for (uint32_t slot = begin, run = 0; slot < end; ++entity) {
      while (run < rows.keys->length() && rows.keys->GetView(run) < KeyOf(entity)) ++run;
      const bool has_rows = run < rows.keys->length() && rows.keys->GetView(run) == KeyOf(entity);
      const uint32_t first = rows.entities.begin(run);
      for (uint32_t after = first; slot < std::min(end, order_.ends[entity]); ++slot) {
        const auto [index, beyond] = times_[slot];
        const uint32_t last = has_rows ? rows.entities.ends[run] : first;
        after = allows_exact_ || beyond > 0
                    ? rows.moments.FirstAfter({index, INT64_MAX}, after, last)
                    : rows.moments.FirstFrom({index, INT64_MIN}, after, last);
        const bool matches = after > first && (bounds_.earliest.empty() ||
                                               rows.moments[after - 1].index >=
                                                   bounds_.earliest[rows_[order_.rows[slot]]]);
        targets.rows.push_back(matches ? after - 1 : kNoRow);
        targets.labels.push_back({has_rows ? run : kNoRow, index, beyond});
      }
    }
    const auto describe = [&](uint32_t place) {
      Values key;
      for (const ArrayPtr& column : labels_.entities)
        key.push_back(ValueAt(*column, order_.rows[begin + place]));
      key.emplace_back(times_[begin + place].index);
      return Cat("the label ", KeyCodec(query_.key.entities_and_index()).Describe(key));
    };
    return computed_.Compute(&rows, computed_.inputs,
                             std::span(rows.columns).subspan(shape_.moment.size()), targets,
                             describe);
  }

  const ComputedColumns& computed_;
  const SeriesQuery& query_;
  const KeyShape shape_;
  const Labels& labels_;
  const RowIndices& rows_;
  const LabelTimes::Bounds& bounds_;
  const bool allows_exact_;
  const SortableBytes keys_;
  KeyOrder order_;             // The label in each slot.
  std::vector<Moment> times_;  // Of each slot: its index, and its nanoseconds beyond that.
};

}  // namespace

Fetched ComputeAtLabels(const ComputedColumns& computed, const SeriesQuery& query,
                        const Labels& labels, const RowIndices& rows,
                        const LabelTimes::Bounds& bounds, bool allows_exact,
                        DeleteLoader& deletes) {
  return LabelComputer(computed, query, labels, rows, bounds, allows_exact).Run(deletes);
}

}  // namespace intarsia
