#include "iceberg/arrow_types.h"

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/extension/uuid.h>
#include <arrow/util/key_value_metadata.h>

#include <unordered_map>

#include <algorithm>
#include "base/status.h"
#include "base/text.h"

namespace intarsia {
namespace {

enum class Form : uint8_t { kStored, kUser, kParquet };

ArrowType TypeIn(Form form, const Type& type);

std::shared_ptr<arrow::Field> FieldIn(Form form, const Field& field) {
  if (field.type.id == TypeId::kUnsupported) {
    throw UnsupportedError(Cat("The column '", field.name, "' has the type ", ToString(field.type),
                               ", which is not supported. Name the other columns to read them."));
  }
  auto metadata = form == Form::kParquet
                      ? arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(field.id)})
                      : nullptr;
  return arrow::field(field.name, TypeIn(form, field.type), !field.required, std::move(metadata));
}

arrow::FieldVector FieldsIn(Form form, const Fields& fields) {
  arrow::FieldVector out;
  for (const Field& field : fields) out.push_back(FieldIn(form, field));
  return out;
}

ArrowType DurationType(int64_t unit_nanos) {
  const auto& units = arrow::TimeUnit::values();
  return arrow::duration(*std::ranges::find(units, unit_nanos, NanosIn));
}

ArrowType TypeIn(Form form, const Type& type) {
  using arrow::TimeUnit;
  const bool user = form == Form::kUser;
  switch (type.id) {
    case TypeId::kUnknown:
      return arrow::null();
    case TypeId::kBoolean:
      return arrow::boolean();
    case TypeId::kInt:
      return arrow::int32();
    case TypeId::kLong:
      return user && type.is_duration() ? DurationType(type.duration_nanos) : arrow::int64();
    case TypeId::kFloat:
      return arrow::float32();
    case TypeId::kDouble:
      return arrow::float64();
    case TypeId::kDecimal:
      return arrow::decimal128(type.precision, type.scale);
    case TypeId::kDate:
      return arrow::date32();
    case TypeId::kTime:
      return arrow::time64(TimeUnit::MICRO);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return arrow::timestamp(type.unit_nanos() == 1 ? TimeUnit::NANO : TimeUnit::MICRO,
                              type.is_zoned() ? "UTC" : "");
    case TypeId::kString:
      return user ? arrow::utf8() : arrow::large_utf8();
    case TypeId::kBinary:
      return user ? arrow::binary() : arrow::large_binary();
    case TypeId::kUuid:
      return form == Form::kStored ? arrow::fixed_size_binary(16) : arrow::extension::uuid();
    case TypeId::kFixed:
      return arrow::fixed_size_binary(type.length);
    case TypeId::kStruct:
      return arrow::struct_(FieldsIn(form, type.fields));
    case TypeId::kList: {
      const auto element = FieldIn(form, type.fields[0]);
      if (!user) return arrow::large_list(element);
      return type.length > 0 ? arrow::fixed_size_list(element, type.length) : arrow::list(element);
    }
    case TypeId::kMap:
      return std::make_shared<arrow::MapType>(FieldIn(form, type.fields[0]),
                                              FieldIn(form, type.fields[1]));
    case TypeId::kUnsupported:
      break;
  }
  throw UnsupportedError(Cat("The type ", ToString(type), " is not supported."));
}

[[noreturn]] void ThrowTooDeep(const std::string& column) {
  throw UnsupportedError(Cat("The column '", column, "' is nested more than ", kMaxNesting,
                             " levels deep, which is the limit. Flatten it."));
}

void CheckColumnCount(size_t count) {
  if (count <= kMaxColumns) return;
  throw UnsupportedError(Cat("The table would have ", count, " columns; the limit is ", kMaxColumns,
                             ". Split it, or keep features in a list column."));
}

bool IsSupported(const Field& field) {
  return field.type.id != TypeId::kUnsupported &&
         std::ranges::all_of(field.type.fields, IsSupported);
}

int NestingOf(const Type& type) {
  int deepest = 0;
  for (const Field& child : type.fields) deepest = std::max(deepest, 1 + NestingOf(child.type));
  return deepest;
}

class ArrowImporter {
 public:
  ArrowImporter(std::string column, int format_version)
      : column_(std::move(column)), format_version_(format_version) {}

  Field Import(const arrow::Field& field, const std::string& name, int depth) const {
    if (depth > kMaxNesting) ThrowTooDeep(column_);
    if (depth == 0) RefuseDisguisedType(field, column_);
    Type type = Import(*field.type(), depth);
    const bool required = !field.nullable() && type.id != TypeId::kUnknown;
    return {0, name, required, std::move(type)};
  }

