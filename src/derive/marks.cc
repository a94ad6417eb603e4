#include "derive/marks.h"

#include <algorithm>

#include "base/parallel.h"
#include "keys/key_codec.h"
#include "scan/file_pairs.h"
#include "scan/locate.h"

namespace intarsia {
namespace {

RowIndices AllLiveRows(const FileReader& reader, size_t group) {
  return RowsExcept(reader.group(group).rows, reader.DeletedRows(group));
}

class Marker {
 public:
  Marker(const Comparison& comparison, DeleteLoader& deletes, Marks& marks)
      : comparison_(comparison),
        deletes_(deletes),
        marks_(marks),
        key_(deletes.state().KeyColumns()) {
    if (std::ranges::any_of(key_, &Type::is_nested, &Field::type)) key_.clear();
    std::set<int> known;
    for (const Field& field : key_) known.insert(field.id);
    for (const Definition* definition : comparison.definitions) {
      has_windows_ = has_windows_ || (definition->term && definition->term->has_windows);
      for (Field field : Concatenated({definition->column}, definition->inputs)) {
        field.required = false;  // An old file may lack it.
        if (known.insert(field.id).second) watched_.push_back(std::move(field));
      }
    }
  }

  void Run(const Draft& held, const Draft& draft) {
    auto [olds, news] = Draft::Differences(held, draft);
    FileVersions inserted;
    std::erase_if(news, [&](const FileVersion& version) {
      if (draft.HoldsNewRows(version)) inserted.push_back(version);
      return draft.HoldsNewRows(version);
    });
    const FileVersions unpaired = CompareInPlace(olds, news);
    if (lost_.empty() || unpaired.empty() || !CompareByKey(unpaired, draft))
      inserted.insert(inserted.end(), unpaired.begin(), unpaired.end());
    ForEachGroup(inserted, deletes_, {}, [&](const FileReader& reader, size_t, size_t group) {
      Note(reader, group, AllLiveRows(reader, group), {});
    });
    if (has_windows_ && !lost_.empty()) MarkDeleted();
  }

 private:
  // `changed` has rows for some of the watched columns.
  void Note(const FileReader& reader, size_t group, const RowIndices& inserted,
            const std::map<int, RowIndices>& changed) {
    marks_.Add(reader, group, {Mark::Kind::kInserted}, inserted);
    for (const auto& [id, rows] : changed)
      marks_.Add(reader, group, {Mark::Kind::kChanged, id}, rows);
    for (const Definition* function : comparison_.definitions) {
      if (!function->is_function() || comparison_.is_trusted(*function, reader.version())) continue;
      const Mark due{Mark::Kind::kDue, function->column.id};
      marks_.Add(reader, group, due, inserted);
      for (const Field& field : Concatenated({function->column}, function->inputs)) {
        if (changed.contains(field.id)) marks_.Add(reader, group, due, changed.at(field.id));
      }
    }
  }

  // Returns the new versions that have no partner.
  FileVersions CompareInPlace(const FileVersions& olds, const FileVersions& news) {
    const auto pairs = PairFiles(olds, news, key_, deletes_);
    std::vector<std::vector<RowIndices>> gone(pairs.size());
    ParallelFor(pairs.size(), [&](size_t i) {
      const FileReader before(olds[pairs[i].first], deletes_);
      const FileReader now(news[pairs[i].second], deletes_);
      gone[i].resize(now.group_count());
      ParallelFor(now.group_count(),
                  [&](size_t group) { gone[i][group] = CompareGroup(before, now, group); });
    });
    FileVersions paired_olds;
    FileVersions paired_news;
    for (size_t i = 0; i < pairs.size(); ++i) {
      paired_olds.push_back(olds[pairs[i].first]);
      paired_news.push_back(news[pairs[i].second]);
      if (std::ranges::all_of(gone[i], &RowIndices::empty)) continue;
      lost_.push_back(paired_olds.back());
      lost_rows_.push_back(std::move(gone[i]));
    }
    std::ranges::move(VersionsNotIn(olds, paired_olds), std::back_inserter(lost_));
    return VersionsNotIn(news, paired_news);
  }

  // Returns the rows that are gone.
  RowIndices CompareGroup(const FileReader& before, const FileReader& now, size_t group) {
    const RowIndices deleted_before = before.DeletedRows(group);
    const RowIndices deleted_now = now.DeletedRows(group);
    const RowIndices deleted = UnionOf(deleted_before, deleted_now);
    const auto is_touched = [&](const FileReader& reader) {
      return reader.patches().Touches(group);
    };
    const bool may_differ = before.version().data->path != now.version().data->path ||
                            is_touched(before) || is_touched(now);
    std::map<int, RowIndices> changed;
    for (const Field& field : may_differ ? watched_ : Fields()) {
      if (HasSameColumn(before, now, group, field)) continue;
      changed[field.id] =
          Without(DifferingRows(*before.Column(group, field), *now.Column(group, field)), deleted);
    }
    Note(now, group, Without(deleted_before, deleted_now), changed);
    return Without(deleted_now, deleted_before);
  }

  // Those whose key has a null cannot be found again, and lie in no window.
  std::pair<RowIndices, Arrays> LostKeys(const FileReader& reader, size_t file,
                                         size_t group) const {
    RowIndices rows =
        file < lost_rows_.size() ? lost_rows_[file][group] : AllLiveRows(reader, group);
    if (rows.empty()) return {};
    Arrays keys = TakeRows(reader.Columns(group, key_), rows);
    const auto whole = RowsWithoutNulls(keys, keys.size());
    if (!whole) return {std::move(rows), std::move(keys)};
    RowIndices kept;
    for (const uint32_t place : *whole) kept.push_back(rows[place]);
    return {std::move(kept), TakeRows(keys, *whole)};
  }

