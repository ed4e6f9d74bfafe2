#include "lakefold/hosts/spark/shareable.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/connect/snapshot_series.h"
#include "lakefold/query/auto_cdc.h"
#include "lakefold/query/binder.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/sql/values/errors.h"

namespace lakefold {
namespace {

bool HasSetOperation(const sql::FromPtr& from);

bool HasSetOperation(const sql::QueryPtr& query) {
  return query &&
         (!query->operands.empty() || HasSetOperation(query->select.from) ||
          std::ranges::any_of(query->with, [](const auto& common) { return HasSetOperation(common.query); }));
}

bool HasSetOperation(const sql::FromPtr& from) {
  return from &&
         (HasSetOperation(from->query) || HasSetOperation(from->left) || HasSetOperation(from->right));
}

bool HasSetOperation(const LinkedQuery& query) {
  return HasSetOperation(query.query) ||
         std::ranges::any_of(query.inputs, [](const Input& input) { return HasSetOperation(input.view); });
}

// Returns the flow's streams or its series of snapshots, or if it has neither, all that it reads.
std::vector<const Input*> MainInputs(const Flow& flow) {
  std::vector<const Input*> all = flow.source.Leaves();
  std::erase_if(all, [](const Input* input) { return input->version != nullptr; });
  std::vector<const Input*> moving;
  std::ranges::copy_if(all, std::back_inserter(moving),
                       [](const Input* input) { return input->stream || IsSnapshotSeries(input->options); });
  return moving.empty() ? all : moving;
}

bool IsInStorage(const Input& input) {
  return input.kind == Input::Kind::kFiles || input.kind == Input::Kind::kTable || input.version;
}

// Binds the query as a task would, without the pipeline's Python functions. Returns what is wrong, if any.
std::string ObstacleInQuery(const FlowTask& task, const Sources& sources, const sql::Session& session,
                            const Input& shared) {
  const sql::Engine engine(task.update.workspace.context);
  Binder binder(sources, {engine, session});
  RescuedValues& rescued =
      binder.GuardRescuedValues(task.flow.source, task.dataset.syntax, &*task.flow.auto_cdc);
  try {
    const BoundQuery query = binder.BindAsIfStream(task.flow.source, shared);
    const bool has_changes = HoldsChanges(*sources.TableFor(shared).schema);  // Their clauses may be implied.
    if (!has_changes)
      BindCdc(query.run(), *task.flow.auto_cdc, task.dataset.syntax, "", binder.evaluator(),
              binder.expectations(), rescued, std::nullopt);
    if (query.state) return "it has " + query.state->name;
    return query.is_random ? "it has random values" : "";
  } catch (const Error& error) {
    return error.code() == sql::kUnresolvedRoutine ? "it calls a Python function" : error.message();
  }
}

}  // namespace

Shareable FindShareable(const FlowTask& task, const Sources& sources, const sql::Session& session) {
  if (!task.flow.auto_cdc) return {.obstacle = "it is not AUTO CDC"};
  const std::vector<const Input*> main = MainInputs(task.flow);
  if (main.size() != 1) return {.obstacle = "it does not have just one source"};
  for (const Input* input : task.flow.source.Leaves()) {
    const SourceBatch* batch = input == main.front() ? sources.BatchOf(*input) : nullptr;
    // Tasks cannot ask an external catalog.
    const bool is_external =
        input->name && !input->dataset && !task.update.workspace.catalog.HasTable(*input->name);
    if (!is_external && (input == main.front() ? batch && batch->share_out : IsInStorage(*input))) continue;
    return {.obstacle = fmt::format("tasks cannot share out {}", input->Label(task.flow.names))};
  }
  if (HasSetOperation(task.flow.source)) return {.obstacle = "it has a set operation"};
  std::string obstacle = ObstacleInQuery(task, sources, session, *main.front());
  return {obstacle.empty() ? main.front() : nullptr, std::move(obstacle)};
}

}  // namespace lakefold
