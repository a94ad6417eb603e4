#include "parquet/extension.h"

#include <algorithm>

#include "parquet/format.h"

namespace intarsia {
namespace {

// Where the chunks of some columns lie.
struct Layout {
  int64_t end = 0;
  int64_t used_bytes = std::ssize(pq::kMagic);  // Before the end.
  // For each row group: its first chunk's offset, and the size of its chunks before the end.
  std::vector<ByteRange> groups;

  Layout(const ParquetFile& file, const std::vector<bool>& counts) {
    std::vector<ByteRange> filters;
    std::vector<std::pair<size_t, ByteRange>> others;
    for (size_t group = 0; group < file.groups().size(); ++group) {
      ByteRange& whole = groups.emplace_back();
      for (size_t column = 0; column < counts.size(); ++column) {
        const SchemaNode& node = file.columns()[column];
        for (size_t leaf = node.first_leaf; leaf < node.first_leaf + node.leaf_count; ++leaf) {
          const ThriftStruct metadata = file.ColumnMetadata(group, leaf);
          const ByteRange chunk = ChunkExtent(metadata);
          file.CheckRange(chunk);
          if (leaf == 0) whole.offset = chunk.offset;
          if (!counts[column]) {
            others.emplace_back(group, chunk);
            continue;
          }
          whole.length += chunk.length;
          end = std::max(end, chunk.offset + chunk.length);
          used_bytes += chunk.length;
          if (const auto offset = metadata.Integer(pq::column::kBloomOffset))
            filters.push_back({*offset, metadata.Integer(pq::column::kBloomLength).value_or(0)});
        }
      }
    }
    for (const auto& [group, chunk] : others) {
      if (chunk.offset < end) groups[group].length += chunk.length;
    }
    for (const ByteRange& filter : filters) {
      if (filter.offset > 0 && filter.length > 0 && filter.length <= end - filter.offset)
        used_bytes += filter.length;
    }
  }

  int64_t unused_bytes() const { return std::max<int64_t>(0, end - used_bytes); }
};

}  // namespace

std::optional<Body> BodyToKeep(const ParquetFile& file, const std::vector<bool>& stays) {
  if (!stays.at(0)) return std::nullopt;
  const Layout layout(file, stays);
  // A group grows by no more than the file does, so a midpoint inside the body stays in the file.
  const auto is_safe = [&](const ByteRange& group) {
    return MidpointOf(group.offset, group.length) <= layout.end;
  };
  if (4 * layout.unused_bytes() > layout.end || !std::ranges::all_of(layout.groups, is_safe) ||
      !std::ranges::is_sorted(layout.groups, {}, &ByteRange::offset))
    return std::nullopt;
  return Body{layout.end, layout.unused_bytes() > 0};
}

int64_t DeadBytesOf(const ParquetFile& file) {
  return WhileReading("Parquet file", file.path(), [&] {
    return Layout(file, std::vector(file.columns().size(), true)).unused_bytes();
  });
}

}  // namespace intarsia
