#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lakefold/base/io/storage.h"

namespace lakefold {

// Returns the microseconds since 1970 by the system's clock.
int64_t SystemTimeUs();
// Returns how many cores this process may use.
int AvailableCores();
// Returns half of the machine's memory, or half of the container's if that has less.
int64_t DefaultMemoryLimitBytes();

// Has malloc keep freed buffers for reuse, since faulting them in again would take a tenth of a load's time.
// Call it at the start of a program.
void KeepFreedMemory();

// Gives new threads the 8 MB of stack that the main thread usually has, since they compile queries too. Where
// stacks have no limit, glibc would give them only 2 MB. Call it at the start of a program.
void GiveThreadsFullStacks();

class ThreadPool;

// A Context is all that the engine may use of the world outside it: storage, the clock, threads and memory.
struct Context {
  Storage* storage = nullptr;
  std::function<int64_t()> now_us = SystemTimeUs;
  int threads = 1;
  int64_t memory_limit_bytes = int64_t{1} << 30;
  std::string spill_folder;  // A folder on the local disk, which is made when it is first needed.

  std::shared_ptr<ThreadPool> pool;  // The pool has `threads` threads. It is null if there is only one.
  // Whether `storage` shows the commits that a catalog holds for the table in a folder. It may be null.
  std::function<bool(const std::string& root)> shows_catalogs_commits;

  int64_t now_ms() const { return now_us() / 1000; }
  // Sets `threads` and `pool`.
  void UseThreads(int count);
  // Calls ThreadPool::ParallelFor(), or without a pool runs the tasks in order on this thread.
  void ParallelFor(size_t count, const std::function<void(size_t)>& task) const;
};

}  // namespace lakefold
