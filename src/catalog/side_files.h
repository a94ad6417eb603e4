// The files under _intarsia/, which no answer depends on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "catalog/table_state.h"

namespace intarsia {

inline constexpr const char* kSideFolder = "_intarsia";

// Of an object store: an empty file, which a conditional write must find to be there.
inline constexpr const char* kConditionProbeName = "condition-probe";

// Its records list the files that an erase has yet to delete.
inline constexpr const char* kErasingFolder = "erasing";

std::string SidePath(const TableState& state, std::string_view name);

// The content, or nothing if the file is missing or cannot be read.
std::optional<std::string> ReadSideFile(const TableState& state, std::string_view name);

}  // namespace intarsia
