#include "faults/operations.h"

#include <arrow/io/memory.h>
#include <parquet/arrow/writer.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include "base/clock.h"
#include "base/status.h"
#include "faults/simulated_world.h"
#include "intarsia/filesystem_catalog.h"
#include "maintain/expiry_plan.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

using Change = std::function<void(Table&)>;

constexpr const char* kLooseFile = "/incoming/rows.parquet";

Constants SetV(int64_t v) { return {{"v", arrow::MakeScalar(v)}}; }

Table Create(const std::string& root, const StoragePtr& storage, int format_version = 2) {
  TimeSeriesOptions options;
  options.index = {"t", "int64"};
  options.schema = SourceOf(Series())->schema();
  options.partition_by = {"truncate(100, t)"};
  options.format_version = format_version;
  options.properties = {{"history.expire.max-snapshot-age-ms", "1000"}};
  return TimeSeriesTable::Create(root, options, storage);
}

const Series kFirstRows = {{1, 10}, {2, 20}, {3, 30}};

// These all end with kFirstRows.
void Fill(Table table) {
  table.Append(SourceOf({{1, 10}, {2, 20}}));
  table.Append(SourceOf({{3, 30}}));
}

void FillInLayers(Table table) {
  table.Append(SourceOf({{1, 0}, {2, 20}, {5, 50}}));
  table.DeleteWhere("t = 5", DeleteMode::kMergeOnRead);
  table.UpdateWhere("t = 1", SetV(10), UpdateMode::kPatch);
  table.Append(SourceOf({{3, 30}}));
}

void TwoFiles(const StoragePtr& storage) { Fill(Create(kRoot, storage)); }
void Layered(const StoragePtr& storage) { FillInLayers(Create(kRoot, storage)); }
void LayeredInFormat3(const StoragePtr& storage) { FillInLayers(Create(kRoot, storage, 3)); }

// The judge knows this column.
void DerivePairs(Table& table, UpdateMode mode = UpdateMode::kRewrite) {
  table.Derive({.columns = {{"pair", "rolling_sum(v, 2 ROWS)"}}, .mode = mode});
}

void WithDerivedColumn(const StoragePtr& storage) {
  TwoFiles(storage);
  Table table = Table::Open(kRoot, storage);
  DerivePairs(table);
}

void WithHistory(const StoragePtr& storage) {
  Table table = Create(kRoot, storage);
  table.Append(SourceOf({{1, 1}, {2, 2}}));
  table.Overwrite(SourceOf(kFirstRows));
}

void Tagged(const StoragePtr& storage) {
  WithHistory(storage);
  Table::Open(kRoot, storage).Tag("first", 2);
}

void PatchedEarlier(const StoragePtr& storage) {
  Layered(storage);
  Table::Open(kRoot, storage).Overwrite(SourceOf(kFirstRows));
}

void Retyped(const StoragePtr& storage) {
  WithHistory(storage);
  Table::Open(kRoot, storage).RetypeColumn("v", arrow::float64());
}

void WithRowToErase(const StoragePtr& storage) {
  Table table = Create(kRoot, storage);
  table.Append(SourceOf({{1, 10}, {2, 20}, {3, 30}, {5, 50}}));
  table.Tag("first");
}

void WithLitter(const StoragePtr& storage) {
  TwoFiles(storage);
  for (const char* name : {"/data/lost.parquet", "/metadata/lost.avro"})
    storage->Replace(kRoot + std::string(name), "?");
}

// With no field ids, so that adding it also sets the name mapping.
void WithLooseFile(const StoragePtr& storage) {
  TwoFiles(storage);
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(parquet::arrow::WriteTable(*Unwrap(SourceOf({{4, 40}})->ToTable()),
                                   arrow::default_memory_pool(), sink));
  storage->Replace(kLooseFile, std::string_view(*Unwrap(sink->Finish())));
}

void WithManyVersions(const StoragePtr& storage) {
  TwoFiles(storage);
  Table table = Table::Open(kRoot, storage);
  table.SetProperties({{"write.metadata.previous-versions-max", "1"}});
  for (int i = 0; i < 99; ++i) table.SetProperties({{"round", std::to_string(i)}});
}

// Runs `body` with only the newest two states safe from thinning.
void WithShortHistory(const std::function<void()>& body) {
  const std::shared_ptr<void> restore(
      nullptr, [usual = std::exchange(unthinned_states, 2)](void*) { unthinned_states = usual; });
  body();
}

void Thin(Table& table) {
  WithShortHistory([&] { table.ExpireSnapshots(); });
}

