#include "parquet/splicer.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/parallel.h"
#include "iceberg/arrow_types.h"
#include "parquet/format.h"

namespace intarsia {
namespace {

using Use = SpliceColumn::Use;

// The logical type says more than the converted one only for times and UUIDs.
std::string AnnotationOf(const ThriftStruct& element) {
  const ThriftStruct logical = element.Struct(pq::element::kLogicalType);
  if (logical.Has(pq::logical::kTime) || logical.Has(pq::logical::kTimestamp) ||
      logical.Has(pq::logical::kUuid)) {
    return logical.Encode();
  }
  const int64_t converted = element.Integer(pq::element::kConvertedType).value_or(-1);
  if (converted == pq::converted::kMapKeyValue) return "-1";
  if (converted != pq::converted::kDecimal) return std::to_string(converted);
  return Cat(element.Integer(pq::element::kPrecision).value_or(0), ".",
             element.Integer(pq::element::kScale).value_or(0));
}

// Whether chunks of both can stand in one column.
bool SameLayout(const SchemaNode& a, const SchemaNode& b) {
  const auto same = [&](int id) { return a.element.Integer(id) == b.element.Integer(id); };
  const bool is_fixed = a.element.Integer(pq::element::kType) == pq::physical::kFixed;
  return same(pq::element::kType) && same(pq::element::kRepetition) &&
         a.field_id() == b.field_id() && (!is_fixed || same(pq::element::kLength)) &&
         AnnotationOf(a.element) == AnnotationOf(b.element) &&
         std::ranges::equal(a.children, b.children, [](const SchemaNode& x, const SchemaNode& y) {
           return x.name() == y.name() && SameLayout(x, y);
         });
}

ColumnChunks EmptyColumn(const Field& field) {
  return EncodeColumn(field, NullArray(StoredType(field.type), 0), {});
}

class Splicer {
 public:
  Splicer(ParquetFilePtr source, const SplicePlan& plan)
      : source_(std::move(source)), plan_(plan), uses_(plan.columns.size()) {
    ParallelFor(uses_.size(), [&](size_t i) { uses_[i] = Settle(plan.columns[i]); });
  }

  std::optional<Body> FindBody() const {
    if (plan_.may_drop_rows || plan_.columns.at(0).source != 0) return std::nullopt;
    std::vector<bool> stays(source_->columns().size());
    size_t remaining = 0;
    for (size_t i = 0; i < uses_.size(); ++i) {
      const SpliceColumn& column = plan_.columns[i];
      if (source_->FindColumn(column.field.id)) ++remaining;
      if (uses_[i] == Use::kKept) stays[column.source.value()] = true;
    }
    return remaining == stays.size() ? BodyToKeep(*source_, stays) : std::nullopt;
  }

  AssembledFile Run(OutputFile& target, int64_t body_bytes) const {
    Fields fields;
    for (const SpliceColumn& column : plan_.columns) fields.push_back(column.field);
    FileAssembler assembler(target, fields, source_, body_bytes);
    bool has_rows = false;
    ParallelOrdered(
        source_->groups().size(), (ThreadCount() + 1) / 2,
        [&](size_t group) { return Prepare(group); },
        [&](size_t group, const std::vector<ColumnChunks>& columns) {
          if (!columns.empty()) assembler.AddRowGroup(columns, SortingOf(group));
          has_rows = has_rows || !columns.empty();
        });
    if (!has_rows) return {};
    AssembledFile result = assembler.Finish(
        source_.get(), plan_.extras ? plan_.extras(assembler.rows()) : FooterExtras());
    KeepOldMetrics(result.metrics);
    return result;
  }

 private:
  bool Changes(Use use) const { return use != Use::kKept || plan_.may_drop_rows; }

  Use Settle(const SpliceColumn& column) const {
    if (!column.source || column.use == Use::kReplaced || source_->has_defective_writer()) {
      return Use::kReplaced;
    }
    // The new file has ids, and some readers find none in the older forms of a list.
    const bool gets_ids_inside = !source_->has_own_ids() && column.field.type.is_nested();
    if (!Changes(column.use) && !gets_ids_inside) return Use::kKept;
    const SchemaNode& theirs = source_->columns()[*column.source];
    const ColumnChunks ours = EmptyColumn(column.source_field.value_or(column.field));
    if (!SameLayout(theirs, ours.node())) return Use::kReplaced;
    for (size_t leaf = 0; leaf < theirs.leaf_count; ++leaf) {
      const std::string_view order = source_->ColumnOrder(theirs.first_leaf + leaf);
      if (!order.empty() && order != ours.file->ColumnOrder(leaf)) return Use::kReplaced;
    }
    return column.use;
  }

