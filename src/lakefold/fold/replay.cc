#include "lakefold/fold/replay.h"

#include <algorithm>

namespace lakefold::fold {

Event Then(Values& values, const Event& earlier, const Event& later) {
  if (later.deletes) return later;
  const bool needs_row = later.filtered == Filtered::kIfPresent;
  if (needs_row && !earlier.upserts()) return earlier;
  Event both = later;
  if (needs_row) both.filtered = earlier.filtered;
  both.deletes = earlier.deletes;
  if (earlier.upserts()) {
    both.values = values.Overlay(earlier.values, later.values, later.sent);
    both.sent = values.sets().Union(earlier.sent, later.sent);
  }
  return both;
}

void ReplayLatest(Universe& universe, std::span<const Event> events, std::vector<Version>& rows) {
  ValuesId row = kNoValues;
  for (const Event& event : events) row = Apply(universe.values, row, event);
  if (row != kNoValues) rows.push_back({.values = row});
}

void ReplayHistory(Universe& universe, std::span<const Event> events, std::vector<Version>& rows) {
  ValuesId row = kNoValues;
  for (const Event& event : events) {
    const ValuesId next = Apply(universe.values, row, event);
    if (!SameRun(universe.values, row, next)) {
      if (row != kNoValues) rows.back().end = event.place.at;
      if (next != kNoValues) rows.push_back({.place = event.place});
    }
    if (next != kNoValues) rows.back().values = next;
    row = next;
  }
}

void SpellOutSnapshots(Universe& universe, std::span<const Event> arrivals, std::vector<Event>& events) {
  const Timeline& timeline = universe.business;
  std::vector<Moment> versions;
  const auto add_next = [&](Moment moment) {
    const auto next = std::ranges::partition_point(
        universe.snapshot_versions, [&](Moment version) { return timeline.Compare(version, moment) <= 0; });
    if (next != universe.snapshot_versions.end()) versions.push_back(*next);
  };
  for (const Event& arrival : arrivals) add_next(arrival.place.at);
  std::ranges::for_each(universe.history_truncates, add_next);
  if (versions.empty()) return;
  std::ranges::sort(versions);
  versions.erase(std::ranges::unique(versions).begin(), versions.end());

  std::vector<Event> all;
  ValuesId row = kNoValues;
  auto event = events.begin();
  for (const Moment version : versions) {
    for (; event != events.end() && timeline.Compare(event->place.at, version) <= 0; ++event)
      row = Apply(universe.values, row, all.emplace_back(*event));
    if (all.empty() || !timeline.Same(all.back().place.at, version))
      all.push_back({.place = {version}, .deletes = row == kNoValues, .is_of_snapshot = true});
    if (row == kNoValues) continue;
    all.back().values = row;
    all.back().sent = kAllCells;
  }
  all.insert(all.end(), event, events.end());
  events = std::move(all);
}

void DropImpliedEvents(Universe& universe, std::vector<Event>& events) {
  if (std::ranges::none_of(events, &Event::is_of_snapshot)) return;
  ValuesId row = kNoValues;
  size_t kept = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    const ValuesId before = std::exchange(row, Apply(universe.values, row, events[i]));
    const bool is_same = before == kNoValues || row == kNoValues
                             ? before == row
                             : universe.values.Equal(before, row, kAllCells);
    if (!is_same || !events[i].is_of_snapshot) events[kept++] = events[i];
  }
  events.resize(kept);
}

void ForgetOverwritten(const Layout& layout, CellSets& sets, std::vector<Event>& events) {
  const auto is_key = [&](int cell) {
    return std::ranges::count(layout.key_columns(), layout.cells()[cell].column) > 0;
  };
  CellSet written = kNoCells;
  bool needs_row = false;
  auto kept = events.rbegin();
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    const bool is_conditional = event->filtered == Filtered::kIfPresent;
    const bool makes_needed_row = needs_row && event->upserts() && !is_conditional;
    event->sent = sets.Difference(event->sent, written);
    written = sets.Union(written, event->sent);
    if (makes_needed_row || (is_conditional && event->upserts())) {
      event->sent = sets.Union(event->sent, sets.Where(is_key));
      needs_row = is_conditional;
    }
    if (event->upserts() || event->deletes) *kept++ = *event;
    if (event->deletes) break;
  }
  events.erase(events.begin(), kept.base());
}

}  // namespace lakefold::fold
