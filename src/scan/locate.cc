#include "scan/locate.h"

#include "base/parallel.h"
#include "base/progress.h"

namespace intarsia {
namespace {

// The key join knows a row group as one number.
int64_t UnitOf(size_t file, size_t group) { return static_cast<int64_t>((file << 32) | group); }
size_t FileOf(int64_t unit) { return static_cast<size_t>(unit >> 32); }
size_t GroupOf(int64_t unit) { return static_cast<uint32_t>(unit); }

// Turns bounds on the starts of buckets into bounds on all their values.
Predicate OverBuckets(Predicate bounds, const Field& index, const Buckets& buckets) {
  using Op = Predicate::Op;
  constexpr size_t kMaxSpans = 16;
  const auto up_to = [&](const Value& start) {
    return Predicate::On(index, Op::kLessEqual, {buckets.Around(std::get<int64_t>(start)).second});
  };
  for (Predicate& part : bounds.children) {
    if (part.field_id != index.id || part.op == Op::kGreaterEqual) continue;
    if (part.op == Op::kLessEqual) {
      part = up_to(part.values.at(0));
      continue;
    }
    Predicate spans{Op::kOr, {{Op::kFalse}}};
    const Values& starts = part.values;
    const size_t step = 1 + (starts.size() / kMaxSpans);
    for (size_t i = 0; i < starts.size(); i += step) {
      spans.children.push_back({Op::kAnd,
                                {Predicate::On(index, Op::kGreaterEqual, {starts[i]}),
                                 up_to(starts[std::min(i + step, starts.size()) - 1])}});
    }
    part = std::move(spans);
  }
  return bounds;
}

// In a sorted file the prefixes come as a few runs, which need not be spread over the rows.
TargetKeys KeysOf(const KeyCodec& codec, const FileReader& file, size_t group) {
  const Fields& key = codec.fields();
  TargetKeys keys{.rows = file.LiveRows(group)};
  if (!codec.has_last() || key.size() == 1 || keys.rows) {
    keys.columns = file.Columns(group, key);
    if (keys.rows) keys.columns = TakeRows(keys.columns, *keys.rows);
    return keys;
  }
  const Prefetched chunks = file.Prefetch(group, key);
  Runs runs = file.RunsOf(group, {key.begin(), key.end() - 1});
  runs.columns.push_back(file.Column(group, key.back()));
  return {.columns = std::move(runs.columns), .run_ends = std::move(runs.ends)};
}

}  // namespace

Located LocateRows(const KeyCodec& codec, const JoinSource& source, const Candidates& candidates,
                   DeleteLoader& deletes, const JoinOptions& options, const Buckets* buckets) {
  Located located;
  FileVersions& versions = located.searched;
  const auto target = [&](const Predicate& exact, const TargetVisitor& visit) {
    const Predicate& bounds = located.bounds =
        buckets != nullptr ? OverBuckets(exact, codec.fields().back(), *buckets) : exact;
    versions = candidates(bounds);
    Progress progress("Matching keys", "rows");
    ForEachGroup(versions, deletes, bounds,
                 [&](const FileReader& file, size_t index, size_t group) {
                   TargetKeys keys = KeysOf(codec, file, group);
                   keys.unit = UnitOf(index, group);
                   if (buckets != nullptr)
                     keys.columns.back() = buckets->Starts(keys.columns.back());
                   visit(std::move(keys));
                   progress.Advance(file.group(group).rows);
                 });
  };
  located.join = JoinKeys(codec, source, target, options);
  const std::shared_ptr<const Matches> matches = located.join.matches;
  std::optional<size_t> last;
  for (const int64_t unit : matches->Units()) {
    const size_t file = FileOf(unit);
    if (std::exchange(last, file) != file)
      located.files.push_back(
          {versions[file], [=](size_t group) { return matches->Take(UnitOf(file, group)); }});
    located.files.back().groups.push_back(GroupOf(unit));
    if (!matches->IsLarge(unit)) continue;
    CellSource& cells = located.files.back().cells;
    cells.piece_rows = matches->piece_rows();
    cells.piece = [=](size_t group, int64_t first_row) {
      return matches->TakePiece(UnitOf(file, group), first_row);
    };
  }
  return located;
}

JoinSource GroupByGroup(
    FileVersions versions, DeleteLoader& deletes,
    std::function<std::optional<Arrays>(const FileReader&, size_t file, size_t group)> read) {
  return [&deletes, versions = std::move(versions), read = std::move(read),
          reader = std::shared_ptr<const FileReader>(), file = size_t{0},
          group = size_t{0}]() mutable -> std::optional<Arrays> {
    for (; file < versions.size(); ++file, group = 0, reader = nullptr) {
      if (!reader) reader = std::make_shared<const FileReader>(versions[file], deletes);
      while (group < reader->group_count()) {
        CheckInterrupt();
        auto columns = read(*reader, file, group++);
        if (columns && columns->at(0)->length() > 0) return columns;
      }
    }
    return std::nullopt;
  };
}

FileVersions VersionsOf(const std::vector<FileCells>& files) {
  FileVersions versions;
  for (const FileCells& file : files) versions.push_back(file.version);
  return versions;
}

}  // namespace intarsia
