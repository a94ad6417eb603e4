#include "samples.h"

#include <array>
#include <cmath>

namespace intarsia::fuzz {
namespace {

constexpr const char* kSampleDocument = R"json({
"format-version":3,"table-uuid":"u","location":"/t","last-sequence-number":0,"next-row-id":0,
"last-updated-ms":1000,"last-column-id":23,"current-schema-id":0,"default-spec-id":1,
"properties":{"intarsia.format-version":"0.1.0","intarsia.key-field-ids":"1,2",
"intarsia.index-type":"timestamp","intarsia.index-granularity":"1d",
"intarsia.timezone":"Europe/Paris","intarsia.fixed-size-lists":"16:2"},
"schemas":[{"schema-id":0,"type":"struct","identifier-field-ids":[1,2],"fields":[
{"id":1,"name":"s","required":true,"type":"string"},
{"id":2,"name":"tz","required":true,"type":"timestamptz"},
{"id":3,"name":"b","required":false,"type":"boolean","initial-default":true},
{"id":4,"name":"i","required":false,"type":"int","write-default":7},
{"id":5,"name":"l","required":false,"type":"long","doc":"x"},
{"id":6,"name":"f","required":false,"type":"float","initial-default":"NaN"},
{"id":7,"name":"d","required":false,"type":"double","initial-default":1.5},
{"id":8,"name":"n","required":false,"type":"decimal(38, 2)","initial-default":"14.20"},
{"id":9,"name":"day","required":false,"type":"date","initial-default":"2024-02-29"},
{"id":10,"name":"t","required":false,"type":"time","initial-default":"22:31:08.123456"},
{"id":11,"name":"ns","required":false,"type":"timestamp_ns","write-default":"2017-11-16T22:31:08"},
{"id":12,"name":"u","required":false,"type":"uuid"},
{"id":13,"name":"x","required":false,"type":"fixed[2]","initial-default":"00ff"},
{"id":14,"name":"y","required":false,"type":"binary"},
{"id":15,"name":"r","required":false,"initial-default":{"18":3},"type":{"type":"struct","fields":[
 {"id":18,"name":"a","required":false,"type":"long"},
 {"id":19,"name":"c","required":false,"type":"decimal(9, 2)","initial-default":"1.00"}]}},
{"id":16,"name":"v","required":false,"initial-default":[1,null],"type":
 {"type":"list","element-id":20,"element":"float","element-required":false}},
{"id":17,"name":"m","required":false,"initial-default":{"keys":["k"],"values":[1]},"type":
 {"type":"map","key-id":21,"key":"string","value-id":22,"value":"int","value-required":false}}]}],
"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[
{"source-id":1,"field-id":1000,"name":"a","transform":"truncate[2]"},
{"source-id":2,"field-id":1001,"name":"b","transform":"year"},
{"source-id":3,"field-id":1002,"name":"c","transform":"identity"},
{"source-id":4,"field-id":1003,"name":"d","transform":"bucket[4]"},
{"source-id":5,"field-id":1004,"name":"e","transform":"truncate[10]"},
{"source-id":6,"field-id":1005,"name":"f","transform":"identity"},
{"source-id":8,"field-id":1006,"name":"g","transform":"truncate[3]"},
{"source-id":9,"field-id":1007,"name":"h","transform":"month"},
{"source-id":10,"field-id":1008,"name":"i","transform":"identity"},
{"source-id":11,"field-id":1009,"name":"j","transform":"hour"},
{"source-id":12,"field-id":1010,"name":"k","transform":"identity"},
{"source-id":13,"field-id":1011,"name":"l","transform":"identity"},
{"source-id":14,"field-id":1012,"name":"m","transform":"void"}]}]})json";

template <typename T>
T SampleNumber(int row) {
  using Limits = std::numeric_limits<T>;
  return std::array<T, kSampleRows>{Limits::lowest(), -1, 0, 1, 100, Limits::max()}.at(row);
}

}  // namespace

const TableMetadata& SampleMetadata() {
  static const TableMetadata kMetadata = MetadataFromJson(kSampleDocument, "sample");
  return kMetadata;
}

Value SampleValue(const Type& type, int row) {
  const auto letter = static_cast<char>('a' + row);
  if (type.id == TypeId::kBoolean) return row > 2;
  if (type.id == TypeId::kInt || type.id == TypeId::kDate)
    return int64_t{SampleNumber<int32_t>(row)};
  if (type.id == TypeId::kTime) return int64_t{row} * 17'279'999'999;
  if (type.is_integral()) return SampleNumber<int64_t>(row);
  if (type.is_floating()) return row == 1 ? std::nan("") : double{SampleNumber<float>(row)};
  if (type.id == TypeId::kDecimal) return Int128{SampleNumber<int16_t>(row)};
  if (type.id == TypeId::kUuid) return std::string(16, letter);
  return std::string(type.id == TypeId::kFixed ? type.length : row, letter);
}

ArrayPtr SampleColumn(const Field& field) {
  if (field.type.is_nested()) return RepeatDefault(field, /*initial=*/true, kSampleRows);
  Values values;
  for (int row = 0; row < kSampleRows; ++row) {
    values.push_back(row == 3 && !field.required ? Value() : SampleValue(field.type, row));
  }
  return ArrayFromValues(values, field.type);
}

}  // namespace intarsia::fuzz
