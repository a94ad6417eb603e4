// Every failure is an exception derived from intarsia::Error. Its message says what happened,
// where, and what to do. A call that throws has changed nothing, except with CommitUnknownError.
#pragma once

#include <arrow/status.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "intarsia/given_rows.h"
#include "intarsia/message.h"

namespace intarsia {

class Error : public std::exception {
 public:
  explicit Error(Message message, std::string path = "")
      : message_(std::move(message)), path_(std::move(path)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  const Message& message() const { return message_; }

  // The file or folder at fault, or empty.
  const std::string& path() const { return path_; }

  // The table that the call was made on, or empty.
  const std::string& table_root() const { return table_root_; }
  void set_table_root(std::string root) { table_root_ = std::move(root); }

  // Of a Writer: the rows that are not stored. Otherwise null.
  const std::shared_ptr<const GivenRows>& rows() const { return rows_; }
  // `note` is added to the message.
  void set_rows(GivenRows rows, const std::string& note) {
    rows_ = std::make_shared<const GivenRows>(std::move(rows));
    message_ += note;
  }

 private:
  Message message_;
  std::string path_;
  std::string table_root_;
  std::shared_ptr<const GivenRows> rows_;
};

// Another commit came first; nothing was committed.
class ConflictError : public Error {
 public:
  ConflictError(Message message, uint64_t expected, uint64_t found)
      : Error(std::move(message)), expected_(expected), found_(found) {}

  uint64_t expected() const { return expected_; }
  uint64_t found() const { return found_; }

 private:
  uint64_t expected_;
  uint64_t found_;
};

// The commit may or may not have landed. Nothing was deleted; open the table again and look.
class CommitUnknownError : public Error {
 public:
  CommitUnknownError(Message message, uint64_t version)
      : Error(std::move(message)), version_(version) {}

  uint64_t version() const { return version_; }

 private:
  uint64_t version_;
};

// A source row of an update does not meet exactly one table row.
class KeyMatchError : public Error {
 public:
  KeyMatchError(Message message, std::string reason, std::shared_ptr<arrow::RecordBatch> key)
      : Error(std::move(message)), reason_(std::move(reason)), example_key_(std::move(key)) {}

  // "null_identity", "duplicate_source_key", "unmatched_source_key" or "ambiguous_target_key".
  const std::string& reason() const { return reason_; }
  // One row, with the key columns.
  const std::shared_ptr<arrow::RecordBatch>& example_key() const { return example_key_; }

 private:
  std::string reason_;
  std::shared_ptr<arrow::RecordBatch> example_key_;
};

// A bucket is taken, in the source or in the table.
class DuplicateKeyError : public Error {
 public:
  DuplicateKeyError(Message message, int64_t count, std::shared_ptr<arrow::RecordBatch> key)
      : Error(std::move(message)), conflict_count_(count), example_key_(std::move(key)) {}

  // How many source rows would have to go for the rest to fit.
  int64_t conflict_count() const { return conflict_count_; }
  // One row, with the entity columns and the start of the bucket.
  const std::shared_ptr<arrow::RecordBatch>& example_key() const { return example_key_; }

 private:
  int64_t conflict_count_;
  std::shared_ptr<arrow::RecordBatch> example_key_;
};

// The input does not fit the schema.
class SchemaMismatchError : public Error {
  using Error::Error;
};

// A newer format or feature, data that is not Parquet, encryption, or a stated limit.
class UnsupportedError : public Error {
  using Error::Error;
};

class TableNotFoundError : public Error {
  using Error::Error;
};

class TableExistsError : public Error {
  using Error::Error;
};

// A file of the table is cut off or malformed.
class CorruptTableError : public Error {
  using Error::Error;
};

class StorageError : public Error {
  using Error::Error;
};

class FileNotFoundError : public StorageError {
  using StorageError::StorageError;
};

// A filter that cannot be parsed or applied.
class QueryError : public Error {
  using Error::Error;
};

// A bad argument, an input file that cannot be read, or a source that failed.
class InputError : public Error {
  using Error::Error;
};

// Arrow's readers cannot throw, so ours return their exception inside a status.
arrow::Status ToStatus(const std::exception_ptr& error);

// Throws the exception inside a status made by ToStatus. Returns for any other status.
void RethrowCause(const arrow::Status& status);

}  // namespace intarsia