// With files that are due to be deleted, and with a state to keep that has a patch.
void Flushed(const StoragePtr& storage) {
  SimulatedWorld world(kSetupMinute - 5);
  Table table = Create(kRoot, storage);
  table.SetProperties({{"history.expire.max-snapshot-age-ms", std::nullopt}});
  Writer writer = table.NewWriter(
      {.duplicates = Duplicates::kLast, .mode = UpdateMode::kPatch, .maintain = false});
  const auto flush = [&](const Series& rows) {
    writer.Write(SourceOf(rows));
    writer.Flush();
  };
  for (const int64_t v : {1, 2, 3, 4}) flush({{1, v}});
  Thin(table);
  table.SetProperties({{"owner", "weather"}});
  for (const Series& rows : {Series{{1, 5}}, {{1, 6}, {2, 20}}, {{1, 10}}, {{3, 30}}}) flush(rows);
}

void WithoutIndex(const StoragePtr& storage) {
  const arrow::Schema schema(
      {arrow::field("t", arrow::int64(), false), arrow::field("v", arrow::int64())});
  Fill(FilesystemCatalog(kWarehouse, storage).CreateTable("db", "t", schema));
}

void Copied(const StoragePtr& storage) {
  const std::string original = "/original";
  FillInLayers(Create(original, storage));
  std::vector<ListedObject> listed;
  ListTree(*storage, original, listed);
  for (const auto& [path, status] : listed) {
    if (!status.is_folder)
      storage->Replace(kRoot + path.substr(original.size()), storage->ReadAll(path));
  }
}

Operation On(void (*prepare)(const StoragePtr&), std::string name, Change change,
             Series result = kFirstRows) {
  return {std::move(name), prepare,
          [change = std::move(change)](std::optional<Table>& table, const StoragePtr&) {
            change(table.value());
          },
          std::move(result)};
}

Operation InSteps(Operation operation) {
  operation.has_steps = true;
  return operation;
}

Operation KeepingWork(Operation operation) {
  operation.keeps_work = true;
  return operation;
}

Operation MayConflict(Operation operation) {
  operation.may_conflict = true;
  return operation;
}

Operation Yielding(Operation operation) {
  operation.yields_to_rivals = true;
  return MayConflict(std::move(operation));
}

Change Update(UpdateMode mode, OnConflict on_conflict) {
  return [=](Table& t) {
    t.UpdateRows(SourceOf({{1, 11}, {3, 33}}),
                 {{"v"}, t.version(), std::nullopt, mode, Match::kOne, on_conflict});
  };
}

Change Backfill(UpdateMode mode, const std::optional<std::string>& resume) {
  const auto copy_index = [](const BatchPtr& batch) {
    return arrow::RecordBatch::Make(arrow::schema({arrow::field("v", arrow::int64())}),
                                    batch->num_rows(), batch->columns());
  };
  return [=](Table& t) {
    t.Backfill(copy_index, {.reads = {"t"}, .columns = {"v"}, .mode = mode, .resume = resume});
  };
}

// The source also has the column w, which is new.
Change SetColumns(UpdateMode mode) {
  return [=](Table& t) {
    const auto rows = Unwrap(SourceOf({{1, 11}, {3, 33}})->Next());
    const auto wider = Unwrap(rows->AddColumn(2, "w", rows->column(1)));
    t.SetColumns(Unwrap(arrow::RecordBatchReader::Make({wider})), {.mode = mode});
  };
}

// Only w is written, so the files are extended.
void SetNewColumn(Table& table, UpdateMode mode) {
  const auto rows = Unwrap(SourceOf({{1, 11}, {3, 33}})->Next());
  const auto renamed = Unwrap(rows->RenameColumns({"t", "w"}));
  table.SetColumns(Unwrap(arrow::RecordBatchReader::Make({renamed})), {.mode = mode});
}

void WithPatchedNewColumn(const StoragePtr& storage) {
  TwoFiles(storage);
  Table table = Table::Open(kRoot, storage);
  SetNewColumn(table, UpdateMode::kPatch);
}

// A flush that fails is tried again, as the writer's timer would.
Change Flush(UpdateMode mode, const Series& rows) {
  return [=](Table& t) {
    Writer writer = t.NewWriter({.duplicates = Duplicates::kLast, .mode = mode, .maintain = false});
    writer.Write(SourceOf(rows));
    try {
      writer.Flush();
    } catch (const Error&) {
      const std::exception_ptr first = std::current_exception();
      try {
        writer.Flush();
      } catch (const Error&) {
        std::rethrow_exception(first);
      }
    }
  };
}

void AppendTwoSources(Table& table) {
  AppendTransaction append = table.NewAppend();
  append.Add(SourceOf({{4, 40}}));
  append.Add(SourceOf({{100, 0}}));
  append.Commit();
}

void AddLooseFile(Table& table) {
  AppendTransaction append = table.NewAppend();
  append.AddDataFile(kLooseFile);
  append.Commit();
}

