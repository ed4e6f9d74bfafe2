#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace lakefold {

// What has arrived at a source and has not been committed by a flow that reads it.
struct WaitingInput {
  bool is_empty() const { return files + messages + commits + log_bytes == 0; }

  void NoteArrival(int64_t time_us) { oldest_us = std::min(oldest_us.value_or(time_us), time_us); }

  WaitingInput& operator+=(const WaitingInput& other) {
    files += other.files;
    file_bytes += other.file_bytes;
    messages += other.messages;
    commits += other.commits;
    log_bytes = std::max(log_bytes, other.log_bytes);
    if (other.oldest_us) NoteArrival(*other.oldest_us);
    is_partly_unknown = is_partly_unknown || other.is_partly_unknown;
    held_log_bytes.insert(other.held_log_bytes.begin(), other.held_log_bytes.end());
    return *this;
  }

  int64_t files = 0;
  int64_t file_bytes = 0;
  int64_t messages = 0;
  int64_t commits = 0;    // Those of a Delta table that change rows.
  int64_t log_bytes = 0;  // A database's log has the changes of all its tables, and of other databases too.
  std::optional<int64_t> oldest_us;  // When the first of it arrived. A database's log does not tell.
  bool is_partly_unknown = false;    // Whether a source cannot tell without being read.
  // By replication slot, this is how much log the server keeps for it.
  std::map<std::string, int64_t> held_log_bytes;
};

// Returns a text that stays the same for as long as nothing arrives at a source. It is cheap to call often.
using ActivityProbe = std::function<std::string()>;

}  // namespace lakefold
