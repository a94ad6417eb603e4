// The values and the readers of manifest.h.
#include <algorithm>

#include "iceberg/avro.h"
#include "iceberg/manifest.h"

namespace intarsia {
namespace {

// Far above any real number of rows or bytes, and low enough that sums do not overflow.
constexpr int64_t kMaxCount = int64_t{1} << 53;

int64_t CheckedCount(int64_t count) {
  if (count > kMaxCount) throw Malformed("a count of rows or bytes passes 2^53");
  return std::max(count, kUnknownCount);
}

// Gathers the six maps of a file into one list. Writers give ids in no particular order.
class MetricsCollector {
 public:
  template <typename ReadValue>
  void ReadMap(AvroDecoder& in, const AvroType& map, ReadValue&& read_value) {
    in.IntMap(map, [&](int field_id, const AvroType& type) { read_value(Find(field_id), type); });
  }

  std::vector<ColumnMetrics> Finish() {
    std::vector<ColumnMetrics> sorted = std::move(columns_);
    if (!std::ranges::is_sorted(sorted, {}, &ColumnMetrics::field_id)) {
      std::ranges::sort(sorted, {}, &ColumnMetrics::field_id);
    }
    columns_.clear();
    columns_.reserve(sorted.size());
    return sorted;
  }

 private:
  ColumnMetrics& Find(int field_id) {
    const auto index = static_cast<size_t>(field_id);
    if (index < kDenseIds && index >= dense_slots_.size()) dense_slots_.resize(2 * (index + 1));
    // Slots are left over from earlier files, so each is checked rather than cleared.
    size_t& slot = index < kDenseIds ? dense_slots_[index] : other_slots_[field_id];
    if (slot >= columns_.size() || columns_[slot].field_id != field_id) {
      slot = columns_.size();
      if (slot == kMaxMetrics) throw Malformed("a file has metrics for over a million columns");
      columns_.push_back({field_id});
    }
    return columns_[slot];
  }

  std::vector<ColumnMetrics> columns_;
  static constexpr size_t kMaxMetrics = 1 << 20;
  static constexpr size_t kDenseIds = 1 << 17;
  std::vector<size_t> dense_slots_;
  std::unordered_map<int, size_t> other_slots_;
};

class EntryReader {
 public:
  EntryReader(const ManifestFile& manifest, const PartitionSpec& spec)
      : manifest_(manifest), spec_(spec), next_row_id_(manifest.first_row_id) {
    for (const PartitionField& field : spec.fields) partition_types_.push_back(field.type());
  }

  ManifestEntry Read(AvroDecoder& in, const AvroType& schema) {
    auto file = std::make_shared<DataFile>();
    int64_t status = -1;
    in.Record(schema, [&](int id, const AvroType& type) {
      if (id == 2) return ReadFile(in, type, *file);
      if (id < 0 || id > 4) return in.Skip(type);
      const int64_t value = in.Long(type);
      if (id == 0) status = value;
      if (id == 1) file->snapshot_id = value;
      if (id == 3) file->sequence_number = value;
      if (id == 4) file->file_sequence_number = value;
    });
    if (status < 0 || status > 2 || file->path.empty() || file->record_count < 0) {
      throw Malformed("an entry lacks its status, path or row count");
    }
    if ((file->content != Content::kData) != manifest_.holds_deletes) {
      throw Malformed("it mixes data and delete files");
    }
    rows_ = CheckedCount(rows_ + file->record_count);
    size_bytes_ = CheckedCount(size_bytes_ + file->size_bytes);
    Inherit(static_cast<EntryStatus>(status), *file);
    return {static_cast<EntryStatus>(status), std::move(file)};
  }

 private:
  void Inherit(EntryStatus status, DataFile& file) {
    if (!file.snapshot_id) file.snapshot_id = manifest_.added_snapshot_id;
    if (status == EntryStatus::kAdded || manifest_.sequence_number == 0) {
      if (!file.sequence_number) file.sequence_number = manifest_.sequence_number;
      if (!file.file_sequence_number) file.file_sequence_number = manifest_.sequence_number;
    }
    if (status == EntryStatus::kDeleted) return;
    if (!file.sequence_number) throw Malformed("an existing file has no sequence number");
    if (!next_row_id_ || manifest_.holds_deletes) {
      file.first_row_id.reset();
    } else if (!file.first_row_id) {
      file.first_row_id = next_row_id_;
      if (__builtin_add_overflow(*next_row_id_, file.record_count, &*next_row_id_)) {
        throw Malformed("its row ids overflow");
      }
    }
  }

