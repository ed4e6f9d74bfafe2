#pragma once

#include <span>
#include <vector>

#include "lakefold/base/describe_row.h"
#include "lakefold/base/error.h"
#include "lakefold/fold/beliefs.h"
#include "lakefold/fold/edits.h"
#include "lakefold/fold/origin_rules.h"

namespace lakefold::fold {

// Folds one key at a time. It recalls the events that the key's stored records stand for, adds the new
// events, replays them all, and records how the result differs from what is stored.
class KeyFolder {
 public:
  KeyFolder(const Layout& layout, const Rules& rules, Universe& universe, Counts& counts)
      : layout_(layout),
        rules_(rules),
        universe_(universe),
        counts_(counts),
        beliefs_(universe),
        origins_(layout, rules, universe, counts) {}

  void Fold(const KeyRecords& key, Edits& edits);
  // Returns the key's stored events. The result is valid until the next call of any method.
  const std::vector<Event>& Recall(const KeyRecords& key);

  // Records the rows that the events from Recall() give now, whatever rows they gave before.
  void ReplayRecalled(const KeyRecords& key, Edits& edits);

  // Rebuilds the key's events from its marks. Returns false if replaying them does not give its stored rows.
  bool RecallMarks(const KeyRecords& key);

 private:
  void Merge(std::span<const Event> arrivals);
  void TakeBack(std::span<const Event> unwanted);
  void Tie(Event& earlier, const Event& later);
  bool EndAtTruncates();
  void KeepWhatMatters();
  void Replay(std::span<const Event> events);

  const Layout& layout_;
  const Rules& rules_;
  Universe& universe_;
  Counts& counts_;
  Beliefs beliefs_;
  OriginRules origins_;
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

}  // namespace lakefold::fold
