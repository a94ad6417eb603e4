#include "scan/diff.h"

#include <algorithm>
#include <deque>
#include <set>
#include "base/parallel.h"
#include "catalog/retypes.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "keys/key_errors.h"
#include "scan/batch_reader.h"
#include "scan/file_pairs.h"
#include "scan/locate.h"

namespace intarsia {
namespace {

// Some rows of one row group.
struct Rows {
  size_t file = 0;
  size_t group = 0;
  RowIndices rows;
};

// The file versions that only one of the states has.
class Side {
 public:
  // `stored` has the field that each of `columns` has on this side.
  Side(FileVersions versions, const Fields& columns, Fields stored, DeleteLoader& deletes)
      : versions_(std::move(versions)),
        columns_(columns),
        stored_(std::move(stored)),
        deletes_(deletes) {}

  const FileVersions& versions() const { return versions_; }
  const Field& field(size_t column) const { return stored_[column]; }
  bool is_retyped(size_t column) const { return stored_[column].id != columns_[column].id; }

  // Work goes file by file, so the last reader is kept.
  std::shared_ptr<const FileReader> Open(size_t file) {
    const std::scoped_lock lock(mutex_);
    if (!reader_ || reader_file_ != file)
      reader_ = std::make_shared<const FileReader>(versions_[file], deletes_);
    reader_file_ = file;
    return reader_;
  }

  ArrayPtr Read(const Rows& where, size_t column) {
    return TakeRows(Open(where.file)->Column(where.group, stored_[column]), where.rows);
  }

  Arrays ReadFirst(const Rows& where, size_t count) {
    Arrays values(count);
    ParallelFor(count, [&](size_t i) { values[i] = Read(where, i); });
    return values;
  }

  RowIndices LiveRows(size_t file, size_t group) {
    const auto reader = Open(file);
    return RowsExcept(reader->group(group).rows, reader->DeletedRows(group));
  }

  // Rows with no counterpart in the same place on the other side.
  std::vector<Rows> unpaired;
  void AddUnpaired(Rows rows) {
    if (!rows.rows.empty()) unpaired.push_back(std::move(rows));
  }
  void AddUnpairedFiles(const std::set<size_t>& paired) {
    for (size_t file = 0; file < versions_.size(); ++file) {
      for (size_t group = 0; !paired.contains(file) && group < Open(file)->group_count(); ++group) {
        AddUnpaired({file, group, LiveRows(file, group)});
      }
    }
  }

 private:
  FileVersions versions_;
  const Fields& columns_;
  Fields stored_;
  DeleteLoader& deletes_;
  std::mutex mutex_;
  size_t reader_file_ = 0;
  std::shared_ptr<const FileReader> reader_;
};

// A retyped column is a new field with the old one's name.
Fields FieldsThen(const TableMetadata& metadata, const Fields& columns, const Schema& then) {
  Fields fields = columns;
  for (Field& field : fields) {
    if (const Field* old = RetypedFrom(metadata, then, field)) {
      field = *old;
      field.required = false;
    }
  }
  return fields;
}

// An old value that the new type cannot hold has changed.
RowIndices DifferingAfterRetype(const ArrayPtr& before, const ArrayPtr& after, const Type& from,
                                const Field& field) {
  try {
    return DifferingRows(*ConvertRetyped(before, from, field, 0), *after);
  } catch (const SchemaMismatchError&) {
    if (before->length() <= 1) return RowsExcept(before->length());
  }
  const int64_t half = before->length() / 2;
  RowIndices rows =
      DifferingAfterRetype(before->Slice(0, half), after->Slice(0, half), from, field);
  for (const uint32_t row :
       DifferingAfterRetype(before->Slice(half), after->Slice(half), from, field))
    rows.push_back(static_cast<uint32_t>(half + row));
  return rows;
}

// The key, and then the other columns.
Fields KeyFirst(const Fields& key, const Schema& schema) {
  Fields columns = key;
  std::ranges::copy_if(schema.fields(), std::back_inserter(columns),
                       [&](const Field& field) { return !HasField(key, field.id); });
  for (Field& field : columns) field.required = false;
  return columns;
}

// The columns of the result must be known before its first row, so the rows that differ are found
// first, and read again as they are streamed.
class Differ {
 public:
  Differ(const TableStatePtr& state, const TableView& from, const TableView& to, const Fields& key,
         const FileVersions& olds, const FileVersions& news)
      : key_(key),
        columns_(KeyFirst(key, *to.schema)),
        deletes_(state),
        old_(VersionsNotIn(olds, news), columns_,
             FieldsThen(deletes_.state().metadata(), columns_, *from.schema), deletes_),
        new_(VersionsNotIn(news, olds), columns_, columns_, deletes_),
        changed_(columns_.size()),
        updated_cells_(columns_.size()) {
    std::set<size_t> paired_olds;
    std::set<size_t> paired_news;
    for (const auto& [old_file, new_file] :
         PairFiles(old_.versions(), new_.versions(), key_, deletes_)) {
      paired_olds.insert(old_file);
      paired_news.insert(new_file);
      for (size_t group = 0; group < new_.Open(new_file)->group_count(); ++group)
        CompareInPlace(old_file, new_file, group);
    }
    old_.AddUnpairedFiles(paired_olds);
    new_.AddUnpairedFiles(paired_news);
    // With no key, rows can still be told apart for as long as no file was replaced.
    const bool may_have_moved = !key_.empty() || paired_olds.size() < old_.versions().size();
    if (may_have_moved && !old_.unpaired.empty() && !new_.unpaired.empty()) CompareByKey();
    for (Rows& rows : old_.unpaired) AddWholeRows({"delete", std::move(rows)});
    for (Rows& rows : new_.unpaired) AddWholeRows({"insert", std::nullopt, std::move(rows)});
  }

