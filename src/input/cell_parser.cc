#include "input/cell_parser.h"

#include <arrow/builder.h>
#include <arrow/json/from_string.h>
#include <arrow/util/decimal.h>

#include <charconv>
#include <utility>

#include "base/clock.h"
#include "base/status.h"
#include "base/time_text.h"
#include "iceberg/json.h"
#include "iceberg/literal.h"
#include "input/number_text.h"
#include "input/unreadable.h"

namespace intarsia::input {
namespace {

constexpr int kMostDecimalDigits = 38;

Message NotA(std::string_view kind) {
  return Cat("which is not ", kind, ". If it stands for a missing value, add it to ",
             Option("null_values"));
}

// 67 is more likely a year of birth than 2067.
void RefuseFarYear(int64_t day) {
  const auto year_of = [](int64_t of) { return 1970 + FloorDiv<int64_t>(MonthOfDay(of), 12); };
  const int64_t year = year_of(day);
  if (year <= year_of(NowMs() / 1000 / kSecondsPerDay) + 20) return;
  throw BadCell{Cat("whose year could be ", year - 100, " or ", year,
                    ". Write years with four digits, or read it as text with ", Option("schema"))};
}

constexpr std::string_view kMayNotBeNull =
    "is empty, but it is required. Fill it, or remove the row";

ArrowType WithFields(const arrow::DataType& type, const arrow::FieldVector& fields) {
  switch (type.id()) {
    case arrow::Type::STRUCT:
      return arrow::struct_(fields);
    case arrow::Type::MAP:
      return Unwrap(arrow::MapType::Make(fields[0]));
    case arrow::Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0],
                                    static_cast<const arrow::FixedSizeListType&>(type).list_size());
    default:
      return arrow::list(fields[0]);
  }
}

bool HasTimestamps(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP ||
         std::ranges::any_of(type.fields(),
                             [](const auto& field) { return HasTimestamps(*field->type()); });
}

ArrowType WithTimestampsAsText(const ArrowType& type) {
  if (type->id() == arrow::Type::TIMESTAMP) return arrow::utf8();
  if (!HasTimestamps(*type)) return type;
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(WithTimestampsAsText(field->type()));
  return WithFields(*type, fields);
}

using TimeConversion = std::function<ArrayPtr(const ArrayPtr&, const ArrowType& wanted)>;

// Converts the values, at any depth, for which `wanted` has timestamps.
ArrayPtr ConvertTimes(const ArrayPtr& values, const ArrowType& wanted,
                      const TimeConversion& convert) {
  if (wanted->id() == arrow::Type::TIMESTAMP) return convert(values, wanted);
  const auto is_struct = [](const ArrowType& type) { return type->id() == arrow::Type::STRUCT; };
  const bool has_items = arrow::is_list_like(values->type_id()) && !is_struct(wanted);
  if (!HasTimestamps(*wanted) || !(has_items || (is_struct(values->type()) && is_struct(wanted))))
    return values;
  const auto data = values->data()->Copy();
  arrow::FieldVector fields = data->type->fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto part =
        has_items
            ? wanted->field(0)
            : static_cast<const arrow::StructType&>(*wanted).GetFieldByName(fields[i]->name());
    if (!part) continue;
    data->child_data[i] =
        ConvertTimes(arrow::MakeArray(data->child_data[i]), part->type(), convert)->data();
    fields[i] = fields[i]->WithType(data->child_data[i]->type);
  }
  data->type = WithFields(*data->type, fields);
  return arrow::MakeArray(data);
}

// Reads the cells of one block. The functions that take one cell throw BadCell.
class BlockParser {
 public:
  BlockParser(const Cells& cells, const ColumnPlan& plan, LocalTimes& local_times,
              const SeriesOf& series)
      : cells_(cells),
        plan_(plan),
        local_times_(local_times),
        series_(series),
        decimal_(cells.syntax == CellSyntax::kJsonLiteral ? '.' : plan.decimal) {}

