#include "patch/patch_writer.h"

#include <algorithm>
#include <set>
#include "iceberg/metrics.h"
#include "parquet/splicer.h"

namespace intarsia {
namespace {

// Ids for the bases of the columns that the data file has, from the far end of those that a table
// may use, so that no reader takes a base for a column.
std::map<int, int> ChooseBaseIds(const ParquetFile& data, const Fields& assigned,
                                 const Fields& columns) {
  std::set<int> taken;
  VisitFields(columns, [&](const Field& field) { taken.insert(field.id); });
  std::map<int, int> base_ids;
  int next = 2'147'483'447;
  for (const Field& column : assigned) {
    if (!data.FindColumn(column.id)) continue;
    VisitFields({column}, [&](const Field& field) {
      while (taken.contains(next)) --next;
      base_ids[field.id] = next--;
    });
  }
  return base_ids;
}

// `based_on` has the assigned columns by their bases' ids.
GroupChange PatchGroup(const FileReader& data, size_t group, const PatchContent& content,
                       const std::map<int, Field>& based_on) {
  using Kind = GroupChange::Kind;
  auto found = content.cells(group);
  if (!found || found->rows.empty()) return {Kind::kAllRowsDropped};

  const auto cells = std::make_shared<const CellEdits>(*std::move(found));
  const auto values = [&data, &content, &based_on, group, cells](const Field& field) {
    if (const auto column = based_on.find(field.id); column != based_on.end())
      return data.StoredRows(group, column->second, cells->rows);
    if (field.id == DeletePositionField().id) {
      std::vector<int64_t> positions(cells->rows.begin(), cells->rows.end());
      for (int64_t& position : positions) position += data.group(group).first_row;
      return ArrayOf(std::move(positions));
    }
    const auto assigned = std::ranges::find(content.assigned, field.id, &Field::id);
    if (assigned == content.assigned.end()) return TakeRows(data.Column(group, field), cells->rows);
    return cells->values[assigned - content.assigned.begin()];
  };
  return {std::ssize(cells->rows) == data.group(group).rows ? Kind::kCells : Kind::kSomeRowsDropped,
          values};
}

// Readers tell from the metrics which columns a patch holds, so each has an entry, nested or not.
std::vector<ColumnMetrics> CompleteMetrics(std::vector<ColumnMetrics> metrics,
                                           const Fields& columns, const std::string& data_path) {
  std::set<int> listed = {DeletePositionField().id};
  VisitFields(columns, [&](const Field& field) { listed.insert(field.id); });
  std::erase_if(metrics, [&](const ColumnMetrics& one) { return !listed.contains(one.field_id); });
  MetricsPolicy(Schema(0, columns), {{"write.metadata.metrics.default", "truncate(64)"}}, {})
      .Apply(metrics);
  for (const Field& column : columns) {
    if (column.type.is_nested()) metrics.push_back({column.id, /*size_bytes=*/0});
  }
  metrics.push_back({.field_id = DeleteFilePathField().id, .lower = data_path, .upper = data_path});
  std::ranges::sort(metrics, {}, &ColumnMetrics::field_id);
  return metrics;
}

}  // namespace

// A patch is the data file, spliced down to a few columns and rows. So where it covers a whole row
// group, the equality columns and the bases are copied as bytes.
std::optional<DataFile> WritePatch(const FileReader& data, const PatchContent& content,
                                   EncodeOptions encoding, OutputFile& output) {
  Fields partial = content.assigned;
  std::erase_if(partial, [](const Field& field) { return field.type.id == TypeId::kUnknown; });
  const Fields columns = Concatenated(content.equality, partial);

  encoding.delta_field_id = DeletePositionField().id;
  encoding.bloom_filter_columns.clear();
  SplicePlan plan{.may_drop_rows = true, .encoding = std::move(encoding)};
  for (const Field& field : content.equality)
    plan.columns.push_back({field, data.file()->FindColumn(field.id)});
  for (const Field& field : partial) plan.columns.push_back({field});
  Field position = DeletePositionField();
  position.name = "_pos";
  while (std::ranges::count(columns, position.name, &Field::name) > 0) position.name += '_';
  plan.columns.push_back({position});
  const std::map<int, int> base_ids = ChooseBaseIds(*data.file(), partial, columns);
  std::map<int, Field> based_on;
  for (const Field& field : partial) {
    if (!base_ids.contains(field.id)) continue;
    Field base = BaseField(field, base_ids);
    base.name = Cat("_base_", field.id);
    while (std::ranges::count(columns, base.name, &Field::name) > 0) base.name += '_';
    based_on.emplace(base.id, field);
    plan.columns.push_back(
        {.field = base, .source = data.file()->FindColumn(field.id), .source_field = field});
  }
  std::vector<int> id_pairs;
  for (const auto& [id, base_id] : base_ids) id_pairs.insert(id_pairs.end(), {id, base_id});
  plan.change = [&](size_t group) { return PatchGroup(data, group, content, based_on); };
  plan.extras = [&](int64_t) {
    return FooterExtras{{{kEqualityIdsKey, Dump(IdsOf(content.equality))},
                         {kPartialIdsKey, Dump(IdsOf(partial))},
                         {kBaseIdsKey, Dump(id_pairs)}}};
  };

  AssembledFile assembled = Splice(data.file(), plan, output);
  if (assembled.rows == 0) return std::nullopt;
  const DataFile& base = *data.version().data;
  return DataFile{.spec_id = base.spec_id,
                  .partition = base.partition,
                  .record_count = assembled.rows,
                  .size_bytes = assembled.size_bytes,
                  .metrics = CompleteMetrics(std::move(assembled.metrics), columns, base.path),
                  .equality_ids = IdsOf(content.equality)};
}

Fields EqualityColumns(const PatchFile& patch, const Schema& schema) {
  Fields columns;
  for (const int id : patch.equality_ids()) {
    const FieldRoute* route = schema.FindRoute(id);
    if (route == nullptr) {
      throw UnsupportedError(Cat("The patch ", patch.file().path(), " finds its rows by the field ",
                                 id, ", which has been dropped. Run ", Call("fold"),
                                 "; if another engine has moved its rows, ", Call("rollback"),
                                 " to a snapshot from before that first."),
                             patch.file().path());
    }
    columns.push_back(*route->field);
  }
  return columns;
}

PatchContent ContentWithout(const FileReader& data, size_t patch, const Schema& schema,
                            std::function<RowIndices(size_t group)> dropped) {
  const PatchFile& file = data.patches().file(patch);
  const Fields assigned = file.AssignedColumns(schema);
  const auto cells = [&data, patch, assigned, dropped = std::move(dropped)](size_t group) {
    auto all = data.patches().Cells(patch, group, assigned);
    if (!all) return all;
    const RowIndices kept = Without(all->rows, dropped(group));
    return std::optional(all->Only(kept));
  };
  return {EqualityColumns(file, schema), assigned, cells};
}

}  // namespace intarsia
