// Which rows an erase removes.
#pragma once

#include <mutex>

#include "keys/byte_dictionary.h"
#include "scan/file_reader.h"

namespace intarsia {

// A row goes from each state in which it matches the filter. Where the filter tests more than the
// key, the row may have had other values in other states, and goes from those by its key.
class ErasedRows {
 public:
  // All rows of a row group, by column.
  struct Group {
    int64_t rows = 0;
    std::function<ArrayPtr(const Field&)> column;
  };

  // A null is nobody's value, so a row whose match rests on one is no trace in itself.
  enum class Find : uint8_t { kNothing, kNulls, kValues };

  // Throws QueryError, and UnsupportedError if a name meant another column in an earlier state.
  ErasedRows(const Filter& filter, const TableState& state);

  // It holds of each row that matches, in any state.
  const Predicate& predicate() const { return predicate_; }
  bool goes_by_key() const { return !is_on_key_ && !key_.empty(); }
  // Whether the filter tests only these columns.
  bool IsOn(const Fields& columns) const;
  const Fields& columns() const { return filter_.columns(); }
  // Whether a file or a state with these fields shows which of its rows go.
  bool CanTellBy(const std::function<bool(int field_id)>& has) const;
  bool CanTellBy(const Schema& schema) const;
  bool HasTestedColumns(const Schema& schema) const;
  // Throws ConflictError if a column that it reads is gone.
  void CheckStillFits(const TableState& state) const;

  // The reader or file must outlive the result.
  Group In(const FileReader& reader, size_t group) const;
  static Group In(const ParquetFile& file, size_t group);

  // It notes the keys of the matching rows. Any thread may call it. In a state that lacks a column,
  // nulls do not count.
  Find Search(const Group& group, bool nulls_count);
  RowIndices Matching(const Group& group) const;

  // The keys are numbered as they are found.
  uint32_t key_count() const { return keys_.size(); }
  // Each row's number, or ByteDictionary::kAbsent.
  RowIndices KeysOf(const Group& group) const;
  // Is told the keys of the current rows that match, and of those that do not. The second stay.
  void Settle(const RowIndices& matching, const RowIndices& others);
  bool Stays(uint32_t key) const { return stays_[key] && !matches_now_[key]; }
  // It changes whenever Going may.
  int64_t revision() const { return revision_; }

  RowIndices Going(const Group& group) const;

 private:
  static Arrays Read(const Group& group, const Fields& fields);
  bool AreAll(const Fields& columns, const std::function<bool(int field_id)>& has) const;
  void CheckNames(const TableState& state) const;

  const BoundFilter filter_;
  const BoundFilter by_values_ = filter_.ByValues();
  const Fields key_;
  const bool is_on_key_ = IsOn(key_);
  const uint64_t version_;
  std::multimap<int, Field> before_retypes_;
  Predicate predicate_;
  std::mutex mutex_;
  ByteDictionary keys_;
  std::vector<bool> stays_;
  std::vector<bool> matches_now_;
  int64_t revision_ = 0;
};

}  // namespace intarsia
