// For each key: recall the events that its stored records stand for, add the new ones, replay them all,
// and record the difference.

#include "lakefold/fold/fold.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "lakefold/base/bitmap.h"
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
    Recall(key);
    if (rules_.truncate) {
      std::erase_if(recalled_, [&](const Event& event) {
        return universe_.business.KeyOf(event.place.at) <= rules_.truncate->sequence_key;
      });
    }
    Merge(key.events);
    if (!layout_.has_history()) KeepWhatMatters();
    if (key.events.empty() && !rules_.truncate) {
      rows_.assign(key.rows.begin(), key.rows.end());  // A replay would join equal versions written by hand.
    } else {
      Replay(events_);
    }
    edits.Record(key, events_, rows_);
  }

  const std::vector<Event>& Recall(const KeyRecords& key) {
    if (!RecallMarks(key)) recalled_ = ImpliedEvents(layout_, universe_, key);
    return recalled_;
  }

 private:
  // Gives the key's marks their values. False if they do not account for its rows.
  bool RecallMarks(const KeyRecords& key) {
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
    const bool agree =
        earlier.upserts() == later.upserts() &&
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

template <typename Visit>
void ForEachKey(Slice& slice, Visit visit) {
  KeyRecords key;
  try {
    while (slice.NextKey(key)) visit(key);
  } catch (const Error& error) {
    throw error.While("where " + DescribeRow(*slice.keys(), key.key));
  }
}

}  // namespace

NewEvents NewEvents::None(const Layout& layout) {
  const BatchPtr none = Concatenate(layout.hidden(), {});
  return {Concatenate(layout.shape().kept, {}), none->column(layout.kept_count()), none->columns().back()};
}

Outcome Fold(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
             const NewEvents& events) {
  Outcome outcome;
  Slice slice(layout, rules, stored, events, outcome.counts);
  KeyFolder folder(layout, rules, slice.universe(), outcome.counts);
  Edits edits(layout, rules, slice, outcome.counts);
  ForEachKey(slice, [&](const KeyRecords& key) { folder.Fold(key, edits); });
  edits.Finish(outcome);
  return outcome;
}

Outcome Restate(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
                const std::vector<Fate>& fates) {
  Outcome outcome;
  const NewEvents none = NewEvents::None(layout);
  Slice slice(layout, rules, stored, none, outcome.counts);
  Edits edits(layout, rules, slice, outcome.counts);
  ForEachKey(slice, [&](KeyRecords& before) {
    KeyRecords after = before;
    std::erase_if(before.rows, [&](const StoredRow& row) { return fates[row.position] == Fate::kAdded; });
    std::erase_if(after.rows, [&](const StoredRow& row) { return fates[row.position] == Fate::kRemoved; });
    if (before.rows.empty()) after.marks.clear();
    const std::vector<Version> rows(after.rows.begin(), after.rows.end());
    edits.Record(before, ImpliedEvents(layout, slice.universe(), after), rows);
  });
  edits.Finish(outcome);
  return outcome;
}

arrow::ArrayVector RememberedEvents(const Layout& layout, const Sets<BatchPtr>& stored) {
  const Rules rules;
  const NewEvents none = NewEvents::None(layout);
  Counts counts;
  Slice slice(layout, rules, stored, none, counts);
  Universe& universe = slice.universe();
  KeyFolder folder(layout, rules, universe, counts);
  std::vector<int32_t> keys;
  std::vector<ValuesId> values;
  std::vector<Moment> moments;
  std::vector<Moment> system_moments;
  ForEachKey(slice, [&](const KeyRecords& key) {
    for (const Event& event : folder.Recall(key)) {
      if (event.deletes) values.push_back(kNoValues);
      if (event.upserts()) values.push_back(Apply(universe.values, kNoValues, event));
      keys.resize(values.size(), key.key);
      moments.resize(values.size(), event.place.at);
      system_moments.resize(values.size(), event.place.known_at);
    }
  });
  arrow::ArrayVector columns = universe.values.Gather(values);
  for (const int key : layout.mark_key_columns())
    columns[layout.key_columns()[key]] = Take(slice.keys()->column(key), keys);
  columns.push_back(universe.business.Gather(moments));
  if (layout.is_bitemporal()) columns.push_back(universe.system.Gather(system_moments));
  columns.push_back(std::make_shared<arrow::BooleanArray>(
      std::ssize(values),
      BitmapWhere(std::ssize(values), [&](int64_t i) { return values[i] == kNoValues; })));
  return columns;
}

}  // namespace lakefold::fold