  ArrayPtr Parse() {
    const ArrowType& type = plan_.type;
    if (type->id() == arrow::Type::UINT64) {
      return Map<arrow::UInt64Builder>(type, [&](auto cell) { return Integer<uint64_t>(cell); });
    }
    if (arrow::is_integer(type->id())) return CastArray(Integers(), type);
    if (arrow::is_nested(type->id())) return Nested();
    switch (type->id()) {
      case arrow::Type::NA:
        return NullArray(type, std::ssize(cells_.text));
      case arrow::Type::BOOL:
        return Map<arrow::BooleanBuilder>(type, Boolean);
      case arrow::Type::FLOAT:
        return Map<arrow::FloatBuilder>(type, [&](auto cell) { return Real<float>(cell); });
      case arrow::Type::HALF_FLOAT:
      case arrow::Type::DOUBLE:
        return Map<arrow::DoubleBuilder>(arrow::float64(),
                                         [&](auto cell) { return Real<double>(cell); });
      case arrow::Type::DECIMAL128:
        return Decimals(static_cast<const arrow::Decimal128Type&>(*type));
      case arrow::Type::DATE32:
      case arrow::Type::DATE64:
        return Map<arrow::Date32Builder>(arrow::date32(), [&](auto cell) { return Date(cell); });
      case arrow::Type::TIME32:
      case arrow::Type::TIME64:
        return Map<arrow::Time64Builder>(arrow::time64(arrow::TimeUnit::NANO), Clock);
      case arrow::Type::TIMESTAMP:
        return Timestamps(static_cast<const arrow::TimestampType&>(*type));
      case arrow::Type::DURATION:
        return Durations(static_cast<const arrow::DurationType&>(*type));
      case arrow::Type::BINARY:
      case arrow::Type::LARGE_BINARY:
      case arrow::Type::FIXED_SIZE_BINARY:
        return Map<arrow::BinaryBuilder>(arrow::binary(), Bytes);
      case arrow::Type::EXTENSION:
        return Map<arrow::StringBuilder>(arrow::utf8(), std::identity());
      default:
        return Text();
    }
  }

 private:
  template <typename Builder, typename Convert>
  ArrayPtr Map(const ArrowType& type, Convert&& convert) {
    Builder builder(type, arrow::default_memory_pool());
    Check(builder.Reserve(std::ssize(cells_.text)));
    for (size_t row = 0; row < cells_.text.size(); ++row) {
      const std::string_view cell = TrimCell(cells_.text[row]);
      row_ = static_cast<int64_t>(row);
      try {
        if (cell.empty() || (!IsDigit(cell.back()) && IsNullWord(cell))) {
          builder.UnsafeAppendNull();
        } else if constexpr (std::is_base_of_v<arrow::BinaryBuilder, Builder>) {
          Check(builder.Append(convert(cell)));
        } else {
          builder.UnsafeAppend(convert(cell));
        }
      } catch (const BadCell& bad) {
        throw Unreadable(Cat(CellAt(cells_.lines[row], plan_.name, cell), ", ", bad.why));
      }
    }
    return Unwrap(builder.Finish());
  }

  ArrayPtr Text() const {
    arrow::StringBuilder builder;
    int64_t size = 0;
    for (const std::string_view cell : cells_.text) size += std::ssize(cell);
    Check(builder.Reserve(std::ssize(cells_.text)));
    Check(builder.ReserveData(size));
    for (const std::string_view cell : cells_.text) {
      cell.data() == nullptr ? builder.UnsafeAppendNull() : builder.UnsafeAppend(cell);
    }
    return Unwrap(builder.Finish());
  }

  static bool Boolean(std::string_view cell) {
    if (const auto word = ParseBoolean(cell)) return word->value;
    throw BadCell{NotA("true or false")};
  }

  static std::string Bytes(std::string_view cell) {
    if (auto bytes = ParseHex(cell)) return *std::move(bytes);
    throw BadCell{NotA("bytes in hexadecimal")};
  }

  arrow::Result<ArrayPtr> FromJsonCell(std::string_view cell) const {
    const JsonText list(Cat("[", cell, "]"));
    try {
      list.Elements();  // This limits the nesting, which Arrow's parser follows on the stack.
    } catch (const Malformed& cause) {
      return arrow::Status::Invalid(cause.what());
    }
    return arrow::json::ArrayFromJSONString(WithTimestampsAsText(plan_.type), list.view());
  }

  // Arrow would take a time with no offset for UTC.
  ArrayPtr NestedTimes(const ArrayPtr& texts, const ArrowType& type, int64_t line) {
    const std::vector<int64_t> lines(texts->length(), line);
    Cells times{{}, lines};
    for (const auto text : static_cast<const arrow::StringArray&>(*texts))
      times.text.push_back(text.value_or(std::string_view()));
    ColumnPlan plan = plan_;
    plan.type = type;
    return BlockParser(times, plan, local_times_, {}).Parse();
  }

  // A list, a struct or a map is JSON in its cell.
  ArrayPtr Nested() {
    Arrays values;
    const ArrayPtr null = NullArray(WithTimestampsAsText(plan_.type), 1);
    for (size_t row = 0; row < cells_.text.size(); ++row) {
      const std::string_view cell = TrimCell(cells_.text[row]);
      const auto value = IsNullWord(cell) ? arrow::Result<ArrayPtr>(null) : FromJsonCell(cell);
      if (!value.ok() || (*value)->length() != 1) {
        throw Unreadable(Cat(CellAt(cells_.lines[row], plan_.name, cell), ", which is not a ",
                             plan_.type->ToString(), " in JSON"));
      }
      values.push_back(ConvertTimes(*value, plan_.type, [&](const auto& texts, const auto& type) {
        return NestedTimes(texts, type, cells_.lines[row]);
      }));
    }
    return values.empty() ? NullArray(plan_.type, 0) : ConcatenateArrays(values);
  }

