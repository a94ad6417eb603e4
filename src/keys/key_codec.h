// Keys of any primitive columns, in one form that is cheap to hash and compare.
#pragma once

#include <arrow/array.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "iceberg/value.h"
#include "keys/byte_dictionary.h"

namespace intarsia {

// Bytes that are equal exactly when the rows are. Null equals null, NaN equals NaN, and the two
// zeros are equal.
std::shared_ptr<arrow::LargeBinaryArray> EncodeRows(const Arrays& columns, int64_t rows);

// Integers, dates or times, without their nulls.
std::shared_ptr<arrow::Int64Array> AsInt64(const arrow::Array& array);

// A key is a *prefix* of bytes, which in a time series is the entity and so repeats, and a *last*
// 64-bit integer: its final column if that is one, else 0.
struct EncodedKeys {
  std::shared_ptr<arrow::LargeBinaryArray> prefix;
  std::shared_ptr<arrow::Int64Array> last;

  // Only inside the join: the place of each row's prefix, where rows share theirs.
  std::shared_ptr<arrow::UInt32Array> prefix_of_row;

  int64_t rows() const { return last->length(); }
};

class KeyCodec {
 public:
  explicit KeyCodec(Fields fields);

  const Fields& fields() const { return fields_; }
  bool has_last() const { return prefix_columns_ < fields_.size(); }

  // The key is the leading columns, which hold no nulls.
  EncodedKeys Encode(const Arrays& columns) const;
  Values DecodePrefix(std::string_view prefix) const;
  Values Decode(std::string_view prefix, int64_t last) const;

  // origin='EWR', time_hour=2013-01-01 17:00:00Z
  std::string Describe(const Values& key) const;
  // One row, in the types that users see.
  BatchPtr ToBatch(const Values& key) const;

 private:
  bool prefix_is_one_string() const;

  Fields fields_;
  size_t prefix_columns_;
};

// The code of each prefix, with new ones added to the dictionary.
std::vector<uint32_t> CodesOf(const arrow::LargeBinaryArray& prefixes, ByteDictionary& dictionary);

// The rows in which none of the first `count` columns is null, or nothing if that is all of them.
std::optional<RowIndices> RowsWithoutNulls(const Arrays& columns, size_t count);

}  // namespace intarsia
