// Fitting a writer's rows to the table's columns, and to those that they add.
#pragma once

#include <set>
#include <string>

#include "catalog/table_state.h"
#include "iceberg/updates.h"
#include "ingest/part.h"
#include "intarsia/options.h"

namespace intarsia {

// What a writer asks of its rows.
struct IntakeRules {
  bool adds_columns = false;
  bool merges_rows = false;  // A row may then give only some fields of a stored one.
  // The fields of the first write, where that gives the table its schema. They may always be added.
  std::set<std::string> first_names;
};

struct Sifted {
  Parts good;  // Each has its `converted`.
  std::vector<RefusedRows> refused;
};

// A value: a copy can be tried and thrown away. The rules must outlive it.
class Intake {
 public:
  Intake(TableStatePtr base, const IntakeRules& rules);

  const TableStatePtr& base() const { return base_; }
  // The table with the columns that the rows so far add.
  const TableStatePtr& target() const { return shape_->target; }
  // Whether that version has the same columns as the base. The updates then add the others to it.
  bool IsFor(const TableState& base) const;
  MetadataUpdates UpdatesAfter(const TableState& base) const { return Adding(base, shape_->added); }

  // Whether the row is certain to be taken. It is a quick test that knows only the usual types.
  bool PlainlyTakes(const Row& row) const;

  // Parts the rows that fit from those that do not, and adds both to `out`. A batch is converted
  // once for as long as the table keeps its columns.
  void Sift(Part part, Sifted& out);

 private:
  struct Shape {
    arrow::FieldVector added;
    TableStatePtr target;
    std::set<std::string> needed;  // The fields that every row must give.
    std::set<std::string> key;
    std::set<std::string> derived;  // What a row gives for these is not used.
  };

  static MetadataUpdates Adding(const TableState& base, const arrow::FieldVector& fields);
  void SetAdded(arrow::FieldVector added);
  void AddUnknownFields(const Part& part);
  bool IsKeyName(const std::string& name) const;
  GivenColumns Convert(const Part& part);
  GivenColumns ConvertBatch(const Part& part) const;
  GivenColumns ConvertRows(const Part& part) const;
  bool IsConverted(const Part& part) const;
  std::exception_ptr TryConvert(const Part& part, GivenColumns& columns);

  TableStatePtr base_;
  const IntakeRules* rules_;
  std::shared_ptr<const Shape> shape_;
};

}  // namespace intarsia
