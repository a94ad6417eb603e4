// What the builders hold.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "edit/new_rows.h"
#include "intarsia/builders.h"
#include "schema/alter.h"

namespace intarsia {

struct AppendTransaction::Impl {
  struct Open {
    explicit Open(TableHandle& handle) : transaction(handle, "append"), rows(transaction) {}
    Transaction transaction;
    NewRows rows;
  };

  std::shared_ptr<TableHandle> handle;
  std::unique_ptr<Open> open;  // Null once Commit was called.
  std::optional<int> retries;
};

struct SchemaUpdate::Impl {
  std::shared_ptr<TableHandle> handle;
  TableStatePtr planned_on;
  std::vector<SchemaStep> steps;
};

}  // namespace intarsia
