#include "edit/source_reader.h"

#include <unordered_map>

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "iceberg/value.h"

namespace intarsia {
namespace {

constexpr std::string_view kSourceFailed = "Nothing was changed, because the source failed";

[[noreturn]] void RefuseColumns(std::string_view problem, const std::vector<std::string>& names,
                                const Message& expectation) {
  throw SchemaMismatchError(Cat("The source ", problem, names.size() > 1 ? " columns " : " column ",
                                ListNames(names), ". ", expectation, " Nothing was changed."));
}

ArrayPtr WriteDefault(const Field& field, int64_t rows) {
  try {
    return RepeatDefault(field, /*initial=*/false, rows);
  } catch (const Malformed& cause) {
    throw CorruptTableError(
        Cat("The column '", field.name, "' cannot be filled: ", cause.what(), "."));
  }
}

}  // namespace

void RefuseAbsentValues(const arrow::Schema& source, const Message& other_way) {
  for (const auto& field : source.fields()) {
    if (!field->metadata() || !field->metadata()->Contains(kAbsentValueKey)) continue;
    throw InputError(Cat(*field->metadata()->Get(kAbsentValueKey), " leaves out '", field->name(),
                         "', which other lines set, so it would clear that value. Nothing was ",
                         "changed. Load lines with different keys apart, or write null to clear.",
                         other_way));
  }
}

SourceReader::SourceReader(Source source, Fields fields, const Rules& rules)
    : source_(std::move(source)), fields_(std::move(fields)) {
  if (rules.is_a_step) progress_.emplace("Reading", "rows");
  const auto schema = source_->schema();
  std::unordered_map<std::string, int> unused;
  for (int i = 0; i < schema->num_fields(); ++i) {
    const std::string& name = schema->field(i)->name();
    RefuseDisguisedType(*schema->field(i), name);
    if (!unused.emplace(name, i).second) RefuseColumns("repeats the", {name}, "Keep one of them.");
  }
  for (const Field& field : rules.computed) unused.erase(field.name);
  std::vector<std::string> missing;
  for (Field& field : fields_) {
    const bool is_computed = HasField(rules.computed, field.id);
    if (is_computed) field.write_default.clear();
    const auto found = unused.extract(field.name);
    positions_.push_back(found ? found.mapped() : -1);
    const bool has_default = !field.required || !field.write_default.empty();
    const bool may_omit = rules.may_omit_optional || is_computed ||
                          (rules.may_omit_unknown && field.type.id == TypeId::kUnknown) ||
                          (rules.may_omit != nullptr && rules.may_omit->id == field.id);
    if (!found && !(may_omit && has_default)) missing.push_back(field.name);
  }
  std::vector<std::string> others = schema->field_names();
  std::erase_if(others, [&](const std::string& name) { return !unused.contains(name); });
  if (!others.empty() && !rules.may_have_others) {
    RefuseColumns(
        "has the unexpected", others,
        Cat(missing.empty() ? "" : Cat("It lacks ", ListNames(missing), ". "), rules.expectation));
  }
  if (!missing.empty()) RefuseColumns("lacks the", missing, rules.expectation);
}

bool SourceReader::PullBatch() {
  batch_offset_ = 0;
  batch_ = nullptr;
  Check<InputError>(source_->ReadNext(&batch_), kSourceFailed);
  if (!batch_) return false;
  if (batch_->schema()->field_names() != source_->schema()->field_names()) {
    throw SchemaMismatchError(
        "A batch of the source has other columns than its schema. Nothing was changed.");
  }
  Check<InputError>(batch_->Validate(), kSourceFailed);
  const int64_t row_bytes =
      1 + (SizeInBytes(batch_->columns()) / std::max<int64_t>(1, batch_->num_rows()));
  slice_rows_ = std::clamp<int64_t>(MemoryLimit() / 3 / row_bytes, 1, 1 << 21);
  return true;
}

std::optional<Arrays> SourceReader::Next() {
  while (!batch_ || batch_offset_ == batch_->num_rows()) {
    CheckInterrupt();
    if (!PullBatch()) {
      progress_.reset();
      if (rows_read_ == 0) CheckTypes();
      return std::nullopt;
    }
  }
  const int64_t rows = std::min(slice_rows_, batch_->num_rows() - batch_offset_);
  const Arrays input = SliceRows(batch_->columns(), batch_offset_, rows);
  Arrays columns(fields_.size());
  const auto convert = [&](size_t i) {
    columns[i] = positions_[i] < 0 ? WriteDefault(fields_[i], rows)
                                   : ConvertInput(input[positions_[i]], fields_[i], rows_read_);
  };
  // Waking the workers costs more than converting a small batch.
  if (rows > 10'000) {
    ParallelFor(columns.size(), convert);
  } else {
    for (size_t i = 0; i < columns.size(); ++i) convert(i);
  }
  batch_offset_ += rows;
  rows_read_ += rows;
  if (progress_) progress_->Advance(rows);
  return columns;
}

// With no rows to judge by, the types decide.
void SourceReader::CheckTypes() const {
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (positions_[i] >= 0)
      ConvertInput(NullArray(source_->schema()->field(positions_[i])->type(), 0), fields_[i], 0);
  }
}

}  // namespace intarsia
