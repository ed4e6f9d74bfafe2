#pragma once

#include "lakefold/base/arrow.h"
#include "lakefold/sql/syntax/statement.h"

// A flow over decoded changes (base/decoded_changes.h) may leave out SEQUENCE BY. That is the short form.
namespace lakefold {

inline bool IsShortForm(const sql::AutoCdc& clauses) {
  return !clauses.sequence_by && !clauses.from_snapshot;
}

// Whether `_sent` says which cells to update, as in the short form or with COLUMNS TO UPDATE _sent.
bool UpdatesSentCells(const sql::AutoCdc& clauses);

// Says which clauses a flow leaves to its decoded changes. In the short form that is all of them.
struct ImpliedClauses {
  bool deletes = true;
  bool truncates = true;
  bool sent_cells = true;
};

// Expands the short form into full clauses. Throws unless `source` has the columns of decoded changes, of
// which `_op` and `_sent` may be missing if the changes have `riders` in their place.
sql::AutoCdc SpellOut(const sql::AutoCdc& clauses, const arrow::Schema& source, bool has_riders);

// Adds the `implied` clauses that the source's columns `_op` and `_sent` can serve.
sql::AutoCdc WithImplied(sql::AutoCdc clauses, const arrow::Schema& source, const ImpliedClauses& implied);

}  // namespace lakefold
