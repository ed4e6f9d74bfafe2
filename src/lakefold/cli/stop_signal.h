#pragma once

#include <cstdint>

namespace lakefold::cli {

// From now on the first SIGTERM or SIGINT only requests a stop. The same signal again ends the process.
void CatchStopSignals();

// Waits up to `timeout_us` for a request to stop, and returns whether one has come. It also returns when
// `descriptor` can be read, unless that is negative. Any thread may call it.
bool WaitForStopSignal(int64_t timeout_us, int descriptor);

}  // namespace lakefold::cli
