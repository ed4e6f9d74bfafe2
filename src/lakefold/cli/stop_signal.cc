#include "lakefold/cli/stop_signal.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <limits>
#include <tuple>

#include "lakefold/base/error.h"

namespace lakefold::cli {
namespace {

// The handler writes a byte that is never read, which wakes every waiter from then on.
std::array<int, 2> stop_pipe;
std::atomic<bool> stop_requested = false;

void OnStopSignal(int /*number*/) {
  stop_requested = true;
  std::ignore = write(stop_pipe[1], "", 1);
}

}  // namespace

void CatchStopSignals() {
  if (pipe2(stop_pipe.data(), O_CLOEXEC) != 0)
    throw Error(kIoError, "cannot make a pipe to wait for signals");
  struct sigaction action{};
  action.sa_handler = OnStopSignal;
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int number : {SIGTERM, SIGINT}) sigaction(number, &action, nullptr);
}

bool WaitForStopSignal(int64_t timeout_us, int descriptor) {
  if (timeout_us > 0) {
    std::array<pollfd, 2> wanted{{{stop_pipe[0], POLLIN}, {descriptor, POLLIN}}};
    poll(wanted.data(), wanted.size(),
         static_cast<int>(std::min<int64_t>(timeout_us / 1000 + 1, std::numeric_limits<int>::max())));
  }
  return stop_requested;
}

}  // namespace lakefold::cli
