// The lock for what a forked child may go on using.
#pragma once

#include <mutex>

namespace intarsia {

// One mutex for the process, which no thread holds while another forks. Hold it for a few
// instructions only, and run no callback or destructor of the user's under it.
std::mutex& ForkSafeMutex();

}  // namespace intarsia
