#pragma once

#include <cstdint>
#include <string>

namespace lakefold::fold {

// Counts what a batch, or one slice of it, did.
struct Counts {
  int64_t events = 0;
  int64_t inserted_rows = 0;
  int64_t updated_rows = 0;
  int64_t deleted_rows = 0;
  int64_t closed_versions = 0;  // The updated rows whose open interval was ended.
  int64_t stale_events = 0;     // Events that changed nothing, being replays or older than what is stored.
  int64_t tied_events = 0;      // Events that shared their key and sequence value with a different event.
  int64_t null_key_events = 0;
  int64_t unknown_sent_names = 0;  // Entries of COLUMNS TO UPDATE lists that name no column.
  std::string first_unknown_sent_name;
  bool has_numbers_as_text = false;  // Whether sequence values are strings of digits of several lengths.
  // These three are counted only when the batch is a snapshot, or ends one of a connector's.
  int64_t snapshot_rows = 0;
  int64_t live_keys = 0;     // The keys that were live before the snapshot was applied.
  int64_t missing_keys = 0;  // The live keys that the snapshot lacks.

  int64_t changed_rows() const { return inserted_rows + updated_rows + deleted_rows; }

  Counts& operator+=(const Counts& other) {
    events += other.events;
    inserted_rows += other.inserted_rows;
    updated_rows += other.updated_rows;
    deleted_rows += other.deleted_rows;
    closed_versions += other.closed_versions;
    stale_events += other.stale_events;
    tied_events += other.tied_events;
    null_key_events += other.null_key_events;
    unknown_sent_names += other.unknown_sent_names;
    snapshot_rows += other.snapshot_rows;
    live_keys += other.live_keys;
    missing_keys += other.missing_keys;
    if (first_unknown_sent_name.empty()) first_unknown_sent_name = other.first_unknown_sent_name;
    has_numbers_as_text = has_numbers_as_text || other.has_numbers_as_text;
    return *this;
  }
};

}  // namespace lakefold::fold
