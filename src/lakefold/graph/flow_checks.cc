#include "lakefold/graph/flow_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"

namespace lakefold {
namespace {

void RefuseFlowIf(bool condition, const Span& span, std::string message, std::string help) {
  if (condition) throw Error(kInvalidDefinition, std::move(message)).At(span).Help(std::move(help));
}

// A snapshot flow also goes by the name of its target.
bool GoesBy(const std::string& name, const Flow& flow, const Dataset& target) {
  return !target.is_view() && (EqualsIgnoreCase(name, flow.name.table) ||
                               (flow.is_snapshot() && EqualsIgnoreCase(name, target.name.table)));
}

void CheckReplacing(const Flow& flow, const Dataset& target) {
  const sql::Replacing& clause = *flow.replacing;
  RefuseFlowIf(flow.once, clause.span, "a flow with REPLACE cannot run ONCE", "leave out ONCE");
  RefuseFlowIf(clause.where && !flow.depends_on.empty(), clause.span,
               "a flow with REPLACE WHERE cannot have DEPENDS ON", "leave it out");
  RefuseFlowIf(clause.where && !target.syntax.expectations.empty(), clause.span,
               "a table with REPLACE WHERE cannot have expectations",
               "give them to a view that the flow reads");
  std::set<std::string> keys;
  for (const sql::Identifier& key : clause.keys)
    RefuseFlowIf(!keys.insert(ToLower(key.text)).second, key.span, "REPLACE USING names a column twice",
                 "list each once");
}

}  // namespace

void CheckFlowSuitsTarget(const Flow& flow, const Dataset& target, const std::string& table) {
  RefuseFlowIf(target.sink && (flow.auto_cdc || flow.replacing), flow.span,
               fmt::format("the sink `{}` takes only append and update flows", table),
               "keep a table with this flow, and stream its change feed into the sink");
  RefuseFlowIf(flow.sends_updates && (!target.sink || target.sink->format == "delta"), flow.span,
               fmt::format("an update flow needs a sink that is no Delta table, and `{}` is not one", table),
               "to keep the query's result in a table, make it a materialized view");
  RefuseFlowIf(!target.flows.empty() && (flow.replacing || target.flows.front().replacing), flow.span,
               fmt::format("a flow with REPLACE cannot share `{}`", table),
               "give it a streaming table of its own");
  if (flow.replacing) CheckReplacing(flow, target);
}

bool DependsOn(const Flow& flow, const Flow& other, const Dataset& target) {
  return std::ranges::any_of(flow.depends_on,
                             [&](const sql::Identifier& name) { return GoesBy(name.text, other, target); });
}

void OrderOwnFlows(Dataset& dataset) {
  std::vector<Flow>& flows = dataset.flows;
  for (auto next = flows.begin(); next != flows.end(); ++next) {
    const auto ready = std::find_if(next, flows.end(), [&](const Flow& flow) {
      return flow.depends_on.empty() || std::none_of(next, flows.end(), [&](const Flow& other) {
               return DependsOn(flow, other, dataset);
             });
    });
    if (ready == flows.end())
      throw Error(kCircularDependency,
                  fmt::format("the flow `{}` waits for flows that depend on each other", next->name.table))
          .At(next->span);
    std::rotate(next, ready, ready + 1);
  }
}

// A dataset with faults has lost its flows, so the name may be that of one of them.
std::vector<const Dataset*> TablesDependedOn(const Flow& flow, const Dataset& target,
                                             const std::vector<Dataset>& datasets) {
  std::vector<const Dataset*> tables;
  for (const sql::Identifier& name : flow.depends_on) {
    const size_t found_before = tables.size();
    for (const Dataset& dataset : datasets) {
      if (std::ranges::any_of(dataset.flows,
                              [&](const Flow& other) { return GoesBy(name.text, other, dataset); }))
        tables.push_back(&dataset);
    }
    RefuseFlowIf(
        tables.size() == found_before &&
            std::ranges::all_of(datasets, [](const Dataset& dataset) { return dataset.faults.empty(); }),
        name.span, fmt::format("the pipeline has no flow `{}`", name.text),
        "give the flow's name without a schema; a flow without a name has its table's");
  }
  std::erase(tables, &target);
  return tables;
}

void CheckDependenciesEnd(const Pipeline& pipeline) {
  const auto check = [](const Flow& flow, const Dataset& table) {
    for (const Flow& other : table.flows) {
      RefuseFlowIf(!other.once && DependsOn(flow, other, table), flow.span,
                   fmt::format("`{}` depends on `{}`, which never ends in a continuous run", flow.name.table,
                               other.name.table),
                   "make that a ONCE flow");
    }
  };
  for (const Dataset* dataset : pipeline.datasets()) {
    for (const Flow& flow : dataset->flows) {
      check(flow, *dataset);
      for (const Dataset* upstream : dataset->upstream) check(flow, *upstream);
    }
  }
}

}  // namespace lakefold
