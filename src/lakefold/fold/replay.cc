#include "lakefold/fold/replay.h"

namespace lakefold::fold {

Event Then(Values& values, const Event& earlier, const Event& later) {
  if (later.deletes) return later;
  Event both = later;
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

void ForgetOverwritten(CellSets& sets, std::vector<Event>& events) {
  CellSet written = kNoCells;
  auto kept = events.rbegin();
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    event->sent = sets.Difference(event->sent, written);
    written = sets.Union(written, event->sent);
    if (event->upserts() || event->deletes) *kept++ = *event;
    if (event->deletes) break;
  }
  events.erase(events.begin(), kept.base());
}

}  // namespace lakefold::fold
