#include "rows/backfill_task.h"

#include <map>

#include "base/clock.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/row_hash.h"
#include "base/text.h"
#include "keys/key_codec.h"
#include "rows/backfill_trail.h"
#include "rows/function_caller.h"

namespace intarsia {
namespace {

Fields FieldsOf(const Schema& schema, const std::vector<Job::Column>& columns) {
  Fields fields;
  for (const auto& [id, name] : columns)
    fields.emplace_back(*schema.FindRoute(id)->field).name = name;
  return fields;
}

// A row group's results are one record: the values, whether each row failed, and the rows.
Arrays RecordOf(CellEdits cells, const RowIndices& failed) {
  std::vector<uint8_t> flags(cells.rows.size());
  for (const uint32_t row : failed)
    flags[std::ranges::lower_bound(cells.rows, row) - cells.rows.begin()] = 1;
  cells.values.push_back(ArrayOf(std::move(flags)));
  cells.values.push_back(ArrayOf(std::move(cells.rows)));
  return std::move(cells.values);
}

CellEdits CellsOf(const Arrays& record) {
  const auto rows = ValuesOf<uint32_t>(*record.back());
  return {{rows.begin(), rows.end()}, {record.begin(), record.end() - 2}};
}

RowIndices FailedRowsOf(const Arrays& record) {
  RowIndices failed;
  const auto flags = ValuesOf<uint8_t>(**(record.end() - 2));
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] != 0) failed.push_back(ValuesOf<uint32_t>(*record.back())[i]);
  }
  return failed;
}

class FileFiller {
 public:
  FileFiller(const Task& task, const Signature& signature, const Compute& compute)
      : task_(task),
        signature_(signature),
        filter_(task.job.filter, task.table->schema(), task.table->zone()),
        key_(RowKeyOf(*task.table)),
        reader_(task.versions.at(0), task.deletes),
        caller_(task, reader_, signature, compute) {}

  FileEdit Run(Progress& progress) {
    std::optional<TrailFollower> follower;
    if (task_.job.trail) follower.emplace(task_, reader_, signature_, filter_);
    std::map<size_t, std::string> records;
    for (size_t group = 0; group < reader_.group_count(); ++group) {
      CheckInterrupt();
      if (auto name = follower ? Follow(*follower, group) : FillMatching(group))
        records[group] = *std::move(name);
      progress.Advance(reader_.group(group).rows);
    }
    const auto stored = [&finished = task_.finished,
                         skips = task_.job.skips_nulls](const std::string& name) {
      const CellEdits cells = CellsOf(finished.Get(name));
      const auto valid = skips ? RowsWithoutNulls(cells.values, 1) : std::nullopt;
      if (!valid) return cells;
      CellEdits some{{}, TakeRows(cells.values, *valid)};
      for (const uint32_t place : *valid) some.rows.push_back(cells.rows[place]);
      return some;
    };
    if (task_.job.skips_nulls)
      std::erase_if(records,
                    [&](const auto& record) { return stored(record.second).rows.empty(); });
    if (records.empty()) return {.computed = caller_.tally()};
    const auto cells = [stored, records = std::move(records)](size_t group) {
      return records.contains(group) ? std::optional(stored(records.at(group))) : std::nullopt;
    };
    return {.cells = cells, .computed = caller_.tally()};
  }

 private:
  // These two return the name of the group's record, if any of its rows is filled.
  std::optional<std::string> Follow(const TrailFollower& follower, size_t group) {
    auto cells = follower.Fill(group, caller_);
    if (!cells) return std::nullopt;
    std::string name = RandomUuid();
    task_.finished.Put(name, RecordOf(*std::move(cells), {}));
    return name;
  }

  std::optional<std::string> FillMatching(size_t group) {
    CellEdits input{reader_.Matching(group, filter_)};
    if (input.rows.empty()) return std::nullopt;
    input.values = reader_.Columns(group, signature_.reads);
    if (std::ssize(input.rows) < reader_.group(group).rows)
      input.values = TakeRows(input.values, input.rows);
    // Nulls that stand for failures must not pass for results in a run that would have raised.
    const std::string name = NameOf(group, input);
    const std::string name_with_failures = name + "/failed";
    const bool has_failures = task_.job.nulls_failures && task_.finished.Has(name_with_failures);
    if (has_failures)
      caller_.NoteFailed(group, FailedRowsOf(task_.finished.Get(name_with_failures)));
    if (has_failures || task_.finished.Has(name)) {
      caller_.Reuse(std::ssize(input.rows));
      return has_failures ? name_with_failures : name;
    }
    const FunctionResults results = caller_.Run(group, input);
    const std::string& stored_as = results.failed.empty() ? name : name_with_failures;
    task_.finished.Put(stored_as,
                       RecordOf({std::move(input.rows), results.values}, results.failed));
    return stored_as;
  }

  // All that the results depend on. New columns have no id yet.
  std::string NameOf(size_t group, const CellEdits& input) const {
    std::string text = Cat(task_.table->metadata().uuid, "\n", DescribeInput(group, input));
    for (const Field& field : signature_.reads)
      text += Cat("\nreads ", field.id, " ", ToString(field.type));
    for (const Field& field : signature_.columns)
      text += Cat("\nsets ", field.name, " ", ToString(field.type));
    text.append(reinterpret_cast<const char*>(input.rows.data()),
                input.rows.size() * sizeof(uint32_t));
    return HexHash(text);
  }

  // For a rerun, keys and values stand for the rows, since their file may have been spliced by
  // then.
  std::string DescribeInput(size_t group, const CellEdits& input) const {
    if (!task_.finished.resume() || key_.empty())
      return Cat(reader_.version().NarrowedTo(signature_.reads).Identity(), "/", group);
    Arrays columns = TakeRows(reader_.Columns(group, key_), input.rows);
    columns.insert(columns.end(), input.values.begin(), input.values.end());
    uint64_t hash = 0;
    for (const ArrayPtr& column : columns) {
      for (const uint64_t value : HashValues(column)) hash = ChainHash(hash, value);
    }
    return Cat(hash);
  }

  const Task& task_;
  const Signature& signature_;
  const BoundFilter filter_;
  const Fields key_;
  const FileReader reader_;
  FunctionCaller caller_;
};

}  // namespace

RowEdits ComputingCells(const Schema& schema, const Job& job, const Compute& compute) {
  const Signature signature{FieldsOf(schema, job.reads), FieldsOf(schema, job.columns)};
  const auto filled = std::make_shared<std::map<size_t, FileEdit>>();
  RowEdits edits{schema.Select(IdsOf(signature.columns))};
  edits.compute = [signature, filled, &compute](const Task& task, Progress& progress) {
    if (!compute) throw InputError("The function to compute with is empty.");
    (*filled)[task.number] = FileFiller(task, signature, compute).Run(progress);
  };
  edits.in_file = [filled](const Task& task, const FileReader&) { return filled->at(task.number); };
  return edits;
}

}  // namespace intarsia
