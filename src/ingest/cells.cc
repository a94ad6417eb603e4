#include "ingest/cells.h"

#include <cmath>
#include <map>

#include <arrow/builder.h>
#include "base/array_edits.h"
#include "base/status.h"
#include "base/text.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"

namespace intarsia {
namespace {

bool IsWithinFloats(double value) {
  return !std::isfinite(value) || std::abs(value) <= std::numeric_limits<float>::max();
}

ArrayPtr ArrayOfCells(const arrow::ScalarVector& values) {
  const ArrowType& type = values[0]->type;
  if (arrow::is_primitive(type->id()) || arrow::is_base_binary_like(type->id())) {
    const auto builder = Unwrap(arrow::MakeBuilder(type));
    Check<SchemaMismatchError>(builder->AppendScalars(values), "The rows are too large");
    return Unwrap(builder->Finish());
  }
  Arrays arrays;
  for (const auto& value : values)
    arrays.push_back(Unwrap<SchemaMismatchError>(arrow::MakeArrayFromScalar(*value, 1)));
  return ConcatenateArrays(arrays);
}

ArrayPtr RoundedFor(const Field& field, ArrayPtr values) {
  const bool rounds = field.type.id == TypeId::kFloat && values->type_id() == arrow::Type::DOUBLE &&
                      std::ranges::all_of(ValuesOf<double>(*values), IsWithinFloats);
  return rounds ? CastArray(values, arrow::float32()) : std::move(values);
}

ArrowType Roomier(const ArrowType& type) {
  if (arrow::is_integer(type->id()) || arrow::is_floating(type->id())) return arrow::float64();
  if (arrow::is_decimal(type->id()))
    return arrow::decimal128(
        38, std::clamp(static_cast<const arrow::DecimalType&>(*type).scale(), 9, 38));
  arrow::FieldVector children = type->fields();
  for (auto& child : children) child = child->WithType(Roomier(child->type()));
  if (type->id() == arrow::Type::LIST) return arrow::list(children[0]);
  return type->id() == arrow::Type::STRUCT ? arrow::struct_(children) : type;
}

// The general error advises a cast of whole columns, which is no help for a single value.
void RequireTimeAsTime(const arrow::Scalar& value, const Field& field) {
  const ArrowType stored = StoredType(field.type);
  if (!value.is_valid || !arrow::is_temporal(stored->id())) return;
  if (arrow::is_string(value.type->id())) {
    throw SchemaMismatchError(Cat("The field '", field.name, "' holds the text '", value.ToString(),
                                  "', and its column has the type ", ToString(field.type),
                                  ". Parse it first, as fromisoformat() does."));
  }
  const auto has_zone = [](const arrow::DataType& type) {
    return !static_cast<const arrow::TimestampType&>(type).timezone().empty();
  };
  if (value.type->id() == arrow::Type::TIMESTAMP && stored->id() == arrow::Type::TIMESTAMP &&
      !has_zone(*value.type) && has_zone(*stored)) {
    throw SchemaMismatchError(
        Cat("The field '", field.name, "' holds ", value.ToString(),
            ", which has no time zone, and its column needs one. Give the time a tzinfo."));
  }
}

}  // namespace

bool PlainlyFits(const arrow::Scalar& value, const Field& field) {
  if (!value.is_valid) return !field.required && value.type->id() == arrow::Type::NA;
  const TypeId wanted = field.type.id;
  switch (value.type->id()) {
    case arrow::Type::BOOL:
      return wanted == TypeId::kBoolean;
    case arrow::Type::INT64: {
      const int64_t number = static_cast<const arrow::Int64Scalar&>(value).value;
      const auto is_below = [&](int bits) {
        return number > -(int64_t{1} << bits) && number < int64_t{1} << bits;
      };
      return wanted == TypeId::kLong || (wanted == TypeId::kInt && is_below(31)) ||
             (wanted == TypeId::kDouble && is_below(53)) ||
             (wanted == TypeId::kFloat && is_below(24));
    }
    case arrow::Type::DOUBLE:
      return wanted == TypeId::kDouble ||
             (wanted == TypeId::kFloat &&
              IsWithinFloats(static_cast<const arrow::DoubleScalar&>(value).value));
    case arrow::Type::LARGE_STRING:
      return wanted == TypeId::kString && value.ValidateFull().ok();
    case arrow::Type::DATE32:
      return wanted == TypeId::kDate;
    case arrow::Type::TIMESTAMP: {
      const auto& type = static_cast<const arrow::TimestampType&>(*value.type);
      return type.unit() == arrow::TimeUnit::MICRO &&
             wanted == (type.timezone().empty() ? TypeId::kTimestamp : TypeId::kTimestampTz);
    }
    default:
      return false;
  }
}

ArrayPtr ColumnOfCells(const arrow::ScalarVector& values, const Field& field, int64_t first_row) {
  std::map<std::string_view, std::pair<RowIndices, arrow::ScalarVector>> by_type;
  for (uint32_t row = 0; row < values.size(); ++row) {
    const arrow::DataType& type = *values[row]->type;
    // An extension type has no fingerprint.
    auto& [rows, cells] =
        by_type[type.fingerprint().empty() ? "" : std::string_view(type.fingerprint())];
    if (!cells.empty() && type.fingerprint().empty() && !cells[0]->type->Equals(type))
      throw SchemaMismatchError(
          Cat("The rows give the column '", field.name, "' values of different types."));
    if (rows.empty()) RequireTimeAsTime(*values[row], field);
    rows.push_back(row);
    cells.push_back(values[row]);
  }
  std::vector<Layer> layers;
  for (auto& [type, group] : by_type)
    layers.push_back(
        {std::move(group.first),
         ConvertInput(RoundedFor(field, ArrayOfCells(group.second)), field, first_row)});
  if (layers.size() == 1) return layers[0].values;
  return Overlay(NullArray(StoredType(field.type), std::ssize(values)), layers);
}

ArrowType TypeForValues(const ArrayPtr& values) {
  ArrowType roomy = Roomier(values->type());
  try {
    ConvertInput(values, FieldsFromArrow({arrow::field("value", roomy)}, 3)[0], 0);
    return roomy;
  } catch (const SchemaMismatchError&) {
    return values->type();
  }
}

ArrowType TypeForCell(const std::shared_ptr<arrow::Scalar>& value) {
  return TypeForValues(ArrayOfCells({value}));
}

}  // namespace intarsia
