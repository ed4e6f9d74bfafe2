#include "lakefold/target/cdc_commit.h"

#include "lakefold/target/cdc_plan.h"
#include "lakefold/target/compaction.h"
#include "lakefold/target/maintenance.h"

namespace lakefold::target {
namespace {

// A transaction that has brought the table in line with the flow, and nothing else yet.
std::unique_ptr<Transaction> BeginFlow(Table& table, const CdcBatch& batch) {
  CdcPlan plan = PlanFlow(table, batch.flow(), *batch.events());
  auto transaction = std::make_unique<Transaction>(table, TableKind::kAutoCdc, plan.schema);
  transaction->manifest.cdc = std::move(plan.state);
  return transaction;
}

}  // namespace

std::optional<CdcCounts> CommitCdcBatch(Table& table, CdcBatch& batch, const Progress& progress) {
  auto transaction = BeginFlow(table, batch);
  const fold::Layout layout = LayoutOf(*transaction->config().schema(), *transaction->manifest.cdc);
  Sorter sorter(table.context(), batch.Records(layout), layout.key_columns());
  WholeTableEvents state = transaction->manifest.cdc->whole;
  const SliceWork work = batch.Work(layout, state);

  // Only now that the records are known to be good may this commit something.
  if ((sorter.rows() > 0 || work.reach != Reach::kSortedKeys) && OrderAllFiles(*transaction)) {
    if (!transaction->Commit(kOptimizeOperation)) return std::nullopt;
    transaction = BeginFlow(table, batch);
  }
  transaction->manifest.cdc->whole = state;
  CdcFiles files(*transaction);
  batch.Complete(files, work.rules, sorter);
  CdcCounts counts = RunSlices(files, sorter, work);
  if (batch.Accepts(*transaction, counts)) {
    transaction->Record(progress, counts);
  } else {
    transaction = BeginFlow(table, batch);
  }
  return transaction->Commit("MERGE", counts) ? std::optional(counts) : std::nullopt;
}

std::optional<CdcCounts> InOneTurn(Table& table, const Progress& progress,
                                   const std::function<std::optional<CdcCounts>()>& commit) {
  std::optional<CdcCounts> counts;
  const bool won = TakeTurn(table, progress.flow, [&] {
    counts = commit();
    if (counts && counts->events > 0) TidyUp(table);
    return counts.has_value();
  });
  return won ? counts : std::nullopt;
}

}  // namespace lakefold::target
