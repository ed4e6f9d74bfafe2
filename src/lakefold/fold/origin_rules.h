#pragma once

#include <vector>

#include "lakefold/fold/fold.h"
#include "lakefold/fold/replay.h"

namespace lakefold::fold {

// Applies to one key's ordered events the rules that depend on where they came from (see origins.h). A row
// belongs to the origin of the last upsert that could have made it.
class OriginRules {
 public:
  OriginRules(const Layout& layout, const Rules& rules, Universe& universe, Counts& counts)
      : layout_(layout), rules_(rules), universe_(universe), counts_(counts) {}

  // If two events at one place are one change as two filters saw it, this leaves the one that counts in
  // `earlier` and returns true. `agree` says whether they do the same to the row.
  bool SettleTie(Event& earlier, const Event& later, bool agree) const;

  // Drops each departure that meets another flow's row. Throws kUnsentCell if a row enters a filter by an
  // update that lacks some of its cells.
  void FollowFilters(std::vector<Event>& events) const;

  // Adds a delete at each renewal that finds the key live and leaves it out. Returns whether it added any.
  bool EndAtRenewals(std::vector<Event>& events) const;

 private:
  bool IsOfRivalFlow(EventOrigin row, EventOrigin departure) const;
  void CheckEntry(const std::vector<Event>& events, size_t departure) const;
  void CountLiveKey(const std::vector<Event>& events, bool is_missing) const;

  const Layout& layout_;
  const Rules& rules_;
  Universe& universe_;
  Counts& counts_;
};

}  // namespace lakefold::fold
