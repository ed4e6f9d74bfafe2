#pragma once

#include <span>
#include <vector>

#include "lakefold/fold/origins.h"
#include "lakefold/fold/timeline.h"
#include "lakefold/fold/values.h"

// This file has the rules that turn one key's events into its rows.
namespace lakefold::fold {

// A place is where an event or a row stands in its key's history. No two events share one, nor two rows.
struct Place {
  Moment at = kNever;
  Moment known_at = kNever;  // The system time, which is kNever unless the table is bitemporal.
};

// An event is all that happened to a key at one place: a delete, an upsert, or a delete and then an upsert.
struct Event {
  Place place;
  ValuesId values = kNoValues;  // Only the cells in `sent` mean anything.
  CellSet sent = kNoCells;      // An upsert sends at least its keys.
  bool deletes = false;
  bool is_new = false;
  bool is_of_snapshot = false;  // It only says what a snapshot had, which is implied if it changes nothing.
  Filtered filtered = Filtered::kNo;
  EventOrigin origin = kNoOrigin;

  bool upserts() const { return sent != kNoCells; }
};

inline constexpr int32_t kNoNumber = -1;

// A version is a row of the target. In type 1, its place and its ends are all kNever.
struct Version {
  Place place;  // Where it starts.
  Moment end = kNever;
  Moment system_end = kNever;
  ValuesId values = kNoValues;
  // This is the position of the stored row whose identity number it has. Higher values stand for new numbers.
  int32_t number = kNoNumber;
};

// Holds the values and sequence values that the ids and moments of one slice refer to.
struct Universe {
  int Compare(Place a, Place b) const {
    const int order = business.Compare(a.at, b.at);
    return order != 0 ? order : system.Compare(a.known_at, b.known_at);
  }

  Values values;
  Timeline business;
  Timeline system;
  std::vector<Moment> history_truncates;  // The truncates of a type 2 table, in order.
  std::vector<Moment> snapshot_versions;  // See Rules::snapshot_versions.
  std::vector<Moment> renewals;           // The places of Rules::renewals.
};

// Returns the key's row after `event` is applied to `row`. For both rows, kNoValues means that there is none.
inline ValuesId Apply(Values& values, ValuesId row, const Event& event) {
  if (!event.upserts() || (event.filtered == Filtered::kIfPresent && row == kNoValues)) return kNoValues;
  return values.Overlay(event.deletes ? kNoValues : row, event.values, event.sent);
}

// Returns one event, at the place of `later`, that has the effect of `earlier` followed by `later`.
Event Then(Values& values, const Event& earlier, const Event& later);

// Whether two successive rows belong to one run: they have equal tracked values, or both are absent.
inline bool SameRun(Values& values, ValuesId a, ValuesId b) {
  return a == kNoValues || b == kNoValues ? a == b : values.Equal(a, b, values.tracked());
}

// These replay a key's ordered `events` as type 1 and as type 2, and append the resulting rows in order.
void ReplayLatest(Universe& universe, std::span<const Event> events, std::vector<Version>& rows);
void ReplayHistory(Universe& universe, std::span<const Event> events, std::vector<Version>& rows);

// A history stores no event for a key that a snapshot left as it was. An event that arrives for an earlier
// place would change what that snapshot had said. So this gives the key's ordered `events` one that spells
// out its row, or its absence, at the first snapshot after each of the `arrivals` and of the table's
// truncates.
void SpellOutSnapshots(Universe& universe, std::span<const Event> arrivals, std::vector<Event>& events);
// Drops the events of snapshots that change nothing.
void DropImpliedEvents(Universe& universe, std::vector<Event>& events);

// Cuts the events of a type 1 key down to those that can still matter: the last delete, and after it
// the last sender of each cell, with those cells alone. An upsert that needs a row keeps the one before it.
void ForgetOverwritten(const Layout& layout, CellSets& sets, std::vector<Event>& events);

}  // namespace lakefold::fold
