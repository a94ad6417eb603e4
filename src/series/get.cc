#include "series/get.h"

#include <arrow/table.h>

#include "base/progress.h"
#include "base/status.h"
#include "catalog/activity.h"
#include "keys/key_codec.h"
#include "scan/batch_reader.h"
#include "series/label_source.h"

namespace intarsia {
namespace {

Fields KeyToGetBy(const TableState& state, const TableView& view) {
  if (view.schema->fields().empty())
    throw SchemaMismatchError("The table has no columns yet. Append to it first.");
  const Fields key = KeyColumnsIn(view, state.KeyColumns());
  if (key.empty() || std::ranges::any_of(key, &Type::is_nested, &Field::type)) {
    throw SchemaMismatchError(Cat("The table has no key of plain columns to get rows by. Use ",
                                  Call("scan"), " with a filter."));
  }
  return key;
}

Labels LabelsOf(const KeyShape& shape, const Arrays& keys) {
  const auto integers = [&](size_t part) {
    if (part >= shape.moment.size()) return std::vector<int64_t>(part == 0 ? keys[0]->length() : 0);
    const auto values = AsInt64(*keys[shape.entities.size() + part]);
    return std::vector(values->raw_values(), values->raw_values() + values->length());
  };
  return {{keys.begin(), keys.begin() + std::ssize(shape.entities)}, integers(0), integers(1)};
}

[[noreturn]] void RefuseRepeatedKey(const Fields& key, const Arrays& keys, uint32_t row) {
  Values values;
  for (const ArrayPtr& column : keys) values.push_back(ValueAt(*column, row));
  const KeyCodec codec(key);
  throw KeyMatchError(Cat("Several rows of the table have the key ", codec.Describe(values), ". ",
                          Call("scan"), " with a filter gives them all."),
                      "ambiguous_target_key", codec.ToBatch(values));
}

Arrays FindRows(DeleteLoader& deletes, const TableView& view, const KeyShape& shape,
                const Arrays& keys, const Fields& columns) {
  const int64_t count = keys[0]->length();
  const auto whole = RowsWithoutNulls(keys, keys.size());
  const Arrays asked = whole ? TakeRows(keys, *whole) : keys;
  const Labels labels = LabelsOf(shape, asked);
  Lookup lookup(deletes, view, shape, labels, BoundFilter(std::nullopt, *view.schema), 0);
  // Only a time series has a rule for which of such rows counts.
  if (!lookup.tied().empty() && !deletes.state().key())
    RefuseRepeatedKey(shape.fields(), asked, lookup.tied()[0]);
  for (size_t i = 0; FoundRow& row : lookup.found()) {
    if (row.moment != Moment{labels.index[i], labels.sequence.empty() ? 0 : labels.sequence[i]})
      row = {};
    ++i;
  }
  auto [values, places] = lookup.Fetch(columns);
  if (whole) places = Scatter(places, *whole, count);
  for (ArrayPtr& column : values) column = TakeOrNull(column, places);
  return values;
}

}  // namespace

std::shared_ptr<arrow::Table> GetRows(const TableStatePtr& state, const Source& keys,
                                      const GetRowsOptions& options) {
  const Busy busy(*state, Busy::As::kReader);
  const TableView view = ChooseView(*state, {.version = options.version, .tag = options.tag});
  const Fields key = KeyToGetBy(*state, view);
  const KeyShape shape = state->key() ? KeyShape(KeyIn(*state, view)) : KeyShape(key);
  Fields columns = options.columns ? Fields() : view.schema->fields();
  if (options.columns && !options.columns->empty())
    columns = ColumnsNamed(*view.schema, *options.columns, "columns");
  std::erase_if(columns, [&](const Field& field) { return HasField(key, field.id); });

  LabelSource source(keys, "keys", state, view, columns);
  const auto keys_of = [&](const std::vector<BatchPtr>& chunk) {
    Arrays converted;
    for (const Field& field : key) {
      const int place =
          source.PlaceOf(field.name, Cat("The table's key is ", ListNames(NamesOf(key)), "."));
      converted.push_back(source.Converted(chunk, place, field));
    }
    return converted;
  };
  keys_of({});
  DeleteLoader deletes(state);
  Progress progress("Finding rows", "rows");
  const auto next = [&]() -> std::optional<RowStream::Rows> {
    const std::vector<BatchPtr> chunk = source.NextChunk();
    if (chunk.empty()) return std::nullopt;
    Arrays rows = keys_of(chunk);
    std::ranges::move(FindRows(deletes, view, shape, rows, columns), std::back_inserter(rows));
    progress.Advance(rows[0]->length());
    return RowStream::Rows{rows, rows[0]->length()};
  };
  Fields result = Concatenated(key, columns);
  for (Field& field : result) field.required = false;
  return Unwrap(MakeBatchReader(state->root(), result, next)->ToTable());
}

}  // namespace intarsia
