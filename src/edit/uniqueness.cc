#include "edit/uniqueness.h"

#include <algorithm>

#include "commit/index_bounds.h"
#include "edit/columns.h"
#include "keys/buckets.h"
#include "keys/key_join.h"
#include "patch/patch_set.h"
#include "scan/row_stream.h"

namespace intarsia {
namespace {

// Index values, both ends included.
using Interval = std::pair<int64_t, int64_t>;
using Intervals = std::vector<Interval>;

// Where at least `depth` of the intervals lie on top of each other; ascending and disjoint.
Intervals CoveredBy(const Intervals& intervals, int depth) {
  std::vector<std::pair<int64_t, bool>> edges;  // A start sorts before an end at the same place.
  for (const auto& [first, last] : intervals) {
    edges.emplace_back(first, false);
    edges.emplace_back(last, true);
  }
  std::ranges::sort(edges);
  Intervals covered;
  int open = 0;
  for (const auto& [at, is_end] : edges) {
    if (!is_end && ++open == depth) covered.emplace_back(at, at);
    if (is_end && open-- == depth) covered.back().second = at;
  }
  return covered;
}

bool Touches(const Intervals& disjoint, Interval span) {
  const auto next = std::ranges::lower_bound(disjoint, span.first, {}, &Interval::second);
  return next != disjoint.end() && next->first <= span.second;
}

class UniquenessCheck {
 public:
  explicit UniquenessCheck(TableStatePtr state)
      : state_(std::move(state)),
        key_(*state_->key()),
        index_(key_.index()),
        buckets_(key_),
        codec_(key_.fields) {}

  void Check(const std::vector<Run>& runs, const RemainingFiles& remaining, StagedFiles& staged,
             bool are_runs_unique) {
    FileVersions added;
    Intervals layers;
    for (const Run& run : runs) {
      FileVersions files;
      for (const DataFilePtr& file : run.files) files.push_back({file});
      added.insert(added.end(), files.begin(), files.end());
      const int copies = are_runs_unique ? 0 : run.may_repeat_keys ? 2 : 1;
      for (int copy = 0; copy < copies; ++copy) AddLayer(files, layers);
    }
    if (are_runs_unique) AddLayer(added, layers);
    if (layers.empty()) return;
    const Intervals covered = CoveredBy(layers, 1);
    const auto ceiling = IndexCeiling(*state_);
    FileVersions existing =
        ceiling && *ceiling < covered.front().first ? FileVersions() : remaining(Within(covered));
    AddLayer(existing, layers);
    contested_ = CoveredBy(layers, 2);
    if (contested_.empty()) return;

    const auto is_clear = [&](const FileVersion& version) {
      return !Touches(contested_, SpanOf(*version.data));
    };
    std::erase_if(added, is_clear);
    std::erase_if(existing, is_clear);
    staged.CloseAll();
    const JoinResult clashes = FindClashes(added, existing, buckets_);
    if (CountOf(clashes) == 0) return;
    const Buckets exact({}, index_.type);
    Report(clashes, /*are_same_keys=*/!key_.spec.index_granularity ||
                        CountOf(FindClashes(added, existing, exact)) == CountOf(clashes));
  }

  bool Clashes(const FileVersions& added, const FileVersions& existing) {
    AddLayer(added, contested_);
    return !added.empty() && CountOf(FindClashes(added, existing, buckets_)) > 0;
  }

  void CheckAll() {
    contested_ = {{INT64_MIN, INT64_MAX}};
    const JoinResult join =
        FindClashes(PlanFiles(*state_, state_->current_snapshot()), {}, buckets_);
    if (join.repeated.count == 0) return;
    const Values& key = join.repeated.examples.at(0).key;
    throw DuplicateKeyError(
        Cat(join.repeated.count, " of the table's rows share their ",
            key_.spec.index_granularity ? "entity and bucket" : "key", " with another, such as ",
            codec_.Describe(key), ". A time series holds one row per entity and bucket: ",
            "delete the repeated rows, or name more entity columns or a finer granularity.",
            key_.spec.sequence_column ? Message()
                                      : Cat(" To keep ticks or events that share a time, give ",
                                            Option("sequence_column", "..."), ".")),
        join.repeated.count, codec_.ToBatch(key));
  }

