#include "lakefold/target/apply_changes.h"

#include "lakefold/target/cdc_plan.h"
#include "lakefold/target/compaction.h"
#include "lakefold/target/event_intake.h"
#include "lakefold/target/maintenance.h"
#include "lakefold/target/slice_runner.h"

namespace lakefold::target {
namespace {

// A transaction that has brought the table in line with the flow, and nothing else yet.
std::unique_ptr<Transaction> BeginFlow(Table& table, const CdcFlow& flow, const arrow::Schema& events) {
  CdcPlan plan = PlanFlow(table, flow, events);
  auto transaction = std::make_unique<Transaction>(table, TableKind::kAutoCdc, plan.schema);
  transaction->manifest.cdc = std::move(plan.state);
  return transaction;
}

CdcCounts FoldEvents(CdcFiles& files, const Sorter& events, const EventIntake& intake,
                     fold::Sending sending) {
  std::string& floor_key = files.transaction().manifest.cdc->floor_key;
  fold::Rules rules{std::move(sending), floor_key};
  if (intake.newest_truncate() && intake.newest_truncate()->sequence_key >= floor_key) {
    rules.truncate = intake.newest_truncate();
    floor_key = rules.truncate->sequence_key;
  }
  const Reach reach = rules.truncate ? Reach::kAllKeys : Reach::kSortedKeys;
  CdcCounts counts =
      RunSlices(files, events, reach, rules, [&](const fold::Rules& all_rules, const SliceInput& slice) {
        return fold::Fold(files.layout(), all_rules, slice.stored, intake.Columns(slice.records));
      });
  counts.events += intake.truncate_count();
  if (!rules.truncate) counts.stale_events += intake.truncate_count();
  return counts;
}

std::optional<CdcCounts> ApplyInTurn(Table& table, const CdcFlow& flow, const Stream& events,
                                     const Progress& progress) {
  auto transaction = BeginFlow(table, flow, *events.schema);
  const fold::Layout layout = LayoutOf(*transaction->config().schema(), *transaction->manifest.cdc);
  EventIntake intake(layout, *events.schema, table.definition().name);
  const Sorter sorter(table.context(), intake.Prepare(events), layout.key_columns());

  // Only now that the events are known to be good may this commit something.
  if ((sorter.rows() > 0 || intake.newest_truncate()) && OrderAllFiles(*transaction)) {
    if (!transaction->Commit(kOptimizeOperation)) return std::nullopt;
    transaction = BeginFlow(table, flow, *events.schema);
  }
  CdcFiles files(*transaction);
  const CdcCounts counts = FoldEvents(files, sorter, intake, SendingOf(layout, flow, *events.schema));
  transaction->Record(progress, counts);
  return transaction->Commit("MERGE", counts) ? std::optional(counts) : std::nullopt;
}

}  // namespace

SchemaPtr PlanChanges(const Table& table, const CdcFlow& flow, const SchemaPtr& events) {
  return PlanFlow(table, flow, *events).schema;
}

std::optional<CdcCounts> ApplyChanges(Table& table, const CdcFlow& flow, const Stream& events,
                                      const Progress& progress) {
  std::optional<CdcCounts> counts;
  const bool won = TakeTurn(table, progress.flow, [&] {
    counts = ApplyInTurn(table, flow, events, progress);
    if (counts && counts->events > 0) TidyUp(table);
    return counts.has_value();
  });
  return won ? counts : std::nullopt;
}

}  // namespace lakefold::target
