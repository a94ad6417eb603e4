#include "faults/sweeps.h"

#include <algorithm>
#include <cstdlib>
#include <typeinfo>
#include "base/text.h"
#include "faults/simulated_world.h"

namespace intarsia {
namespace {

constexpr int kTearsPerCall = 4;

int64_t Stride() {
  const char* text = std::getenv("INTARSIA_FAULT_STRIDE");
  return text == nullptr ? 1 : std::stoll(text);
}

std::string Describe(const StorageCall& call) {
  return Cat("call ", call.number, " (", call.name, " ", call.path, ")");
}

// Indexes and temporary files aside.
std::vector<std::string> TableFiles(const SimulatedDisk& disk) {
  std::vector<std::string> files = disk.Files();
  std::erase_if(files, [](const std::string& path) {
    return path.find("/_intarsia/") != std::string::npos || path.ends_with(".tmp");
  });
  return files;
}

// The text of each metadata file whose commit a call has reported.
using Acknowledged = std::vector<std::pair<std::string, std::string>>;

void Acknowledge(const Table& table, uint64_t version_before, Acknowledged& commits) {
  if (table.version() > version_before)
    commits.emplace_back(table.metadata_location(), table.metadata_json());
}

// A commit that changes no row would show in no outcome if another overwrote it.
void RequireStored(const Acknowledged& commits, Machine& machine) {
  SimulatedStorage storage(machine);
  for (const auto& [path, text] : commits)
    Require(!storage.Stat(path) || storage.ReadAll(path) == text,
            "a commit was overwritten: " + path);
}

// How a call ended: "ok", or the class of its error.
constexpr const char* kOk = "ok ";
constexpr const char* kLockedOut = "locked out ";

std::string EndingOf(const Error& error) {
  if (std::string_view(error.what()).find("held the lock") != std::string_view::npos)
    return kLockedOut;
  return Cat(typeid(error).name(), " ");
}

std::string RunStep(Machine& machine, const Rival& rival, size_t step, Acknowledged& commits) {
  const SimulatedWorld world(kRivalMinute + static_cast<int>(step));
  try {
    Table table = Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine));
    const uint64_t version = table.version();
    rival.steps[step](table);
    Acknowledge(table, version, commits);
    return kOk;
  } catch (const CorruptTableError&) {
    throw;
  } catch (const Error& error) {
    return EndingOf(error);
  }
}

}  // namespace

struct Sweeps::Run {
  std::shared_ptr<SimulatedStorage> storage;
  std::exception_ptr error;
  std::string message;
  uint64_t handle_version = 0;
  std::string ending = kOk;
  Acknowledged commits;

  template <typename E>
  bool FailedWith() const {
    try {
      if (error) std::rethrow_exception(error);
      return false;
    } catch (const Error& cause) {
      return dynamic_cast<const E*>(&cause) != nullptr;
    }
  }
};

Sweeps::Sweeps(Operation operation, Options options)
    : operation_(std::move(operation)),
      options_(std::move(options)),
      start_{.is_object_store = options_.on_object_store} {
  {
    const SimulatedWorld world(kSetupMinute);
    operation_.prepare(std::make_shared<SimulatedStorage>(start_));
    start_.disk.SyncAll();
  }
  Machine machine = start_;
  const Run run = Start(machine, kOperationMinute, [&](SimulatedStorage& storage) {
    storage.after = [&](const StorageCall& call) {
      calls_.push_back(call);
      disks_.push_back(machine.disk);
    };
  });
  if (run.error) std::rethrow_exception(run.error);
  disks_.push_back(machine.disk);
  views_ = {judge_.See(start_.disk)};
  for (const SimulatedDisk& disk : disks_) {
    const View& view = judge_.See(disk);
    if (view.version != views_.back().version) views_.push_back(view);
  }
  Require(operation_.has_steps || views_.size() == 2, "it should be one commit");
  for (const View& view : views_)
    Require(view.content == views_.front().content || view.content == views_.back().content,
            "a step leaves " + view.ToString());
  const auto table = OpenIfThere(std::make_shared<SimulatedStorage>(machine));
  Require((table ? std::optional(RowsOf(*table)) : std::nullopt) == operation_.result,
          "with no fault it gives " + views_.back().ToString());
}