  Fields ResultFields() const {
    Fields fields(columns_.begin(), columns_.begin() + std::ssize(key_));
    fields.push_back({0, "change", true, {TypeId::kString}});
    for (size_t i = key_.size(); i < columns_.size(); ++i) {
      if (!changed_[i]) continue;
      fields.emplace_back(old_.field(i)).name.insert(0, "old_");
      fields.emplace_back(columns_[i]).name.insert(0, "new_");
    }
    MakeNamesDistinct(fields);
    return fields;
  }

  RowStream::Rows Counts() const {
    Values changes;
    Values columns;
    std::vector<int64_t> counts;
    const auto add = [&](const std::string& change, Value column, int64_t count) {
      changes.emplace_back(change);
      columns.push_back(std::move(column));
      counts.push_back(count);
    };
    std::map<std::string, int64_t> rows;
    for (const Piece& piece : pieces_)
      rows[piece.change] += std::ssize((piece.after ? piece.after : piece.before)->rows);
    for (const char* change : {"insert", "delete", "update"}) add(change, {}, rows[change]);
    for (size_t i = key_.size(); i < columns_.size(); ++i) {
      if (updated_cells_[i] > 0) add("update", columns_[i].name, updated_cells_[i]);
    }
    const Type text{TypeId::kString};
    return {{ArrayFromValues(changes, text), ArrayFromValues(columns, text),
             ArrayOf(std::move(counts))},
            std::ssize(changes)};
  }

  std::optional<RowStream::Rows> Next() {
    if (pieces_.empty()) return std::nullopt;
    const Piece piece = std::move(pieces_.front());
    pieces_.pop_front();
    const Rows& rows = piece.after ? *piece.after : *piece.before;
    const int64_t count = std::ssize(rows.rows);
    const Arrays joined =
        piece.unit ? matches_->Take(*piece.unit)->Only(rows.rows).values : Arrays();

    Arrays result = (piece.after ? new_ : old_).ReadFirst(rows, key_.size());
    result.push_back(RepeatValue(std::string(piece.change), {TypeId::kString}, count));
    for (size_t i = key_.size(); i < columns_.size(); ++i) {
      if (!changed_[i]) continue;
      CheckInterrupt();
      const auto nulls = [&](const Side& side) {
        return NullArray(StoredType(side.field(i).type), count);
      };
      result.push_back(piece.unit     ? joined[i - key_.size()]
                       : piece.before ? old_.Read(*piece.before, i)
                                      : nulls(old_));
      result.push_back(piece.after ? new_.Read(*piece.after, i) : nulls(new_));
    }
    return RowStream::Rows{std::move(result), count};
  }

 private:
  struct Piece {
    const char* change;
    std::optional<Rows> before;
    std::optional<Rows> after;
    std::optional<int64_t> unit;  // In place of `before`, where the key join filed the old values.
  };

  void AddWholeRows(Piece piece) {
    if ((piece.after ? piece.after : piece.before)->rows.empty()) return;
    std::ranges::fill(changed_, true);
    pieces_.push_back(std::move(piece));
  }

  // Those of `rows` that differ in one of the columns [first, end). `differing` gives their
  // indices.
  RowIndices Differing(const RowIndices& rows, size_t first, size_t end,
                       const std::function<RowIndices(size_t column)>& differing) {
    std::vector<RowIndices> by_column(end);
    if (!rows.empty())
      ParallelFor(end - first, [&](size_t i) { by_column[first + i] = differing(first + i); });
    RowIndices any;
    for (size_t i = first; i < end; ++i) {
      if (by_column[i].empty()) continue;
      changed_[i] = true;
      updated_cells_[i] += std::ssize(by_column[i]);
      any = UnionOf(any, by_column[i]);
    }
    for (uint32_t& index : any) index = rows[index];
    return any;
  }

