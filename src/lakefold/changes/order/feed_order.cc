#include "lakefold/changes/order/feed_order.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/error.h"

namespace lakefold {
namespace {

bool HaveOnePos(const LogPoint& a, const LogPoint& b) {
  return a.position.major == b.position.major && a.position.minor == b.position.minor && a.server == b.server;
}

// Files may come in any order, so a lower `row` alone shows nothing.
bool CountsAnew(const NumberedRow& earlier, const NumberedRow& later) {
  return HaveOnePos(earlier.point, later.point) &&
         later.point.position.serial < earlier.point.position.serial &&
         (later.point.emitted_us > earlier.point.emitted_us ||
          (later.before != 0 && later.before == earlier.after));
}

// A transaction that was open when a snapshot began is not in it, but may have lower LSNs. So one that
// committed later is moved up to the snapshot's. The first of a stream names no earlier commit, and may have
// committed before the snapshot's time was taken, but is emitted after its rows.
sql::Int128 PostgresMajor(const FeedOrder& order, const LogPoint& point, int64_t epoch) {
  sql::Int128 major = point.position.major;
  for (const TableSnapshot& snapshot : order.snapshots.list) {
    const LogPoint& first = snapshot.point;
    if (first.position.major <= major || first.time_us == 0) continue;
    const bool starts_stream =
        point.may_lag && (point.time_us == first.time_us ||
                          (point.emitted_us > first.emitted_us && &snapshot == &order.snapshots.list.back()));
    if ((point.time_us > first.time_us || starts_stream) && order.epochs.NumberOf(first) == epoch)
      major = first.position.major;
  }
  return major;
}

FinalPlace PlaceOfUnplaced(const FeedOrder& order, const LogPoint& point, std::string_view table) {
  const std::optional<int64_t> time_us = point.time_us != 0 ? std::optional(point.time_us) : std::nullopt;
  const auto next = order.before_unplaced.upper_bound(point.time_us);
  if (next == order.before_unplaced.begin()) return {{}, time_us};
  const FinalPlace before = order.Place(std::prev(next)->second, table);
  return {before.position, std::max(point.time_us, before.changed_at_us.value_or(0) + 1)};
}

}  // namespace

FinalPlace FeedOrder::Place(const LogPoint& point, std::string_view table) const {
  if (point.role == PointRole::kUnplaced) return PlaceOfUnplaced(*this, point, table);
  FinalPlace place{point.position, point.time_us != 0 ? std::optional(point.time_us) : std::nullopt};
  const int64_t epoch = epochs.NumberOf(point);
  if (point.role == PointRole::kSnapshotRow) {
    const TableSnapshot* const snapshot = snapshots.Find(table, point);
    if (snapshot != nullptr && snapshot->point.time_us != 0) place.changed_at_us = snapshot->point.time_us;
  } else if (point.connector == Connector::kPostgres) {
    place.position.major = PostgresMajor(*this, point, epoch);
  }
  if (point.is_ordered_by_row && counts_rows_anew) place.position.serial = kSerialByDelivery;
  if (epochs.stretches.size() > 1 && place.position.major >= Epochs::kStride) {
    throw Error(kUnsupported,
                "the feed's positions have started again, and have too many digits to be ordered across that")
        .Help("give the table a --full-refresh from the new events alone");
  }
  place.position.major += epoch * Epochs::kStride;
  return place;
}

void OrderSurvey::Note(const LogPoint& point, std::string_view table, SnapshotMarker marker, bool is_insert) {
  if (point.role == PointRole::kUnplaced) {
    before_unplaced_.try_emplace(point.time_us, latest_);
    return;
  }
  if (point.connector == Connector::kOther || point.role == PointRole::kIncrementalRow) return;
  if (point.role == PointRole::kSnapshotRow) snapshots_.Note(table, point, marker);
  if (!latest_ || !point.may_lag || point.position >= latest_->position) latest_ = point;
  auto own = std::ranges::find(by_server_, point.server, &std::pair<int64_t, Epochs>::first);
  if (own == by_server_.end()) own = by_server_.insert(own, {point.server, {}});
  own->second.Note(point, is_insert);
}

void OrderSurvey::NoteRow(const NumberedRow& row) {
  if (counts_rows_anew_) return;
  if (!first_row_) first_row_ = row;
  if (last_row_ && HaveOnePos(last_row_->point, row.point)) {
    const auto remember = [&](const NumberedRow& own) {
      const uint64_t digest = own.before ^ own.after << 1;
      const auto [entry, is_new] =
          rows_at_position_.try_emplace({own.point.position.serial, own.is_insert}, digest);
      return std::pair(is_new, entry->second == digest);
    };
    remember(*last_row_);
    const auto [is_new, is_same] = remember(row);
    counts_rows_anew_ = !is_same || (is_new && CountsAnew(*last_row_, row));
  } else {
    rows_at_position_.clear();
  }
  last_row_ = row;
}

// The newest event of earlier parts was delivered before this part's rows, unless those are sent a second
// time.
void OrderSurvey::AddTo(FeedOrder& order) const {
  for (const auto& [time_us, own] : before_unplaced_) {
    const LogPoint* before = own ? &*own : nullptr;
    const LogPoint* const earlier = order.epochs.Newest();
    if (earlier != nullptr &&
        (earlier->emitted_us != 0 ? earlier->emitted_us : earlier->time_us) <= time_us &&
        (before == nullptr || (before->position < earlier->position && before->time_us <= earlier->time_us)))
      before = earlier;
    const auto next = order.before_unplaced.upper_bound(time_us);
    const bool is_known = before == nullptr || (next != order.before_unplaced.begin() &&
                                                std::prev(next)->second.position == before->position);
    if (!is_known) order.before_unplaced.try_emplace(time_us, *before);
  }
  for (const auto& [server, epochs] : by_server_) order.epochs.Include(epochs);
  order.snapshots.Include(snapshots_);
  order.counts_rows_anew = order.counts_rows_anew || counts_rows_anew_ ||
                           (order.last_row && first_row_ && CountsAnew(*order.last_row, *first_row_));
  if (last_row_) order.last_row = last_row_;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NumberedRow, point, is_insert, before, after)

void to_json(nlohmann::json& json, const FeedOrder& order) {
  json = {{"epochs", order.epochs},
          {"snapshots", order.snapshots},
          {"before_unplaced", order.before_unplaced},
          {"counts_rows_anew", order.counts_rows_anew},
          {"has_unknown_past", order.has_unknown_past}};
  if (order.last_row) json["last_row"] = *order.last_row;
}

void from_json(const nlohmann::json& json, FeedOrder& order) {
  json.at("epochs").get_to(order.epochs);
  json.at("snapshots").get_to(order.snapshots);
  json.at("before_unplaced").get_to(order.before_unplaced);
  json.at("counts_rows_anew").get_to(order.counts_rows_anew);
  json.at("has_unknown_past").get_to(order.has_unknown_past);
  if (json.contains("last_row")) order.last_row = json["last_row"].get<NumberedRow>();
}

}  // namespace lakefold
