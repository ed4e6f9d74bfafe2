#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/fold/counts.h"
#include "lakefold/fold/origins.h"
#include "lakefold/fold/spec.h"

namespace lakefold {

// A flow's events have the columns that its target keeps, and then whichever of these the flow uses.
inline constexpr std::string_view kSequenceColumn = "__lakefold_sequence";
inline constexpr std::string_view kSystemSequenceColumn = "__lakefold_system_sequence";
inline constexpr std::string_view kIsDeleteColumn = "__lakefold_is_delete";      // Boolean; NULL is false.
inline constexpr std::string_view kIsTruncateColumn = "__lakefold_is_truncate";  // Boolean; NULL is false.
inline constexpr std::string_view kSentColumn = "__lakefold_sent";  // COLUMNS TO UPDATE: array<string>.
// Decoded changes have these three, without NULLs: a number of fold::Filtered as int8, a fold::EventOrigin,
// and a number of Renews as int8.
inline constexpr std::string_view kFilteredColumn = "__lakefold_filtered";
inline constexpr std::string_view kOriginColumn = "__lakefold_origin";
inline constexpr std::string_view kRenewsColumn = "__lakefold_renews";
// Says whether an event is a fold::Renewal. Such an event also counts as a truncate in kIsTruncateColumn.
enum class Renews : int8_t { kNo, kBySnapshot, kByTruncate };
// This boolean column marks a row of a snapshot that says only that its key is still there. NULL is false.
inline constexpr std::string_view kIsSkippedColumn = "__lakefold_is_skipped";

// An AUTO CDC flow's clauses, resolved: each name is a kept column, in any letter case.
struct CdcFlow {
  fold::StoredAs stored_as = fold::StoredAs::kScd1;
  std::vector<std::string> keys;
  // TRACK HISTORY ON covers these columns or, if `tracks_all_except`, all others. By default that is all.
  std::vector<std::string> tracked;
  bool tracks_all_except = true;
  std::vector<std::string> ignore_nulls;  // Columns in which NULL means not sent.
  std::vector<std::string> always_sent;   // Columns that COLUMNS TO UPDATE need not list, besides the keys.
  std::vector<std::string> dropped;       // Source columns that are not kept, which an event may still list.
  std::map<std::string, std::string>
      renamed;                     // By the lower-case name in an event's list, the column that it means.
  bool is_decoded = false;         // Whether the events are decoded changes (base/decoded_changes.h).
  bool checks_text_order = false;  // Whether text in sequence values must sort as what it spells does.

  // These three describe decoded changes. The first two become fields of fold::Rules.
  std::vector<fold::FlowId> lasting_flows;
  bool reads_feed_twice = false;
  bool is_sole_feed = false;  // Whether no other flow or source table has brought rows to the target.
};

}  // namespace lakefold