  [[noreturn]] void RefuseInexact() const {
    throw BadCell{Cat("which its type ", plan_.type->ToString(), " cannot hold. A table's column ",
                      "gets another type with ", Call("retype_column"))};
  }

  PlainNumber Number(std::string_view cell) {
    if (const auto number = ParseNumber(cell, decimal_, scratch_)) return *number;
    if (ParseNumber(cell, decimal_ == '.' ? ',' : '.', scratch_)) {
      throw BadCell{Cat("which is not a number if ", Option("decimal"), " is '", decimal_, "'")};
    }
    throw BadCell{NotA("a number")};
  }

  template <typename Float>
  Float Real(std::string_view cell) {
    const PlainNumber number = Number(cell);
    const auto value = ToFloat<Float>(number);
    if (!value || NeedsInteger(number)) RefuseInexact();
    if constexpr (std::is_same_v<Float, float>) {
      if (number.is_whole && *value != ToFloat<double>(number)) RefuseInexact();
    }
    return *value;
  }

  arrow::Decimal128 Exact(const PlainNumber& number, int precision, int scale) const {
    arrow::Decimal256 value;
    int32_t digits = 0;
    int32_t found_scale = 0;
    const bool parsed =
        arrow::Decimal256::FromString(number.text, &value, &digits, &found_scale).ok();
    // Within these bounds, 256 bits cannot overflow.
    if (!parsed || digits > 2 * kMostDecimalDigits || found_scale > 2 * kMostDecimalDigits ||
        digits - found_scale > kMostDecimalDigits) {
      RefuseInexact();
    }
    const auto scaled = value.Rescale(found_scale, scale);
    if (!scaled.ok() || !scaled->FitsInPrecision(precision)) RefuseInexact();
    const auto& words = scaled->little_endian_array();
    return {static_cast<int64_t>(words[1]), words[0]};
  }

  ArrayPtr Decimals(const arrow::Decimal128Type& type) {
    return Map<arrow::Decimal128Builder>(
        plan_.type, [&](auto cell) { return Exact(Number(cell), type.precision(), type.scale()); });
  }

  template <typename Int>
  Int Integer(std::string_view cell) {
    const PlainNumber number = Number(cell);
    // pandas writes 7.0 for an integer once its column has a gap.
    const std::string_view digits =
        number.is_whole ? number.text : (scratch_ = Exact(number, 20, 0).ToIntegerString());
    Int value = 0;
    if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc()) RefuseInexact();
    return value;
  }

  ArrayPtr Integers() {
    const bool is_signed = arrow::is_signed_integer(plan_.type->id());
    const int64_t most = INT64_MAX >> (64 - plan_.type->bit_width() - (is_signed ? 0 : 1));
    const int64_t least = is_signed ? -most - 1 : 0;
    return Map<arrow::Int64Builder>(arrow::int64(), [&](auto cell) {
      const auto value = Integer<int64_t>(cell);
      if (value < least || value > most) RefuseInexact();
      return value;
    });
  }

  struct Moment {
    Int128 nanos;  // As the clock showed them.
    std::optional<int> offset_seconds;
  };

  Moment Time(std::string_view cell) {
    auto time = ParseWrittenTime(cell);
    if (!time) time = ParseTerseDate(cell);
    if (!time && ParseNumber(cell, decimal_, scratch_)) {
      throw BadCell{"which is a number, not a date. Export the column as dates: 2026-04-03 17:30"};
    }
    if (!time) throw BadCell{NotA("a date")};
    const auto day = time->Day(plan_.date_order);
    if (day && time->has_short_year) RefuseFarYear(*day);
    if (day) {
      return {(Int128{*day} * kNanosPerDay) + time->nanos_of_day.value_or(0), time->offset_seconds};
    }
    if (time->layout == WrittenTime::Layout::kSettled) throw BadCell{NotA("a day of the calendar")};
    constexpr std::array<std::string_view, 3> kOrders = {"dmy", "mdy", "ymd"};
    throw BadCell{Cat("which is not a day of the calendar if ", Option("date_order"), " is ",
                      kOrders[static_cast<size_t>(plan_.date_order)])};
  }

  int32_t Date(std::string_view cell) {
    const Moment moment = Time(cell);
    if (moment.nanos % kNanosPerDay != 0 || moment.offset_seconds.value_or(0) != 0) RefuseInexact();
    return static_cast<int32_t>(moment.nanos / kNanosPerDay);
  }

  static int64_t Clock(std::string_view cell) {
    if (const auto nanos = ParseTimeOfDay(cell)) return *nanos;
    throw BadCell{NotA("a time of day")};
  }

  ArrayPtr Timestamps(const arrow::TimestampType& type) {
    const int64_t unit = NanosIn(type.unit());
    const bool zoned = !type.timezone().empty();
    return Map<arrow::TimestampBuilder>(plan_.type, [&](auto cell) {
      auto [nanos, offset_seconds] = Time(cell);
      if (offset_seconds && !zoned) {
        throw BadCell{"which has a UTC offset, but the column's times have no zone"};
      }
      if (offset_seconds) nanos -= Int128{*offset_seconds} * kNanosPerSecond;
      if (zoned && !offset_seconds)
        nanos = local_times_.ToUtc(nanos, [&] { return series_ ? series_(row_) : ""; });
      const Int128 count = nanos / unit;
      if (count * unit != nanos && unit == 1000) {
        throw BadCell{Cat("which is finer than a microsecond. Round it, or load a new table of ",
                          Option("format_version", "3"))};
      }
      if (count * unit != nanos || count < INT64_MIN || count > INT64_MAX) RefuseInexact();
      return static_cast<int64_t>(count);
    });
  }

  ArrayPtr Durations(const arrow::DurationType& type) {
    const Type stored{.id = TypeId::kLong, .duration_nanos = NanosIn(type.unit())};
    return Map<arrow::DurationBuilder>(plan_.type, [&](auto cell) {
      const auto typed = TypeLiteral({Literal::Kind::kString, std::string(cell)}, stored);
      if (!typed) throw BadCell{NotA("a duration, such as 90s or PT1.5S")};
      if (typed->fit != TypedLiteral::Fit::kExact) RefuseInexact();
      return std::get<int64_t>(typed->value);
    });
  }

  const Cells& cells_;
  const ColumnPlan& plan_;
  LocalTimes& local_times_;
  const SeriesOf& series_;
  int64_t row_ = 0;  // That of the cell which Map is converting.
  char decimal_;
  std::string scratch_;
};

}  // namespace