Sweeps::Run Sweeps::Start(Machine& machine, int minute,
                          const std::function<void(SimulatedStorage&)>& arm) const {
  const SimulatedWorld world(minute);
  Run run{std::make_shared<SimulatedStorage>(machine)};
  std::optional<Table> table = OpenIfThere(run.storage);
  const uint64_t version = table ? table->version() : 0;
  run.storage->skips = options_.skips;
  if (arm) arm(*run.storage);
  try {
    operation_.run(table, run.storage);
    if (table) Acknowledge(*table, version, run.commits);
  } catch (const Error& error) {
    run.error = std::current_exception();
    run.message = error.what();
    run.ending = EndingOf(error);
  } catch (const std::bad_optional_access&) {
    run.error = std::make_exception_ptr(TableNotFoundError("There is no table."));
    run.ending = EndingOf(TableNotFoundError(""));
  }
  if (table) run.handle_version = table->version();
  return run;
}

void Sweeps::Try(Findings& findings, const std::string& what, const std::function<void()>& check) {
  if (turn_++ % Stride() != 0 || findings.problems.size() >= 2) return;
  ++findings.faults;
  try {
    check();
  } catch (const std::exception& problem) {
    findings.problems.push_back(Cat(what, ": ", problem.what()));
  }
}

size_t Sweeps::CommitsOn(const SimulatedDisk& disk) {
  const View& view = judge_.See(disk);
  const auto found = std::ranges::find(views_, view);
  Require(found != views_.end(),
          "the table is neither before nor after a commit: " + view.ToString());
  return found - views_.begin();
}

Findings Sweeps::Errors() {
  Findings findings;
  for (const StorageCall& call : calls_) {
    const auto attempt = [&](Fault fault, const char* how) {
      Try(findings, Cat(Describe(call), " fails ", how), [&] { RunWithError(call.number, fault); });
    };
    attempt(Fault::kOnce, "once");
    attempt(Fault::kFromThenOn, "from then on");
    attempt(Fault::kAfterItsEffect, "after its effect");
    if (options_.on_object_store) attempt(Fault::kLandingLate, "and lands late");
  }
  return findings;
}

void Sweeps::RunWithError(int at, Fault fault) {
  Machine machine = start_;
  const Run run = Start(machine, kOperationMinute, [&](SimulatedStorage& storage) {
    (fault == Fault::kAfterItsEffect ? storage.after
                                     : storage.before) = [=](const StorageCall& call) {
      if (call.number == at || (call.number > at && fault == Fault::kFromThenOn))
        throw StorageError("The disk failed.", call.path);
    };
  });
  if (fault == Fault::kLandingLate) {
    const SimulatedWorld later(kRetryMinute);
    run.storage->DeliverLateWrites();
  }
  const size_t commits = CommitsOn(machine.disk);
  const size_t durable = CommitsOn(machine.disk.AfterCrash(Unsynced::kDropped));
  if (!run.error) {
    Require(durable + 1 == views_.size(), "it reported a success that is not durable");
  } else if (run.FailedWith<CommitUnknownError>()) {
    // On a disk, that one call to the storage begins with the sync of its temporary file.
    const int commit_point =
        std::ranges::find(calls_, "CreateIfAbsent", &StorageCall::name)->number -
        (options_.on_object_store ? 0 : 1);
    Require(at >= commit_point, "it reported an unknown outcome before it tried to commit");
  } else {
    Require(run.FailedWith<StorageError>(), "the error hides its cause: " + run.message);
    Require(operation_.has_steps || commits == 0, "it reported a failure, but committed");
    Require(!operation_.result || run.handle_version == views_[commits].version,
            "the handle is not at the table's version");
    const bool can_clean_up =
        fault == Fault::kOnce && !operation_.has_steps && !operation_.keeps_work;
    Require(!can_clean_up || TableFiles(machine.disk) == TableFiles(start_.disk),
            "it left files behind");
  }
  judge_.RequireSound(machine.disk);
}

Findings Sweeps::Crashes() {
  Findings findings;
  for (size_t i = 0; i < disks_.size(); ++i) {
    const bool has_returned = i == calls_.size();
    const auto attempt = [&](Unsynced fate, const char* how, int seed) {
      Try(findings, Cat(how, " after ", has_returned ? "the return" : Describe(calls_[i])), [&] {
        const SimulatedDisk disk = disks_[i].AfterCrash(fate, disks_[i].Fingerprint() + seed);
        const size_t commits = CommitsOn(disk);
        Require(!has_returned || commits + 1 == views_.size(), "a reported success is lost");
        judge_.RequireSound(disk);
        const bool is_new = i == 0 || disks_[i - 1].Fingerprint() != disk.Fingerprint();
        if (fate == Unsynced::kKept && is_new) RequireRetryIsDurable(disk);
      });
    };
    attempt(Unsynced::kKept, "a kill", 0);

    attempt(Unsynced::kDropped, "a power cut", 0);
    attempt(Unsynced::kOvertaken, "a power cut that keeps the newest name", 0);
    for (int seed = 0; seed < kTearsPerCall; ++seed)
      attempt(Unsynced::kTorn, "a tearing power cut", seed);
  }
  return findings;
}

