#pragma once

#include <cstddef>
#include <functional>

namespace lakefold {

// Calls `task` with 0 to `count` - 1, started in that order on up to `threads` threads, the caller's
// among them. After a failure no more are started, and it is thrown once the others have ended.
void ParallelFor(size_t count, int threads, const std::function<void(size_t)>& task);

}  // namespace lakefold
