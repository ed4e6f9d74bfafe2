#pragma once

#include <span>
#include <vector>

#include "lakefold/fold/timeline.h"
#include "lakefold/fold/values.h"

// The rules for one key: from its events to its rows.
namespace lakefold::fold {

// Where an event or a row stands within its key. Both are ordered by this, and no two share it.
struct Place {
  Moment at = kNever;
  Moment known_at = kNever;  // In system time; kNever unless bitemporal.
};

// All that happened to a key at one place: a delete, an upsert, or a delete and then an upsert.
struct Event {
  Place place;
  ValuesId values = kNoValues;  // Only the cells `sent` mean anything.
  CellSet sent = kNoCells;      // An upsert sends at least its keys.
  bool deletes = false;
  bool is_new = false;

  bool upserts() const { return sent != kNoCells; }
};

inline constexpr int32_t kNoNumber = -1;

// A row of the target. In type 1 it has values only.
struct Version {
  Place place;  // Where it starts.
  Moment end = kNever;
  Moment system_end = kNever;
  ValuesId values = kNoValues;
  int32_t number = kNoNumber;  // The stored row whose identity number it has; beyond those, a new number.
};

// What the ids and moments of one slice refer to.
struct Universe {
  int Compare(Place a, Place b) const {
    const int order = business.Compare(a.at, b.at);
    return order != 0 ? order : system.Compare(a.known_at, b.known_at);
  }

  Values values;
  Timeline business;
  Timeline system;
  std::vector<Moment> history_truncates;  // In order.
};

// The key's row, or kNoValues for none, once `event` has met `row`.
inline ValuesId Apply(Values& values, ValuesId row, const Event& event) {
  if (!event.upserts()) return kNoValues;
  return values.Overlay(event.deletes ? kNoValues : row, event.values, event.sent);
}

// One event, at the place of `later`, with the effect of the two in turn.
Event Then(Values& values, const Event& earlier, const Event& later);

// Whether two successive rows, either perhaps none, belong to one run.
inline bool SameRun(Values& values, ValuesId a, ValuesId b) {
  return a == kNoValues || b == kNoValues ? a == b : values.Equal(a, b, values.tracked());
}

// Each appends a key's rows, in order, given its events in order.
void ReplayLatest(Universe& universe, std::span<const Event> events, std::vector<Version>& rows);
void ReplayHistory(Universe& universe, std::span<const Event> events, std::vector<Version>& rows);

// Cuts the events of a type 1 key down to those that can still matter: the last delete, and after it
// the last sender of each cell, with those cells alone.
void ForgetOverwritten(CellSets& sets, std::vector<Event>& events);

}  // namespace lakefold::fold
