#include "faults/judge.h"

#include <algorithm>
#include <stdexcept>
#include "base/clock.h"
#include "base/text.h"
#include "faults/simulated_world.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

std::string RowsAsText(const Table& table, const ScanOptions& options = {}) {
  std::string text;
  for (const auto& [t, v] : RowsOf(table, options)) text += Cat(" ", t, "=", v);
  return text;
}

View ViewOf(const StoragePtr& storage) {
  const std::optional<Table> table = OpenIfThere(storage);
  if (!table) return {};
  View view{table->version(),
            Cat(Join(table->schema()->field_names(), ","), ":",
                table->schema()->GetFieldByName("v")->type()->ToString(), RowsAsText(*table))};
  for (const auto& [key, value] : table->properties()) {
    // That one holds the time.
    if (key != "intarsia.keep-snapshots-until")
      (key.starts_with("intarsia.") ? view.history : view.content) += Cat(" ", key, "=", value);
  }
  view.content += RequireRightPairs(*table);
  view.history += Cat(" patches=", table->Info().pending_patches);
  for (const SnapshotInfo& snapshot : table->History()) {
    for (const std::string& ref : snapshot.refs) view.content += Cat(" @", ref);
    view.history += Cat(" [", snapshot.operation, " ", Join(snapshot.refs, ","),
                        RowsAsText(*table, {.snapshot_id = snapshot.snapshot_id}), "]");
  }
  return view;
}

// Found without the engine's own search: the files that a deep verify opens, and the fixed names.
std::vector<std::string> NeededFiles(const SimulatedDisk& disk,
                                     const std::set<std::string>& opened) {
  std::vector<std::string> files = disk.Files();
  std::erase_if(files, [&](const std::string& path) {
    const std::string name = BaseName(path);
    const bool is_fixed = name.ends_with(".metadata.json") || name == "version-hint.text" ||
                          name == "head.json" || name == "last-values.parquet";
    return IsInside(path, kRoot) && !is_fixed && !opened.contains(path);
  });
  return files;
}

std::string Difference(const std::vector<std::string>& these,
                       const std::vector<std::string>& those) {
  std::vector<std::string> only;
  std::ranges::set_difference(these, those, std::back_inserter(only));
  return Join(only, " ");
}

void RequireVerified(const Table& table) {
  const VerifyReport report = table.Verify(true);
  if (!report.ok) throw std::runtime_error("verify finds: " + report.problems.at(0).message);
}

void RequireExactVacuum(Machine& machine) {
  const auto storage = std::make_shared<SimulatedStorage>(machine);
  const Table table = Table::Open(kRoot, storage);
  RequireVerified(table);
  const std::vector<std::string> needed = NeededFiles(machine.disk, storage->opened());
  table.Vacuum(NowMs(), true);
  const std::vector<std::string> left = machine.disk.Files();
  Require(left == needed, Cat("vacuum took [", Difference(needed, left), "] and left [",
                              Difference(left, needed), "]"));
}

void RequireDurableWrite(Machine machine) {
  Table table = Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine));
  Series rows = RowsOf(table);
  table.Append(SourceOf({{900, rows[900] = 9}}));
  Machine restarted{machine.disk.AfterCrash(Unsynced::kDropped)};
  const auto survivor = OpenIfThere(std::make_shared<SimulatedStorage>(restarted));
  Require(survivor && RowsOf(*survivor) == rows, "the next write is not durable");
}

}  // namespace

void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

std::string RequireRightPairs(const Table& table) {
  if (!table.schema()->GetFieldByName("pair")) return "";
  if (ValuesOf<int64_t>(*table.Derived()->GetColumnByName("stale_rows")->chunk(0))[0] > 0)
    return " stale";
  const auto rows =
      Unwrap(table.NewScan({.columns = {{"t", "pair"}}}).ToTable()->CombineChunksToBatch());
  const ArrayPtr pairs = CastArray(rows->column(1), arrow::int64());
  Series found;
  for (int64_t row = 0; row < rows->num_rows(); ++row)
    found[ValuesOf<int64_t>(*rows->column(0))[row]] =
        pairs->IsNull(row) ? INT64_MIN : ValuesOf<int64_t>(*pairs)[row];
  for (int64_t before = 0; const auto& [t, v] : RowsOf(table))
    Require(found.at(t) == std::exchange(before, v) + v,
            Cat("the derived cell at ", t, " is wrong"));
  return " right";
}

std::string View::ToString() const {
  return Cat("version ", version, " ", content, " | ", history);
}

std::optional<Table> OpenIfThere(const StoragePtr& storage) {
  try {
    return Table::Open(kRoot, storage);
  } catch (const TableNotFoundError&) {
    return std::nullopt;
  }
}

const View& Judge::See(const SimulatedDisk& disk) {
  const size_t fingerprint = disk.Fingerprint();
  if (const auto known = views_.find(fingerprint); known != views_.end()) return known->second;
  const SimulatedWorld world(kCheckMinute);
  Machine machine{disk};
  return views_[fingerprint] = ViewOf(std::make_shared<SimulatedStorage>(machine));
}

void Judge::RequireSound(const SimulatedDisk& disk) {
  if (sound_.contains(disk.Fingerprint())) return;
  const bool has_table = See(disk).version > 0;
  const SimulatedWorld world(kCheckMinute + 1);
  Machine machine{disk};
  const auto storage = std::make_shared<SimulatedStorage>(machine);
  Table table = has_table ? Table::Open(kRoot, storage) : CreateSeries(kRoot, storage);
  // A copied folder is written to only once it is a table of its own.
  if (disk.Stat("/original")) table.Relocate();

  RequireDurableWrite(machine);

  const View before = See(machine.disk);
  RequireExactVacuum(machine);
  Require(See(machine.disk) == before, "vacuum changed the table");
  // Its deletions may reach the disk before anything else does, which must leave it readable.
  SimulatedDisk cut = machine.disk.AfterCrash(Unsynced::kDropped);
  for (const std::string& path : cut.Files()) {
    if (!machine.disk.Stat(path)) cut.Delete(path);
  }
  See(cut);
  sound_.insert(disk.Fingerprint());
}

}  // namespace intarsia