ArrayPtr CellParser::Parse(const Cells& cells, const SeriesOf& series) {
  ArrayPtr values = BlockParser(cells, plan_, local_times_, series).Parse();
  for (int64_t row = 0; plan_.required && values->null_count() > 0; ++row) {
    if (values->IsValid(row)) continue;
    throw Unreadable(
        Cat("On line ", cells.lines[row], ", column '", plan_.name, "' ", kMayNotBeNull));
  }
  return values;
}

ArrayPtr CellParser::Adapt(const ArrayPtr& values, int64_t first_row, const SeriesOf& series) {
  const auto place = [&](int64_t row) {
    return Cat("In row ", first_row + row + 1, ", column '", plan_.name, "' ");
  };
  for (int64_t row = 0; plan_.required && values->null_count() > 0; ++row) {
    if (values->IsNull(row)) throw Unreadable(Cat(place(row), kMayNotBeNull));
  }
  const bool is_nested = arrow::is_nested(values->type_id());
  const auto place_of_time = [&](int64_t row) {
    return is_nested ? Cat("Column '", plan_.name, "' ") : place(row);
  };
  return ConvertTimes(values, plan_.type, [&](const ArrayPtr& times, const ArrowType& wanted) {
    return IsNaiveTimestamp(*wanted)
               ? times
               : InZone(times, is_nested ? SeriesOf() : series, place_of_time);
  });
}

ArrayPtr CellParser::InZone(const ArrayPtr& values, const SeriesOf& series,
                            const std::function<std::string(int64_t row)>& place) {
  const bool is_date = values->type_id() == arrow::Type::DATE32;
  if (!is_date && !IsNaiveTimestamp(*values->type())) return values;
  const ArrayPtr local =
      is_date ? CastArray(values, arrow::timestamp(arrow::TimeUnit::SECOND)) : values;
  const auto unit = static_cast<const arrow::TimestampType&>(*local->type()).unit();
  arrow::TimestampBuilder instants(arrow::timestamp(unit, "UTC"), arrow::default_memory_pool());
  for (int64_t row = 0; row < local->length(); ++row) {
    const Int128 nanos = Int128{ValuesOf<int64_t>(*local)[row]} * NanosIn(unit);
    const auto its_series = [&] { return series ? series(row) : ""; };
    try {
      Check(local->IsNull(row)
                ? instants.AppendNull()
                : instants.Append(Saturate(local_times_.ToUtc(nanos, its_series) / NanosIn(unit))));
    } catch (const BadCell& bad) {
      throw Unreadable(Cat(place(row), "holds ", FormatTimestamp(nanos), ", ", bad.why));
    }
  }
  return Unwrap(instants.Finish());
}

}  // namespace intarsia::input