  ColumnChunks Copied(size_t group, size_t i) const {
    const SpliceColumn& column = plan_.columns[i];
    ColumnChunks chunks{source_, group, *column.source};
    if (column.source_field) {
      chunks.layout = EmptyColumn(column.field).file;
      return chunks;
    }
    if (Changes(uses_[i])) chunks.metrics = ChunkMetrics(*source_, group, column.field);
    // What the footer leaves out may follow from the old file as a whole.
    for (ColumnMetrics& metrics : chunks.metrics) {
      const ColumnMetrics* old = FindMetrics(plan_.metrics, metrics.field_id);
      if (old == nullptr || metrics.value_count < 0) continue;
      if (old->nan_count == 0) metrics.nan_count = 0;
      if (old->null_count == 0) metrics.null_count = 0;
    }
    return chunks;
  }

  std::vector<ColumnChunks> Prepare(size_t group) const {
    using Kind = GroupChange::Kind;
    const GroupChange change = plan_.change(group);
    if (change.kind == Kind::kAllRowsDropped) return {};
    std::vector<ColumnChunks> columns(uses_.size());
    std::vector<size_t> encoded;
    for (size_t i = 0; i < uses_.size(); ++i) {
      if (uses_[i] == Use::kReplaced || change.kind == Kind::kSomeRowsDropped ||
          (uses_[i] == Use::kEdited && change.kind == Kind::kCells)) {
        encoded.push_back(i);
      } else {
        columns[i] = Copied(group, i);
      }
    }
    ParallelFor(encoded.size(), [&](size_t task) {
      const Field& field = plan_.columns[encoded[task]].field;
      columns[encoded[task]] = EncodeColumn(field, change.values(field), plan_.encoding);
    });
    return columns;
  }

  // The old order holds up to the first column that is gone or changed.
  std::vector<SortedColumn> SortingOf(size_t group) const {
    std::vector<SortedColumn> sorting;
    for (const std::string_view bytes :
         source_->groups()[group].entry.List(pq::group::kSortingColumns)) {
      const ThriftStruct entry(bytes);
      const auto found = std::ranges::find_if(plan_.columns, [&](const SpliceColumn& column) {
        if (!column.source || column.use != Use::kKept) return false;
        const SchemaNode& node = source_->columns()[*column.source];
        return node.children.empty() &&
               std::cmp_equal(node.first_leaf, entry.RequiredInteger(pq::sorting::kLeaf));
      });
      if (found == plan_.columns.end()) break;
      sorting.push_back({static_cast<size_t>(found - plan_.columns.begin()),
                         entry.Flag(pq::sorting::kDescending),
                         entry.Flag(pq::sorting::kNullsFirst)});
    }
    return sorting;
  }

  void KeepOldMetrics(std::vector<ColumnMetrics>& metrics) const {
    const auto keep = [&](const Field& field) {
      if (const ColumnMetrics* old = FindMetrics(plan_.metrics, field.id)) metrics.push_back(*old);
    };
    for (size_t i = 0; i < uses_.size(); ++i) {
      if (Changes(uses_[i])) continue;
      keep(plan_.columns[i].field);
      VisitFields(plan_.columns[i].field.type.fields, keep);
    }
    std::ranges::sort(metrics, {}, &ColumnMetrics::field_id);
  }

  ParquetFilePtr source_;
  const SplicePlan& plan_;
  std::vector<Use> uses_;
};

}  // namespace

AssembledFile Splice(const ParquetFilePtr& source, const SplicePlan& plan, OutputFile& target,
                     int64_t body_bytes) {
  return WhileReading("Parquet file", source->path(),
                      [&] { return Splicer(source, plan).Run(target, body_bytes); });
}

std::optional<Body> BodyOf(const ParquetFilePtr& source, const SplicePlan& plan) {
  return WhileReading("Parquet file", source->path(),
                      [&] { return Splicer(source, plan).FindBody(); });
}

}  // namespace intarsia
