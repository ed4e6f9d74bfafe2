#include "lakefold/run/verify.h"

#include "lakefold/base/uuid.h"
#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/query/table_definition.h"
#include "lakefold/run/run_plan.h"
#include "lakefold/run/update/flow_keys.h"
#include "lakefold/run/update/flow_run.h"
#include "lakefold/table/commit.h"

namespace lakefold {
namespace {

std::optional<TableDifference> CompareWithSource(Update& update, InputOpener& opener,
                                                 const Dataset& dataset) {
  TableReport report{update.ShortName(dataset)};
  DatasetState& state = update.StateOf(dataset);
  Table table(state.context, DefineTable(update.workspace, dataset.name, report.name, dataset.syntax, false));
  if (!table.schema())
    throw Error(kTableNotFound, fmt::format("`{}` has not been copied yet", report.name))
        .Help("run the pipeline first");
  state.recopy = Recopy::kToCompare;
  const Draft draft(table);
  const Flow& flow = dataset.flows.front();
  RunFlow({update, opener, dataset, flow, FindFlowKeys(update, dataset, table).at(&flow), table, report});
  return state.difference;
}

}  // namespace

void VerifyTables(Workspace& workspace, const Pipeline& pipeline, Listener& listener,
                  const std::function<void(const Verdict&)>& report) {
  std::vector<const Dataset*> datasets;
  std::ranges::copy_if(pipeline.datasets(), std::back_inserter(datasets), &Dataset::follows_database);
  if (datasets.empty())
    throw Error(kInvalidDefinition, "the pipeline mirrors no table of a database")
        .Note("a feed has no rows to compare with, and a flow with its own KEYS is not compared");

  const std::shared_ptr<void> turn = LockCuts(workspace, pipeline.name());
  const Hosts hosts;
  Update update{
      workspace,           pipeline, listener, hosts, Uuid::Random().ToString(), false, false, false,
      [] { return false; }};
  const RunPlan plan(update, datasets);
  InputOpener opener(workspace, pipeline.Names(), plan.readers);
  for (const Dataset* dataset : datasets) {
    Verdict verdict{update.ShortName(*dataset)};
    try {
      verdict.difference = CompareWithSource(update, opener, *dataset);
    } catch (...) {
      verdict.error = CurrentError();
    }
    report(verdict);
  }
  for (const auto& [input, reader] : plan.readers) reader->EndCut();
}

}  // namespace lakefold
