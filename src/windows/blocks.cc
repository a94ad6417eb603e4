#include "windows/blocks.h"

#include <arrow/array.h>

namespace intarsia {

std::vector<Block>& Blocks::Next() {
  std::optional<OrderedRows> last;
  std::vector<std::vector<OrderedSlice>> chains;
  uint32_t carried = 0;
  if (!blocks_.empty() && blocks_.back().is_open) {
    last = std::move(blocks_.back().rows);
    carried = last->size() - back_.FirstNeeded(*last);
    chains.push_back({{&*last, last->size() - carried, last->size()}});
  }
  blocks_.clear();

  // With fewer new rows than are carried, a long window would be gone through again and again.
  std::vector<OrderedRows> parts;
  bool has_ended = false;
  for (int64_t rows = 0; rows <= carried && !has_ended;) {
    std::vector<OrderedRows> wave = stream_.Next([](OrderedRows part) { return part; });
    has_ended = wave.empty();
    for (OrderedRows& part : wave) rows += parts.emplace_back(std::move(part)).size();
  }
  for (const OrderedRows& part : parts) {
    const arrow::LargeBinaryArray* before =
        chains.empty() ? nullptr : chains.back().back().rows->keys.get();
    if (before == nullptr || before->GetView(before->length() - 1) != part.keys->GetView(0))
      chains.emplace_back();
    chains.back().push_back({&part, 0, part.size()});
  }
  blocks_.resize(chains.size());
  ParallelFor(chains.size(), [&](size_t i) {
    const bool is_whole_part = chains[i].size() == 1 && chains[i][0].begin == 0;
    blocks_[i] = {
        is_whole_part ? *chains[i][0].rows : MergeSlices(shape_, chains[i], /*keeps_ranks=*/false),
        i == 0 ? carried : 0, i + 1 == chains.size() && !has_ended};
  });
  return blocks_;
}

void Widen(Region& region, Region::Direction direction, const Reach& reach,
           const Region::Planner& plan, DeleteLoader& deletes) {
  for (const Reach::Step& step : reach.steps)
    region.Widen(direction, step.index, step.rows, plan, deletes);
}

}  // namespace intarsia
