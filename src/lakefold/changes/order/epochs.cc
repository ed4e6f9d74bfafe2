#include "lakefold/changes/order/epochs.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>

#include "lakefold/base/error.h"

namespace lakefold {
namespace {

using Stretch = Epochs::Stretch;

constexpr int64_t kOneSecondUs = 1'000'000;
constexpr int64_t kLongTransactionUs = 30 * kOneSecondUs;
constexpr size_t kMostSnapshotPositions = 16;
constexpr size_t kMostEpochs = 10'000;

// Says by how much the times of two events in one log may contradict their positions. MySQL and Oracle give
// the time at which a statement began, and the others that of the commit.
int64_t SlackUs(const LogPoint& a, const LogPoint& b) {
  switch (a.connector) {
    case Connector::kMySql:
    case Connector::kMariaDb:
      return a.server != b.server || a.position.major != b.position.major ? 0 : kLongTransactionUs;
    case Connector::kOracle:
      return 3600 * kOneSecondUs;
    case Connector::kGoldenGate:
      return 0;
    default:
      return kOneSecondUs;
  }
}

// Whether `a` clearly happened after `b`. GTIDs tell, unless the times show that they have started again too.
bool IsAfter(const LogPoint& a, const LogPoint& b, int64_t slack_us) {
  const int64_t gap_us = a.time_us != 0 && b.time_us != 0 ? a.time_us - b.time_us : 0;
  if (a.gtid_source == 0 || a.gtid_source != b.gtid_source) return gap_us > slack_us;
  const bool is_other_log =
      a.position.major != b.position.major && (a.position < b.position) == (a.gtid_number < b.gtid_number);
  const bool trusts_times = std::abs(gap_us) > (is_other_log ? kOneSecondUs : kLongTransactionUs);
  return trusts_times ? gap_us > 0 : a.gtid_number > b.gtid_number;
}

bool IsAfter(const LogPoint& a, const LogPoint& b) { return IsAfter(a, b, SlackUs(a, b)); }

Stretch StretchOf(const LogPoint& point, bool is_insert) {
  Stretch stretch{point,
                  point,
                  point.time_us,
                  point.time_us,
                  point.role == PointRole::kChange ? point.time_us : 0,
                  {point.server}};
  if (point.gtid_source != 0) stretch.gtids[point.gtid_source] = {point.gtid_number, point.gtid_number};
  if (point.role == PointRole::kSnapshotRow) stretch.snapshots = {point.position};
  stretch.has_only_inserts = is_insert;
  return stretch;
}

void WidenTimes(Stretch& stretch, int64_t first_us, int64_t last_us, int64_t last_change_us) {
  if (first_us != 0 && (stretch.first_us == 0 || first_us < stretch.first_us)) stretch.first_us = first_us;
  stretch.last_us = std::max(stretch.last_us, last_us);
  stretch.last_change_us = std::max(stretch.last_change_us, last_change_us);
}

void WidenGtids(Stretch& stretch, uint64_t source, std::pair<int64_t, int64_t> numbers) {
  auto& [lowest, highest] = stretch.gtids.try_emplace(source, numbers).first->second;
  lowest = std::min(lowest, numbers.first);
  highest = std::max(highest, numbers.second);
}

void Widen(Stretch& stretch, const Stretch& more) {
  if (more.lowest.position < stretch.lowest.position) stretch.lowest = more.lowest;
  if (more.highest.position >= stretch.highest.position) stretch.highest = more.highest;
  WidenTimes(stretch, more.first_us, more.last_us, more.last_change_us);
  stretch.servers.insert(more.servers.begin(), more.servers.end());
  for (const auto& [source, numbers] : more.gtids) WidenGtids(stretch, source, numbers);
  stretch.snapshots.insert(more.snapshots.begin(), more.snapshots.end());
  while (stretch.snapshots.size() > kMostSnapshotPositions)
    stretch.snapshots.erase(stretch.snapshots.begin());
  stretch.has_only_inserts = stretch.has_only_inserts && more.has_only_inserts;
}

// Whether `point` is later than all of `epoch`, though it does not come after them in the log. In PostgreSQL,
// a transaction that was open when a snapshot began is like that without any restart.
bool StartsAgain(const LogPoint& point, const Stretch& epoch) {
  if (point.position >= epoch.highest.position || point.may_lag) return false;
  LogPoint newest = epoch.highest;
  newest.time_us = std::max(newest.time_us, epoch.last_change_us);
  if (const auto known = epoch.gtids.find(point.gtid_source); known != epoch.gtids.end()) {
    newest.gtid_source = known->first;
    newest.gtid_number = known->second.second;
  }
  if (point.role == PointRole::kSnapshotRow) {
    return !epoch.snapshots.contains(point.position) &&
           IsAfter(point, newest, epoch.snapshots.empty() ? kLongTransactionUs : 0);
  }
  return !(point.connector == Connector::kPostgres && newest.role == PointRole::kSnapshotRow) &&
         IsAfter(point, newest);
}

// GoldenGate's changes may overlap its initial load in time, and so need only be later than the load's start.
bool ComesAfter(const Stretch& added, const Stretch& epoch) {
  const bool follows_load = added.highest.connector == Connector::kGoldenGate &&
                            added.highest.position < epoch.lowest.position &&
                            IsAfter(added.highest, epoch.lowest);
  return follows_load || StartsAgain(added.lowest, epoch) || StartsAgain(added.highest, epoch);
}

// A clock may step back, so a higher position shows an earlier epoch only if its time is before the whole of
// `epoch`. GoldenGate's initial load is told by its inserts.
bool ComesBefore(const Stretch& added, const Stretch& epoch) {
  if (added.highest.connector == Connector::kGoldenGate && added.has_only_inserts &&
      !epoch.has_only_inserts && added.lowest.position > epoch.highest.position &&
      IsAfter(epoch.highest, added.highest))
    return true;
  const LogPoint& first = epoch.lowest;
  // A snapshot's time may be from a clock that is hours ahead of that of the changes.
  const bool has_one_clock = first.role == PointRole::kChange ||
                             (!added.snapshots.empty() && !added.snapshots.contains(first.position));
  return added.highest.position > first.position && !first.may_lag && has_one_clock &&
         IsAfter(first, added.highest);
}

bool Holds(const Stretch& epoch, const LogPoint& point) {
  const auto gtids = epoch.gtids.find(point.gtid_source);
  return point.position >= epoch.lowest.position && point.position <= epoch.highest.position &&
         (point.time_us == 0 || (point.time_us >= epoch.first_us && point.time_us <= epoch.last_us)) &&
         epoch.servers.contains(point.server) &&
         (point.gtid_source == 0 || (gtids != epoch.gtids.end() && point.gtid_number >= gtids->second.first &&
                                     point.gtid_number <= gtids->second.second));
}

}  // namespace

void Epochs::Note(const LogPoint& point, bool is_insert) {
  Stretch* const last = stretches.empty() ? nullptr : &stretches.back();
  const bool goes_on = last != nullptr && point.position >= last->highest.position &&
                       point.time_us >= last->first_us && point.server == last->highest.server &&
                       (point.role == PointRole::kChange || point.position == last->highest.position) &&
                       point.role <= last->highest.role;
  if (!goes_on) return Add(StretchOf(point, is_insert));
  last->highest = point;
  WidenTimes(*last, point.time_us, point.time_us, point.role == PointRole::kChange ? point.time_us : 0);
  if (point.gtid_source != 0) WidenGtids(*last, point.gtid_source, {point.gtid_number, point.gtid_number});
  last->has_only_inserts = last->has_only_inserts && is_insert;
}

void Epochs::Include(const Epochs& more) {
  for (const Stretch& stretch : more.stretches) Add(stretch);
}

void Epochs::Add(const Stretch& added) {
  if (stretches.empty()) return stretches.push_back(added);
  const size_t index = IndexOf(added.highest);
  const auto insert_at = [&](size_t place) {
    if (stretches.size() == kMostEpochs)
      throw Error(kLimitExceeded,
                  fmt::format("the feed's positions start again more than {} times", kMostEpochs))
          .Help("if it mixes several databases, read each by itself");
    stretches.insert(stretches.begin() + static_cast<ptrdiff_t>(place), added);
  };
  if (ComesAfter(added, stretches[index])) {
    const bool fits_next = index + 1 < stretches.size() && !ComesBefore(added, stretches[index + 1]);
    return fits_next ? Widen(stretches[index + 1], added) : insert_at(index + 1);
  }
  if (!ComesBefore(added, stretches[index])) return Widen(stretches[index], added);
  index > 0 ? Widen(stretches[index - 1], added) : insert_at(0);
}

// No number is free between two that have been given, so an epoch that turns up there shares the earlier one.
void Epochs::Number() {
  if (stretches.empty()) return;
  auto known =
      std::ranges::find_if(stretches, [](const Stretch& stretch) { return stretch.number.has_value(); });
  if (known == stretches.end()) (known = stretches.begin())->number = 0;
  for (auto earlier = known; earlier != stretches.begin(); --earlier)
    earlier[-1].number = *earlier->number - 1;
  for (auto later = known + 1; later != stretches.end(); ++later) {
    const bool is_between =
        std::any_of(later, stretches.end(), [](const Stretch& other) { return other.number.has_value(); });
    if (!later->number) later->number = *later[-1].number + (is_between ? 0 : 1);
  }
}

size_t Epochs::IndexByTime(const LogPoint& point) const {
  size_t index = stretches.size() - 1;
  while (index > 0 && IsAfter(stretches[index].lowest, point, 0)) --index;
  return index;
}

size_t Epochs::IndexOf(const LogPoint& point) const {
  for (size_t index = stretches.size(); index-- > 0;) {
    if (Holds(stretches[index], point)) return index;
  }
  return IndexByTime(point);
}

int64_t Epochs::NumberOf(const LogPoint& point) const {
  return stretches.size() <= 1 ? 0 : stretches[IndexOf(point)].number.value();
}

bool Epochs::HasEventBefore(const LogPoint& point) const {
  if (stretches.empty()) return false;
  const size_t index = IndexOf(point);
  const Stretch& own = stretches[index];
  return index > 0 ||
         (own.lowest.position < point.position && (point.time_us == 0 || own.first_us < point.time_us));
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Epochs::Stretch, lowest, highest, first_us, last_us, last_change_us,
                                   servers, gtids, snapshots, has_only_inserts)

void to_json(nlohmann::json& json, const Epochs& epochs) {
  json = epochs.stretches;
  for (size_t i = 0; i < epochs.stretches.size(); ++i) json[i]["number"] = epochs.stretches[i].number.value();
}

void from_json(const nlohmann::json& json, Epochs& epochs) {
  json.get_to(epochs.stretches);
  for (size_t i = 0; i < epochs.stretches.size(); ++i)
    epochs.stretches[i].number = json[i].at("number").get<int64_t>();
}

}  // namespace lakefold
