#pragma once

#include <optional>

#include "lakefold/query/auto_cdc.h"
#include "lakefold/query/binder.h"
#include "lakefold/query/quarantine/screening.h"
#include "lakefold/run/update/flow_run.h"
#include "lakefold/run/update/view_refresh.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/former_columns.h"
#include "lakefold/write/cdc/apply_snapshot.h"
#include "lakefold/write/erased_keys.h"

namespace lakefold {

// Takes the sources' current batch to the flow's table. The constructor checks the flow, and reads no rows.
class FlowBatch {
 public:
  // `committed` is the flow's progress before the batch.
  FlowBatch(const FlowTask& task, const Sources& sources, FlowProgress committed,
            SnapshotVersion version = {});

  UpdateKind kind() const { return kind_; }
  bool is_deterministic() const { return deterministic_; }
  bool reads_time_of_day() const { return reads_time_of_day_; }
  const Input* late_lookup() const { return binder_.late_lookup(); }
  bool has_unsplit_join() const { return binder_.has_unsplit_join(); }
  // Whether each of the batch's rows can be tried by itself, as Screening does.
  bool may_be_screened() const { return !has_state_ && !view_ && !version_.value && !sources_.taken_back(); }
  // Reads the rows without writing them.
  TrialResult Try() const;
  // Returns the columns that the table has after the batch, and adds what it will do to them to the report.
  SchemaPtr Plan() const;

  // Creates the table, or brings it in line with its definition, and leaves the flow's progress as it is.
  // Returns false if another writer came first.
  [[nodiscard]] bool CommitDefinition();

  // Commits the rows with `next`, which it completes, and then compacts the table if that is due. Returns the
  // progress that the table now has, or nothing if another writer came first. A recomputation that changes
  // neither the rows nor the digests commits nothing. The bad events of `screening` are part of the commit.
  [[nodiscard]] std::optional<FlowProgress> Commit(FlowProgress next, Screening* screening = nullptr);

  // Returns what the batch did, if it has committed anything.
  const std::optional<Metrics>& metrics() const { return metrics_; }

 private:
  BoundQuery BindQuery(Binder& binder) const;
  BoundQuery BindSource();
  void StopForNewColumns() const;
  void CheckEvents(const fold::Counts& counts) const;
  bool IsStillAsPlanned(const TableState& table) const;
  BoundCdc BindEvents(Binder& binder, const BoundQuery& source, RescuedValues& rescued) const;
  SchemaPtr EventColumns(const TableState& table) const;
  [[nodiscard]] bool CommitRepair(Turn& turn) const;
  WriteChain Prepare(const TableState& table, const Stream& rows, PartExecutor& executor) const;
  WriteChain PrepareTakingBack(const TableState& table, const Stream& rows, const TakenBack& record) const;
  bool MayShare() const;
  std::vector<InputLineage> Lineage() const;
  bool IsWorthRecording(const PreparedWrite& write, const FlowProgress& next) const;
  void Record(PreparedWrite& write, FlowProgress& next, const RemoteBatch* shared, Screening* screening);

  const FlowTask& task_;
  const Sources& sources_;
  const FlowProgress before_;
  const SnapshotVersion version_;  // It has no value unless the batch is a snapshot.
  const bool is_new_snapshot_;
  UpdateKind kind_;
  Binder binder_;
  RetainedRows retained_;
  std::vector<std::string> query_columns_;  // Under the table's names, if only a DISTINCT needs state.
  bool deterministic_ = true;
  bool reads_time_of_day_ = false;
  bool has_state_ = false;
  std::vector<std::string>
      result_columns_;  // The query's columns by the table's names, or empty if left out.
  // These are what the table's manifest had when the flow was bound.
  const std::map<std::string, std::string> former_columns_;
  const std::vector<std::string> erasures_;
  ColumnChanges changes_;  // It turns the flow's columns into the table's.
  ErasedRowCounts erased_rows_;
  FeedFacts feed_;
  std::optional<CdcFlow> cdc_;
  Stream rows_;
  std::optional<ViewRefresh> view_;  // It is set if the batch replaces the table's rows.
  std::optional<Metrics> metrics_;
};

FlowPlace PlaceOf(const FlowTask& task);
// Returns the folder of the rows that the flow retains or has set aside.
std::string RowsFolderOf(const FlowTask& task);

// Adds a batch to the task's report, if it has committed anything.
void ReportBatch(const FlowTask& task, const FlowBatch& batch);
void WarnOfAll(const FlowTask& task, const std::vector<Error>& warnings);

}  // namespace lakefold
