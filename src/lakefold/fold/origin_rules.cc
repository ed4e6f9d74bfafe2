#include "lakefold/fold/origin_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "lakefold/base/decoded_changes.h"

namespace lakefold::fold {
namespace {

bool IsDeparture(const Event& event) { return event.filtered == Filtered::kDeparture; }

// Returns whose row the key has after `event`, given whose it had before.
std::optional<EventOrigin> OwnerAfter(std::optional<EventOrigin> owner, const Event& event) {
  if (!event.upserts()) return std::nullopt;
  return event.filtered == Filtered::kIfPresent ? owner : event.origin;
}

bool Covers(const Renewal& renewal, EventOrigin row) {
  return row == renewal.origin || (row == kNoOrigin && renewal.takes_unmarked);
}

bool IsGuarded(const Renewal& renewal) { return renewal.is_new && renewal.is_snapshot; }

}  // namespace

bool OriginRules::IsOfRivalFlow(EventOrigin row, EventOrigin departure) const {
  return FlowOf(row) != FlowOf(departure) && std::ranges::count(rules_.lasting_flows, FlowOf(row)) > 0;
}

bool OriginRules::SettleTie(Event& earlier, const Event& later, bool agree) const {
  if (earlier.filtered == Filtered::kNo && later.filtered == Filtered::kNo) return false;
  const bool are_two_views = rules_.reads_feed_twice || IsOfRivalFlow(earlier.origin, later.origin) ||
                             (earlier.origin == kNoOrigin && rules_.lasting_flows.size() > 1);
  if (IsDeparture(earlier) && !later.upserts()) {
    if (!IsDeparture(later)) earlier = later;
    // The row has left several flows' filters here, so it goes whoever has brought it.
    if (IsDeparture(later) && earlier.origin != later.origin && are_two_views) earlier.origin = kNoOrigin;
    return false;
  }
  if (IsDeparture(earlier) && (are_two_views || later.filtered == Filtered::kNo)) {
    earlier = later;
    return true;
  }
  if (!are_two_views) return false;
  if (IsDeparture(later)) return earlier.upserts();
  if (agree || !earlier.upserts() || !later.upserts()) return false;
  throw Error(
      kUnsentCell,
      "an update leaves out the cells that tell which of two filters its row passes, and their queries "
      "make different values of it")
      .Help(decoded::kWholeRowsHelp);
}

void OriginRules::FollowFilters(std::vector<Event>& events) const {
  if (std::ranges::none_of(events, IsDeparture)) return;
  std::optional<EventOrigin> owner;
  size_t kept = 0;
  for (const Event& event : events) {
    if (IsDeparture(event) && owner && event.origin != kNoOrigin && IsOfRivalFlow(*owner, event.origin))
      continue;
    owner = OwnerAfter(owner, event);
    events[kept++] = event;
  }
  events.resize(kept);
  for (size_t i = 0; i < events.size(); ++i) {
    if (IsDeparture(events[i])) CheckEntry(events, i);
  }
}

// The target has forgotten the row at its departure. Type 1 needs only its last values, so there any later
// upsert may bring the cells that the first one lacks.
void OriginRules::CheckEntry(const std::vector<Event>& events, size_t departure) const {
  auto entry = events.begin() + static_cast<ptrdiff_t>(departure) + 1;
  while (entry != events.end() && entry->filtered == Filtered::kIfPresent) ++entry;
  if (entry == events.end() || entry->deletes || entry->sent == kAllCells) return;
  if (!entry->is_new && !events[departure].is_new) return;
  CellSets& sets = universe_.values.sets();
  CellSet known = entry->sent;
  for (auto later = entry + 1; later != events.end() && !layout_.has_history(); ++later) {
    if (later->deletes) return;
    known = sets.Union(known, later->sent);
  }
  for (const int cell : layout_.column_cells()) {
    if (sets.Contains(known, cell) || rules_.sending.is_absent[cell] || rules_.sending.ignores_null[cell])
      continue;
    throw Error(kUnsentCell,
                fmt::format("an update brings a row into the flow's filter, and leaves out its `{}`",
                            layout_.cells()[cell].path.front()))
        .Help(decoded::kWholeRowsHelp);
  }
}

bool OriginRules::EndAtRenewals(std::vector<Event>& events) const {
  const std::vector<Moment>& places = universe_.renewals;
  if (places.empty()) return false;
  const Timeline& timeline = universe_.business;
  const size_t count = events.size();
  bool is_missing = false;
  std::optional<EventOrigin> owner;
  for (size_t i = 0; i < events.size(); ++i) {
    owner = OwnerAfter(owner, events[i]);
    if (!owner) continue;
    auto place = std::ranges::partition_point(
        places, [&](Moment moment) { return timeline.Compare(moment, events[i].place.at) <= 0; });
    for (; place != places.end(); ++place) {
      if (i + 1 < events.size() && timeline.Compare(events[i + 1].place.at, *place) <= 0) break;
      const Renewal& renewal = rules_.renewals.entries[place - places.begin()];
      if (!Covers(renewal, *owner)) continue;
      events.insert(events.begin() + static_cast<ptrdiff_t>(i) + 1, {.place = {*place}, .deletes = true});
      is_missing = is_missing || IsGuarded(renewal);
      break;
    }
  }
  CountLiveKey(events, is_missing);
  return events.size() > count;
}

// Counts for the limit on a snapshot's deletes. A key that the same batch brings first does not count as
// live.
void OriginRules::CountLiveKey(const std::vector<Event>& events, bool is_missing) const {
  const auto& entries = rules_.renewals.entries;
  if (events.empty() || !rules_.has_new_snapshot) return;
  const auto found_it_live = [&](const Renewal& renewal) {
    const Moment place = universe_.renewals[&renewal - entries.data()];
    return IsGuarded(renewal) && events.back().upserts() && Covers(renewal, events.back().origin) &&
           (!events.front().is_new || universe_.business.Compare(events.front().place.at, place) < 0);
  };
  counts_.missing_keys += is_missing;
  counts_.live_keys += is_missing || std::ranges::any_of(entries, found_it_live);
}

}  // namespace lakefold::fold
