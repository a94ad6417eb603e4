#include "keys/key_codec.h"

#include <arrow/api.h>

#include <cmath>

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

template <typename T>
void PutFloat(std::string& out, T value) {
  PutFixed<T>(out, std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value + 0);
}

// A flag for null, then the value: fixed-width as Arrow holds it, else its length and bytes.
void PutCell(std::string& out, const arrow::Array& column, int width, int64_t row) {
  const bool valid = column.IsValid(row);
  out += valid ? '\1' : '\0';
  if (!valid) return;
  switch (column.type_id()) {
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
      return PutSized(out, static_cast<const arrow::LargeBinaryArray&>(column).GetView(row));
    case arrow::Type::BOOL:
      return PutFixed(out, static_cast<const arrow::BooleanArray&>(column).Value(row));
    case arrow::Type::FLOAT:
      return PutFloat(out, ValuesOf<float>(column)[row]);
    case arrow::Type::DOUBLE:
      return PutFloat(out, ValuesOf<double>(column)[row]);
    default:
      out.append(column.data()->GetValues<char>(1, (column.offset() + row) * width), width);
  }
}

// The bytes that PutCell gives for integers with no nulls, a column at a time.
std::shared_ptr<arrow::LargeBinaryArray> EncodeIntegerRows(const Arrays& columns, int64_t rows) {
  int64_t row_bytes = 0;
  for (const ArrayPtr& column : columns) row_bytes += 1 + column->type()->byte_width();
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(rows * row_bytes));
  const std::shared_ptr<arrow::Buffer> offsets = Unwrap(arrow::AllocateBuffer((rows + 1) * 8));
  for (int64_t row = 0; int64_t& offset : offsets->mutable_span_as<int64_t>())
    offset = row++ * row_bytes;
  char* start = bytes->mutable_data_as<char>();
  const auto put = [&]<typename T>(std::span<const T> values) {
    for (int64_t row = 0; row < rows; ++row) {
      start[row * row_bytes] = '\1';
      std::memcpy(start + (row * row_bytes) + 1, &values[row], sizeof(T));
    }
    start += 1 + sizeof(T);
  };
  for (const ArrayPtr& column : columns) {
    column->type()->byte_width() == 4 ? put(ValuesOf<int32_t>(*column))
                                      : put(ValuesOf<int64_t>(*column));
  }
  return std::make_shared<arrow::LargeBinaryArray>(rows, offsets, bytes);
}

Value ReadCell(ByteReader& in, const Type& type) {
  if (in.Fixed<uint8_t>() == 0) return {};
  if (type.id == TypeId::kString || type.id == TypeId::kBinary)
    return std::string(in.Bytes(in.Varint()));
  if (type.id == TypeId::kDecimal) return in.Fixed<Int128>();
  return DecodeValue(in.Bytes(type.id == TypeId::kBoolean ? 1 : StoredType(type)->byte_width()),
                     type);
}

}  // namespace

std::shared_ptr<arrow::Int64Array> AsInt64(const arrow::Array& array) {
  if (array.type()->byte_width() == 8) {
    return std::make_shared<arrow::Int64Array>(array.length(), array.data()->buffers[1], nullptr, 0,
                                               array.offset());
  }
  const auto narrow = ValuesOf<int32_t>(array);
  return std::static_pointer_cast<arrow::Int64Array>(
      ArrayOf(std::vector<int64_t>(narrow.begin(), narrow.end())));
}

std::shared_ptr<arrow::LargeBinaryArray> EncodeRows(const Arrays& columns, int64_t rows) {
  const auto holds_integers = [](const ArrayPtr& column) {
    const arrow::Type::type id = column->type_id();
    return column->null_count() == 0 && (id == arrow::Type::INT32 || id == arrow::Type::INT64);
  };
  if (rows > 0 && std::ranges::all_of(columns, holds_integers))
    return EncodeIntegerRows(columns, rows);
  std::vector<int> widths;
  for (const ArrayPtr& column : columns) widths.push_back(column->type()->byte_width());
  std::string bytes;
  std::vector<int64_t> offsets(rows + 1);
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < columns.size(); ++i) PutCell(bytes, *columns[i], widths[i], row);
    offsets[row + 1] = std::ssize(bytes);
  }
  return std::make_shared<arrow::LargeBinaryArray>(rows,
                                                   arrow::Buffer::FromVector(std::move(offsets)),
                                                   arrow::Buffer::FromString(std::move(bytes)));
}

