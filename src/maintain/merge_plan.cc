#include "maintain/merge_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include "write/row_order.h"

namespace intarsia {
namespace {

struct Candidate {
  const FileVersion* version;
  std::vector<ColumnRange> box;  // In each column of the order.
  bool is_dirty = false;         // It is rewritten even alone.
  bool is_chosen = false;
  int64_t band = 0;  // It is merged only with files of the same one.

  int64_t bytes() const { return version->data->size_bytes; }
  bool is_merged() const { return version->data->path.ends_with(kMergedSuffix); }
  // The last column of a time series is its index, which the files of a table follow.
  const ColumnRange& along() const { return box.back(); }
};

bool Intersect(const ColumnRange& a, const ColumnRange& b) {
  return a.lower <= b.upper && b.lower <= a.upper;
}

// Files that were cut from one sorted run share at most a boundary value of the leading column.
bool Overlap(const Candidate& a, const Candidate& b) {
  if (a.box.empty() || b.box.empty() || !std::ranges::equal(a.box, b.box, Intersect)) return false;
  for (size_t i = 0; i < a.box.size(); ++i) {
    const ColumnRange& x = a.box[i];
    const ColumnRange& y = b.box[i];
    if (x.lower != x.upper || y.lower != y.upper) return x.lower < y.upper && y.lower < x.upper;
  }
  return false;
}

// A few late rows do not pay for rewriting a large file; they are merged with their like first.
bool IsWorthSorting(const Candidate& a, const Candidate& b) {
  const bool same_merge = a.is_merged() && b.is_merged() &&
                          a.version->data->snapshot_id == b.version->data->snapshot_id;
  return !same_merge && 4 * std::min(a.bytes(), b.bytes()) >= std::max(a.bytes(), b.bytes()) &&
         Overlap(a, b);
}

std::vector<ColumnRange> BoxOf(const TableState& state, const SortOrder& order,
                               const FileVersion& version) {
  std::vector<ColumnRange> box;
  for (const SortField& field : order.fields) {
    box.push_back(RangesOf(state, version)(field.source_id,
                                           state.schema().FindRoute(field.source_id)->field->type));
    if (IsNull(box.back().lower) || IsNull(box.back().upper)) return {};
  }
  return box;
}

// All small files that were never merged; and with them the others, up to the largest that is at
// most twice the sum of those below it. So a row's file grows by half each time that it is
// rewritten.
void ChooseSmallFiles(std::vector<Candidate>& files, int64_t target_bytes, NewestFiles newest) {
  std::vector<Candidate*> small;
  for (Candidate& file : files) {
    if (file.bytes() < target_bytes / 2) small.push_back(&file);
  }
  const auto is_settled = [](const Candidate* file) {
    return file->is_merged() && !file->is_dirty;
  };
  std::ranges::stable_sort(
      small, {}, [&](const Candidate* file) { return std::pair(is_settled(file), file->bytes()); });
  // Files that were kept small have to grow as they age.
  if (small.empty() || (is_settled(small[0]) && newest == NewestFiles::kMerge)) return;
  size_t count = 0;
  int64_t sum = 0;
  for (size_t i = 0; i < small.size(); sum += small[i++]->bytes()) {
    if (!is_settled(small[i]) || small[i]->bytes() <= 2 * sum) count = i + 1;
  }
  for (size_t i = 0; i < count; ++i) small[i]->is_chosen = true;
}

// Chooses files that overlap, and returns for each file the last one that must stay with it.
std::vector<size_t> ChooseOverlapping(std::vector<Candidate>& files) {
  std::vector<size_t> reach(files.size());
  std::iota(reach.begin(), reach.end(), 0);
  for (size_t i = 0; i < files.size(); ++i) {
    for (size_t j = i + 1; j < files.size() && !files[i].box.empty() &&
                           files[j].along().lower <= files[i].along().upper;
         ++j) {
      if (!IsWorthSorting(files[i], files[j])) continue;
      files[i].is_chosen = files[j].is_chosen = true;
      reach[i] = j;
    }
  }
  return reach;
}

// Neighbours go together, up to the target size, so that files keep to short spans of the index.
void PlanPartition(std::vector<Candidate> files, int64_t target_bytes, NewestFiles newest,
                   std::vector<FileVersions>& groups) {
  std::ranges::stable_sort(files, {}, [](const Candidate& file) {
    return file.box.empty() ? Value() : file.along().lower;
  });
  ChooseSmallFiles(files, target_bytes, newest);
  const std::vector<size_t> reach = ChooseOverlapping(files);

  FileVersions group;
  int64_t bytes = 0;
  bool is_dirty = false;
  const auto close = [&] {
    if (group.size() > 1 || is_dirty) groups.push_back(group);
    group.clear();
    bytes = 0;
    is_dirty = false;
  };
  for (size_t i = 0, tied_until = 0; i < files.size(); ++i) {
    if (!files[i].is_chosen && !files[i].is_dirty) continue;
    if (i > tied_until && bytes + files[i].bytes() > target_bytes) close();
    group.push_back(*files[i].version);
    bytes += files[i].bytes();
    is_dirty = is_dirty || files[i].is_dirty;
    tied_until = std::max(tied_until, reach[i]);
  }
  close();
}

// From the newest rows back, each band is twice as large as the one before. A file that would fill
// its own waits alone.
void AssignBands(std::vector<Candidate>& files, int64_t target_bytes) {
  std::ranges::stable_sort(files, std::greater(), [](const Candidate& file) {
    return file.box.empty() ? Value() : file.along().upper;
  });
  int64_t band_bytes = 256 << 10;
  int64_t newer_bytes = 0;
  int64_t lone_files = 0;
  for (Candidate& file : files) {
    while (newer_bytes >= 2 * band_bytes && band_bytes < target_bytes) band_bytes *= 2;
    file.band =
        file.bytes() >= band_bytes && band_bytes < target_bytes ? -++lone_files : band_bytes;
    newer_bytes += file.bytes();
  }
}

}  // namespace

bool IsUnsorted(const TableState& state, const DataFile& file) {
  const int id = OrderToWrite(state).id;
  return id != 0 && file.sort_order_id != id;
}

std::vector<FileVersions> PlanMerges(const TableState& state, const FileVersions& versions,
                                     int64_t target_bytes, NewestFiles newest) {
  SortOrder order = OrderToWrite(state);
  // Beyond a time series, only the leading column says where a file lies.
  if (!state.key() && !order.fields.empty())
    order.fields.resize(order.fields[0].transform.kind() == Transform::Kind::kBucket ? 0 : 1);
  if (state.key() && !state.awaits_schema()) order.fields.resize(state.key()->index_place() + 1);
  std::vector<Candidate> all;
  for (const FileVersion& version : versions) {
    const bool is_dirty =
        !version.deletes.empty() || (order.id != 0 && version.data->sort_order_id != order.id);
    all.push_back({&version, BoxOf(state, order, version), is_dirty});
  }
  if (!state.key()) newest = NewestFiles::kMerge;
  if (newest == NewestFiles::kKeepSmall) AssignBands(all, target_bytes);
  std::map<std::pair<std::string, int64_t>, std::vector<Candidate>> partitions;
  for (Candidate& file : all)
    partitions[{file.version->data->PartitionKey(), file.band}].push_back(std::move(file));
  std::vector<FileVersions> groups;
  for (auto& [partition, files] : partitions)
    PlanPartition(std::move(files), target_bytes, newest, groups);
  return groups;
}

}  // namespace intarsia
