#pragma once

#include <map>
#include <string>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/query/changes/change_shape.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/changes/following.h"
#include "lakefold/query/changes/partial_updates.h"
#include "lakefold/sql/engine.h"

namespace lakefold {

// Sees decoded changes into and out of one compiled query. It must outlive the query's rows.
class ChangeFollower {
 public:
  // Says whether the query has riders, and in which form its result says what each change is.
  enum class Form { kAsWritten, kRiders, kColumns };

  ChangeFollower(const Following& following, Form form, bool is_whole_flow)
      : following_(following), form_(form), is_whole_flow_(is_whole_flow) {}

  // Each table that the query is compiled against passes through this. `shape` describes its changes, if it
  // has any. `place` tells it from the flow's other feeds, and is empty for a view.
  sql::QueryInput Watched(sql::QueryInput table, const ChangeShape& shape, const std::string& place);

  // Learns what the query does with the changes. Call it once, before anything is read.
  ChangeShape Learn(const sql::CompiledQuery& query, const Span& span);

  // Acts on the verdicts in the riders of the query's result, and keeps its `_sent` true.
  Stream Finished(Stream result) const;

 private:
  BatchPtr Prepare(BatchPtr changes, const RiderSource* source, bool screens) const;
  void CheckFlaggable(const arrow::RecordBatch& changes) const;
  BatchPtr WithoutSnapshotEnds(const BatchPtr& changes) const;
  void ChooseBlanked(ChangeShape& shape);
  BatchPtr WithoutIdleRows(const BatchPtr& result) const;
  BatchPtr Finish(BatchPtr result) const;

  const Following& following_;
  const Form form_;
  const bool is_whole_flow_;  // Whether the query is the flow's own, and not one of its views.
  Span span_;
  PartialUpdates updates_;
  std::map<SchemaPtr, ChangeShape> inputs_;
  std::vector<int> blanked_;        // The result's columns that a departure must not show.
  std::vector<int> computed_keys_;  // The result's keys that are no plain copies.
  std::vector<int> sent_columns_;   // `_sent` and its rider.
};

}  // namespace lakefold
