#include "lakefold/run/update/flow_sources.h"

#include "lakefold/catalog/errors.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/followed_flow.h"

namespace lakefold {
namespace {

StreamOwner OwnerOfStreams(const FlowTask& task, const FlowProgress& progress) {
  Update& update = task.update;
  const auto member = [&task](size_t index) {
    return SlotMemberFor(task.update, task.dataset, task.key, index, task.table.definition().path);
  };
  const bool takes_over_rows =
      task.reads_anew || (progress.sources.empty() && task.table.schema() && Adopts(update, task.dataset));
  return {
      task.reads_anew ? LatestSources(task, progress) : update.StateOf(task.dataset).former_sources[task.key],
      member,
      takes_over_rows && task.flow.auto_cdc && task.dataset.flows.size() == 1 &&
          task.flow.source.Leaves().size() == 1};
}

}  // namespace

// A table that is written by its path has no warehouse that lasts, so it has its slots to itself.
std::shared_ptr<SlotMember> SlotMemberFor(Update& update, const Dataset& dataset, const std::string& flow,
                                          size_t index, const std::string& table_path) {
  const bool is_by_path = update.adoption.ignores_owners;
  const std::string fellowship =
      is_by_path ? RealPath(table_path)
                 : RealPath(update.workspace.catalog.warehouse()) + " " + update.pipeline.name();
  return update.slots.MemberFor({dataset.name, flow, index}, fellowship, update.ShortName(dataset),
                                is_by_path || Adopts(update, dataset));
}

std::unique_ptr<Sources> OpenSources(const FlowTask& task, const FlowProgress& progress) {
  const auto seen = [&table = task.table, name = task.key] { return table.Seen(name); };
  const auto watch = [&update = task.update, dataset = &task.dataset](int64_t rows, double fraction) {
    if (update.is_stopping()) throw Error(kStopped, "the run was told to stop");
    if (const Dataset* shown = update.shown; shown == nullptr || shown == dataset)
      update.listener.RowsRead(rows, fraction);
  };
  StreamOwner owner = task.update.dry_run ? StreamOwner() : OwnerOfStreams(task, progress);
  if (task.dataset.follows_database()) FitStreamsToTable(task, progress, owner);
  return std::make_unique<Sources>(
      task.opener, task.flow.source,
      task.reads_anew ? std::vector<SourceProgress>() : LatestSources(task, progress), seen, watch,
      task.flow.is_snapshot(), owner);
}

}  // namespace lakefold
