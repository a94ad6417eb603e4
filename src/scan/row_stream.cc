#include "scan/row_stream.h"

#include "base/parallel.h"
#include "base/settings.h"
#include "parquet/format.h"
#include "storage/requests.h"

namespace intarsia {

RowStream::RowStream(TableStatePtr state, FileVersions versions, Fields columns,
                     std::shared_ptr<const BoundFilter> filter)
    : deletes_(std::move(state)),
      versions_(std::move(versions)),
      columns_(std::move(columns)),
      filter_(std::move(filter)),
      fetches_ahead_(deletes_.state().storage().traits().has_round_trips),
      wave_size_(fetches_ahead_ ? 4 : 1) {}

std::optional<RowStream::Rows> RowStream::Next() {
  while (ready_.empty()) {
    while (units_.size() < wave_size_ && next_file_ < versions_.size()) OpenMoreFiles();
    if (units_.empty()) return std::nullopt;
    ReadWave();
  }
  Rows rows = std::move(ready_.front());
  ready_.pop_front();
  return rows;
}

void RowStream::OpenMoreFiles() {
  std::vector<std::vector<Unit>> opened(std::min(
      {fetches_ahead_ ? wave_size_ : ThreadCount(), wave_size_, versions_.size() - next_file_}));
  ForEachRequest(deletes_.state().storage(), opened.size(), [&](size_t i) {
    const auto reader = std::make_shared<const FileReader>(versions_[next_file_ + i], deletes_);
    for (size_t group = 0; group < reader->group_count(); ++group) {
      if (filter_->predicate().MayMatch(reader->Ranges(group)))
        opened[i].push_back({reader, group});
    }
    if (!opened[i].empty()) OpenPatches(*reader);
  });
  next_file_ += opened.size();
  for (const auto& units : opened) units_.insert(units_.end(), units.begin(), units.end());
}

// All at once, or the readers of the file's row groups would queue for each in turn.
void RowStream::OpenPatches(const FileReader& reader) const {
  const Patches& patches = reader.version().patches;
  ForEachRequest(deletes_.state().storage(), patches.size(), [&](size_t i) {
    const auto is_set = [&](const Field& field) { return patches[i].Assigns(field.id); };
    if (std::ranges::any_of(columns_, is_set) || std::ranges::any_of(filter_->columns(), is_set))
      reader.patches().file(i);
  });
}

int64_t RowStream::EstimateBytes(const Unit& unit) const {
  const RowGroup& group = unit.reader->group(unit.group);
  const int64_t all_columns = std::max<int64_t>(1, std::ssize(unit.reader->file()->columns()));
  const int64_t column_bytes =
      group.entry.Integer(pq::group::kUncompressedSize).value_or(0) / all_columns;
  return std::ssize(columns_) * std::clamp<int64_t>(column_bytes, 8 * group.rows, int64_t{1} << 40);
}

void RowStream::ReadWave() {
  constexpr size_t kCachedBytes = 2 << 20;
  size_t count = 1;
  for (int64_t bytes = EstimateBytes(units_[0]); count < std::min(wave_size_, units_.size());
       ++count) {
    bytes += EstimateBytes(units_[count]);
    if (bytes > MemoryLimit() / 8) break;
    // The next wave then reuses this one's memory, which is cheaper than touching more.
    if (!fetches_ahead_ && count % ThreadCount() == 0 &&
        std::cmp_greater(bytes, kCachedBytes * ThreadCount()))
      break;
  }
  std::vector<Prefetched> chunks(fetches_ahead_ ? count : 0);
  ForEachRequest(deletes_.state().storage(), chunks.size(), [&](size_t i) {
    const auto& [reader, group] = units_[i];
    // The other columns are not needed if the filter leaves no row.
    const bool takes_all = filter_->predicate().MatchesAll(reader->Ranges(group));
    chunks[i] = reader->Prefetch(group, takes_all ? columns_ : filter_->columns());
  });
  std::vector<Rows> wave(count);
  ParallelFor(count, [&](size_t i) { wave[i] = Read(units_[i]); });
  for (Rows& rows : wave) {
    if (rows.count > 0) ready_.push_back(std::move(rows));
    units_.pop_front();
  }
  // Waves start small, since many readers stop after a few rows.
  wave_size_ =
      std::min(2 * wave_size_, std::max<size_t>(8 * ThreadCount(), fetches_ahead_ ? 32 : 0));
}

RowStream::Rows RowStream::Read(const Unit& unit) const {
  const FileReader::Selection selection = unit.reader->Select(unit.group, *filter_);
  const auto& rows = selection.rows;
  Rows result{Arrays(columns_.size()),
              rows ? std::ssize(*rows) : unit.reader->group(unit.group).rows};
  if (result.count == 0) return result;
  const Prefetched chunks = unit.reader->Prefetch(unit.group, columns_);
  ParallelFor(columns_.size(), [&](size_t i) {
    const Fields& read = filter_->columns();
    const auto at =
        static_cast<size_t>(std::ranges::find(read, columns_[i].id, &Field::id) - read.begin());
    const ArrayPtr whole =
        at < selection.filter_columns.size()
            ? selection.filter_columns[at]
            : unit.reader->Column(unit.group, columns_[i], rows ? &*rows : nullptr);
    result.columns[i] = rows ? TakeRows(whole, *rows) : whole;
  });
  return result;
}

}  // namespace intarsia
