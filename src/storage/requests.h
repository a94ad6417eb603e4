// Waiting for several requests to an object store at once. The threads are made for the occasion
// and have ended when a call returns, so none is at work across a fork or at exit.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>
#include "intarsia/storage.h"

namespace intarsia {

// Calls body(0) to body(count - 1) on more threads than there are cores. After an exception no more
// items start, and that of the earliest item is thrown. Nothing interrupts it. The calling thread
// takes the first item.
void ConcurrentFor(size_t count, const std::function<void(size_t)>& body);

// ParallelFor, for items that on an object store mostly wait.
void ForEachRequest(Storage& storage, size_t count, const std::function<void(size_t)>& body);

// On an object store the steps share a round trip. On a disk they run in order.
void InOneRoundTrip(Storage& storage, const std::vector<std::function<void()>>& steps);

}  // namespace intarsia
