#include "commit/overtaking.h"

#include "base/text.h"

namespace intarsia {

bool IsAboutMissingFile(const TableState& read, const CorruptTableError& error) {
  return !error.path().empty() && !read.storage().Stat(error.path());
}

TableStatePtr OvertakenBy(const TableState& read, const CorruptTableError& error) {
  if (!IsAboutMissingFile(read, error)) return nullptr;
  const TableStatePtr newest = read.Newest();
  return newest->version() > read.version() ? newest : nullptr;
}

void ThrowIfOvertaken(const TableState& read, const CorruptTableError& error) {
  const TableStatePtr newest = OvertakenBy(read, error);
  if (!newest) return;
  throw ConflictError(Cat("The table went from version ", read.version(), " to ", newest->version(),
                          " during the call, and the file ", error.path(),
                          " has gone, probably with an expired snapshot. ",
                          "Nothing was changed. Start again from ", Call("refresh"), "."),
                      read.version(), newest->version());
}

}  // namespace intarsia