  // Returns false, having marked nothing, if the key does not tell the rows apart.
  bool CompareByKey(const FileVersions& unpaired, const Draft& draft) {
    if (key_.empty()) return false;
    const auto read = [&](const FileReader& reader, size_t file, size_t group) {
      auto [rows, columns] = LostKeys(reader, file, group);
      if (rows.empty()) return std::optional<Arrays>();
      std::ranges::move(TakeRows(reader.Columns(group, watched_), rows),
                        std::back_inserter(columns));
      return std::optional(std::move(columns));
    };
    // Another engine's rewrite can change the order of a row and its twin in another file.
    const bool may_reorder =
        has_windows_ && !std::ranges::all_of(unpaired, std::bind_front(&Draft::IsStaged, &draft));
    const auto candidates = [&](const Predicate& bounds) {
      return may_reorder ? draft.Plan(bounds) : unpaired;
    };
    Located found = LocateRows(KeyCodec(key_), GroupByGroup(lost_, deletes_, read), candidates,
                               deletes_, {.list_unmatched = true});
    if (found.join.repeated.count > 0 || found.join.ambiguous.count > 0 ||
        !VersionsNotIn(VersionsOf(found.files), unpaired).empty())
      return false;
    is_gone_ = std::move(found.join.is_unmatched);
    std::map<std::string, CellSource> old_cells;
    for (FileCells& file : found.files) old_cells[file.version.data->path] = std::move(file.cells);

    ForEachGroup(unpaired, deletes_, {}, [&](const FileReader& reader, size_t, size_t group) {
      const auto source = old_cells.find(reader.version().data->path);
      const CellEdits old =
          (source == old_cells.end() ? std::nullopt : source->second(group)).value_or(CellEdits());
      std::map<int, RowIndices> changed;
      for (size_t i = 0; i < old.values.size(); ++i) {
        const ArrayPtr now = TakeRows(reader.Column(group, watched_[i]), old.rows);
        for (const uint32_t place : DifferingRows(*old.values[i], *now))
          changed[watched_[i].id].push_back(old.rows[place]);
      }
      Note(reader, group, Without(AllLiveRows(reader, group), old.rows), changed);
    });
    return true;
  }

  void MarkDeleted() {
    const KeyShape shape(*deletes_.state().key());
    Region::Builder region(shape);
    size_t next = 0;  // Among the rows that the join was given.
    for (size_t file = 0; file < lost_.size(); ++file) {
      const FileReader reader(lost_[file], deletes_);
      for (size_t group = 0; group < reader.group_count(); ++group) {
        CheckInterrupt();
        const auto [rows, keys] = LostKeys(reader, file, group);
        if (rows.empty()) continue;
        const Moments moments(keys[shape.entities.size()], nullptr);
        RowIndices gone;
        for (size_t i = 0; i < rows.size(); ++i, ++next) {
          if ((!is_gone_ || (*is_gone_)[next]) && !(moments[i].index < comparison_.cutoff))
            gone.push_back(rows[i]);
        }
        AddKeys(shape, reader, group, gone, region);
      }
    }
    marks_.deleted.emplace(std::move(region).Build());
    if (marks_.deleted->empty()) marks_.deleted.reset();
  }

  const Comparison& comparison_;
  DeleteLoader& deletes_;
  Marks& marks_;
  Fields key_;
  Fields watched_;
  bool has_windows_ = false;
  // The old versions that have lost rows. The first of them list those rows; the others lost all.
  FileVersions lost_;
  std::vector<std::vector<RowIndices>> lost_rows_;
  std::optional<std::vector<bool>> is_gone_;  // Rather than moved.
};

}  // namespace

void Marks::Add(const FileReader& reader, size_t group, Mark mark, const RowIndices& rows) {
  if (rows.empty()) return;
  const std::scoped_lock lock(mutex_);
  File& file =
      files_.try_emplace(reader.version().data->path, File{reader.version()}).first->second;
  std::vector<bool>& flags = file.groups[group][mark];
  flags.resize(reader.group(group).rows);
  for (const uint32_t row : rows) flags[row] = true;
  used_.insert(mark);
}

const Marks::Group* Marks::Find(const FileVersion& version, size_t group) const {
  const auto file = files_.find(version.data->path);
  if (file == files_.end()) return nullptr;
  const auto found = file->second.groups.find(group);
  return found == file->second.groups.end() ? nullptr : &found->second;
}

void MarkDifferences(const Draft& held, const Draft& draft, const Comparison& comparison,
                     DeleteLoader& deletes, Marks& marks) {
  if (!comparison.definitions.empty()) Marker(comparison, deletes, marks).Run(held, draft);
}

void MarkNulls(const FileVersions& versions, const Field& column, DeleteLoader& deletes,
               Marks& marks) {
  const Predicate is_null =
      column.type.is_nested() ? Predicate() : Predicate::On(column, Predicate::Op::kIsNull, {});
  ForEachGroup(versions, deletes, is_null, [&](const FileReader& reader, size_t, size_t group) {
    marks.Add(reader, group, {Mark::Kind::kDue, column.id},
              Without(NullRows(*reader.Column(group, column)), reader.DeletedRows(group)));
  });
}

void AddKeys(const KeyShape& shape, const FileReader& reader, size_t group, const RowIndices& rows,
             Region::Builder& region) {
  if (rows.empty()) return;
  const Prefetched chunks = reader.Prefetch(group, shape.fields());
  region.AddRows(reader.RunsOf(group, shape.entities),
                 Moments(reader.Column(group, shape.moment[0]), nullptr), rows);
}

}  // namespace intarsia
