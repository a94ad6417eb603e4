#include "write/partitioner.h"

#include "iceberg/arrow_types.h"
#include "keys/key_sort.h"

namespace intarsia {

ArrayPtr TransformSource(const Schema& schema, int source_id, const Transform& transform,
                         const ColumnLookup& column) {
  const FieldRoute* route = schema.FindRoute(source_id);
  if (route == nullptr || !transform.Accepts(route->field->type)) {
    throw UnsupportedError(Cat("The table is partitioned by ", transform.name(), " of ",
                               schema.DottedName(source_id), ", which cannot be computed, so rows ",
                               "cannot be written to it."));
  }
  return transform.Apply(FollowRoute(column(route->column), *route), route->field->type);
}

std::vector<PartitionRows> SplitByPartition(const Schema& schema, const PartitionSpec& spec,
                                            const ColumnLookup& column, RowIndices rows) {
  if (spec.is_unpartitioned()) return {{Values(spec.fields.size()), std::move(rows)}};
  Arrays results;
  Arrays compared;
  for (const PartitionField& field : spec.fields) {
    const bool is_void = field.transform.kind() == Transform::Kind::kVoid;
    results.push_back(is_void ? nullptr
                              : TransformSource(schema, field.source_id, field.transform, column));
    if (is_void) continue;
    // By their bits, since 0.0 and -0.0 are different partitions.
    const ArrayPtr& result = results.back();
    compared.push_back(field.type().is_floating()
                           ? *result->View(arrow::fixed_size_binary(result->type()->byte_width()))
                           : result);
  }
  ByteDictionary seen;
  const std::vector<uint32_t> codes = CodesOf(*EncodeRows(compared, compared[0]->length()), seen);
  std::vector<PartitionRows> partitions;
  for (RowIndices& group : GroupByCode(codes, seen.size(), rows)) {
    if (group.empty()) continue;
    Values partition;
    for (const ArrayPtr& result : results)
      partition.push_back(result ? ValueAt(*result, group[0]) : Value());
    partitions.push_back({std::move(partition), std::move(group)});
  }
  return partitions;
}

}  // namespace intarsia