 private:
  [[noreturn]] void Refuse(const arrow::DataType& type, std::string_view advice) const {
    throw SchemaMismatchError(Cat("The column '", column_, "' has the type ", type.ToString(),
                                  ", which this Iceberg table cannot store. ", advice));
  }

  Type Import(const arrow::DataType& type, int depth) const {
    using Id = arrow::Type;
    const auto id = type.id();
    if (id == Id::BOOL) return {TypeId::kBoolean};
    if (id == Id::UINT64) return {TypeId::kDecimal, 20, 0};
    if (id == Id::INT64 || id == Id::UINT32) return {TypeId::kLong};
    if (arrow::is_integer(id)) return {TypeId::kInt};
    if (arrow::is_floating(id)) return {id == Id::DOUBLE ? TypeId::kDouble : TypeId::kFloat};
    if (arrow::is_decimal(id)) return ImportDecimal(static_cast<const arrow::DecimalType&>(type));
    if (id == Id::DATE32 || id == Id::DATE64) return {TypeId::kDate};
    if (id == Id::TIME32 || id == Id::TIME64) return {TypeId::kTime};
    if (id == Id::TIMESTAMP) return ImportTimestamp(static_cast<const arrow::TimestampType&>(type));
    if (id == Id::DURATION) {
      return {.id = TypeId::kLong,
              .duration_nanos = NanosIn(static_cast<const arrow::DurationType&>(type).unit())};
    }
    // DuckDB hands its durations over as these, and counts in microseconds.
    if (id == Id::INTERVAL_MONTH_DAY_NANO) return {.id = TypeId::kLong, .duration_nanos = 1000};
    if (arrow::is_string(id) || id == Id::STRING_VIEW) return {TypeId::kString};
    if (arrow::is_binary(id) || id == Id::BINARY_VIEW) return {TypeId::kBinary};
    if (id == Id::FIXED_SIZE_BINARY && type.byte_width() > 0) {
      if (type.byte_width() > kMaxFixedBytes)
        Refuse(type, "A fixed value has at most 128 MiB. Use the type binary.");
      return {.id = TypeId::kFixed, .length = type.byte_width()};
    }
    if (id == Id::DICTIONARY) {
      return Import(*static_cast<const arrow::DictionaryType&>(type).value_type(), depth);
    }
    if (id == Id::RUN_END_ENCODED) return Import(*type.field(1)->type(), depth);
    if (id == Id::EXTENSION) {
      const auto& extension = static_cast<const arrow::ExtensionType&>(type);
      if (extension.extension_name() == "arrow.uuid") return {TypeId::kUuid};
      return Import(*extension.storage_type(), depth);
    }
    if (id == Id::NA && format_version_ >= 3 && depth == 0) return {TypeId::kUnknown};
    if (id == Id::NA) Refuse(type, "It holds only nulls; cast it to the type that it should have.");
    return ImportNested(type, depth);
  }

  Type ImportDecimal(const arrow::DecimalType& type) const {
    if (type.precision() > 38 || type.scale() < 0 || type.scale() > type.precision()) {
      Refuse(type, "A decimal has at most 38 digits, and a scale between 0 and its precision.");
    }
    return {TypeId::kDecimal, type.precision(), type.scale()};
  }

  Type ImportTimestamp(const arrow::TimestampType& type) const {
    const bool zoned = !type.timezone().empty();
    if (type.unit() == arrow::TimeUnit::NANO && format_version_ >= 3) {
      return {zoned ? TypeId::kTimestampTzNs : TypeId::kTimestampNs};
    }
    return {zoned ? TypeId::kTimestampTz : TypeId::kTimestamp};
  }

  Type ImportNested(const arrow::DataType& type, int depth) const {
    Type out;
    if (type.id() == arrow::Type::MAP) {
      const auto& map = static_cast<const arrow::MapType&>(type);
      out.id = TypeId::kMap;
      out.fields.push_back(Import(*map.key_field(), "key", depth + 1));
      out.fields.push_back(Import(*map.item_field(), "value", depth + 1));
    } else if (arrow::is_list(type.id()) || arrow::is_list_view(type.id())) {
      out.id = TypeId::kList;
      out.fields.push_back(Import(*type.field(0), "element", depth + 1));
      if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
        out.length = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      }
    } else if (type.id() == arrow::Type::STRUCT && type.num_fields() > 0) {
      out.id = TypeId::kStruct;
      for (const auto& child : type.fields()) {
        out.fields.push_back(Import(*child, child->name(), depth + 1));
      }
      CheckNewNames({}, NamesOf(out.fields));
    } else {
      Refuse(type, "Cast it to another type.");
    }
    return out;
  }

  std::string column_;
  int format_version_;
};

