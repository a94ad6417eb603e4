#include "random_data.h"

#include <arrow/api.h>

#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "iceberg/arrow_types.h"

namespace intarsia {

Field RandomData::NewField(const std::string& name, int max_depth) {
  Field field{++last_id_, name, OneIn(4)};
  Type& type = field.type;
  if (max_depth > 0 && OneIn(3)) {
    type.id = static_cast<TypeId>(
        Between(static_cast<int>(TypeId::kStruct), static_cast<int>(TypeId::kMap)));
  } else {
    type.id = static_cast<TypeId>(
        Between(static_cast<int>(TypeId::kBoolean), static_cast<int>(TypeId::kBinary)));
  }
  if (type.id == TypeId::kDecimal) type = {TypeId::kDecimal, static_cast<int>(Between(7, 38)), 2};
  if (type.id == TypeId::kFixed) type.length = static_cast<int>(Between(1, 20));
  if (type.id == TypeId::kList) type.fields = {NewField("element", max_depth - 1)};
  if (type.id == TypeId::kMap) {
    type.fields = {{++last_id_, "key", true, {TypeId::kString}}, NewField("value", max_depth - 1)};
  }
  for (int64_t i = type.id == TypeId::kStruct ? Between(1, 3) : 0; i > 0; --i) {
    type.fields.push_back(NewField(Cat("f.", i), max_depth - 1));
  }
  return field;
}

std::string RandomData::Bytes(size_t length, int64_t seed, bool text) {
  std::minstd_rand bits(static_cast<uint32_t>(seed));
  std::string bytes(length, '\0');
  for (char& byte : bytes) byte = static_cast<char>(text ? 'a' + (bits() % 26) : bits() >> 8);
  return text && seed % 5 == 0 ? "é" + bytes : bytes;
}

Value RandomData::Primitive(const Type& type, int64_t spread) {
  const int64_t number = Between(-spread, spread);
  if (type.id == TypeId::kBoolean) return number % 2 == 0;
  if (type.id == TypeId::kTime) return std::abs(number);
  if (type.is_integral()) return number;
  if (type.id == TypeId::kDecimal) return Int128{number};
  if (type.is_floating()) return OneIn(200) ? std::nan("") : static_cast<double>(number) / 8;
  if (type.id == TypeId::kUuid) return Bytes(16, number, false);
  if (type.id == TypeId::kFixed) return Bytes(type.length, number, false);
  return Bytes(OneIn(500) ? 5000 : std::abs(number) % 30, number, type.id == TypeId::kString);
}

ArrayPtr RandomData::Column(const Field& field, int64_t rows) {
  const int64_t null_percent = field.required ? 0 : std::array{0, 10, 60, 100}.at(Between(0, 3));
  std::vector<bool> valid(rows);
  for (int64_t row = 0; row < rows; ++row) valid[row] = Between(1, 100) > null_percent;
  const Type& type = field.type;
  if (!type.is_nested()) {
    const int64_t spread = OneIn(2) ? 3 : 1'000'000;
    Values values(rows);
    for (int64_t row = 0; row < rows; ++row)
      values[row] = valid[row] ? Primitive(type, spread) : Value();
    return ArrayFromValues(values, type);
  }
  arrow::TypedBufferBuilder<bool> bitmap;
  std::vector<int64_t> offsets = {0};
  for (const bool is_valid : valid) {
    Check(bitmap.Append(is_valid));
    offsets.push_back(offsets.back() + (is_valid ? Between(0, 3) : 0));
  }
  const ArrowType stored = StoredType(type);
  auto data = arrow::ArrayData::Make(stored, rows, {Unwrap(bitmap.Finish())});
  for (const Field& child : type.fields) {
    data->child_data.push_back(
        Column(child, type.id == TypeId::kStruct ? rows : offsets.back())->data());
  }
  if (type.id == TypeId::kList) data->buffers.push_back(arrow::Buffer::FromVector(offsets));
  if (type.id == TypeId::kMap) {
    data->buffers.push_back(
        arrow::Buffer::FromVector(std::vector<int32_t>(offsets.begin(), offsets.end())));
    data->child_data = {arrow::ArrayData::Make(stored->field(0)->type(), offsets.back(), {nullptr},
                                               data->child_data)};
  }
  return arrow::MakeArray(data);
}

}  // namespace intarsia
