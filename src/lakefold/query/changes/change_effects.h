#pragma once

#include <string>
#include <vector>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/stream.h"
#include "lakefold/fold/origins.h"

namespace lakefold {

// Says where a flow stands among the flows of its target.
struct FlowPlace {
  fold::FlowId id = 0;
  std::vector<fold::FlowId> lasting_flows;  // The target's flows, other than ONCE flows.
  bool is_only_flow = true;                 // Whether no other flow has ever written to the target.
};

// Says what the riders of a flow's changes decide, beyond what its clauses have.
struct ChangeEffects {
  FlowPlace place;
  FeedFacts feed;
  Span span;
  bool deletes = false;             // Whether a change that is a delete deletes, whatever the clauses say.
  bool truncates = false;           // The same for a truncate.
  bool asks_for_truncates = false;  // Whether the flow has an APPLY AS TRUNCATE WHEN of its own.
  bool is_bitemporal = false;
  bool needs_whole_rows = false;
  std::vector<std::string> blanked;  // The columns that must be NULL in a change that brings no row.
};

// Turns the riders of `events` into the columns of write/slices/cdc_flow.h, of which it has those of its
// clauses.
Stream WithChangeEffects(Stream events, const ChangeEffects& effects);

// Whether the flow reads some source table in more than one way.
bool ReadsFeedTwice(const FeedFacts& feed);

}  // namespace lakefold
