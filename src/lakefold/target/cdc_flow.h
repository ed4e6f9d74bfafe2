#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/fold/spec.h"

namespace lakefold::target {

// A flow's events are the columns that its target keeps, and then those of these that it uses.
inline constexpr std::string_view kSequenceColumn = "__lakefold_sequence";
inline constexpr std::string_view kSystemSequenceColumn = "__lakefold_system_sequence";
inline constexpr std::string_view kIsDeleteColumn = "__lakefold_is_delete";      // Boolean; NULL is false.
inline constexpr std::string_view kIsTruncateColumn = "__lakefold_is_truncate";  // Likewise.
inline constexpr std::string_view kSentColumn = "__lakefold_sent";  // COLUMNS TO UPDATE: array<string>.

// An AUTO CDC flow's clauses, resolved: each name is a kept column, in any letter case.
struct CdcFlow {
  fold::StoredAs stored_as = fold::StoredAs::kScd1;
  std::vector<std::string> keys;
  // TRACK HISTORY ON lists these; or, if `tracks_all_except`, every other column, so by default all.
  std::vector<std::string> tracked;
  bool tracks_all_except = true;
  std::vector<std::string> ignore_nulls;  // Columns in which NULL means not sent.
  std::vector<std::string> always_sent;   // Columns that COLUMNS TO UPDATE need not list, besides the keys.
  std::vector<std::string> dropped;       // Source columns that are not kept; it may list them too.
};

// What one batch did.
struct CdcCounts {
  int64_t events = 0;
  int64_t inserted_rows = 0;
  int64_t updated_rows = 0;
  int64_t deleted_rows = 0;
  int64_t closed_versions = 0;  // Of the updated rows, those that got their end.
  int64_t stale_events = 0;     // Changed nothing, being replays or behind what is known.
  int64_t tied_events = 0;      // Shared key and sequence value with a different event.
  int64_t null_key_events = 0;
  int64_t unknown_sent_names = 0;  // Entries of COLUMNS TO UPDATE lists that name no column.
  std::string first_unknown_sent_name;

  CdcCounts& operator+=(const CdcCounts& other);
};

}  // namespace lakefold::target