 private:
  Interval SpanOf(const DataFile& file) const {
    const ColumnRange range = RangesOf(*state_, file)(index_.id, index_.type);
    return {
        IsNull(range.lower) ? INT64_MIN : buckets_.Around(std::get<int64_t>(range.lower)).first,
        IsNull(range.upper) ? INT64_MAX : buckets_.Around(std::get<int64_t>(range.upper)).second};
  }

  // Files that are known not to clash among themselves count once, however they overlap.
  void AddLayer(const FileVersions& files, Intervals& layers) const {
    Intervals spans;
    for (const FileVersion& version : files) spans.push_back(SpanOf(*version.data));
    std::ranges::copy(CoveredBy(spans, 1), std::back_inserter(layers));
  }

  Predicate Within(const Intervals& disjoint) const {
    using Op = Predicate::Op;
    return {Op::kAnd,
            {Predicate::On(index_, Op::kGreaterEqual, {disjoint.front().first}),
             Predicate::On(index_, Op::kLessEqual, {disjoint.back().second})}};
  }

  // The contested rows, with each index value moved to the start of its bucket.
  Arrays ContestedBuckets(Arrays keys, const Buckets& buckets) const {
    if (const auto valid = RowsWithoutNulls(keys, keys.size())) keys = TakeRows(keys, *valid);
    const auto index = AsInt64(*keys[key_.index_place()]);
    RowIndices rows;
    for (uint32_t row = 0; row < index->length(); ++row) {
      if (Touches(contested_, {index->Value(row), index->Value(row)})) rows.push_back(row);
    }
    keys = TakeRows(keys, rows);
    keys[key_.index_place()] = buckets.Starts(keys[key_.index_place()]);
    return keys;
  }

  static int64_t CountOf(const JoinResult& clashes) {
    return clashes.repeated.count + clashes.matched.count + clashes.ambiguous.count;
  }

  JoinResult FindClashes(FileVersions added, const FileVersions& existing,
                         const Buckets& buckets) const {
    RowStream new_keys(state_, std::move(added), key_.fields,
                       std::make_shared<BoundFilter>(std::nullopt, state_->schema()));
    const auto source = [&]() -> std::optional<Arrays> {
      auto rows = new_keys.Next();
      return rows ? std::optional(ContestedBuckets(std::move(rows->columns), buckets))
                  : std::nullopt;
    };
    const auto target = [&](Predicate bounds, const TargetVisitor& visit) {
      // The join's bounds on the index are on bucket starts, which stored values lie beyond.
      std::erase_if(bounds.children,
                    [&](const Predicate& part) { return part.field_id == index_.id; });
      bounds.children.push_back(Within(contested_));
      DeleteLoader deletes(state_);
      ForEachGroup(existing, deletes, bounds, [&](const FileReader& file, size_t, size_t group) {
        const Arrays keys = file.Columns(group, key_.fields);
        const auto live = file.LiveRows(group);
        visit({0, ContestedBuckets(live ? TakeRows(keys, *live) : keys, buckets)});
      });
    };
    return JoinKeys(codec_, source, target);
  }

