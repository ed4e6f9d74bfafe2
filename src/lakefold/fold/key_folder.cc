#include "lakefold/fold/key_folder.h"

#include <algorithm>

#include "lakefold/fold/implied_events.h"
#include "lakefold/fold/inherit_numbers.h"

namespace lakefold::fold {

void KeyFolder::Fold(const KeyRecords& key, Edits& edits) {
  Recall(key);
  if (rules_.truncate) {
    std::erase_if(recalled_, [&](const Event& event) {
      return universe_.business.KeyOf(event.place.at) <= rules_.truncate->sequence_key;
    });
  }
  if (!universe_.snapshot_versions.empty()) SpellOutSnapshots(universe_, key.events, recalled_);
  rules_.takes_back ? TakeBack(key.events) : Merge(key.events);
  if (!key.events.empty()) origins_.FollowFilters(events_);
  const bool is_renewed = origins_.EndAtRenewals(events_);
  if (!layout_.has_history()) KeepWhatMatters();
  const bool is_truncated = EndAtTruncates() || rules_.truncate || is_renewed;
  DropImpliedEvents(universe_, events_);
  if (key.events.empty() && !is_truncated) {
    rows_.assign(key.rows.begin(), key.rows.end());  // A replay would join equal versions written by hand.
  } else {
    Replay(events_);
    if (layout_.has_identity()) InheritNumbers(universe_, key.rows, rows_);
  }
  edits.Record(key, events_, rows_);
}

void KeyFolder::ReplayRecalled(const KeyRecords& key, Edits& edits) {
  Replay(recalled_);
  if (layout_.has_identity()) InheritNumbers(universe_, key.rows, rows_);
  edits.Record(key, recalled_, rows_);
}

const std::vector<Event>& KeyFolder::Recall(const KeyRecords& key) {
  if (!RecallMarks(key)) recalled_ = ImpliedEvents(layout_, universe_, key);
  return recalled_;
}

bool KeyFolder::RecallMarks(const KeyRecords& key) {
  recalled_.clear();
  if (key.marks.empty()) return key.rows.empty();
  auto hidden = key.hidden.begin();
  ShownValues shown_values(layout_, universe_, std::span(key.rows));
  for (const StoredMark& mark : key.marks) {
    Event& event = recalled_.emplace_back(mark);
    if (!event.upserts()) continue;
    const bool is_hidden = hidden != key.hidden.end() && universe_.Compare(hidden->place, mark.place) == 0;
    event.values = is_hidden ? hidden++->values : shown_values.At(mark.place);
    if (event.values == kNoValues) return false;
  }
  Replay(recalled_);
  return std::ranges::equal(rows_, key.rows, [&](const Version& a, const Version& b) {
    return universe_.Compare(a.place, b.place) == 0 && SameRow(universe_, a, b);
  });
}

void KeyFolder::Merge(std::span<const Event> arrivals) {
  events_.clear();
  auto recalled = recalled_.begin();
  for (const Event& arrival : arrivals) {
    while (recalled != recalled_.end() && universe_.Compare(recalled->place, arrival.place) <= 0) {
      events_.push_back(*recalled++);
    }
    if (events_.empty() || universe_.Compare(events_.back().place, arrival.place) != 0) {
      events_.push_back(arrival);
    } else {
      Tie(events_.back(), arrival);
    }
  }
  events_.insert(events_.end(), recalled, recalled_.end());
}

// An event that has since lost a tie is gone already.
void KeyFolder::TakeBack(std::span<const Event> unwanted) {
  events_ = recalled_;
  std::erase_if(events_, [&](const Event& stored) {
    return std::ranges::any_of(unwanted, [&](const Event& event) {
      return universe_.Compare(stored.place, event.place) == 0 && stored.upserts() == event.upserts() &&
             universe_.values.Equal(stored.values, event.values, event.sent);
    });
  });
}

void KeyFolder::Tie(Event& earlier, const Event& later) {
  Values& values = universe_.values;
  const bool agree =
      earlier.upserts() == later.upserts() &&
      values.Equal(earlier.values, later.values, values.sets().Intersection(later.sent, earlier.sent));
  if (origins_.SettleTie(earlier, later, agree)) return;
  if (!agree && !later.is_of_snapshot) ++counts_.tied_events;
  if (agree && values.sets().Difference(later.sent, earlier.sent) == kNoCells &&
      (earlier.filtered != Filtered::kIfPresent || later.filtered == Filtered::kIfPresent)) {
    ++counts_.stale_events;
  } else {
    earlier = Then(values, earlier, later);
  }
}

// Adds a delete at each truncate of a type 2 table that finds the key live. Returns whether it added any.
bool KeyFolder::EndAtTruncates() {
  const std::vector<Moment>& truncates = universe_.history_truncates;
  const size_t count = events_.size();
  for (size_t i = 0; i < events_.size() && !truncates.empty(); ++i) {
    if (!events_[i].upserts()) continue;
    const auto next = std::ranges::partition_point(truncates, [&](Moment truncate) {
      return universe_.business.Compare(truncate, events_[i].place.at) <= 0;
    });
    if (next == truncates.end()) break;
    if (i + 1 < events_.size() && universe_.business.Compare(events_[i + 1].place.at, *next) <= 0) continue;
    events_.insert(events_.begin() + static_cast<ptrdiff_t>(i) + 1, {.place = {*next}, .deletes = true});
  }
  return events_.size() > count;
}

// Drops overwritten type 1 events. A dropped new event counts as stale if it is older than a stored one.
void KeyFolder::KeepWhatMatters() {
  if (events_.size() < 2) return;
  const auto count_late = [&] {
    return recalled_.empty() ? 0 : std::ranges::count_if(events_, [&](const Event& event) {
      return event.is_new && universe_.Compare(event.place, recalled_.back().place) < 0;
    });
  };
  const int64_t late = count_late();
  ForgetOverwritten(layout_, universe_.values.sets(), events_);
  counts_.stale_events += late - count_late();
}

void KeyFolder::Replay(std::span<const Event> events) {
  rows_.clear();
  switch (layout_.shape().stored_as) {
    case StoredAs::kScd1:
      return ReplayLatest(universe_, events, rows_);
    case StoredAs::kScd2:
      return ReplayHistory(universe_, events, rows_);
    case StoredAs::kBitemporal:
      return beliefs_.Replay(events, rows_);
  }
}

}  // namespace lakefold::fold
