// The time zone database.
#pragma once

#include <string>

// Its header, <arrow/vendored/datetime.h>, is slow to compile.
namespace arrow_vendored::date {
class time_zone;  // NOLINT(readability-identifier-naming)
}

namespace intarsia {

using TimeZone = arrow_vendored::date::time_zone;

// Null for UTC. Throws InputError if there is no such zone.
const TimeZone* FindZone(const std::string& name);

}  // namespace intarsia
