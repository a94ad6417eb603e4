// The operations that the sweeps run, each with the table that it starts from.
#pragma once

#include <functional>
#include <optional>
#include <ostream>
#include <vector>
#include "fixtures.h"

namespace intarsia {

inline constexpr const char* kWarehouse = "/lake";
inline constexpr const char* kRoot = "/lake/db/t";

using StoragePtr = std::shared_ptr<Storage>;

struct Operation {
  std::string name;
  std::function<void(const StoragePtr&)> prepare;
  // `table` is open unless there is none.
  std::function<void(std::optional<Table>& table, const StoragePtr&)> run;
  std::optional<Series> result;  // Worked out by hand. Empty if the table is gone.
  // It may fail with some of its steps done.
  bool has_steps = false;
  // A failure leaves files on purpose.
  bool keeps_work = false;
  // A rival may make it fail with ConflictError. Any other must work out its changes again.
  bool may_conflict = false;
  // Once it has opened a data file, a rival counts as the later of the two, and its values stay.
  bool yields_to_rivals = false;
};

inline void PrintTo(const Operation& operation, std::ostream* out) { *out << operation.name; }

// Every call that writes.
const std::vector<Operation>& Operations();
const Operation& OperationNamed(const std::string& name);

struct Rival {
  std::string name;
  std::vector<std::function<void(Table&)>> steps;
};

const std::vector<Rival>& Rivals();
// It takes so long that only some operations meet it.
Rival ErasingRival();

}  // namespace intarsia