  void ReadPartition(AvroDecoder& in, const AvroType& record, DataFile& file) const {
    if (record.children.size() < spec_.fields.size())
      throw Malformed("a partition value is missing");
    in.Record(record, [&](int id, const AvroType& type) {
      const auto field = std::ranges::find(spec_.fields, id, &PartitionField::field_id);
      auto index = static_cast<size_t>(field - spec_.fields.begin());
      // Format 1 did not keep partition field ids stable.
      if (field == spec_.fields.end()) {
        index =
            std::ranges::find(record.children, id, &AvroType::field_id) - record.children.begin();
      }
      if (index >= spec_.fields.size() || id < 0) throw Malformed("a partition field is unknown");
      file.partition[index] = in.Primitive(type, partition_types_[index]);
    });
  }

  void ReadFile(AvroDecoder& in, const AvroType& record, DataFile& file) {
    file.spec_id = spec_.id;
    file.partition.resize(spec_.fields.size());
    file.record_count = -1;
    in.Record(record, [&](int id, const AvroType& type) { ReadFileField(in, id, type, file); });
    file.metrics = metrics_.Finish();
  }

  void ReadFileField(AvroDecoder& in, int id, const AvroType& type, DataFile& file) {
    const auto counts = [&](int64_t ColumnMetrics::* member) {
      metrics_.ReadMap(in, type, [&](auto& column, auto& item) {
        column.*member = CheckedCount(in.Long(item));
      });
    };
    const auto bounds = [&](std::optional<std::string> ColumnMetrics::* member) {
      metrics_.ReadMap(in, type,
                       [&](auto& column, auto& item) { column.*member = in.Bytes(item); });
    };
    // clang-format off
    switch (id) {
      case 100: file.path = in.Bytes(type); break;
      case 101: file.format = in.Bytes(type); break;
      case 102: ReadPartition(in, type, file); break;
      case 103: file.record_count = CheckedCount(in.Long(type)); break;
      case 104: file.size_bytes = CheckedCount(in.Long(type)); break;
      case 108: counts(&ColumnMetrics::size_bytes); break;
      case 109: counts(&ColumnMetrics::value_count); break;
      case 110: counts(&ColumnMetrics::null_count); break;
      case 137: counts(&ColumnMetrics::nan_count); break;
      case 125: bounds(&ColumnMetrics::lower); break;
      case 128: bounds(&ColumnMetrics::upper); break;
      case 131: file.key_metadata = in.Bytes(type); break;
      case 132: in.Array(type, [&](auto& item) { file.split_offsets.push_back(in.Long(item)); }); break;
      case 134: file.content = ToContent(in.Long(type)); break;
      case 135: in.Array(type, [&](auto& item) { file.equality_ids.push_back(in.Int(item)); }); break;
      case 140: file.sort_order_id = in.Long(type); break;
      case 142: file.first_row_id = in.Long(type); break;
      case 143: file.referenced_data_file = in.Bytes(type); break;
      case 144: file.content_offset = in.Long(type); break;
      case 145: file.content_size_bytes = in.Long(type); break;
      default: in.Skip(type);
    }
    // clang-format on
  }

  static Content ToContent(int64_t number) {
    if (number < 0 || number > 2) throw Malformed(Cat("a file has the unknown content ", number));
    return static_cast<Content>(number);
  }

