#include "lakefold/write/cdc/cdc_batch.h"

#include "lakefold/write/slices/cdc_plan.h"
#include "lakefold/write/slices/compaction.h"
#include "lakefold/write/slices/part_executor.h"

namespace lakefold {
namespace {

// Starts a write that brings the table in line with the flow, and does nothing else yet.
PreparedWrite BeginFlow(const TableState& table, const CdcBatch& batch,
                        std::string_view operation = "MERGE") {
  CdcPlan plan = PlanFlow(table, batch.flow(), *batch.events());
  PreparedWrite write(table, operation, StoredKind::kAutoCdc, plan.schema);
  write.manifest.cdc = std::move(plan.state);
  return write;
}

}  // namespace

WriteChain PrepareCdcBatch(const TableState& table, CdcBatch& batch, const Stream& input,
                           PartExecutor& executor) {
  PreparedWrite ordering = BeginFlow(table, batch, kOptimizeOperation);
  const fold::Layout layout = LayoutOf(*ordering.config().schema(), *ordering.manifest.cdc);
  const std::unique_ptr<SortedBatch> sorted = executor.Sort(table, ordering, layout, batch, input);
  WholeTableEvents whole = ordering.manifest.cdc->whole;
  const SliceWork work = batch.Work(layout, whole);

  WriteChain chain(table);
  const bool has_widened =
      table.schema() && delta::NeedsNewFiles(table.snapshot()->config(), ordering.config());
  if (has_widened) ordering.manifest.cdc->row_files.clear();
  if ((has_widened || sorted->has_records() || work.reach != Reach::kSortedKeys) && OrderAllFiles(ordering))
    chain.Add(std::move(ordering));

  PreparedWrite write = BeginFlow(chain.Result(), batch);
  CdcFiles files(write);
  write.counts = sorted->Fold(files, work);
  write.manifest.cdc->whole = whole;
  const bool is_wanted = batch.Finish(write);
  chain.Add(is_wanted ? std::move(write) : BeginFlow(chain.Result(), batch));
  chain.last().holds_input = is_wanted;
  return chain;
}

}  // namespace lakefold
