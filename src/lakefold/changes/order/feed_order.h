#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "lakefold/changes/order/epochs.h"
#include "lakefold/changes/order/snapshots.h"

namespace lakefold {

// Where a connector does not number a transaction's events, they share this `serial`, and so count in the
// order of their delivery. It is above any `row` of MySQL's.
inline constexpr sql::Int128 kSerialByDelivery = 9'999'999'999;

// One event of MySQL's, as far as it tells whether `row` starts again within a transaction.
struct NumberedRow {
  LogPoint point;
  bool is_insert = false;
  uint64_t before = 0;  // These are digests of its images, or 0.
  uint64_t after = 0;
};

// Where an event comes in the end, and when it counts as changed.
struct FinalPlace {
  LogPosition position;
  std::optional<int64_t> changed_at_us;
};

// Holds what the events of a feed have shown of their order.
struct FeedOrder {
  FinalPlace Place(const LogPoint& point, std::string_view table) const;

  Epochs epochs;
  TableSnapshots snapshots;
  // A row without a position follows the event that was delivered before it. That is kept by the row's time.
  std::map<int64_t, LogPoint> before_unplaced;
  // MySQL's compressed transactions have one `pos`, and count their rows anew in each statement.
  bool counts_rows_anew = false;
  std::optional<NumberedRow> last_row;
  bool has_unknown_past = false;  // Whether events had been read before these fields were kept.
};

// Learns from the events of one file or partition, in their order.
class OrderSurvey {
 public:
  void Note(const LogPoint& point, std::string_view table, SnapshotMarker marker, bool is_insert);
  void NoteRow(const NumberedRow& row);

  // Call this for the surveys of a feed in their order, and then Epochs::Number().
  void AddTo(FeedOrder& order) const;

 private:
  // A file may span a failover, so each server's events are kept apart until all that is known can judge
  // them.
  std::vector<std::pair<int64_t, Epochs>> by_server_;
  TableSnapshots snapshots_;
  std::optional<LogPoint> latest_;
  std::map<int64_t, std::optional<LogPoint>> before_unplaced_;
  std::optional<NumberedRow> first_row_;
  std::optional<NumberedRow> last_row_;
  std::map<std::pair<sql::Int128, bool>, uint64_t>
      rows_at_position_;  // The digests of the rows at the latest `pos`.
  bool counts_rows_anew_ = false;
};

void to_json(nlohmann::json& json, const FeedOrder& order);
void from_json(const nlohmann::json& json, FeedOrder& order);

}  // namespace lakefold
