#include "input/file_schema.h"

#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <unordered_map>

#include "iceberg/arrow_types.h"
#include "input/common_type.h"
#include "input/notation.h"
#include "input/unreadable.h"

namespace intarsia::input {
namespace {

// One column of the result, in each file that has it.
struct SharedColumn {
  struct Part {
    const SourceFile* file;
    FileColumn* column;
  };

  std::string name;
  std::vector<Part> parts;
  ArrowType given;
  bool is_key = false;
  bool is_required = false;

  CellTraits traits() const {
    CellTraits sum;
    for (const Part& part : parts) sum.Add(part.column->survey.traits);
    return sum;
  }

  void Plan(const ArrowType& type) const {
    for (const Part& part : parts) {
      part.column->plan.type = type;
      part.column->plan.required = is_required;
      part.column->plan.is_key = is_key;
    }
  }
};

std::vector<SharedColumn> MatchColumns(std::span<SourceFile> files,
                                       const ReadFileOptions& options) {
  ColumnNames spellings = ExpectedNames({.schema = options.schema});
  std::vector<SharedColumn> columns;
  std::unordered_map<std::string, size_t> positions;
  for (SourceFile& file : files) {
    for (FileColumn& column : file.columns) {
      std::string& name = column.plan.name;
      if (const std::string* known = spellings.Find(name)) name = *known;
      const auto [position, is_new] = positions.try_emplace(name, columns.size());
      if (is_new) columns.push_back({name});
      auto& parts = columns[position->second].parts;
      NamingTheFile(file.path, [&] {
        if (parts.empty() || parts.back().file != &file) return;
        throw Unreadable(Cat("It has two columns named ", Shown(name)));
      });
      parts.push_back({&file, &column});
    }
    for (const FileColumn& column : file.columns) spellings.Add(column.plan.name);
  }
  for (const std::string& key : options.keys) {
    const std::string* name = spellings.Find(key);
    if (name != nullptr && positions.contains(*name)) columns[positions[*name]].is_key = true;
  }
  for (const auto& field : options.schema ? options.schema->fields() : arrow::FieldVector()) {
    if (!positions.contains(field->name())) continue;
    SharedColumn& column = columns[positions[field->name()]];
    column.given = field->type();
    column.is_required = !field->nullable();
  }
  return columns;
}

void RequireAllColumns(const SourceFile& file, const std::vector<SharedColumn>& columns) {
  if (file.format == FileFormat::kJsonLines || file.columns.size() == columns.size()) return;
  for (const SharedColumn& column : columns) {
    if (std::ranges::count(column.parts, &file, &SharedColumn::Part::file) > 0) continue;
    throw Unreadable(Cat("It lacks the column ", Shown(column.name), ", which ",
                         column.parts.front().file->path, " has. Files that are read together ",
                         "need the same columns"));
  }
}

// A few words among numbers or times are more likely faults than a reason to call it all text.
[[noreturn]] void RefuseStray(const SharedColumn& column, CellKind usual) {
  for (const auto& [file, part] : column.parts) {
    for (size_t kind = 1; kind < kCellKinds; ++kind) {
      const Witness& stray = part->survey.first[kind];
      if (!stray || kind == static_cast<size_t>(usual)) continue;
      NamingTheFile(file->path, [&] {
        throw Unreadable(Cat(CellAt(stray.line, column.name, stray.text), ", but most of its ",
                             "cells are ", usual == CellKind::kNumber ? "numbers" : "dates",
                             ". If it stands for a missing value, add it to ",
                             Option("null_values"), "; if the column is text, say so with ",
                             Option("schema")));
      });
    }
  }
  throw Error("A column's survey contradicts itself.");
}

ArrowType TimeType(const CellTraits& traits, const ReadFileOptions& options) {
  if (!traits.time_of_day) return arrow::date32();
  return arrow::timestamp(traits.nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
                          traits.offsets || options.timezone ? "UTC" : "");
}

ArrowType NestedType(const SharedColumn& column) {
  ArrowType type = arrow::null();
  for (const auto& part : column.parts) type = CommonType(type, part.column->survey.nested);
  return type && !HasUnknownPart(*type) ? type : arrow::utf8();
}

// The type of the cells in text files. Numbers are integers until their decimal mark is known.
ArrowType TypeOfCells(const SharedColumn& column, const ReadFileOptions& options) {
  using enum CellKind;
  const CellTraits traits = column.traits();
  const auto all = [&](CellKind kind) { return traits.count(kind) == traits.values(); };
  const auto most = [&](CellKind kind) { return 2 * traits.count(kind) > traits.values(); };
  const bool is_quoted = !traits.beyond_json_strings;

  if (traits.null_words && (column.is_key || (is_quoted && traits.values() == 0))) {
    return arrow::utf8();
  }
  if (traits.values() == 0) return arrow::null();
  if (all(kTime)) return TimeType(traits, options);
  if (all(kClock)) return arrow::time64(arrow::TimeUnit::MICRO);
  if (all(kNested)) return NestedType(column);
  if (most(kTime) && !column.is_key) RefuseStray(column, kTime);
  if (is_quoted || traits.codes) return arrow::utf8();
  if (all(kNumber)) return arrow::int64();
  if (most(kNumber) && !column.is_key) RefuseStray(column, kNumber);
  return all(kBoolean) && traits.sure_boolean ? arrow::boolean() : arrow::utf8();
}

ArrowType WithFractions(const SharedColumn& column, const ArrowType& type) {
  const auto has_fractions = [](const SharedColumn::Part& part) {
    return part.column->survey.fractions[kDecimalMarks.find(part.column->plan.decimal)];
  };
  if (type->id() != arrow::Type::INT64 || std::ranges::none_of(column.parts, has_fractions)) {
    return type;
  }
  // The stations 1.1 and 1.10 are two, and a double would round a long integer.
  return column.is_key || column.traits().needs_integer ? arrow::utf8() : arrow::float64();
}

// Where a line of JSON first leaves the column out, if any does.
std::shared_ptr<const arrow::KeyValueMetadata> AbsenceOf(const SharedColumn& column,
                                                         std::span<const SourceFile> files) {
  auto part = column.parts.begin();
  for (const SourceFile& file : files) {
    const bool has_it = part != column.parts.end() && part->file == &file;
    const int64_t line = has_it ? (part++)->column->absent_line : 0;
    if (line > 0 || (!has_it && file.rows > 0)) {
      return arrow::key_value_metadata(
          {kAbsentValueKey}, {line > 0 ? Cat("Line ", line, " of ", file.path) : file.path});
    }
  }
  return nullptr;
}

ArrowType WithStoredTypes(const SharedColumn& column, ArrowType type,
                          const ReadFileOptions& options) {
  for (const auto& [file, part] : column.parts) {
    if (!part->stored) continue;
    ArrowType stored = part->stored->type();
    if (options.timezone && IsNaiveTimestamp(*stored))
      stored = arrow::timestamp(static_cast<const arrow::TimestampType&>(*stored).unit(), "UTC");
    const ArrowType others = std::exchange(type, CommonType(type, stored));
    NamingTheFile(file->path, [&] {
      if (type) return;
      throw Unreadable(Cat("Column '", column.name, "' is ", part->stored->type()->ToString(),
                           " here, but ", others->ToString(), " in another file"));
    });
  }
  return type;
}

}  // namespace

ColumnNames ExpectedNames(const ReadFileOptions& options) {
  ColumnNames names;
  if (options.schema) {
    for (const auto& field : options.schema->fields()) names.Add(field->name());
  }
  for (const std::string& key : options.keys) names.Add(key);
  return names;
}

arrow::FieldVector SettleColumns(std::span<SourceFile> files, const ReadFileOptions& options) {
  const std::vector<SharedColumn> columns = MatchColumns(files, options);
  for (const SourceFile& file : files) {
    NamingTheFile(file.path, [&] { RequireAllColumns(file, columns); });
  }
  for (const SharedColumn& column : columns) {
    column.Plan(column.given ? column.given : TypeOfCells(column, options));
  }
  SettleNotation(files, options);

  arrow::FieldVector fields;
  for (const SharedColumn& column : columns) {
    ArrowType type = column.parts.front().column->plan.type;
    if (!column.given) type = WithStoredTypes(column, WithFractions(column, type), options);
    column.Plan(type);
    const auto required = std::ranges::count_if(column.parts, [](const auto& part) {
      return part.column->stored && !part.column->stored->nullable();
    });
    // No table can be made with the null type, and text will take whatever comes later.
    if (type->id() == arrow::Type::NA) type = arrow::utf8();
    fields.push_back(
        arrow::field(column.name, type, required < std::ssize(files), AbsenceOf(column, files)));
  }
  return fields;
}

}  // namespace intarsia::input
