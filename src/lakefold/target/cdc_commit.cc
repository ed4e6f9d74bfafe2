#include "lakefold/target/cdc_commit.h"

#include "lakefold/target/cdc_plan.h"
#include "lakefold/target/cluster/driver.h"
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

std::optional<CdcCounts> CommitCdcBatch(Table& table, CdcBatch& batch, const Stream& input,
                                        const Progress& progress) {
  auto transaction = BeginFlow(table, batch);
  const fold::Layout layout = LayoutOf(*transaction->config().schema(), *transaction->manifest.cdc);
  std::optional<Sorter> sorter;
  std::optional<std::vector<KeySample>> samples =
      table.cluster() ? SortOnCluster(*transaction, batch) : std::nullopt;
  if (!samples)
    sorter.emplace(table.context(), batch.Records(layout, input, table.definition().name, 0),
                   layout.key_columns());
  WholeTableEvents state = transaction->manifest.cdc->whole;
  const SliceWork work = batch.Work(layout, state);

  // Only now that the records are known to be good may this commit something.
  const bool has_records = sorter ? sorter->rows() > 0 : !samples->empty();
  if ((has_records || work.reach != Reach::kSortedKeys) && OrderAllFiles(*transaction)) {
    if (!transaction->Commit(kOptimizeOperation)) return std::nullopt;
    transaction = BeginFlow(table, batch);
  }
  CdcFiles files(*transaction);
  if (sorter) batch.Complete(files, work.rules, *sorter);
  CdcCounts counts = sorter ? RunSlices(files, *sorter, work)
                            : RunSlicesOnCluster(files, batch, work.reach, std::move(*samples));
  transaction->manifest.cdc->whole = state;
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
