// For each key: recall the events that its stored records stand for, add the new ones, replay them all,
// and record the difference.

#include "lakefold/fold/fold.h"

#include <algorithm>

#include "lakefold/base/describe_row.h"
#include "lakefold/fold/beliefs.h"
#include "lakefold/fold/edits.h"
#include "lakefold/fold/errors.h"
#include "lakefold/fold/implied_events.h"

namespace lakefold::fold {
namespace {

class KeyFolder {
 public:
  KeyFolder(const Layout& layout, const Rules& rules, Universe& universe, Counts& counts)
      : layout_(layout), rules_(rules), universe_(universe), counts_(counts), beliefs_(universe) {}

  void Fold(const KeyRecords& key, Edits& edits) {
    if (!Recall(key)) recalled_ = ImpliedEvents(layout_, universe_, key);
    if (rules_.truncate) {
      std::erase_if(recalled_, [&](const Event& event) {
        return universe_.business.KeyOf(event.place.at) <= rules_.truncate->sequence_key;
      });
    }
    Merge(key.events);
    if (!layout_.has_history()) KeepWhatMatters();
    Replay(events_);
    edits.Record(key, events_, rows_);
  }

 private:
  // Gives the key's marks their values. False if they do not account for its rows.
  bool Recall(const KeyRecords& key) {
    recalled_.clear();
    if (key.marks.empty()) return key.rows.empty();
    auto hidden = key.hidden.begin();
    for (const StoredMark& mark : key.marks) {
      Event& event = recalled_.emplace_back(mark);
      if (!event.upserts()) continue;
      const bool is_hidden = hidden != key.hidden.end() && universe_.Compare(hidden->place, mark.place) == 0;
      event.values = is_hidden ? hidden++->values : ShownValues(layout_, universe_, std::span(key.rows), mark.place);
      if (event.values == kNoValues) return false;
    }
    Replay(recalled_);
    return std::ranges::equal(rows_, key.rows, [&](const Version& a, const Version& b) {
      return universe_.Compare(a.place, b.place) == 0 && SameRow(universe_, a, b);
    });
  }

  void Merge(std::span<const Event> arrivals) {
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

  void Tie(Event& earlier, const Event& later) {
    Values& values = universe_.values;
    const bool agree = earlier.upserts() == later.upserts() &&
                       values.Equal(earlier.values, later.values, values.sets().Intersection(later.sent, earlier.sent));
    if (!agree) ++counts_.tied_events;
    if (agree && values.sets().Difference(later.sent, earlier.sent) == kNoCells) {
      ++counts_.stale_events;
    } else {
      earlier = Then(values, earlier, later);
    }
  }

  // Events that the same batch overwrites are not stale; those that stored ones overwrite are.
  void KeepWhatMatters() {
    if (events_.size() < 2) return;
    const auto count_late = [&] {
      return recalled_.empty() ? 0 : std::ranges::count_if(events_, [&](const Event& event) {
        return event.is_new && universe_.Compare(event.place, recalled_.back().place) < 0;
      });
    };
    const int64_t late = count_late();
    ForgetOverwritten(universe_.values.sets(), events_);
    counts_.stale_events += late - count_late();
  }

  void Replay(std::span<const Event> events) {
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

  const Layout& layout_;
  const Rules& rules_;
  Universe& universe_;
  Counts& counts_;
  Beliefs beliefs_;
  std::vector<Event> recalled_;
  std::vector<Event> events_;
  std::vector<Version> rows_;
};

}  // namespace

Outcome Fold(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored, const NewEvents& events) {
  Outcome outcome;
  Slice slice(layout, rules, stored, events, outcome.counts);
  KeyFolder folder(layout, rules, slice.universe(), outcome.counts);
  Edits edits(layout, rules, slice, outcome.counts);
  KeyRecords key;
  try {
    while (slice.NextKey(key)) folder.Fold(key, edits);
  } catch (const Error& error) {
    throw error.While("where " + DescribeRow(*slice.keys(), key.key));
  }
  edits.Finish(outcome);
  return outcome;
}

}  // namespace lakefold::fold
