// Telling a file that a rival's expiry took from one that is lost.
#pragma once

#include <type_traits>
#include "catalog/table_state.h"
#include "intarsia/errors.h"

namespace intarsia {

// Whether the error is about a file that does not exist.
bool IsAboutMissingFile(const TableState& read, const CorruptTableError& error);

// The newest version, if `error` is about a missing file and the table has moved on from `read`.
// Otherwise null.
TableStatePtr OvertakenBy(const TableState& read, const CorruptTableError& error);

// Throws ConflictError in place of such an error. Returns for any other.
void ThrowIfOvertaken(const TableState& read, const CorruptTableError& error);

// Runs `body`, which cannot be run again, with that check.
template <typename Body>
auto UnlessOvertaken(TableStatePtr read,
                     Body&& body) {  // NOLINT(performance-unnecessary-value-param)
  try {
    return body();
  } catch (const CorruptTableError& error) {
    ThrowIfOvertaken(*read, error);
    throw;
  }
}

// Runs `body` on the newest version, and again for as long as it is overtaken.
template <typename Body>
std::invoke_result_t<Body, TableStatePtr> OnNewest(const TableState& held, Body&& body) {
  constexpr int kMaxAttempts = 20;
  TableStatePtr state = held.Newest();
  for (int attempt = 1;; ++attempt) {
    try {
      return body(state);
    } catch (const CorruptTableError& error) {
      if (attempt == kMaxAttempts) ThrowIfOvertaken(*state, error);
      state = OvertakenBy(*state, error);
      if (!state) throw;
    }
  }
}

}  // namespace intarsia
