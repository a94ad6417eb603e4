#include "windows/computed_scan.h"

#include <deque>

#include "keys/key_codec.h"
#include "patch/patch_set.h"
#include "windows/blocks.h"

namespace intarsia {
namespace {

size_t PlaceOf(const Fields& fields, int id) {
  return std::ranges::find(fields, id, &Field::id) - fields.begin();
}

// Adds the stored columns that it lacks.
void AddStored(Fields& read, const Fields& wanted) {
  for (const Field& field : wanted) {
    if (field.id >= 0 && !HasField(read, field.id)) read.push_back(field);
  }
}

class WindowScan {
 public:
  WindowScan(Fields columns, ComputedColumns computed, SeriesQuery query,
             std::shared_ptr<const BoundFilter> filter)
      : columns_(std::move(columns)),
        computed_(std::move(computed)),
        query_(std::move(query)),
        shape_(query_.key),
        filter_(std::move(filter)),
        deletes_(query_.state),
        read_(shape_.moment) {
    AddStored(read_, computed_.inputs);
    AddStored(read_, filter_->columns());
    Fields others = columns_;
    std::erase_if(others, [&](const Field& field) {
      return HasField(shape_.entities, field.id) && !field.type.is_floating();
    });
    AddStored(read_, others);
  }

  std::optional<RowStream::Rows> Next() {
    if (!blocks_) Start();
    while (ready_.empty()) {
      const std::vector<Block>& blocks = blocks_->Next();
      if (blocks.empty()) return std::nullopt;
      std::vector<RowStream::Rows> results(blocks.size());
      ParallelFor(blocks.size(), [&](size_t i) { results[i] = RowsOf(blocks[i]); });
      std::ranges::copy_if(results, std::back_inserter(ready_),
                           [](const RowStream::Rows& rows) { return rows.count > 0; });
    }
    RowStream::Rows rows = std::move(ready_.front());
    ready_.pop_front();
    return rows;
  }

 private:
  bool TakesAll() const { return filter_->predicate().op == Predicate::Op::kTrue; }

  // The matching rows are found first, so that only what their windows reach is read.
  void Start() {
    const auto all = std::make_shared<BoundFilter>(std::nullopt, *query_.view.schema);
    GroupReading reading{
        shape_, {read_.begin() + std::ssize(shape_.moment), read_.end()}, all, query_.entities};
    const auto plan = [&](const Predicate& bounds) {
      return PlanFiles(*query_.state, query_.view.snapshot, bounds);
    };
    if (!TakesAll()) {
      const GroupReading matching{shape_, {}, filter_, query_.entities};
      Region::Builder matches(shape_);
      ForEachGroup(query_.Plan(*filter_), deletes_, filter_->predicate(),
                   [&](const FileReader& reader, size_t, size_t group) {
                     if (const auto rows = matching.MayMatch(reader.Ranges(group))
                                               ? matching.Read(reader, group)
                                               : std::nullopt)
                       matches.AddRows(rows->entities, rows->moments, RowsExcept(rows->size()));
                   });
      reading.region = &region_.emplace(std::move(matches).Build());
      Widen(*region_, Region::Direction::kBack, computed_.back, plan, deletes_);
    }
    blocks_.emplace(region_ ? plan(region_->Bounds()) : query_.Plan(*all), deletes_, reading,
                    computed_.back);
  }

  RowStream::Rows RowsOf(const Block& block) const {
    const OrderedRows& rows = block.rows;
    Targets targets{block.first_new, rows.size()};
    if (!TakesAll() && targets.size() > 0) {
      Arrays tested;
      for (const Field& field : filter_->columns())
        tested.push_back(targets.In(rows.columns[PlaceOf(read_, field.id)]));
      targets = targets.Only(filter_->Select(tested, targets.size()));
    }
    if (targets.size() == 0) return {};
    const Arrays results = computed_.Compute(
        &rows, read_, rows.columns, targets,
        [&](uint32_t place) { return DescribeRow(shape_, rows, targets[place]); });
    RowStream::Rows result{{}, targets.size()};
    for (const Field& field : columns_) {
      result.columns.push_back(
          field.id < 0
              ? results[PlaceOf(computed_.fields, field.id)]
              : targets.In(HasField(read_, field.id)
                               ? rows.columns[PlaceOf(read_, field.id)]
                               : rows.entities.Expand(PlaceOf(shape_.entities, field.id))));
    }
    return result;
  }

  const Fields columns_;
  const ComputedColumns computed_;
  const SeriesQuery query_;
  const KeyShape shape_;
  const std::shared_ptr<const BoundFilter> filter_;
  DeleteLoader deletes_;
  Busy busy_{*query_.state, Busy::As::kReader};
  Fields read_;  // The columns of a block.
  std::optional<Region> region_;
  std::optional<Blocks> blocks_;
  std::deque<RowStream::Rows> ready_;
};

}  // namespace

NextRows ComputedRowByRow(const Fields& columns, const ComputedColumns& computed, const Fields& key,
                          const std::function<NextRows(const Fields&)>& read) {
  Fields stored = computed.inputs;
  AddStored(stored, columns);
  AddStored(stored, key);
  return [columns, computed, key, stored, next = read(stored)]() -> std::optional<RowStream::Rows> {
    const auto rows = next();
    if (!rows) return std::nullopt;
    const auto describe = [&](uint32_t row) {
      Values values;
      for (const Field& field : key)
        values.push_back(ValueAt(*rows->columns[PlaceOf(stored, field.id)], row));
      return key.empty() ? std::string("one of the rows")
                         : Cat("the row ", KeyCodec(key).Describe(values));
    };
    const Arrays results = computed.Compute(nullptr, stored, rows->columns,
                                            {0, static_cast<uint32_t>(rows->count)}, describe);
    RowStream::Rows result{{}, rows->count};
    for (const Field& field : columns)
      result.columns.push_back(field.id < 0 ? results[PlaceOf(computed.fields, field.id)]
                                            : rows->columns[PlaceOf(stored, field.id)]);
    return result;
  };
}

NextRows ComputedOverWindows(const Fields& columns, const ComputedColumns& computed,
                             const SeriesQuery& query, std::shared_ptr<const BoundFilter> filter) {
  return [scan = std::make_shared<WindowScan>(columns, computed, query, std::move(filter))] {
    return scan->Next();
  };
}

}  // namespace intarsia
