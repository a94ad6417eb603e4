// Changes that are collected step by step and committed once. Neither is thread-safe.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intarsia/options.h"

namespace intarsia {

// Several sources and existing files as one commit. Destroying it uncommitted removes the files
// that it wrote. A step that throws adds nothing.
class AppendTransaction {
 public:
  struct Impl;
  explicit AppendTransaction(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  void Add(const Source& source);
  // Adds a Parquet file where it lies, with or without field ids. Its rows must fit the schema and
  // lie in one partition.
  void AddDataFile(const std::string& path);

  // How often Commit tries again after losing a race. Default: for up to a minute.
  std::optional<int> retries() const;
  void set_retries(std::optional<int> retries);

  // Returns the rows added. It can be called once.
  int64_t Commit();

 private:
  std::shared_ptr<Impl> impl_;
};

// A column, or a nested field: {"a", "b"} is b inside the struct a. The children of a list and a
// map are "element", "key" and "value".
using FieldPath = std::vector<std::string>;

// Schema changes that touch no data file. They apply in order, and are checked by Commit. Key
// columns can only be renamed, widened or moved.
class SchemaUpdate {
 public:
  struct Impl;
  explicit SchemaUpdate(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  // The new field is optional; old rows read null.
  SchemaUpdate& AddColumn(FieldPath path, std::shared_ptr<arrow::DataType> type,
                          std::string doc = "");
  SchemaUpdate& RenameColumn(FieldPath path, std::string new_name);
  SchemaUpdate& DropColumn(FieldPath path);
  // int to long, float to double, a decimal to more digits; in format 3, date to timestamp.
  SchemaUpdate& WidenColumn(FieldPath path, std::shared_ptr<arrow::DataType> type);
  SchemaUpdate& MakeOptional(FieldPath path);
  // Empty text removes the description.
  SchemaUpdate& DescribeColumn(FieldPath path, std::string text);
  SchemaUpdate& MoveFirst(FieldPath path);
  SchemaUpdate& MoveBefore(FieldPath path, std::string sibling);
  SchemaUpdate& MoveAfter(FieldPath path, std::string sibling);

  // Returns the new schema. After a lost race the changes are applied to the winner's schema; if
  // they no longer fit it, ConflictError.
  std::shared_ptr<arrow::Schema> Commit();

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace intarsia
