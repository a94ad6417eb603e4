#include "iceberg/convert.h"

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/util/key_value_metadata.h>

#include "base/bytes.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "iceberg/value.h"

namespace intarsia {
namespace {

ArrayPtr Unwrapped(ArrayPtr array) {
  for (;;) {
    if (array->type_id() == arrow::Type::EXTENSION) {
      array = static_cast<const arrow::ExtensionArray&>(*array).storage();
    } else if (array->type_id() == arrow::Type::RUN_END_ENCODED) {
      array = Unwrap(arrow::compute::RunEndDecode(array)).make_array();
    } else if (array->type_id() == arrow::Type::DICTIONARY) {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
      ArrayPtr entries = Unwrapped(coded.dictionary());
      // Decoding can pass 2 GiB, and Take has no kernel for views.
      const auto id = entries->type_id();
      if (id == arrow::Type::STRING || id == arrow::Type::STRING_VIEW) {
        entries = CastArray(entries, arrow::large_utf8());
      } else if (id == arrow::Type::BINARY || id == arrow::Type::BINARY_VIEW) {
        entries = CastArray(entries, arrow::large_binary());
      }
      array = Unwrap<InputError>(arrow::compute::Take(*entries, *coded.indices()),
                                 "A dictionary column is damaged");
    } else {
      return array;
    }
  }
}

// A list of any layout: the items of its non-null rows, and where each row's items begin.
struct FlatList {
  std::vector<int64_t> offsets;
  ArrayPtr items;
};

template <typename ListArray>
FlatList FlattenAs(const arrow::Array& array) {
  const auto& list = static_cast<const ListArray&>(array);
  FlatList flat{{0}, Unwrap(list.Flatten())};
  flat.offsets.reserve(list.length() + 1);
  for (int64_t row = 0; row < list.length(); ++row) {
    flat.offsets.push_back(flat.offsets.back() + (list.IsValid(row) ? list.value_length(row) : 0));
  }
  return flat;
}

FlatList Flatten(const arrow::Array& array) {
  switch (array.type_id()) {
    case arrow::Type::LARGE_LIST:
      return FlattenAs<arrow::LargeListArray>(array);
    case arrow::Type::FIXED_SIZE_LIST:
      return FlattenAs<arrow::FixedSizeListArray>(array);
    case arrow::Type::LIST_VIEW:
      return FlattenAs<arrow::ListViewArray>(array);
    case arrow::Type::LARGE_LIST_VIEW:
      return FlattenAs<arrow::LargeListViewArray>(array);
    default:
      return FlattenAs<arrow::ListArray>(array);
  }
}

// What a file may call a type without changing a value: writers differ on zones and on text.
ArrayPtr Relabelled(const ArrayPtr& array, const Type& type) {
  ArrowType label;
  if (array->type_id() == arrow::Type::TIMESTAMP && type.is_timestamp()) {
    label = arrow::timestamp(static_cast<const arrow::TimestampType&>(*array->type()).unit(),
                             type.is_zoned() ? "UTC" : "");
  } else if (arrow::is_large_binary_like(array->type_id()) &&
             (type.id == TypeId::kString || type.id == TypeId::kBinary)) {
    label = StoredType(type);
  }
  if (!label || label->Equals(array->type())) return array;
  auto data = array->data()->Copy();
  data->type = label;
  return arrow::MakeArray(data);
}

class Converter {
 public:
  explicit Converter(bool from_file) : from_file_(from_file) {}

  // `parent` is the struct above, if any: a required field may be null where that is.
  ArrayPtr Convert(const ArrayPtr& input, const Field& field,
                   const arrow::Array* parent = nullptr) const {
    const ArrayPtr array = Unwrapped(input);
    if (field.required && array->null_count() > (parent ? parent->null_count() : 0)) {
      int64_t row = 0;
      while (array->IsValid(row) || (parent != nullptr && parent->IsNull(row))) ++row;
      throw Refusal{row, "is null, but it is required"};
    }
    try {
      return ConvertValues(array, field.type);
    } catch (const Refusal&) {
      if (array->null_count() < array->length() || array->length() == 0) throw;
      return NullArray(StoredType(field.type), array->length());
    }
  }

 private:
  ArrayPtr ConvertValues(const ArrayPtr& array, const Type& type) const {
    const auto id = array->type_id();
    if (id == arrow::Type::NA) return NullArray(StoredType(type), array->length());
    if (type.id == TypeId::kStruct && id == arrow::Type::STRUCT) {
      return ConvertStruct(static_cast<const arrow::StructArray&>(*array), type);
    }
    if ((type.id == TypeId::kList && (arrow::is_list(id) || arrow::is_list_view(id))) ||
        (type.id == TypeId::kMap && id == arrow::Type::MAP)) {
      return ConvertList(*array, type);
    }
    if (type.is_nested()) RefuseType(*array, type);
    if (!from_file_) return ConvertPrimitive(array, type);
    const ArrayPtr relabelled = Relabelled(array, type);
    return relabelled->type()->Equals(StoredType(type)) ? relabelled
                                                        : ConvertPrimitive(relabelled, type);
  }

