// Runs an operation with a fault, a crash or a rival at each of its storage calls.
#pragma once

#include <functional>
#include <string>
#include <vector>
#include "faults/judge.h"

namespace intarsia {

struct Findings {
  int64_t faults = 0;  // How many were tried.
  std::vector<std::string> problems;
};

// With INTARSIA_FAULT_STRIDE=N, only every Nth fault is tried.
class Sweeps {
 public:
  struct Options {
    bool on_object_store = false;
    // Canaries: the calls that the operation's storage only pretends to make.
    std::function<bool(const StorageCall&)> skips;
  };

  Sweeps(Operation operation, Options options);

  // The calls of a run with no fault.
  const std::vector<StorageCall>& calls() const { return calls_; }

  // Fails each call: once, from then on, and after it took effect. On an object store also with a
  // write that lands once the operation has returned.
  Findings Errors();
  // Stops after each call, and drops, keeps or tears what was not synced. After a kill, it also
  // runs the operation again, and then cuts the power.
  Findings Crashes();
  // Lets the rival run before each call.
  Findings Race(const Rival& rival);

 private:
  enum class Fault : uint8_t { kOnce, kFromThenOn, kAfterItsEffect, kLandingLate };
  struct Run;

  // Runs the operation on a new handle, with the hooks that `arm` sets.
  Run Start(Machine& machine, int minute, const std::function<void(SimulatedStorage&)>& arm) const;
  void Try(Findings& findings, const std::string& what, const std::function<void()>& check);
  void RunWithError(int at, Fault fault);
  void RequireRetryIsDurable(const SimulatedDisk& disk);
  std::set<std::string> AllowedOutcomes(const Rival& rival, bool is_rival_later);
  // How many of the operation's commits the disk shows.
  size_t CommitsOn(const SimulatedDisk& disk);

  WithConfig config_{{.threads = 1, .on_warning = [](const std::string&) {}}};
  Operation operation_;
  Options options_;
  Judge judge_;
  Machine start_;
  int64_t turn_ = 0;
  // Of the run with no fault: the disk after each call and at the end, and the view before the
  // first commit and after each.
  std::vector<StorageCall> calls_;
  std::vector<SimulatedDisk> disks_;
  std::vector<View> views_;
};

}  // namespace intarsia
