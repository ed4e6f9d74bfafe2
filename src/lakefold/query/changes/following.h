#pragma once

#include "lakefold/graph/pipeline.h"
#include "lakefold/graph/short_form.h"
#include "lakefold/query/changes/change_shape.h"
#include "lakefold/sql/syntax/statement.h"

namespace lakefold {

// Says how the queries of one flow treat the decoded changes that they read.
struct Following {
  // Says which queries keep the meaning of changes, by way of riders (sql/plan/change_state.h).
  enum class Reach {
    kNone,
    kViews,  // The flow's query has state, so only its views without state do.
    kAll,
  };
  // Says what a query without riders does with the end of a snapshot.
  enum class SnapshotEnds { kKeep, kDrop, kRefuse };

  Reach reach = Reach::kNone;
  SnapshotEnds snapshot_ends = SnapshotEnds::kKeep;
  bool aligns_sent = false;   // Whether `_sent` must stay true of the columns of each result.
  bool is_for_table = false;  // Whether the changes are appended to a table, and not applied to one.
  bool mixes_feeds = false;
  bool has_streams = true;  // A ONCE flow may read its changes whole.
  // A flow that flags deleted rows takes changes as plain rows, and so must refuse those that are none.
  bool flags_deletes = false;
  bool refuses_truncates = false;
  bool refuses_unsent_cells = false;
  ChangeNeeds needs;
  NameSet key_cells;   // All that the keys are made from.
  NameSet kept_cells;  // All that the keys and the sequence are made from.
};

// Completes `following` by what the flow's query gives as it is written. `clauses` is null if the flow
// appends.
void ChooseFollowing(const ChangeShape& shape, const arrow::Schema& result, bool has_state,
                     const sql::AutoCdc* clauses, Following& following);

// Returns the clauses that a flow leaves to its changes. A condition that reads `_op` replaces the implied
// one.
ImpliedClauses ImpliedClausesOf(const sql::AutoCdc& clauses, const ChangeShape& shape);

// Throws kChangesLost if the changes in the result of a flow's query cannot serve what `following` needs.
void CheckFollowed(const ChangeShape& shape, const Following& following, const Span& keys);

// Returns what the flow's table must tell its readers, given what it has told them so far.
FeedFacts FactsForReaders(const ChangeShape& shape, const Following& following, FeedFacts known);

}  // namespace lakefold