  // An upsert matches keys by their exact value, so it cures only those clashes.
  [[noreturn]] void Report(const JoinResult& join, bool are_same_keys) const {
    const int64_t in_table = join.matched.count + join.ambiguous.count;
    const int64_t count = CountOf(join);
    std::vector<std::string> described;
    const Values* first = nullptr;
    for (const Finding* finding : {&join.repeated, &join.matched, &join.ambiguous}) {
      for (const Finding::Example& example : finding->examples) {
        if (first == nullptr) first = &example.key;
        const std::string key = codec_.Describe(example.key);
        if (std::ranges::count(described, key) == 0) described.push_back(key);
      }
    }
    const auto& granularity = key_.spec.index_granularity;
    const std::string where =
        in_table == 0       ? "by another source row"
        : in_table == count ? "by a row of the table"
                            : Cat(in_table, " by rows of the table, the others within the source");
    throw DuplicateKeyError(
        Cat(count, count == 1 ? " source row has a " : " source rows have a ",
            granularity ? Cat("bucket of ", *granularity) : "key", " that is already taken (",
            where, count == 1 ? "): " : "), such as ", Join(described, "; "),
            ". Nothing was changed. A table holds one row per ",
            key_.spec.sequence_column ? "key" : "entity and bucket", ": drop the repeated rows",
            !are_same_keys ? ", or create the table with a finer granularity. They differ in their "
                             "index, which an upsert does not match."
            : join.repeated.count > 0
                ? Cat(", or upsert them with ", Choice("duplicates", "last"), ".")
                : ", or upsert them instead.",
            AdviceOnEqualTimes(key_.spec)),
        count, codec_.ToBatch(*first));
  }

  TableStatePtr state_;
  const TimeSeriesKey& key_;
  const Field& index_;
  Buckets buckets_;
  KeyCodec codec_;
  Intervals contested_;
};

}  // namespace

void CheckUnique(const TableStatePtr& state, const std::vector<Run>& runs,
                 const RemainingFiles& remaining, StagedFiles& staged, bool are_runs_unique) {
  if (state->key()) UniquenessCheck(state).Check(runs, remaining, staged, are_runs_unique);
}

Message AdviceOnEqualTimes(const IndexSpec& index) {
  if (index.sequence_column) return {};
  return Cat(" To keep ticks or events that share a time, create the table with ",
             Option("sequence_column", "..."), ".");
}

void CheckWholeTableIsUnique(const TableStatePtr& state) { UniquenessCheck(state).CheckAll(); }

void CheckIdentifiersAreUnique(const TableStatePtr& state) {
  const Fields key = state->KeyColumns();
  if (key.empty() || std::ranges::any_of(key, &Type::is_nested, &Field::type)) return;
  const KeyCodec codec(key);
  RowStream keys(state, PlanFiles(*state, state->current_snapshot()), key,
                 std::make_shared<BoundFilter>(std::nullopt, state->schema()));
  const auto source = [&]() -> std::optional<Arrays> {
    auto rows = keys.Next();
    return rows ? std::optional(std::move(rows->columns)) : std::nullopt;
  };
  const Finding repeated = JoinKeys(codec, source, [](const auto&, const auto&) {}).repeated;
  if (repeated.count == 0) return;
  const Values& example = repeated.examples.at(0).key;
  throw DuplicateKeyError(
      Cat(repeated.count, " of the table's rows share their key with another, such as ",
          codec.Describe(example), ". No update can name such a row. Delete the repeated rows."),
      repeated.count, codec.ToBatch(example));
}

FileVersions CheckAdoptedKey(const TableStatePtr& state, const FileVersions& checked) {
  RefuseDerived(*state, state->key()->fields, "part of the key");
  FileVersions live = PlanFiles(*state, state->current_snapshot());
  const FileVersions fresh = VersionsNotIn(live, checked);
  for (const Field& field : state->key()->fields) {
    if (PatchesOf(*state, state->current_snapshot())->assigned_ids.contains(field.id)) {
      throw SchemaMismatchError(
          Cat("The column '", field.name,
              "' has pending patches. It can be part of the key only once they are folded."));
    }
    const auto is_null = std::make_shared<BoundFilter>(
        arrow::compute::is_null(arrow::compute::field_ref(field.name)), state->schema());
    FileVersions suspects = fresh;
    std::erase_if(suspects, [&](const FileVersion& version) {
      return !is_null->predicate().MayMatch(RangesOf(*state, version));
    });
    if (RowStream(state, std::move(suspects), {}, is_null).Next()) {
      throw SchemaMismatchError(
          Cat("The column '", field.name,
              "' has nulls, so it cannot be part of a key. Nothing was changed."));
    }
  }
  if (checked.empty() || UniquenessCheck(state).Clashes(fresh, VersionsNotIn(live, fresh)))
    CheckWholeTableIsUnique(state);
  return live;
}

}  // namespace intarsia
