#pragma once

#include <cstdint>
#include <span>

#include "lakefold/run/jobs.h"
#include "lakefold/run/update/update.h"

namespace lakefold {

// Keeps the warehouse's notes on a run up to date: its faults, up to when it has read its input, and the
// length of its event log. None of that is worth a failure, so what cannot be written is tried again later.
class Bookkeeping {
 public:
  // `has_all_tables` is false if the run updates only some of the pipeline's tables.
  Bookkeeping(const Update& update, bool has_all_tables) : update_(update), has_all_tables_(has_all_tables) {}

  void NoteRound(std::span<const TableReport> reports) const;
  // Call this after each round, and after each look that has found no work.
  void NoteLooks(std::span<const Job> jobs);

 private:
  const Update& update_;
  const bool has_all_tables_;
  int64_t next_note_us_ = 0;
};

}  // namespace lakefold
