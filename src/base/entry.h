// What every public call does around its work.
#pragma once

#include <string>

#include "base/status.h"

namespace intarsia {

// Runs `body`, and marks our errors with the table that the call was made on.
template <typename Body>
auto OnTable(const std::string& root, Body&& body) {
  try {
    InitializeArrow();
    return body();
  } catch (Error& error) {
    if (error.table_root().empty()) error.set_table_root(root);
    throw;
  }
}

}  // namespace intarsia
