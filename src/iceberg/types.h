// Iceberg's types and schemas.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace intarsia {

inline constexpr size_t kMaxColumns = 50'000;
inline constexpr int kMaxNesting = 64;
inline constexpr int kMaxFixedBytes = 1 << 27;

enum class TypeId : uint8_t {
  kUnknown,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampNs,
  kTimestampTzNs,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kStruct,
  kList,
  kMap,
  kUnsupported,  // Variant and the spatial types: kept in the metadata, refused when used.
};

struct Field;

struct Type {
  TypeId id = TypeId::kUnknown;
  int precision = 0;
  int scale = 0;
  int length = 0;             // Of a fixed; of a list, its enforced size, or 0.
  std::vector<Field> fields;  // A struct's; a list's element; a map's key and value.
  std::string unsupported_name;
  int64_t duration_nanos = 0;  // Of a long that users see as a duration, its unit; else 0.

  bool operator==(const Type&) const;

  bool is_nested() const { return id >= TypeId::kStruct && id <= TypeId::kMap; }
  bool is_floating() const { return id == TypeId::kFloat || id == TypeId::kDouble; }
  bool is_timestamp() const { return id >= TypeId::kTimestamp && id <= TypeId::kTimestampTzNs; }
  bool is_zoned() const { return id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs; }
  bool is_bytes() const { return id >= TypeId::kString && id <= TypeId::kBinary; }
  bool is_duration() const { return duration_nanos > 0; }
  // Held as a 32-bit or 64-bit integer.
  bool is_integral() const {
    return id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kDate ||
           id == TypeId::kTime || is_timestamp();
  }
  // The length of one step of a date, time, timestamp or duration.
  int64_t unit_nanos() const;
};

struct Field {
  int id = 0;
  std::string name;
  bool required = false;
  Type type;
  std::string doc;
  std::string initial_default;  // JSON text, or empty for null.
  std::string write_default;

  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

// "long", "decimal(9, 2)", "list<string>", "duration[ms]". For Iceberg's own primitives, the
// specification's spelling.
std::string ToString(const Type& type);
// "s", "ms", "us" or "ns", and back; 0 for any other text.
std::string_view DurationUnitName(int64_t nanos);
int64_t DurationUnitNanos(std::string_view name);
// The type with each duration as the long that counts it, as other engines see it.
Type WithoutDurations(Type type);
// Throws Malformed.
Type ParsePrimitiveType(std::string_view name);

// The fewest bytes that hold a decimal of this precision.
int DecimalWidth(int precision);

// Whether files written with `from` can be read as `to`.
bool CanWiden(const Type& from, const Type& to, int format_version);

// Visits every field at every depth, parents first.
void VisitFields(const Fields& fields, const std::function<void(const Field&)>& visit);
void EditFields(Fields& fields, const std::function<void(Field&)>& edit);

// Numbers the fields and all below them from `last_id` + 1, siblings first, as other engines do.
void AssignFieldIds(Fields& fields, int& last_id);

std::vector<std::string> NamesOf(const Fields& fields);
std::vector<int> IdsOf(const Fields& fields);
bool HasField(const Fields& fields, int id);
Fields Concatenated(Fields first, const Fields& second);
// Adds underscores to each name that an earlier field has.
void MakeNamesDistinct(Fields& fields);

// The columns that the specification reserves.
const Field& DeleteFilePathField();
const Field& DeletePositionField();
const Field& RowIdField();
const Field& LastUpdatedSequenceField();
// The last two. A null that a file stores for them stands for an inherited value, so their
// statistics say nothing.
inline bool IsLineageField(int id) {
  return id == RowIdField().id || id == LastUpdatedSequenceField().id;
}

// A field that lies under structs only: a column, and the child taken at each level.
struct FieldRoute {
  size_t column = 0;
  std::vector<int> children;
  const Field* field = nullptr;
};

class Schema {
 public:
  Schema(int id, Fields fields, std::vector<int> identifier_ids = {});
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  int id() const { return id_; }
  const Fields& fields() const { return fields_; }
  const std::vector<int>& identifier_ids() const { return identifier_ids_; }

  const Field* FindColumn(const std::string& name) const;
  // Throws SchemaMismatchError, listing the columns.
  const Field& Column(const std::string& name) const;
  // Null for an unknown id, and for one inside a list or a map.
  const FieldRoute* FindRoute(int field_id) const;
  // The fields with these ids, which it must have.
  Fields Select(const std::vector<int>& ids) const;
  // "a" for a column, "a.b" for a field of a struct.
  std::string DottedName(int field_id) const;

 private:
  void AddRoutes(const FieldRoute& route);

  int id_;
  Fields fields_;
  std::vector<int> identifier_ids_;
  std::unordered_map<std::string, const Field*> by_name_;
  std::unordered_map<int, FieldRoute> routes_;
};

}  // namespace intarsia
