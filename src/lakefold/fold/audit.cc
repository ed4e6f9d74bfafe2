#include "lakefold/fold/audit.h"

#include "lakefold/fold/implied_events.h"
#include "lakefold/fold/key_folder.h"

namespace lakefold::fold {

Audit AuditKeys(const Layout& layout, const Sets<BatchPtr>& stored) {
  constexpr size_t kMostNamed = 100;
  const Rules rules;
  const NewEvents none = NewEvents::None(layout);
  Counts counts;
  Slice slice(layout, rules, stored, none, counts);
  KeyFolder folder(layout, rules, slice.universe(), counts);
  Audit audit;
  for (KeyRecords key; audit.impossible_keys.size() < kMostNamed && slice.NextKey(key);) {
    if (folder.RecallMarks(key)) continue;
    try {
      ImpliedEvents(layout, slice.universe(), key);
      ++audit.restated_keys;
    } catch (const Error& error) {
      audit.impossible_keys.push_back(error.While("where " + DescribeRow(*slice.keys(), key.key)));
    }
  }
  return audit;
}

}  // namespace lakefold::fold
