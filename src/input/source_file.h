// A user's file of rows, in any format.
#pragma once

#include <arrow/result.h>
#include <arrow/type.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "base/arrays.h"

namespace intarsia {

using TypesByName = std::unordered_map<std::string, ArrowType>;

// Returns null at the end.
using NextBatch = std::function<BatchPtr()>;

// Holds no descriptor between calls, so that thousands of files can wait their turn.
class SourceFile {
 public:
  virtual ~SourceFile() = default;

  // The file's columns, with the types that it would have by itself unless they are `given`. A
  // column with no values may have the null type.
  virtual arrow::FieldVector Fields(const TypesByName& given) const = 0;

  // Streams the rows. Where the format leaves a choice, a column gets its type in `wanted`.
  virtual NextBatch Read(const TypesByName& wanted) const = 0;

  // Whether any column can be read as text.
  virtual bool IsText() const = 0;
};

std::unique_ptr<SourceFile> CsvSourceFile(std::string path, char delimiter, bool gzipped);
std::unique_ptr<SourceFile> ParquetSourceFile(std::string path);

// Says what is wrong with a file. Whoever knows the file's name turns it into an InputError.
class Unreadable : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T>
T OrUnreadable(arrow::Result<T> result) {
  if (!result.ok()) throw Unreadable(result.status().message());
  return std::move(result).ValueUnsafe();
}

// The narrowest type that holds the values of both, or null if there is none.
ArrowType CommonType(const ArrowType& a, const ArrowType& b);

}  // namespace intarsia
