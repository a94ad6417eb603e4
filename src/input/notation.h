// Settling how a column writes its numbers and dates, where its cells leave a choice.
#pragma once

#include <span>

#include "input/source_file.h"

namespace intarsia::input {

// Sets the decimal mark and the date order of each plan, whose type says whether it needs them.
// A column that leaves one open follows the rest of its file, or else the other files, provided
// that those agree. Throws InputError if nothing settles it.
void SettleNotation(std::span<SourceFile> files, const ReadFileOptions& options);

}  // namespace intarsia::input
