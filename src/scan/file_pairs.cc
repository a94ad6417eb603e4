#include "scan/file_pairs.h"

#include <algorithm>
#include <map>
#include "base/parallel.h"
#include "parquet/format.h"

namespace intarsia {
namespace {

bool HasSameIds(const SchemaNode& a, const SchemaNode& b) {
  return a.field_id() == b.field_id() &&
         a.element.Integer(pq::element::kType) == b.element.Integer(pq::element::kType) &&
         std::ranges::equal(a.children, b.children, HasSameIds);
}

bool HasSameChunks(const ParquetFile& a, const ParquetFile& b, size_t group, int field_id) {
  const auto in_a = a.FindColumn(field_id);
  const auto in_b = b.FindColumn(field_id);
  if (!in_a || !in_b) return !in_a && !in_b;
  const SchemaNode& x = a.columns()[*in_a];
  const SchemaNode& y = b.columns()[*in_b];
  if (!HasSameIds(x, y)) return false;
  for (size_t leaf = 0; leaf < x.leaf_count; ++leaf) {
    const auto extent = [&](const ParquetFile& file, const SchemaNode& node) {
      return WhileReading("Parquet file", file.path(), [&] {
        const ByteRange range = ChunkExtent(file.ColumnMetadata(group, node.first_leaf + leaf));
        file.CheckRange(range);
        return range;
      });
    };
    const ByteRange first = extent(a, x);
    const ByteRange second = extent(b, y);
    if (first.length != second.length || a.Read(first) != b.Read(second)) return false;
  }
  return true;
}

// Equal for a file and its splice, and seldom for any other.
std::string Likeness(const DataFile& file, const Fields& key) {
  std::string text = Cat(file.record_count, "/", file.PartitionKey());
  for (const Field& field : key) {
    if (const ColumnMetrics* metrics = file.FindMetrics(field.id))
      text += Cat("/", metrics->lower.value_or(""), "/", metrics->upper.value_or(""));
  }
  return text;
}

bool HasSameKeys(const FileReader& a, const FileReader& b, const Fields& key) {
  if (a.group_count() != b.group_count()) return false;
  for (size_t group = 0; group < a.group_count(); ++group) {
    const auto is_same = [&](const Field& field) { return HasSameColumn(a, b, group, field); };
    if (a.group(group).rows != b.group(group).rows || !std::ranges::all_of(key, is_same))
      return false;
  }
  return true;
}

}  // namespace

bool HasSameColumn(const FileReader& a, const FileReader& b, size_t group, const Field& column) {
  const auto patches_of = [&](const FileReader& reader) {
    std::vector<std::string> paths;
    for (const Patch& patch : reader.version().patches) {
      if (patch.Assigns(column.id)) paths.push_back(patch.file->path);
    }
    return paths;
  };
  return patches_of(a) == patches_of(b) && (a.version().data->path == b.version().data->path ||
                                            HasSameChunks(*a.file(), *b.file(), group, column.id));
}

std::vector<std::pair<size_t, size_t>> PairFiles(const FileVersions& olds, const FileVersions& news,
                                                 const Fields& key, DeleteLoader& deletes) {
  std::vector<std::pair<size_t, size_t>> pairs;
  std::map<std::string, size_t> unpaired;
  for (size_t i = 0; i < olds.size(); ++i) unpaired[olds[i].data->path] = i;
  std::vector<size_t> new_files;
  for (size_t i = 0; i < news.size(); ++i) {
    if (const auto same = unpaired.extract(news[i].data->path)) {
      pairs.emplace_back(same.mapped(), i);
    } else {
      new_files.push_back(i);
    }
  }
  if (key.empty()) return pairs;

  std::map<std::string, size_t> by_likeness;
  for (const auto& [path, i] : unpaired) by_likeness[Likeness(*olds[i].data, key)] = i;
  for (const size_t i : new_files) {
    CheckInterrupt();
    const auto like = by_likeness.extract(Likeness(*news[i].data, key));
    if (like &&
        HasSameKeys(FileReader(olds[like.mapped()], deletes), FileReader(news[i], deletes), key))
      pairs.emplace_back(like.mapped(), i);
  }
  return pairs;
}

}  // namespace intarsia