void CommitEditedMetadata(Table& table) {
  auto metadata = nlohmann::json::parse(table.metadata_json());
  metadata["properties"]["owner"] = "weather";
  table.CommitMetadata(metadata.dump());
}

void AddColumn(Table& table, const std::string& name) {
  table.AddColumns(arrow::Schema({arrow::field(name, arrow::utf8())}));
}
void Merge(Table& table) { table.Optimize(); }
void Expire(Table& table) { table.ExpireSnapshots({.keep_last = 1}); }
void VacuumEverything(const Table& table) { table.Vacuum(NowMs(), true); }

std::vector<Operation> AllOperations() {
  using enum UpdateMode;
  const Series updated = {{1, 11}, {2, 20}, {3, 33}};
  const Series filled = {{1, 1}, {2, 2}, {3, 3}};
  const Series deleted = {{1, 10}, {3, 30}};
  const Series appended = {{1, 10}, {2, 20}, {3, 30}, {4, 40}, {100, 0}};
  const auto delete_lazily = [](Table& t) { t.DeleteWhere("t = 2", DeleteMode::kMergeOnRead); };
  return {
      {"Create", [](auto&) {}, [](auto& table, auto& storage) { table = Create(kRoot, storage); },
       Series()},
      InSteps({"Drop", TwoFiles,
               [](auto&, auto& storage) {
                 FilesystemCatalog(kWarehouse, storage).DropTable("db", "t");
               }}),
      InSteps({"UndoCreate", [](auto& storage) { Create(kRoot, storage); },
               [](auto& table, auto&) { table.value().UndoCreate(); }}),
      On([](auto& storage) { Create(kRoot, storage); }, "FirstAppend",
         [](Table& t) { t.Append(SourceOf(kFirstRows)); }),
      On(
          TwoFiles, "Append",
          [](Table& t) { t.Append(SourceOf({{4, 40}, {100, 0}}), {.batch_id = "b"}); }, appended),
      On(TwoFiles, "AppendTransaction", AppendTwoSources, appended),
      MayConflict(
          On(WithLooseFile, "AddDataFile", AddLooseFile, {{1, 10}, {2, 20}, {3, 30}, {4, 40}})),
      MayConflict(On(TwoFiles, "Update", Update(kRewrite, OnConflict::kFail), updated)),
      MayConflict(On(Layered, "UpdateRebased", Update(kRewrite, OnConflict::kRebase), updated)),
      MayConflict(On(TwoFiles, "Patch", Update(kPatch, OnConflict::kRebase), updated)),
      On(Layered, "PatchWhere", [](Table& t) { t.UpdateWhere("t = 1", SetV(11), kPatch); },
         {{1, 11}, {2, 20}, {3, 30}}),
      Yielding(On(TwoFiles, "Backfill", Backfill(kRewrite, std::nullopt), filled)),
      Yielding(On(WithoutIndex, "BackfillWithoutIndex", Backfill(kRewrite, std::nullopt), filled)),
      Yielding(KeepingWork(On(TwoFiles, "BackfillResumable", Backfill(kPatch, "job"), filled))),
      On(TwoFiles, "Upsert",
         [](Table& t) { t.Upsert(SourceOf({{3, 33}, {4, 40}}), {.delete_missing = "t = 1"}); },
         {{2, 20}, {3, 33}, {4, 40}}),
      On(TwoFiles, "PatchUpsert",
         [](Table& t) { t.Upsert(SourceOf({{3, 33}, {4, 40}}), {.mode = kPatch}); },
         {{1, 10}, {2, 20}, {3, 33}, {4, 40}}),
      MayConflict(On(TwoFiles, "SetColumns", SetColumns(kRewrite), updated)),
      MayConflict(On(Layered, "SetColumnsAsPatch", SetColumns(kPatch), updated)),
      MayConflict(On(TwoFiles, "Extend", [](Table& t) { SetNewColumn(t, kRewrite); })),
      On(WithPatchedNewColumn, "FoldThatExtends", [](Table& t) { t.Fold(); }),
      On(TwoFiles, "Flush", Flush(kRewrite, {{4, 40}, {100, 0}}), appended),
      On(TwoFiles, "FlushThatReplaces", Flush(kPatch, {{3, 33}, {4, 40}}),
         {{1, 10}, {2, 20}, {3, 33}, {4, 40}}),
      On(TwoFiles, "Derive", [](Table& t) { DerivePairs(t); }),
      On(Layered, "DeriveAsPatch", [](Table& t) { DerivePairs(t, kPatch); }),
      On(WithDerivedColumn, "UpsertThatRepairs",
         [](Table& t) { t.Upsert(SourceOf({{2, 22}, {4, 40}})); },
         {{1, 10}, {2, 22}, {3, 30}, {4, 40}}),
      On(
          WithDerivedColumn, "DeleteThatRepairs", [](Table& t) { t.DeleteWhere("t = 2"); },
          deleted),
      On(Flushed, "Thin", Thin),
      On(Layered, "Fold", [](Table& t) { t.Fold(); }),
      On(
          TwoFiles, "DeleteByCopy", [](Table& t) { t.DeleteWhere("t = 2"); }, deleted),
      On(TwoFiles, "DeleteByPosition", delete_lazily, deleted),
      On(LayeredInFormat3, "DeleteByVector", delete_lazily, deleted),
      On(
          TwoFiles, "DeleteByEquality",
          [](Table& t) { t.DeleteByEquality(SourceOf({{2, 0}}), {"t"}); }, deleted),
      On(TwoFiles, "Overwrite", [](Table& t) { t.Overwrite(SourceOf({{2, 22}}), "t = 2"); },
         {{1, 10}, {2, 22}, {3, 30}}),
      On(TwoFiles, "OverwritePartitions",
         [](Table& t) { t.DynamicPartitionOverwrite(SourceOf({{2, 22}})); }, {{2, 22}}),
      MayConflict(On(TwoFiles, "AddColumns", [](Table& t) { AddColumn(t, "w"); })),
      On(TwoFiles, "UpdateSchema",
         [](Table& t) {
           t.UpdateSchema().MoveFirst({"v"}).DescribeColumn({"v"}, "A value").Commit();
         }),
      On(TwoFiles, "Retype", [](Table& t) { t.RetypeColumn("v", arrow::float64()); }),
      On(WithManyVersions, "SetPropertiesAndPrune",
         [](Table& t) { t.SetProperties({{"a", "b"}}); }),
      MayConflict(On(TwoFiles, "CommitMetadata", CommitEditedMetadata)),
      On(WithHistory, "Tag", [](Table& t) { t.Tag("first", 2); }),
      On(Layered, "TagThatFolds", [](Table& t) { t.Tag("now", 5); }),
      On(PatchedEarlier, "TagThatCopies", [](Table& t) { t.Tag("then", 4); }),
      On(Tagged, "DropTag", [](Table& t) { t.DropTag("first"); }),
      On(WithHistory, "Rollback", [](Table& t) { t.Rollback({.version = 2}); }, {{1, 1}, {2, 2}}),
      On(Retyped, "RollbackThatConverts", [](Table& t) { t.Rollback({.version = 2}); },
         {{1, 1}, {2, 2}}),
      On(Layered, "Optimize", [](Table& t) { t.Optimize(); }),
      On(WithHistory, "Expire", Expire),
      InSteps(On(WithRowToErase, "Erase", [](Table& t) { t.Erase("t = 5"); })),
      InSteps(On(WithLitter, "Vacuum", VacuumEverything)),
      InSteps(On(Layered, "Maintain", [](Table& t) { t.Maintain(); })),
      InSteps(On(WithoutIndex, "Upgrade", [](Table& t) { t.Upgrade({.index_column = "t"}); })),
      On(Copied, "Relocate", [](Table& t) { t.Relocate(); }),
  };
}

}  // namespace