  ArrayPtr ConvertChild(const ArrayPtr& input, const Field& field,
                        const arrow::Array* parent) const {
    try {
      return Convert(input, field, parent);
    } catch (Refusal& refusal) {
      refusal.path = Cat(".", field.name, refusal.path);
      throw;
    }
  }

  std::string LabelOf(const arrow::Field& field) const {
    if (!from_file_) return field.name();
    return field.metadata() ? field.metadata()->Get("PARQUET:field_id").ValueOr("") : "";
  }

  ArrayPtr ConvertStruct(const arrow::StructArray& array, const Type& type) const {
    std::unordered_map<std::string, int> unused;
    for (int i = 0; i < array.num_fields(); ++i) {
      const std::string label = LabelOf(*array.type()->field(i));
      if (!unused.emplace(label, i).second && !from_file_) {
        throw Refusal{-1, Cat("has two fields named '", label, "'")};
      }
    }
    auto data = arrow::ArrayData::Make(StoredType(type), array.length(), {ValidityOf(array)},
                                       array.null_count());
    for (const Field& field : type.fields) {
      const auto found = unused.extract(from_file_ ? std::to_string(field.id) : field.name);
      const ArrayPtr child = found ? Unwrap(array.GetFlattenedField(found.mapped()))
                                   : RepeatDefault(field, from_file_, array.length());
      data->child_data.push_back(
          (found || child->null_count() > 0 ? ConvertChild(child, field, &array) : child)->data());
    }
    if (!from_file_ && !unused.empty()) {
      throw Refusal{-1, Cat("has the field '", unused.begin()->first, "', which the table's ",
                            ToString(type), " lacks")};
    }
    return arrow::MakeArray(data);
  }

  ArrayPtr ConvertItems(const FlatList& flat, const Type& type, const ArrowType& stored) const {
    try {
      if (type.id == TypeId::kList) return ConvertChild(flat.items, type.fields[0], nullptr);
      const auto& entries = static_cast<const arrow::StructArray&>(*flat.items);
      return std::make_shared<arrow::StructArray>(
          stored->field(0)->type(), entries.length(),
          Arrays{ConvertChild(entries.field(0), type.fields[0], nullptr),
                 ConvertChild(entries.field(1), type.fields[1], nullptr)});
    } catch (Refusal& refusal) {
      if (refusal.row >= 0) {
        refusal.row =
            std::ranges::upper_bound(flat.offsets, refusal.row) - flat.offsets.begin() - 1;
      }
      throw;
    }
  }

  ArrayPtr ConvertList(const arrow::Array& array, const Type& type) const {
    FlatList flat = Flatten(array);
    for (int64_t row = 0; !from_file_ && type.length > 0 && row < array.length(); ++row) {
      const int64_t size = flat.offsets[row + 1] - flat.offsets[row];
      if (array.IsValid(row) && size != type.length) {
        throw Refusal{row, Cat("holds a list of ", size, " items, but its size is ", type.length)};
      }
    }
    // With no items, their type says nothing.
    if (array.length() > 0 && flat.items->length() == 0 && type.id == TypeId::kList) {
      flat.items = NullArray(arrow::null(), 0);
    }
    const ArrowType stored = StoredType(type);
    const ArrayPtr items = ConvertItems(flat, type, stored);
    auto offsets = type.id == TypeId::kList ? arrow::Buffer::FromVector(std::move(flat.offsets))
                                            : arrow::Buffer::FromVector(std::vector<int32_t>(
                                                  flat.offsets.begin(), flat.offsets.end()));
    return arrow::MakeArray(arrow::ArrayData::Make(stored, array.length(),
                                                   {ValidityOf(array), std::move(offsets)},
                                                   {items->data()}, array.null_count()));
  }

  bool from_file_;
};

}  // namespace

ArrayPtr ConvertInput(const ArrayPtr& input, const Field& field, int64_t first_row) {
  try {
    return Converter(/*from_file=*/false).Convert(input, field);
  } catch (const Refusal& refusal) {
    throw SchemaMismatchError(
        Cat(refusal.row < 0 ? "The" : Cat("In source row ", first_row + refusal.row, ", the"),
            " column '", field.name, refusal.path, "' ", refusal.reason, ". Nothing was changed."));
  }
}

ArrayPtr ConvertRetyped(const ArrayPtr& stored, const Type& from, const Field& to,
                        int64_t first_row) {
  const bool keeps_durations =
      from != WithoutDurations(from) && to.type != WithoutDurations(to.type);
  return ConvertInput(keeps_durations ? Reshape(stored, UserType(from), to.name) : stored, to,
                      first_row);
}

ArrayPtr ConvertStored(const ArrayPtr& column, const Field& field) {
  try {
    return Converter(/*from_file=*/true).Convert(column, field);
  } catch (const Refusal& refusal) {
    throw Malformed(Cat("its column '", field.name, refusal.path, "' ", refusal.reason));
  }
}

}  // namespace intarsia
