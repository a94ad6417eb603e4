// Random names and the clock.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace intarsia {

// From the system's generator each time, so that forked children never repeat their parent.
std::string RandomBytes(size_t count);
int64_t RandomPositiveLong();
std::string RandomUuid();
std::string FormatUuid(std::string_view sixteen_bytes);

int64_t NowMs();

}  // namespace intarsia
