// Lets a slow build try a sample of a test's cases.
#pragma once

#include <cstdlib>
#include <string>

namespace intarsia {

// A sweep tries every Nth case, where N is INTARSIA_FAULT_STRIDE or 1.
inline int SweepStride() {
  const char* text = std::getenv("INTARSIA_FAULT_STRIDE");
  return text != nullptr ? std::stoi(text) : 1;
}

}  // namespace intarsia
