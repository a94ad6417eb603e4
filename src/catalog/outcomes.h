// The ways in which every catalog says that a commit did not simply succeed.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

[[noreturn]] inline void ThrowOtherVersion(uint64_t expected, uint64_t found) {
  throw ConflictError(
      Cat(found < expected ? "The table was last seen" : "Another commit came first: the table is",
          " at version ", found, ", not ", expected, ". Nothing was changed. Start again from ",
          Call("refresh"), ", and check that the change still makes sense."),
      expected, found);
}

[[noreturn]] inline void ThrowUnknownOutcome(uint64_t version, std::string_view cause) {
  throw CommitUnknownError(
      Cat("Version ", version, " may or may not have been committed. ", cause,
          " Nothing was deleted. Open the table again and look before retrying."),
      version);
}

[[noreturn]] inline void ThrowReplaced(const std::string& root, uint64_t expected, uint64_t found) {
  throw ConflictError(Cat("The table at ", root, " was replaced by another since it was opened. ",
                          "Nothing was changed. Open it again."),
                      expected, found);
}

// What follows the commit point must not turn a commit into a failure.
template <typename Step>
void BestEffort(Step&& step) {
  try {
    step();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace intarsia
