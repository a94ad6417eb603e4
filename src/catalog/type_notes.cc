#include "catalog/type_notes.h"

#include "catalog/properties.h"

namespace intarsia {
namespace {

using NotesById = std::map<int, int64_t>;

// "7:384,9:3" or "4:ms". `parse` gives a positive number for the text after a colon, if it is
// valid.
NotesById ReadNotes(const TableMetadata& metadata, const char* key, const auto& parse) {
  NotesById notes;
  for (const std::string& entry : Split(metadata.Property(key).value_or(""), ',')) {
    const auto parts = Split(entry, ':');
    const int64_t id = parts.size() == 2 ? ParseInteger(parts[0]).value_or(-1) : -1;
    const int64_t note = parts.size() == 2 ? parse(parts[1]) : -1;
    if (id < 0 || note <= 0 || std::max(id, note) > INT32_MAX)
      throw Malformed(Cat("the property ", key, " is malformed"));
    notes[static_cast<int>(id)] = note;
  }
  return notes;
}

std::string TextOfNotes(const NotesById& notes, const auto& print) {
  std::vector<std::string> entries;
  for (const auto& [id, note] : notes) entries.push_back(Cat(id, ":", print(note)));
  return Join(entries, ",");
}

}  // namespace

TypeNotes::TypeNotes(const TableMetadata& metadata) {
  WhileReading("metadata file", metadata.file, [&] {
    list_sizes_ = ReadNotes(metadata, property::kFixedSizeLists,
                            [](std::string_view text) { return ParseInteger(text).value_or(0); });
    unit_nanos_ = ReadNotes(metadata, property::kDurations, DurationUnitNanos);
  });
}

void TypeNotes::ApplyTo(Fields& fields) const {
  EditFields(fields, [&](Field& field) {
    if (field.type.id == TypeId::kList && list_sizes_.contains(field.id))
      field.type.length = static_cast<int>(list_sizes_.at(field.id));
    if (field.type.id == TypeId::kLong && unit_nanos_.contains(field.id))
      field.type.duration_nanos = unit_nanos_.at(field.id);
  });
}

void TypeNotes::Record(const Fields& fields, MetadataUpdates& updates) const {
  NotesById sizes = list_sizes_;
  NotesById units = unit_nanos_;
  VisitFields(fields, [&](const Field& field) {
    if (field.type.id == TypeId::kList && field.type.length > 0)
      sizes[field.id] = field.type.length;
    if (field.type.is_duration()) units[field.id] = field.type.duration_nanos;
  });
  if (sizes != list_sizes_)
    updates.SetProperty(property::kFixedSizeLists, TextOfNotes(sizes, std::identity()));
  if (units != unit_nanos_)
    updates.SetProperty(property::kDurations, TextOfNotes(units, DurationUnitName));
}

}  // namespace intarsia
