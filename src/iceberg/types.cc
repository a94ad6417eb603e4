#include "iceberg/types.h"

#include <array>
#include <cmath>

#include <unordered_set>
#include "base/bytes.h"
#include "base/calendar.h"

namespace intarsia {
namespace {

// In the order of TypeId.
constexpr std::array<std::string_view, 17> kPrimitiveNames = {
    "unknown",        "boolean", "int",  "long",      "float",       "double",
    "decimal",        "date",    "time", "timestamp", "timestamptz", "timestamp_ns",
    "timestamptz_ns", "string",  "uuid", "fixed",     "binary"};

constexpr std::array<std::pair<std::string_view, int64_t>, 4> kDurationUnits = {
    {{"s", kNanosPerSecond}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}}};

// The numbers between the brackets of "decimal(9, 2)" or "fixed[3]"; -1 for what is not one.
std::vector<int64_t> TypeArguments(std::string_view name, std::string_view prefix, char close) {
  std::vector<int64_t> arguments;
  if (!name.starts_with(prefix) || !name.ends_with(close)) return arguments;
  for (const auto& part : Split(name.substr(prefix.size(), name.size() - prefix.size() - 1), ',')) {
    arguments.push_back(ParseInteger(Trim(part)).value_or(-1));
  }
  return arguments;
}

}  // namespace

bool Type::operator==(const Type&) const = default;

int64_t Type::unit_nanos() const {
  if (is_duration()) return duration_nanos;
  if (id == TypeId::kDate) return kNanosPerDay;
  return id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs ? 1 : 1000;
}

std::string_view DurationUnitName(int64_t nanos) {
  for (const auto& [name, length] : kDurationUnits) {
    if (length == nanos) return name;
  }
  return {};
}

int64_t DurationUnitNanos(std::string_view name) {
  for (const auto& [known, length] : kDurationUnits) {
    if (known == name) return length;
  }
  return 0;
}

Type WithoutDurations(Type type) {
  type.duration_nanos = 0;
  EditFields(type.fields, [](Field& field) { field.type.duration_nanos = 0; });
  return type;
}

std::string ToString(const Type& type) {
  if (type.is_duration()) return Cat("duration[", DurationUnitName(type.duration_nanos), "]");
  switch (type.id) {
    case TypeId::kDecimal:
      return Cat("decimal(", type.precision, ", ", type.scale, ")");
    case TypeId::kFixed:
      return Cat("fixed[", type.length, "]");
    case TypeId::kList:
      return Cat("list<", ToString(type.fields[0].type), ">",
                 type.length > 0 ? Cat("[", type.length, "]") : "");
    case TypeId::kMap:
      return Cat("map<", ToString(type.fields[0].type), ", ", ToString(type.fields[1].type), ">");
    case TypeId::kStruct: {
      std::vector<std::string> parts;
      for (const Field& field : type.fields) {
        parts.push_back(Cat(field.name, ": ", ToString(field.type)));
      }
      return Cat("struct<", Join(parts, ", "), ">");
    }
    case TypeId::kUnsupported:
      return type.unsupported_name;
    default:
      return std::string(kPrimitiveNames.at(static_cast<size_t>(type.id)));
  }
}

Type ParsePrimitiveType(std::string_view name) {
  if (const auto arguments = TypeArguments(name, "decimal(", ')');
      arguments.size() == 2 && arguments[0] >= 1 && arguments[0] <= 38 && arguments[1] >= 0 &&
      arguments[1] <= 38) {
    return {TypeId::kDecimal, static_cast<int>(arguments[0]), static_cast<int>(arguments[1])};
  }
  if (const auto arguments = TypeArguments(name, "fixed[", ']');
      arguments.size() == 1 && arguments[0] >= 1 && arguments[0] <= kMaxFixedBytes) {
    return {.id = TypeId::kFixed, .length = static_cast<int>(arguments[0])};
  }
  if (name == "variant" || name.starts_with("geometry") || name.starts_with("geography")) {
    return {.id = TypeId::kUnsupported, .unsupported_name = std::string(name)};
  }
  for (size_t i = 0; i < kPrimitiveNames.size(); ++i) {
    if (name == kPrimitiveNames[i] && name != "decimal" && name != "fixed") {
      return {static_cast<TypeId>(i)};
    }
  }
  throw Malformed(Cat("'", name, "' is not an Iceberg type"));
}

int DecimalWidth(int precision) {
  return static_cast<int>(std::ceil(((precision * std::log2(10.0)) + 1) / 8));
}

