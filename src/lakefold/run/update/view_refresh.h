#pragma once

#include <map>
#include <optional>
#include <variant>

#include "lakefold/query/binder.h"
#include "lakefold/run/update/flow_run.h"
#include "lakefold/sql/incremental/incremental_query.h"
#include "lakefold/write/apply_difference.h"
#include "lakefold/write/erased_keys.h"

namespace lakefold {

// Brings a materialized view or a streaming aggregate up to date, as docs/reference/views.md describes: by
// the changes of its inputs if it can, and otherwise by recomputing it. One object serves one batch.
class ViewRefresh {
 public:
  // `query` is the flow's query as `binder` has bound it, over `retained` if it reads streams.
  ViewRefresh(const FlowTask& task, const Sources& sources, const FlowProgress& before, Binder& binder,
              RetainedRows& retained, BoundQuery query, const std::vector<std::string>& erasures,
              ErasedRowCounts& erased_rows);

  // Call this in the table's turn. `rows` are all of the view's, fitted to its definition, and are not read
  // if there is a better way.
  PreparedWrite Prepare(const Stream& rows, bool is_redefined);
  // Completes the progress that `write` will commit, and tells which way was taken.
  RefreshWay Record(PreparedWrite& write, FlowProgress& progress);

 private:
  std::optional<std::string> ReasonToStartAfresh(bool is_redefined) const;
  // An obstacle is an Error whose message says why the view has to be recomputed.
  std::optional<Error> LastingObstacle() const;
  Error Refusal(const Error& obstacle, ErrorCode code) const;

  std::variant<PreparedWrite, Error> TryByChanges();
  void FindChanges();
  sql::TableChange ChangeOf(const Input& input, const std::string& earlier) const;
  RowDifference WorkOutDifference();

  PreparedWrite Recompute(const Stream& rows, bool is_fresh_start);
  std::optional<Stream> RowsOverNewSums();

  sql::IncrementalQuery Plan(const Binder::Describer& describe, const sql::SumKeeper& keep);
  void StartSums(const RetainedFiles& files);
  bool StoresResultAsItIs() const;
  Stream Fitted(Stream rows) const;
  sql::RefreshPolicy policy() const { return task_.dataset.syntax.refresh_policy; }

  const FlowTask& task_;
  const Sources& sources_;
  const FlowProgress& before_;
  Binder& binder_;
  RetainedRows& retained_;
  const BoundQuery query_;
  const std::vector<std::string>& erasures_;
  ErasedRowCounts& erased_rows_;
  std::optional<RetainedRows> sums_;
  std::map<size_t, std::shared_ptr<const sql::TableChange>> changes_;  // By Sources::IndexOf.
  RefreshWay refresh_;
};

}  // namespace lakefold