// A retry that finds its work already done must not rest on what the dead process left unsynced.
void Sweeps::RequireRetryIsDurable(const SimulatedDisk& disk) {
  Machine machine{disk, options_.on_object_store};
  const Run retry = Start(machine, kRetryMinute, nullptr);
  if (retry.error) {
    Require(CommitsOn(disk) > 0 && !retry.FailedWith<CorruptTableError>() &&
                !retry.FailedWith<StorageError>(),
            "the retry fails: " + retry.message);
    return;
  }
  const View& view = judge_.See(machine.disk.AfterCrash(Unsynced::kDropped));
  Require(view.content == views_.back().content,
          "after a retry and a power cut: " + view.ToString());
}

// Those of the operation before, between or after the rival's steps, and the few clear refusals.
std::set<std::string> Sweeps::AllowedOutcomes(const Rival& rival, bool is_rival_later) {
  std::set<std::string> outcomes;
  const size_t count = rival.steps.size();
  for (size_t place = 0; place <= count + 1; ++place) {
    Machine machine = start_;
    Acknowledged commits;
    std::string own;
    std::string rivals;
    for (size_t step = 0; step <= count; ++step) {
      if (step == place) own = Start(machine, kOperationMinute, nullptr).ending;
      if (step < count) rivals += RunStep(machine, rival, step, commits);
    }
    const std::string rest = rivals + judge_.See(machine.disk).content;
    if (place <= count) {
      if (place == 0 || !is_rival_later) outcomes.insert(own + rest);
      continue;
    }
    if (operation_.may_conflict) outcomes.insert(EndingOf(ConflictError("", 0, 0)) + rest);
    // It takes even the files of a write in progress.
    if (rival.name == "a vacuum") outcomes.insert(EndingOf(StorageError("")) + rest);
  }
  // The rival runs inside a call of the operation, so it cannot wait for a lock that this holds.
  std::string locked_out;
  for (size_t step = 0; step < count; ++step) locked_out += kLockedOut;
  outcomes.insert(kOk + locked_out + views_.back().content);
  // With nothing appended, the merge has no work, and takes no lock.
  if (rival.name == "an append and a merge" && views_.back().version == 0)
    outcomes.insert(Cat(kOk, kLockedOut, kOk, views_.back().content));
  // Nor has a merge or an expiry just after an erase.
  if (operation_.name == "Erase" && count == 2)
    outcomes.insert(Cat(kOk, kLockedOut, kOk, views_.back().content));
  return outcomes;
}

Findings Sweeps::Race(const Rival& rival) {
  Findings findings;
  bool is_rival_later = false;
  std::set<std::string> allowed = AllowedOutcomes(rival, is_rival_later);
  for (const StorageCall& at : calls_) {
    if (operation_.yields_to_rivals && !is_rival_later && IsInside(at.path, Cat(kRoot, "/data")))
      allowed = AllowedOutcomes(rival, is_rival_later = true);
    // An open file reads the same whatever a rival does, so the next call stands for this one.
    if (operation_.has_steps && at.name == "Read") continue;
    Try(findings, Cat(rival.name, " before ", Describe(at)), [&] {
      Machine machine = start_;
      Acknowledged commits;
      std::string rivals;
      const Run run = Start(machine, kOperationMinute, [&](SimulatedStorage& storage) {
        storage.before = [&](const StorageCall& call) {
          for (size_t step = 0; call.number == at.number && step < rival.steps.size(); ++step)
            rivals += RunStep(machine, rival, step, commits);
        };
      });
      Require(!run.FailedWith<CorruptTableError>() &&
                  (!run.FailedWith<StorageError>() ||
                   run.message.find("Nothing was changed") != std::string::npos),
              "the error is no clear conflict: " + run.message);
      const std::string outcome =
          run.ending + rivals + judge_.See(machine.disk.AfterCrash(Unsynced::kDropped)).content;
      Require(allowed.contains(outcome), Cat("no serial order gives ", outcome, " ", run.message));
      RequireStored(commits, machine);
      RequireStored(run.commits, machine);
      judge_.RequireSound(machine.disk);
    });
  }
  return findings;
}

}  // namespace intarsia
