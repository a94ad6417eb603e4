#include "jobs/task_codec.h"

#include <arrow/buffer.h>
#include "base/hash.h"
#include "base/status.h"
#include "intarsia/config.h"

namespace intarsia {
namespace {

// Each type's members are listed once, for both directions.
template <typename T, typename Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

void EachMember(Is<ColumnMetrics> auto& m, auto& visit) {
  visit(m.field_id, m.size_bytes, m.value_count, m.null_count, m.nan_count, m.lower, m.upper);
}

void EachMember(Is<DataFile> auto& f, auto& visit) {
  visit(f.content, f.path, f.format, f.spec_id, f.partition, f.record_count, f.size_bytes,
        f.metrics, f.key_metadata, f.split_offsets, f.equality_ids, f.sort_order_id, f.first_row_id,
        f.referenced_data_file, f.content_offset, f.content_size_bytes, f.snapshot_id,
        f.sequence_number, f.file_sequence_number);
}

// A driver has no unstored patch: a worker has stored them.
void EachMember(Is<Patch> auto& patch, auto& visit) { visit(patch.file); }
void EachMember(Is<FileVersion> auto& v, auto& visit) { visit(v.data, v.deletes, v.patches); }
void EachMember(Is<TaskRequest> auto& task, auto& visit) { visit(task.key, task.versions); }
void EachMember(Is<Job::Column> auto& column, auto& visit) { visit(column.id, column.name); }

void EachMember(Is<Trail::Filled> auto& f, auto& visit) { visit(f.before, f.after, f.failed_rows); }

void EachMember(Is<Trail> auto& trail, auto& visit) {
  visit(trail.start_version, trail.began_with, trail.filled, trail.filled_columns);
}

void EachMember(Is<Job> auto& job, auto& visit) {
  visit(job.kind, job.reads, job.columns, job.equality_ids, job.filter, job.nulls_failures,
        job.skips_nulls, job.batch_size, job.trail);
}

void EachMember(Is<ComputedRows> auto& c, auto& visit) {
  visit(c.computed, c.reused, c.failed, c.failure);
}

void EachMember(Is<FileChanges> auto& c, auto& visit) {
  visit(c.added, c.superseded, c.added_patches, c.dropped_patches, c.rows_set, c.rows_removed,
        c.bytes_copied, c.bytes_encoded, c.computed);
}

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::same_as<T, Int128>;

class TaskWriter {
 public:
  template <typename... Parts>
  static std::string Sealed(const Parts&... parts) {
    TaskWriter writer;
    writer(parts...);
    PutFixed(writer.bytes_, HashBytes(writer.bytes_));
    return std::move(writer.bytes_);
  }

  template <typename... Parts>
  void operator()(const Parts&... parts) {
    (Put(parts), ...);
  }

 private:
  template <typename T>
  void Put(const T& value) {
    if constexpr (Plain<T>) {
      PutFixed(bytes_, value);
    } else {
      EachMember(value, *this);
    }
  }
  template <typename T>
  void Put(const std::vector<T>& items) {
    PutVarint(bytes_, items.size());
    for (const T& item : items) Put(item);
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    PutVarint(bytes_, value ? 1 : 0);
    if (value) Put(*value);
  }
  template <typename... Types>
  void Put(const std::variant<Types...>& value) {
    PutVarint(bytes_, value.index());
    std::visit([this](const auto& held) { this->Put(held); }, value);
  }
  void Put(const std::monostate&) {}
  void Put(const std::string& text) { PutSized(bytes_, text); }
  void Put(const DataFilePtr& file) { Put(*file); }

  void Put(const arrow::compute::Expression& filter) {
    Put(Unwrap<QueryError>(arrow::compute::Serialize(filter), "Cannot send the filter to workers")
            ->ToString());
  }

