#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

// A query over decoded changes (base/decoded_changes.h) must not treat a delete as a row of NULLs, nor drop
// an update that takes a row out of a filter. So three more columns, the *riders*, travel with each change
// from the scan to the result, whatever the query selects. No clause removes such a row. It notes its verdict
// in the first rider, and the caller acts on that.
namespace lakefold::sql::riders {

// This int32 column has the bits below, and above them the number of the input that the change came from.
inline constexpr std::string_view kState = "__lakefold_change_state";
// This column is a copy of `_sent`.
inline constexpr std::string_view kSent = "__lakefold_change_sent";
// This string column names the source table, and tells it from a table of the same name in another feed.
inline constexpr std::string_view kFeed = "__lakefold_change_feed";
inline constexpr std::array kColumns = {kState, kSent, kFeed};

inline constexpr int32_t kDelete = 1;
inline constexpr int32_t kTruncate = 2;
inline constexpr int32_t kSnapshotEnd = 4;
inline constexpr int32_t kDeparted =
    8;  // The row fails a condition on its cells, so its key must be deleted.
inline constexpr int32_t kDropped = 16;    // The change fails a condition that is about the change itself.
inline constexpr int32_t kUndecided = 32;  // A condition reads only cells that this update leaves out.
inline constexpr int32_t kPassed = 64;     // A condition on cells has held, and may not have held before.
inline constexpr int kInputShift = 8;

inline constexpr int32_t kWholeTable = kTruncate | kSnapshotEnd;
// A change with any of these bits brings no row, so no expression may fail on its cells.
inline constexpr int32_t kNoRow = kDelete | kWholeTable | kDeparted | kDropped;

// Describes an input that ends with the riders. The names are in lower case.
struct ChangeInput {
  int32_t number = 0;
  std::set<std::string> key_cells;  // An update never changes these, as that comes as a delete and an upsert.
  std::set<std::string> kept_cells;  // What is made of only these is worked out for deletes too.
};

}  // namespace lakefold::sql::riders