// Names in lower case, by Unicode's rules.
std::vector<std::string> FoldCase(std::vector<std::string> names) {
  for (std::string& name : names) {
    const bool ascii = std::ranges::all_of(name, [](char c) { return (c & 0x80) == 0; });
    name = ascii ? AsciiLower(name)
                 : Unwrap<SchemaMismatchError>(
                       arrow::compute::CallFunction("utf8_lower", {arrow::Datum(name)}),
                       "A column name is not valid UTF-8")
                       .scalar()
                       ->ToString();
  }
  return names;
}

}  // namespace

ArrowType StoredType(const Type& type) { return TypeIn(Form::kStored, type); }
ArrowType UserType(const Type& type) { return TypeIn(Form::kUser, type); }

std::shared_ptr<arrow::Schema> StoredSchema(const Fields& fields) {
  return arrow::schema(FieldsIn(Form::kStored, fields));
}

std::shared_ptr<arrow::Schema> UserSchema(const Fields& fields) {
  return arrow::schema(FieldsIn(Form::kUser, fields));
}

Fields SupportedFields(Fields fields) {
  std::erase_if(fields, [](const Field& field) { return !IsSupported(field); });
  return fields;
}

Fields WritableFields(Fields fields) {
  for (Field& field : fields) {
    if (!field.required && field.write_default.empty() && !IsSupported(field)) field.type = {};
  }
  return fields;
}

std::shared_ptr<arrow::Field> ParquetField(const Field& field) {
  return FieldIn(Form::kParquet, field);
}

Fields FieldsFromArrow(const arrow::FieldVector& fields, int format_version) {
  CheckColumnCount(fields.size());
  Fields out;
  for (const auto& field : fields) {
    out.push_back(ArrowImporter(field->name(), format_version).Import(*field, field->name(), 0));
  }
  CheckNewNames({}, NamesOf(out));
  return out;
}

void CheckNewNames(const Fields& existing, const std::vector<std::string>& names) {
  std::unordered_map<std::string, std::string> taken;
  const auto folded_existing = FoldCase(NamesOf(existing));
  for (size_t i = 0; i < existing.size(); ++i) taken.emplace(folded_existing[i], existing[i].name);
  const auto folded = FoldCase(names);
  for (size_t i = 0; i < names.size(); ++i) {
    if (Trim(names[i]).empty()) throw SchemaMismatchError("A column name is blank. Give it one.");
    const auto [other, is_new] = taken.emplace(folded[i], names[i]);
    if (is_new) continue;
    throw SchemaMismatchError(
        other->second == names[i]
            ? Cat("The column name '", names[i], "' is already taken. Choose another.")
            : Cat("The column name '", names[i], "' differs from '", other->second,
                  "' only in case, which other engines cannot tell apart. Choose another."));
  }
}

void CheckSchemaLimits(const Fields& fields) {
  CheckColumnCount(fields.size());
  for (const Field& field : fields) {
    if (NestingOf(field.type) > kMaxNesting) ThrowTooDeep(field.name);
  }
}

ArrayPtr FollowRoute(ArrayPtr column, const FieldRoute& route) {
  for (const int child : route.children) {
    column = Unwrap(static_cast<const arrow::StructArray&>(*column).GetFlattenedField(child));
  }
  return column;
}

void RefuseDisguisedType(const arrow::Field& field, const std::string& column) {
  for (std::vector<const arrow::Field*> unvisited = {&field}; !unvisited.empty();) {
    const arrow::Field& next = *unvisited.back();
    unvisited.pop_back();
    const arrow::DataType* type = next.type().get();
    if (type->id() == arrow::Type::DICTIONARY)
      type = static_cast<const arrow::DictionaryType&>(*type).value_type().get();
    // An extension that this process does not know is only named.
    std::string name =
        next.metadata() ? next.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
    if (type->id() == arrow::Type::EXTENSION) {
      const auto& extension = static_cast<const arrow::ExtensionType&>(*type);
      name = extension.extension_name();
      type = extension.storage_type().get();
    }
    if (name.starts_with("pandas.") || name == "arrow.opaque" || name == "arrow.bool8") {
      throw SchemaMismatchError(
          Cat("The column '", column, "' has the type ", name, ", whose meaning a table cannot ",
              "keep. Nothing was changed. Convert it to times, numbers or text",
              name == "pandas.period" ? ", as .dt.to_timestamp() does." : "."));
    }
    for (const auto& child : type->fields()) unvisited.push_back(child.get());
  }
}

}  // namespace intarsia
