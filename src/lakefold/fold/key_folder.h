#pragma once

#include <span>
#include <vector>

#include "lakefold/base/describe_row.h"
#include "lakefold/base/error.h"
#include "lakefold/fold/beliefs.h"
#include "lakefold/fold/edits.h"

namespace lakefold::fold {

// For each key: recall the events that its stored records stand for, add the new ones, replay them all,
// and record the difference.
class KeyFolder {
 public:
  KeyFolder(const Layout& layout, const Rules& rules, Universe& universe, Counts& counts)
      : layout_(layout), rules_(rules), universe_(universe), counts_(counts), beliefs_(universe) {}

  void Fold(const KeyRecords& key, Edits& edits);
  // Valid until the next call of either.
  const std::vector<Event>& Recall(const KeyRecords& key);

  // Gives the key's marks their values. False if they do not account for its rows.
  bool RecallMarks(const KeyRecords& key);

 private:
  void Merge(std::span<const Event> arrivals);
  void Tie(Event& earlier, const Event& later);
  bool EndAtTruncates();
  void KeepWhatMatters();
  void Replay(std::span<const Event> events);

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

}  // namespace lakefold::fold