bool CanWiden(const Type& from, const Type& to, int format_version) {
  switch (from.id) {
    case TypeId::kInt:
      return to.id == TypeId::kLong && !to.is_duration();
    case TypeId::kFloat:
      return to.id == TypeId::kDouble;
    case TypeId::kDecimal:
      return to.id == TypeId::kDecimal && to.scale == from.scale && to.precision > from.precision;
    case TypeId::kDate:
      return format_version >= 3 && to.is_timestamp() && !to.is_zoned();
    case TypeId::kUnknown:
      return to.id != TypeId::kUnknown && !to.is_nested();
    default:
      return false;
  }
}

void VisitFields(const Fields& fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    VisitFields(field.type.fields, visit);
  }
}

void EditFields(Fields& fields, const std::function<void(Field&)>& edit) {
  for (Field& field : fields) {
    edit(field);
    EditFields(field.type.fields, edit);
  }
}

void AssignFieldIds(Fields& fields, int& last_id) {
  constexpr int kMaxFieldId = INT32_MAX - 200;  // The specification reserves the rest.
  if (std::ssize(fields) > int64_t{kMaxFieldId} - last_id) {
    throw UnsupportedError("The table has used up its field ids, so no column can be added.");
  }
  for (Field& field : fields) field.id = ++last_id;
  for (Field& field : fields) AssignFieldIds(field.type.fields, last_id);
}

bool HasField(const Fields& fields, int id) {
  return std::ranges::find(fields, id, &Field::id) != fields.end();
}

Fields Concatenated(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void MakeNamesDistinct(Fields& fields) {
  std::unordered_set<std::string> taken;
  for (Field& field : fields) {
    while (!taken.insert(field.name).second) field.name += '_';
  }
}

std::vector<std::string> NamesOf(const Fields& fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

std::vector<int> IdsOf(const Fields& fields) {
  std::vector<int> ids;
  for (const Field& field : fields) ids.push_back(field.id);
  return ids;
}

const Field& DeleteFilePathField() {
  static const Field kField{2147483546, "file_path", true, {TypeId::kString}};
  return kField;
}

const Field& DeletePositionField() {
  static const Field kField{2147483545, "pos", true, {TypeId::kLong}};
  return kField;
}

const Field& RowIdField() {
  static const Field kField{2147483540, "_row_id", false, {TypeId::kLong}};
  return kField;
}

const Field& LastUpdatedSequenceField() {
  static const Field kField{2147483539, "_last_updated_sequence_number", false, {TypeId::kLong}};
  return kField;
}

Schema::Schema(int id, Fields fields, std::vector<int> identifier_ids)
    : id_(id), fields_(std::move(fields)), identifier_ids_(std::move(identifier_ids)) {
  for (size_t i = 0; i < fields_.size(); ++i) {
    by_name_.emplace(fields_[i].name, &fields_[i]);
    AddRoutes({i, {}, &fields_[i]});
  }
}

void Schema::AddRoutes(const FieldRoute& route) {
  routes_.emplace(route.field->id, route);
  if (route.field->type.id != TypeId::kStruct) return;
  const Fields& children = route.field->type.fields;
  for (size_t i = 0; i < children.size(); ++i) {
    FieldRoute deeper{route.column, route.children, &children[i]};
    deeper.children.push_back(static_cast<int>(i));
    AddRoutes(deeper);
  }
}

const Field* Schema::FindColumn(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Field& Schema::Column(const std::string& name) const {
  if (const Field* field = FindColumn(name)) return *field;
  throw SchemaMismatchError(Cat("The table has no column '", name, "'. ",
                                fields_.empty() ? "It has no schema yet; append rows first"
                                                : "Its columns are " + ListNames(NamesOf(fields_)),
                                "."));
}

const FieldRoute* Schema::FindRoute(int field_id) const {
  const auto found = routes_.find(field_id);
  return found == routes_.end() ? nullptr : &found->second;
}

Fields Schema::Select(const std::vector<int>& ids) const {
  Fields fields;
  for (const int id : ids) fields.push_back(*routes_.at(id).field);
  return fields;
}

std::string Schema::DottedName(int field_id) const {
  const FieldRoute* route = FindRoute(field_id);
  if (route == nullptr) return Cat("field ", field_id);
  const Field* field = &fields_[route->column];
  std::string name = field->name;
  for (const int child : route->children) {
    field = &field->type.fields[child];
    name += "." + field->name;
  }
  return name;
}

}  // namespace intarsia
