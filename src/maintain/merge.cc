#include "maintain/merge.h"

#include <algorithm>
#include "base/parallel.h"
#include "base/settings.h"
#include "base/short_bytes.h"
#include "base/spill.h"
#include "iceberg/arrow_types.h"
#include "series/ordered_scan.h"
#include "write/rewriter.h"
#include "write/row_order.h"
#include "write/table_writer.h"

namespace intarsia {
namespace {

// Rows that do not fit in memory are cut into ranges by a sample, and each range is sorted alone.
constexpr int64_t kSamplesPerRange = 32;

class Merger {
 public:
  Merger(const TableState& state, const WriteSettings& settings, StagedFiles& staged)
      : state_(state),
        order_(OrderToWrite(state)),
        lineage_(state.metadata().format_version >= 3
                     ? Fields{RowIdField(), LastUpdatedSequenceField()}
                     : Fields()),
        fields_(Concatenated(WritableFields(state.schema().fields()), lineage_)),
        range_bytes_(MemoryLimit() / 6),
        writer_(state, staged, settings, 4 * range_bytes_, lineage_) {}

  DataFiles Run(FileVersions versions, DeleteLoader& deletes) {
    state_.key() ? MergeSeries(std::move(versions), deletes)
                 : SortFiles(std::move(versions), deletes);
    return FilesOf(writer_.Finish());
  }

 private:
  void MergeSeries(FileVersions versions, DeleteLoader& deletes) {
    const GroupReading reading{
        KeyShape(*state_.key()), {}, std::make_shared<BoundFilter>(std::nullopt, state_.schema())};
    OrderedScan scan(std::move(versions), deletes, reading, fields_, RowsToRewrite);
    writer_.ExpectSortedRows();
    while (auto rows = scan.Next()) WriteInOrder(std::move(rows->columns));
  }

  void WriteInOrder(Arrays rows) {
    unwritten_bytes_ += BytesToSort(rows);
    writer_.Add(std::move(rows));
    if (unwritten_bytes_ < range_bytes_) return;
    writer_.Continue();
    unwritten_bytes_ = 0;
  }

  // For a table that is no time series. The sort is stable, so the newer of two rows stays the
  // later.
  void SortFiles(FileVersions versions, DeleteLoader& deletes) {
    std::ranges::stable_sort(
        versions, {}, [](const FileVersion& version) { return version.data->sequence_number; });
    for (const FileVersion& version : versions) {
      const FileReader reader(version, deletes);
      for (size_t group = 0; group < reader.group_count(); ++group)
        Hold(RowsToRewrite(reader, group, fields_));
    }
    if (samples_.size() > kSamplesPerRange) return WriteByRange();
    for (size_t batch = 0; batch < rows_.size(); ++batch)
      order_.fields.empty() ? WriteInOrder(rows_.Read(batch)) : writer_.Add(rows_.Read(batch));
  }

  static int64_t BytesToSort(const Arrays& rows) {
    return SizeInBytes(rows) + (24 * rows[0]->length());
  }

  void Hold(Arrays rows) {
    const int64_t count = rows[0]->length();
    const int64_t step = range_bytes_ / kSamplesPerRange;
    unsampled_bytes_ += BytesToSort(rows);
    for (; count > 0 && unsampled_bytes_ >= step && !order_.fields.empty();
         unsampled_bytes_ -= step) {
      const auto row = static_cast<uint32_t>(MixBits(samples_.size(), 1) % count);
      Arrays& sample = samples_.emplace_back();
      for (const SortField& field : order_.fields)
        sample.push_back(TakeRows(rows[ColumnOf(field)], {&row, 1}));
    }
    if (count > 0) rows_.Add(std::move(rows));
  }

  size_t ColumnOf(const SortField& field) const {
    return state_.schema().FindRoute(field.source_id)->column;
  }

  // `keys` has a column for each field of the order.
  RowIndices Sort(const Arrays& keys) const {
    const auto column = [&](size_t i) {
      return keys[std::ranges::find(order_.fields, i,
                                    [&](const SortField& field) { return ColumnOf(field); }) -
                  order_.fields.begin()];
    };
    return SortRows(state_, order_, column, keys[0]->length()).order;
  }

  // Sorting a batch together with the splitters shows the range of each of its rows.
  void Distribute(const Arrays& rows, const Arrays& splitters, Spill& ranges) const {
    Arrays keys;
    for (const SortField& field : order_.fields) keys.push_back(rows[ColumnOf(field)]);
    const auto splitter_count = static_cast<uint32_t>(splitters[0]->length());
    std::vector<RowIndices> parts(1);
    for (const uint32_t row : Sort(ConcatenateColumns({splitters, keys}))) {
      if (row < splitter_count) {
        parts.emplace_back();
      } else {
        parts.back().push_back(row - splitter_count);
      }
    }
    ParallelFor(parts.size(), [&](size_t range) {
      if (!parts[range].empty())
        ranges.Add(static_cast<int64_t>(range), TakeRows(rows, parts[range]));
    });
  }

  void WriteByRange() {
    const Arrays sample = ConcatenateColumns(std::move(samples_));
    const RowIndices sorted = Sort(sample);
    RowIndices cuts;
    for (size_t i = kSamplesPerRange; i < sorted.size(); i += kSamplesPerRange)
      cuts.push_back(sorted[i]);
    const Arrays splitters = TakeRows(sample, cuts);

    Spill ranges;
    for (size_t batch = 0; batch < rows_.size(); ++batch)
      Distribute(rows_.Read(batch), splitters, ranges);
    for (int64_t range = 0; range <= std::ssize(cuts); ++range) {
      for (size_t batch = 0; batch < ranges.BatchCount(range); ++batch)
        writer_.Add(ranges.Read(range, batch));
      writer_.Continue();
    }
  }

  const TableState& state_;
  const SortOrder order_;
  const Fields lineage_;
  const Fields fields_;
  const int64_t range_bytes_;
  TableWriter writer_;
  KeptBatches rows_;
  std::vector<Arrays> samples_;
  int64_t unsampled_bytes_ = 0;
  int64_t unwritten_bytes_ = 0;
};

}  // namespace

FileVersions MergeableFiles(const TableState& state, FileVersions versions) {
  const Fields supported = SupportedFields(state.schema().fields());
  if (supported.size() == state.schema().fields().size()) return versions;
  Fields others = state.schema().fields();
  std::erase_if(others, [&](const Field& field) { return HasField(supported, field.id); });
  std::erase_if(versions, [&](const FileVersion& version) {
    CheckInterrupt();
    const ParquetFilePtr file = OpenParquet(state, *version.data);
    return std::ranges::any_of(others, [&](const Field& field) {
      return field.required || file->FindColumn(field.id) ||
             !version.NarrowedTo({field}).patches.empty();
    });
  });
  return versions;
}

FileChanges MergeFiles(const FileVersions& versions, DeleteLoader& deletes,
                       const WriteSettings& settings, StagedFiles& staged) {
  return {.added = Merger(deletes.state(), settings, staged).Run(versions, deletes),
          .removed = versions};
}

}  // namespace intarsia