  RowIndices Compare(size_t column, const ArrayPtr& before, const ArrayPtr& after) const {
    return old_.is_retyped(column)
               ? DifferingAfterRetype(before, after, old_.field(column).type, columns_[column])
               : DifferingRows(*before, *after);
  }

  void CompareInPlace(size_t old_file, size_t new_file, size_t group) {
    const RowIndices were = old_.LiveRows(old_file, group);
    const RowIndices are = new_.LiveRows(new_file, group);
    RowIndices both = IntersectionOf(were, are);
    const auto differing = [&](size_t i) {
      if (!old_.is_retyped(i) &&
          HasSameColumn(*old_.Open(old_file), *new_.Open(new_file), group, columns_[i]))
        return RowIndices();
      return Compare(i, old_.Read({old_file, group, both}, i),
                     new_.Read({new_file, group, both}, i));
    };
    both = Without(both, Differing(both, 0, key_.size(), differing));
    old_.AddUnpaired({old_file, group, Without(were, both)});
    new_.AddUnpaired({new_file, group, Without(are, both)});
    const RowIndices updated = Differing(both, key_.size(), columns_.size(), differing);
    if (!updated.empty())
      pieces_.push_back({"update", Rows{old_file, group, updated}, Rows{new_file, group, updated}});
  }

  JoinResult JoinUnpaired() {
    if (key_.empty()) {
      throw SchemaMismatchError(
          Cat("Rows were rewritten between these versions, and the table has no key to tell them "
              "by. Name one with ",
              Option("on", "[...]"), "."));
    }
    const KeyCodec codec(key_);
    size_t next = 0;
    const auto source = [&]() -> std::optional<Arrays> {
      if (next == old_.unpaired.size()) return std::nullopt;
      Arrays columns = old_.ReadFirst(old_.unpaired[next++], columns_.size());
      RefuseNullKeys(codec, columns, 0);
      return columns;
    };
    const auto target = [&](const Predicate&, const TargetVisitor& visit) {
      for (int64_t unit = 0; const Rows& rows : new_.unpaired)
        visit({unit++, new_.ReadFirst(rows, key_.size()), rows.rows});
    };
    JoinResult join =
        JoinKeys(codec, source, target, {.always_locate = true, .list_unmatched = true});
    RefuseSharedKey(codec, join,
                    Cat("so their changes cannot be told apart. Match on more columns with ",
                        Option("on", "[...]"), "."));
    return join;
  }

  // Leaves only the rows whose key the other side lacks unpaired.
  void CompareByKey() {
    const JoinResult join = JoinUnpaired();
    matches_ = join.matches;
    for (size_t source_row = 0; Rows& old : old_.unpaired) {
      RowIndices gone;
      for (const uint32_t row : old.rows) {
        if (join.is_unmatched[source_row++]) gone.push_back(row);
      }
      old.rows = std::move(gone);
    }
    for (const int64_t unit : matches_->Units()) {
      Rows& present = new_.unpaired[unit];
      const CellEdits before = *matches_->Take(unit);
      const RowIndices updated =
          Differing(before.rows, key_.size(), columns_.size(), [&](size_t i) {
            return Compare(i, before.values[i - key_.size()],
                           new_.Read({present.file, present.group, before.rows}, i));
          });
      if (!updated.empty())
        pieces_.push_back(
            {"update", std::nullopt, Rows{present.file, present.group, updated}, unit});
      present.rows = Without(present.rows, before.rows);
    }
  }

  const Fields key_;
  const Fields columns_;
  DeleteLoader deletes_;
  Side old_;
  Side new_;
  std::deque<bool> changed_;
  std::vector<int64_t> updated_cells_;
  std::shared_ptr<Matches> matches_;
  std::deque<Piece> pieces_;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> Diff(const TableStatePtr& state, const TableView& from,
                                               const TableView& to, const Fields& key,
                                               const FileVersions& from_files,
                                               const FileVersions& to_files) {
  const auto differ = std::make_shared<Differ>(state, from, to, key, from_files, to_files);
  return MakeBatchReader(state->root(), differ->ResultFields(),
                         [differ] { return differ->Next(); });
}

std::shared_ptr<arrow::RecordBatchReader> CountDiff(const TableStatePtr& state,
                                                    const TableView& from, const TableView& to,
                                                    const Fields& key,
                                                    const FileVersions& from_files,
                                                    const FileVersions& to_files) {
  std::optional counts = Differ(state, from, to, key, from_files, to_files).Counts();
  const Fields fields = {{0, "change", true, {TypeId::kString}},
                         {0, "column", false, {TypeId::kString}},
                         {0, "rows", true, {TypeId::kLong}}};
  return MakeBatchReader(state->root(), fields,
                         [counts]() mutable { return std::exchange(counts, std::nullopt); });
}

}  // namespace intarsia
