// The rows that a commit adds, from their source to each attempt at the commit.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "commit/transaction.h"
#include "edit/uniqueness.h"

namespace intarsia {

// A key column that Iceberg lets be null, or negative, still may not be. Throws
// SchemaMismatchError.
void CheckKeyValues(const TableState& state, const Field& field, const arrow::Array& column,
                    int64_t first_row);

class NewRows {
 public:
  explicit NewRows(Transaction& transaction, AppendOptions options = {})
      : transaction_(transaction),
        options_(std::move(options)),
        first_base_(transaction.shared_base()),
        target_(first_base_) {}

  // For an upsert, whose source may leave out any optional column. If the table has no schema, it
  // is to take `schema`, which the rows have lost by the time they are written.
  void ExpectPartialRows(const std::shared_ptr<arrow::Schema>& schema);

  // The rows are for the schema of `target`, which the commit itself brings about.
  void ExpectSchemaOf(TableStatePtr target) { target_ = std::move(target); }

  // These add nothing if they throw. The first source of a table without a schema gives it one.
  void Write(const Source& source);
  void AddExistingFile(const std::string& path);

  // The changes that add the rows to the transaction's present base. If a rival changed the schema
  // so that the files no longer fit, they are converted by name and written again.
  // `updates` are the commit's own, if it adds columns.
  Changes Prepare(MetadataUpdates updates = {});
  // Call after Prepare. `others` is what the same commit does to the table's files.
  void CheckUnique(const FileChanges& others = {});

  // The table with the schema that the rows have.
  const TableState& target() const { return *target_; }
  DataFiles files() const;
  // Those whose derived columns are right in the present base.
  DataFiles FilledFiles() const;
  // The derived columns that a source held.
  const std::vector<std::string>& ignored() const { return ignored_; }
  int64_t row_count() const;

 private:
  std::vector<Run> WriteRuns(const TableStatePtr& state, const Source& source);
  TableWriter::Fill Filling(const TableStatePtr& state);

  Transaction& transaction_;
  AppendOptions options_;
  bool may_be_partial_ = false;
  TableStatePtr first_base_;
  TableStatePtr target_;
  std::shared_ptr<arrow::Schema> first_schema_;  // If these rows are to give the table its schema.
  std::optional<std::string> name_mapping_;      // If they need a new one.
  std::vector<Run> runs_;
  TableStatePtr filled_in_;  // The base on which the runs' derived columns were computed.
  std::vector<std::string> ignored_;
  std::vector<std::string> existing_paths_;
  std::optional<FileVersions>
      checked_;  // The files that are known to share no bucket with the runs.
};

}  // namespace intarsia