const std::vector<Operation>& Operations() {
  static const std::vector<Operation> kOperations = AllOperations();
  return kOperations;
}

const Operation& OperationNamed(const std::string& name) {
  return *std::ranges::find(Operations(), name, &Operation::name);
}

Rival ErasingRival() {
  // It runs inside a call of the operation, so it cannot wait for a lock in order to delete.
  const auto erase = [](Table& table) {
    try {
      table.Erase("t = 2");
    } catch (const StorageError& error) {
      if (!std::string_view(error.what()).ends_with("resume or end it, and try again.")) throw;
    }
  };
  return {"an erase", {erase}};
}

const std::vector<Rival>& Rivals() {
  static const std::vector<Rival> kRivals = {
      {"an append", {[](Table& t) { t.Append(SourceOf({{7, 70}})); }}},
      {"an append of the same key", {[](Table& t) { t.Append(SourceOf({{4, 44}})); }}},
      {"an append and a merge", {[](Table& t) { t.Append(SourceOf({{7, 70}})); }, Merge}},
      {"a patch", {[](Table& t) { t.UpdateWhere("t <= 2", SetV(-1), UpdateMode::kPatch); }}},
      {"a delete", {[](Table& t) { t.DeleteWhere("t = 1", DeleteMode::kMergeOnRead); }}},
      {"a new column", {[](Table& t) { AddColumn(t, "x"); }}},
      {"a rewrite and an expiry", {[](Table& t) { t.UpdateWhere("t >= 2", SetV(-2)); }, Expire}},
      {"a merge and an expiry", {Merge, Expire}},
      {"a derive", {[](Table& t) { DerivePairs(t); }}},
      {"a vacuum", {VacuumEverything}},
  };
  return kRivals;
}

}  // namespace intarsia
