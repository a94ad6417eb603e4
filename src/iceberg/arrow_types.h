// Iceberg types as Arrow types, and back.
//
// Inside the engine every array has its type's *stored form*, which has 64-bit offsets so that no
// amount of text overflows, and no extension, duration or fixed-size list types. Users get the
// usual form.
#pragma once

#include <arrow/type_fwd.h>

#include "base/arrays.h"
#include "iceberg/types.h"

namespace intarsia {

// The key of a field's metadata that names the first line of JSON which left the field out.
inline constexpr const char* kAbsentValueKey = "intarsia.absent";

// These throw UnsupportedError for variant and the spatial types.
ArrowType StoredType(const Type& type);
ArrowType UserType(const Type& type);
std::shared_ptr<arrow::Schema> StoredSchema(const Fields& fields);
std::shared_ptr<arrow::Schema> UserSchema(const Fields& fields);
// Without the columns that would make those throw.
Fields SupportedFields(Fields fields);
// For new rows. An optional column that we cannot read gets the type that holds only nulls.
Fields WritableFields(Fields fields);

// The stored form as Arrow's Parquet writer needs it: with field ids, and UUIDs marked.
std::shared_ptr<arrow::Field> ParquetField(const Field& field);

// Gives a stored array the UserType or the ParquetField type. Throws UnsupportedError if 32-bit
// offsets overflow, and CorruptTableError if a fixed-size list has another size.
ArrayPtr Reshape(const ArrayPtr& stored, const ArrowType& type, const std::string& column);

// The fields that would store this Arrow data, still without ids. Throws SchemaMismatchError for a
// type that Iceberg lacks and for blank or clashing names, and UnsupportedError beyond the limits.
Fields FieldsFromArrow(const arrow::FieldVector& fields, int format_version);

// Throws SchemaMismatchError if a name is blank or equals a sibling's but for case.
void CheckNewNames(const Fields& existing, const std::vector<std::string>& names);
// Throws UnsupportedError for too many columns or levels.
void CheckSchemaLimits(const Fields& fields);

// The field of `route`, taken out of its column; it is null wherever a struct above it is.
ArrayPtr FollowRoute(ArrayPtr column, const FieldRoute& route);

// Throws SchemaMismatchError for an extension type, at any depth, whose stored values mean
// something else without it, as the number of a pandas period does.
void RefuseDisguisedType(const arrow::Field& field, const std::string& column);

}  // namespace intarsia