KeyCodec::KeyCodec(Fields fields)
    : fields_(std::move(fields)),
      prefix_columns_(fields_.size() - (fields_.back().type.is_integral() ? 1 : 0)) {}

bool KeyCodec::prefix_is_one_string() const {
  const TypeId first = fields_[0].type.id;
  return prefix_columns_ == 1 && (first == TypeId::kString || first == TypeId::kBinary);
}

EncodedKeys KeyCodec::Encode(const Arrays& columns) const {
  const int64_t rows = columns.at(0)->length();
  const Arrays leading(columns.begin(), columns.begin() + static_cast<ptrdiff_t>(prefix_columns_));
  return {prefix_is_one_string() ? std::static_pointer_cast<arrow::LargeBinaryArray>(columns[0])
                                 : EncodeRows(leading, rows),
          AsInt64(has_last() ? *columns[prefix_columns_] : *ArrayOf(std::vector<int64_t>(rows)))};
}

Values KeyCodec::DecodePrefix(std::string_view prefix) const {
  if (prefix_is_one_string()) return {std::string(prefix)};
  Values values;
  ByteReader in(prefix);
  for (size_t i = 0; i < prefix_columns_; ++i) values.push_back(ReadCell(in, fields_[i].type));
  return values;
}

Values KeyCodec::Decode(std::string_view prefix, int64_t last) const {
  Values values = DecodePrefix(prefix);
  if (has_last()) values.emplace_back(last);
  return values;
}

std::string KeyCodec::Describe(const Values& key) const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < key.size(); ++i) {
    parts.push_back(Cat(fields_[i].name, "=", QuoteValue(key[i], fields_[i].type)));
  }
  return Join(parts, ", ");
}

BatchPtr KeyCodec::ToBatch(const Values& key) const {
  arrow::FieldVector fields;
  Arrays columns;
  for (size_t i = 0; i < key.size(); ++i) {
    const Field& field = fields_[i];
    columns.push_back(
        Reshape(ArrayFromValues({key[i]}, field.type), UserType(field.type), field.name));
    fields.push_back(arrow::field(field.name, columns.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), 1, columns);
}

std::vector<uint32_t> CodesOf(const arrow::LargeBinaryArray& prefixes, ByteDictionary& dictionary) {
  constexpr int64_t kSliceRows = 1 << 14;
  const int64_t rows = prefixes.length();
  std::vector<uint32_t> codes(rows, ByteDictionary::kAbsent);
  // Looking up is parallel and adding is not, so a first slice teaches the dictionary most
  // prefixes.
  for (int64_t begin = 0, end = 0; begin < rows; begin = end) {
    end = std::min(rows, (8 * begin) + kSliceRows);
    ParallelFor((end - begin + kSliceRows - 1) / kSliceRows, [&](size_t slice) {
      const int64_t first = begin + (static_cast<int64_t>(slice) * kSliceRows);
      dictionary.FindEach(prefixes, first,
                          std::span(codes).subspan(first, std::min(end - first, kSliceRows)));
    });
    for (int64_t row = begin; row < end; ++row) {
      if (codes[row] == ByteDictionary::kAbsent)
        codes[row] = dictionary.Insert(prefixes.GetView(row));
    }
  }
  return codes;
}

std::optional<RowIndices> RowsWithoutNulls(const Arrays& columns, size_t count) {
  const auto leading = std::span(columns).first(count);
  if (std::ranges::all_of(leading, [](auto& column) { return column->null_count() == 0; })) {
    return std::nullopt;
  }
  RowIndices rows;
  for (uint32_t row = 0; row < columns[0]->length(); ++row) {
    if (std::ranges::all_of(leading, [&](auto& column) { return column->IsValid(row); })) {
      rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace intarsia