  std::string bytes_;
};

class TaskReader {
 public:
  explicit TaskReader(std::string_view sealed) : bytes_(sealed) {
    constexpr size_t kSeal = sizeof(uint64_t);
    if (sealed.size() < kSeal || HashBytes(sealed.substr(0, sealed.size() - kSeal)) !=
                                     LoadFixed<uint64_t>(&sealed[sealed.size() - kSeal]))
      throw InputError("The executor passed on a damaged job, task or result.");
  }

  template <typename... Parts>
  void operator()(Parts&... parts) {
    try {
      (Take(parts), ...);
    } catch (const Malformed&) {
      throw InputError("The executor mixed up jobs, tasks and results.");
    }
  }

 private:
  template <typename T>
  void Take(T& value) {
    if constexpr (Plain<T>) {
      value = bytes_.Fixed<T>();
    } else {
      EachMember(value, *this);
    }
  }
  template <typename T>
  void Take(std::vector<T>& items) {
    for (uint64_t count = bytes_.Varint(); count > 0; --count) Take(items.emplace_back());
  }
  template <typename T>
  void Take(std::optional<T>& value) {
    if (bytes_.Varint() != 0) Take(value.emplace());
  }
  template <typename... Types>
  void Take(std::variant<Types...>& value) {
    uint64_t index = bytes_.Varint();
    ((index-- == 0 ? Take(value.template emplace<Types>()) : void()), ...);
  }
  void Take(std::monostate&) {}
  void Take(std::string& text) { text = bytes_.Bytes(bytes_.Varint()); }
  void Take(DataFilePtr& file) {
    auto made = std::make_shared<DataFile>();
    Take(*made);
    file = std::move(made);
  }

  void Take(arrow::compute::Expression& filter) {
    std::string serialized;
    Take(serialized);
    filter = Unwrap(arrow::compute::Deserialize(arrow::Buffer::FromString(std::move(serialized))));
  }

  ByteReader bytes_;
};

}  // namespace

std::string EncodeJob(const Job& job, const std::optional<std::string>& resume,
                      const TableState& table) {
  return TaskWriter::Sealed(std::string(LibraryVersion()), job, resume, table.root(),
                            table.stored().metadata_location, table.version(),
                            MetadataToJson(table.metadata()));
}

JobRequest DecodeJob(std::string_view bytes) {
  TaskReader read(bytes);
  std::string release;
  read(release);
  if (release != LibraryVersion()) {
    throw UnsupportedError(Cat("This worker has Intarsia ", LibraryVersion(),
                               ", but the job is from ", release,
                               ". Install the same release on every machine."));
  }
  JobRequest request;
  auto& [job, resume, table] = request;
  std::string json;
  read(job, resume, table.root, table.metadata_location, table.version, json);
  table.metadata = ParseTableMetadata(std::move(json), table.metadata_location);
  return request;
}

std::string JobKey(Job job, const TableState& table) {
  job.batch_size.reset();
  job.trail.reset();
  const TableMetadata& metadata = table.metadata();
  const uint64_t planned_version = job.plans_table() ? table.version() : 0;
  return Cat(HashBytes(TaskWriter::Sealed(std::string(LibraryVersion()), job, planned_version,
                                          metadata.uuid, metadata.format_version,
                                          metadata.default_spec_id, metadata.default_sort_order_id,
                                          Dump(SchemaToJson(table.schema())))));
}

std::string EncodeTask(const TaskRequest& task) { return TaskWriter::Sealed(task); }

TaskRequest DecodeTask(std::string_view bytes) {
  TaskRequest task;
  TaskReader read(bytes);
  read(task);
  return task;
}

std::string EncodeResult(const TaskRequest& task, const FileChanges& changes) {
  return TaskWriter::Sealed(task.key, changes.removed.size(), changes);
}

FileChanges DecodeResult(const TaskRequest& task, std::string_view bytes) {
  TaskReader read(bytes);
  std::string key;
  read(key);
  if (key != task.key) throw InputError("The executor gave one task the result of another.");
  size_t removed = 0;
  FileChanges changes;
  read(removed, changes);
  if (removed > 0) changes.removed = task.versions;
  return changes;
}

}  // namespace intarsia
