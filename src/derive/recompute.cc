#include "derive/recompute.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/settings.h"
#include "windows/blocks.h"

namespace intarsia {
namespace {

Fields MomentOf(const TableState& state) {
  return state.key() && !state.awaits_schema() ? KeyShape(*state.key()).moment : Fields();
}

// With no region, it reads all rows.
void RepairInKeyOrder(SheetRepair& repair, const Draft& draft, std::optional<Region> region,
                      const Marks& marks, DeleteLoader& deletes) {
  const TableState& state = deletes.state();
  const KeyShape shape(*state.key());
  if (region) Widen(*region, Region::Direction::kBack, repair.back(), PlannerOf(draft), deletes);
  const GroupReading reading{
      .shape = shape,
      .columns = {repair.fields().begin() + std::ssize(shape.moment), repair.fields().end()},
      .filter = std::make_shared<BoundFilter>(std::nullopt, state.schema()),
      .region = region ? &*region : nullptr,
      .annotate = [&](const FileReader& reader, size_t group) {
        return repair.Annotate(reader.version(), group, reader.group(group).rows,
                               marks.Find(reader.version(), group));
      }};
  Blocks blocks(draft.Plan(region ? region->Bounds() : Predicate()), deletes, reading,
                repair.back());
  Progress progress("Computing", "rows");
  for (;;) {
    std::vector<Sheet> sheets;
    for (Block& block : blocks.Next()) {
      sheets.push_back({block.rows.columns, &block.rows, block.first_new,
                        [&](uint32_t row) { return DescribeRow(shape, block.rows, row); }});
      progress.Advance(block.rows.size() - block.first_new);
    }
    if (sheets.empty()) return;
    repair.Repair(sheets);
  }
}

// Row groups that are read and repaired together.
class GroupWave {
 public:
  GroupWave(SheetRepair& repair, const Marks& marks, Fields key)
      : repair_(repair), marks_(marks), key_(std::move(key)) {}

  void Add(const std::shared_ptr<const FileReader>& reader, size_t group) {
    groups_.push_back({reader, group});
    bytes_ +=
        reader->group(group).rows * EstimateRowBytes(*reader->version().data, repair_.fields());
    if (groups_.size() >= 4 * ThreadCount() || bytes_ > MemoryLimit() / 16) Run();
  }

  void Run() {
    ParallelFor(groups_.size(), [&](size_t i) { Read(groups_[i]); });
    std::vector<Sheet> sheets;
    for (Group& group : groups_) {
      const auto describe = [&](uint32_t row) {
        return DescribeKey(key_, group.reader->Columns(group.number, key_),
                           group.live ? (*group.live)[row] : row);
      };
      sheets.push_back({group.columns, nullptr, 0, describe});
      progress_.Advance(group.columns[0]->length());
    }
    repair_.Repair(sheets);
    groups_.clear();
    bytes_ = 0;
  }

 private:
  struct Group {
    std::shared_ptr<const FileReader> reader;
    size_t number;
    std::optional<RowIndices> live;
    Arrays columns;
  };

  void Read(Group& group) const {
    const FileReader& reader = *group.reader;
    group.columns = reader.Columns(group.number, repair_.fields());
    std::ranges::move(
        repair_.Annotate(reader.version(), group.number, reader.group(group.number).rows,
                         marks_.Find(reader.version(), group.number)),
        std::back_inserter(group.columns));
    group.live = reader.LiveRows(group.number);
    if (group.live) group.columns = TakeRows(group.columns, *group.live);
  }

  SheetRepair& repair_;
  const Marks& marks_;
  const Fields key_;
  Progress progress_{"Computing", "rows"};
  std::vector<Group> groups_;
  int64_t bytes_ = 0;
};

Region RegionOf(const Marks& marks, const FileVersions& marked, DeleteLoader& deletes) {
  const KeyShape shape(*deletes.state().key());
  Region::Builder region(shape);
  ForEachGroup(marked, deletes, {}, [&](const FileReader& reader, size_t, size_t group) {
    const Marks::Group* found = marks.Find(reader.version(), group);
    if (found == nullptr) return;
    Flags any;
    for (const auto& [mark, flags] : *found) AddFlags(any, Flags(flags.begin(), flags.end()));
    AddKeys(shape, reader, group, FlaggedRows(any), region);
  });
  if (marks.deleted) marks.deleted->AddTo(region);
  return std::move(region).Build();
}

}  // namespace

std::unique_ptr<SheetRepair> Recompute(const Definitions& definitions, const Draft& draft,
                                       const Marks& marks, const Demand& demand,
                                       DeleteLoader& deletes) {
  const TableState& state = deletes.state();
  auto repair = std::make_unique<SheetRepair>(definitions, marks.used(),
                                              marks.deleted ? &*marks.deleted : nullptr, demand,
                                              MomentOf(state));
  if (repair->is_idle()) return repair;
  const bool reads_all = !demand.whole.empty();
  FileVersions marked;
  for (const auto& [path, file] : marks.files()) marked.push_back(file.version);

  if (repair->has_windows()) {
    auto region = reads_all ? std::nullopt : std::optional(RegionOf(marks, marked, deletes));
    if (region)
      Widen(*region, Region::Direction::kForward, repair->forward(), PlannerOf(draft), deletes);
    RepairInKeyOrder(*repair, draft, std::move(region), marks, deletes);
    return repair;
  }
  GroupWave wave(*repair, marks, state.KeyColumns());
  for (const FileVersion& version : reads_all ? draft.Plan() : marked) {
    const auto reader = std::make_shared<const FileReader>(version, deletes);
    for (size_t group = 0; group < reader->group_count(); ++group) {
      if (reads_all || marks.Find(version, group) != nullptr) wave.Add(reader, group);
    }
  }
  wave.Run();
  return repair;
}

}  // namespace intarsia
