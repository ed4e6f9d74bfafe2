#pragma once

#include <cstdint>

namespace lakefold::cli {

// From now on the first SIGTERM or SIGINT is only a request to stop. A second ends the process.
void CatchStopSignals();

// Waits up to `timeout_us` for that request, and returns whether it has come. Any thread may call it.
bool WaitForStopSignal(int64_t timeout_us);

}  // namespace lakefold::cli
