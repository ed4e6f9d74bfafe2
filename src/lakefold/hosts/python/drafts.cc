#include "lakefold/hosts/python/drafts.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/catalog/errors.h"
#include "lakefold/graph/flow_checks.h"

namespace lakefold::python {
namespace {

// Each nested call of a dataset's function takes some of the stacks of both processes.
constexpr size_t kMaxNestedFunctions = 200;

}  // namespace

bool Drafts::Add(const sql::SourcePtr& script, const ScriptStart& start) {
  if (!being_called_.empty()) {
    throw Error(kInvalidDefinition, "a dataset's function cannot declare another dataset or flow")
        .At({script, 0, script->text.size()})
        .Help("declare it at the top level of the file, or in a function that is called from there");
  }
  outline_.reset();
  const size_t faults = definitions_.faults.size();
  AddDefinitions(project_, script, start, definitions_);
  return definitions_.faults.size() == faults;
}

void Drafts::Defer(Function function, bool may_stream) {
  deferred_[definitions_.flows.size() - 1] = {std::move(function), may_stream};
}

const Pipeline& Drafts::Outline() {
  if (outline_) return *outline_;
  outline_ = std::make_unique<Pipeline>(project_,
                                        Definitions{.datasets = definitions_.datasets,
                                                    .keeps_faults = definitions_.keeps_faults,
                                                    .faults = definitions_.faults},
                                        catalog_, now_us_);
  flows_by_target_.clear();
  for (size_t flow = 0; flow < definitions_.flows.size(); ++flow) {
    const WrittenFlow& written = definitions_.flows[flow];
    if (const Dataset* target = outline_->FindTarget(written.target, written.TargetName()))
      flows_by_target_.emplace(target->name, flow);
  }
  return *outline_;
}

std::unique_ptr<Pipeline> Drafts::PartFor(const sql::QueryPtr& query, const Namespace& names) {
  std::set<TableName> needed;
  Gather(query, names, needed);
  if (needed.empty()) return nullptr;
  Definitions part{.sources = definitions_.sources};
  std::ranges::copy_if(definitions_.datasets, std::back_inserter(part.datasets),
                       [&](const Dataset& dataset) { return needed.contains(dataset.name); });
  for (const auto& [target, flow] : flows_by_target_) {
    if (needed.contains(target)) part.flows.push_back(definitions_.flows[flow]);
  }
  return std::make_unique<Pipeline>(project_, std::move(part), catalog_, now_us_);
}

void Drafts::Gather(const sql::QueryPtr& query, const Namespace& names, std::set<TableName>& needed) {
  Gather(Linker(catalog_, &Outline(), now_us_).Link(query, names, Streams::kNone), needed);
}

// In the outline a view may still have its placeholder, so only stored views are followed through the link.
void Drafts::Gather(const LinkedQuery& query, std::set<TableName>& needed) {
  for (const Input& input : query.inputs) {
    if (!input.dataset) Gather(input.view, needed);
    if (input.dataset && !input.dataset->faults.empty()) throw Error(input.dataset->faults.front());
    if (input.dataset && input.kind != Input::Kind::kEventLog) Gather(*input.name, needed);
  }
}

void Drafts::Gather(const TableName& dataset, std::set<TableName>& needed) {
  if (!needed.insert(dataset).second) return;
  for (auto [entry, end] = flows_by_target_.equal_range(dataset); entry != end; ++entry) {
    Call(entry->second);
    const Flow& flow = definitions_.flows[entry->second].flow;
    Gather(flow.source.query, flow.names, needed);
    if (flow.auto_cdc && flow.auto_cdc->version_query)
      Gather(flow.auto_cdc->version_query, flow.names, needed);
    if (flow.depends_on.empty()) continue;
    for (const auto& [target, other] : flows_by_target_) {
      if (DependsOn(flow, definitions_.flows[other].flow, *Outline().FindTarget({}, target)))
        Gather(target, needed);
    }
  }
}

void Drafts::Call(size_t flow) {
  const auto deferred = deferred_.find(flow);
  if (deferred == deferred_.end()) return;
  if (std::ranges::count(being_called_, flow) > 0) throw Cycle(flow);
  if (being_called_.size() == kMaxNestedFunctions) {
    throw Error(
        kLimitExceeded,
        fmt::format("over {} functions wait for datasets that are declared after them", kMaxNestedFunctions))
        .Help("declare datasets before those that read them");
  }
  being_called_.push_back(flow);
  const auto leave = [](std::vector<size_t>* calls) { calls->pop_back(); };
  const std::unique_ptr<std::vector<size_t>, decltype(leave)> call(&being_called_, leave);
  const GuestQuery answer = deferred->second.function();

  Flow& defined = definitions_.flows[flow].flow;
  const sql::QueryPtr placeholder = std::exchange(defined.source.query, answer.query);
  defined.names = answer.names;
  defined.is_ansi = answer.is_ansi;
  for (Dataset& dataset : definitions_.datasets) {
    if (dataset.syntax.query != placeholder) continue;
    dataset.syntax.query = answer.query;
    dataset.names = answer.names;
    dataset.is_ansi = answer.is_ansi;
    if (deferred->second.may_stream &&
        std::ranges::any_of(sql::TableReferences(*answer.query), IsWrittenAsStream))
      dataset.syntax.kind = sql::DatasetKind::kStreamingTable;
  }
  deferred_.erase(deferred);
}

Error Drafts::Cycle(size_t flow) const {
  const auto name_of = [&](size_t step) {
    return project_.defaults.Abbreviate(definitions_.flows[step].flow.name);
  };
  std::string cycle;
  for (auto step = std::ranges::find(being_called_, flow); step != being_called_.end(); ++step) {
    cycle += fmt::format("`{}` reads ", name_of(*step));
  }
  return {kCircularDependency, fmt::format("the pipeline has a cycle: {}`{}`", cycle, name_of(flow))};
}

const Dataset* Drafts::BeingDefined() {
  if (being_called_.empty()) return nullptr;
  const WrittenFlow& written = definitions_.flows[being_called_.back()];
  return Outline().FindTarget(written.target, written.TargetName());
}

Definitions Drafts::Finish() {
  while (!deferred_.empty()) {
    const size_t flow = deferred_.begin()->first;
    try {
      Call(flow);
    } catch (const Error& error) {
      const WrittenFlow& written = definitions_.flows[flow];
      const Dataset* const target = Outline().FindTarget(written.target, written.TargetName());
      definitions_.AddFault(target ? target->name : written.TargetName(), error);
      deferred_.erase(flow);
      outline_.reset();
    }
  }
  return definitions_;
}

}  // namespace lakefold::python