  const ManifestFile& manifest_;
  const PartitionSpec& spec_;
  std::vector<Type> partition_types_;
  std::optional<int64_t> next_row_id_;
  int64_t rows_ = 0;
  int64_t size_bytes_ = 0;
  MetricsCollector metrics_;
};

PartitionSummary ReadSummary(AvroDecoder& in, const AvroType& record) {
  PartitionSummary summary;
  in.Record(record, [&](int id, const AvroType& type) {
    // clang-format off
    switch (id) {
      case 509: summary.contains_null = in.Boolean(type); break;
      case 518: summary.contains_nan = in.Boolean(type); break;
      case 510: summary.lower = in.Bytes(type); break;
      case 511: summary.upper = in.Bytes(type); break;
      default: in.Skip(type);
    }
    // clang-format on
  });
  return summary;
}

ManifestFile ReadListEntry(AvroDecoder& in, const AvroType& record) {
  ManifestFile manifest;
  in.Record(record, [&](int id, const AvroType& type) {
    const auto summary = [&](auto& item) {
      if (manifest.partitions.size() == kMaxColumns)
        throw Malformed("it has too many partition fields");
      manifest.partitions.push_back(ReadSummary(in, item));
    };
    // clang-format off
    switch (id) {
      case 500: manifest.path = in.Bytes(type); break;
      case 501: manifest.length = CheckedCount(in.Long(type)); break;
      case 502: manifest.spec_id = in.Int(type); break;
      case 503: manifest.added_snapshot_id = in.Long(type); break;
      case 504: manifest.file_counts[1] = in.Int(type); break;
      case 505: manifest.file_counts[0] = in.Int(type); break;
      case 506: manifest.file_counts[2] = in.Int(type); break;
      case 507: in.Array(type, summary); break;
      case 512: manifest.row_counts[1] = CheckedCount(in.Long(type)); break;
      case 513: manifest.row_counts[0] = CheckedCount(in.Long(type)); break;
      case 514: manifest.row_counts[2] = CheckedCount(in.Long(type)); break;
      case 515: manifest.sequence_number = in.Long(type); break;
      case 516: manifest.min_sequence_number = in.Long(type); break;
      case 517: manifest.holds_deletes = in.Long(type) != 0; break;
      case 519: manifest.key_metadata = in.Bytes(type); break;
      case 520: manifest.first_row_id = in.Long(type); break;
      default: in.Skip(type);
    }
    // clang-format on
  });
  if (manifest.path.empty()) throw Malformed("an entry has no manifest path");
  return manifest;
}

void ReadIndexBounds(const std::string& text, ManifestFiles& manifests) {
  const auto malformed = [] { return Malformed("its index bounds are damaged"); };
  if (std::ranges::count(text, ',') + 1 != std::ssize(manifests)) throw malformed();
  auto manifest = manifests.begin();
  for (const std::string& item : Split(text, ',')) {
    std::optional<IndexBounds>& bounds = manifest++->index_bounds;
    if (item.empty()) continue;
    if (std::ranges::count(item, ':') != 2) throw malformed();
    const std::vector<std::string> parts = Split(item, ':');
    const auto id = ParseInteger(parts[0]);
    const auto lower = ParseHex(parts[1]);
    const auto upper = ParseHex(parts[2]);
    if (!id || !std::in_range<int>(*id) || !lower || !upper) throw malformed();
    bounds = {static_cast<int>(*id), *lower, *upper};
  }
}

}  // namespace

const ColumnMetrics* FindMetrics(const std::vector<ColumnMetrics>& metrics, int field_id) {
  const auto found = std::ranges::lower_bound(metrics, field_id, {}, &ColumnMetrics::field_id);
  return found != metrics.end() && found->field_id == field_id ? &*found : nullptr;
}

std::string DataFile::Identity() const {
  return content_offset ? Cat(path, '\0', *content_offset) : path;
}

std::string DataFile::PartitionKey() const { return Cat(spec_id, "/", IdentityOf(partition)); }

bool ManifestFile::has_counts() const {
  return std::ranges::min(file_counts) >= 0 && std::ranges::min(row_counts) >= 0;
}

void ManifestFile::CountEntries(const ManifestEntries& entries) {
  file_counts = {};
  row_counts = {};
  for (const auto& [status, file] : entries) {
    file_counts.at(static_cast<size_t>(status)) += 1;
    row_counts.at(static_cast<size_t>(status)) += file->record_count;
  }
}

ManifestFiles ReadManifestList(std::string_view bytes) {
  ManifestFiles manifests;
  int64_t rows = 0;
  const AvroFile file(bytes);
  file.ForEachRecord([&](AvroDecoder& in, const AvroType& type) {
    manifests.push_back(ReadListEntry(in, type));
    rows = CheckedCount(rows + manifests.back().live_rows());
  });
  // Another tool may have kept the header while it changed the entries.
  const auto bounds = file.header().find(kIndexBoundsKey);
  if (file.is_ours() && bounds != file.header().end()) ReadIndexBounds(bounds->second, manifests);
  return manifests;
}

ManifestEntries ReadManifest(std::string_view bytes, const ManifestFile& manifest,
                             const PartitionSpec& spec, const EntryTest& keep) {
  ManifestEntries entries;
  int64_t count = 0;
  EntryReader reader(manifest, spec);
  AvroFile(bytes).ForEachRecord([&](AvroDecoder& in, const AvroType& type) {
    ManifestEntry entry = reader.Read(in, type);
    if (!keep || keep(entry)) entries.push_back(std::move(entry));
    ++count;
  });
  // Avro has no end marker, so a file cut between two blocks looks whole.
  const int64_t listed =
      manifest.file_counts[0] + manifest.file_counts[1] + manifest.file_counts[2];
  if (manifest.has_counts() ? count < listed : std::ssize(bytes) < manifest.length) {
    throw Malformed("it is shorter than its manifest list says");
  }
  return entries;
}

int ReadManifestSpecId(std::string_view bytes) {
  const AvroFile file(bytes);
  const auto found = file.header().find("partition-spec-id");
  return found == file.header().end() ? 0
                                      : static_cast<int>(ParseInteger(found->second).value_or(0));
}

}  // namespace intarsia
