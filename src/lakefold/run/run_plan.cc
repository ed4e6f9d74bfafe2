#include "lakefold/run/run_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/run/update/flow_run.h"

namespace lakefold {
namespace {

// A server grants only so many connections and replication slots: PostgreSQL has ten slots by default.
constexpr int kMostTablesAtOnceFromServers = 4;
constexpr int kMostTablesAtOnce = 16;

using Datasets = std::span<const Dataset* const>;

// Returns the real path with a slash at its end, or nothing if it is faulty, which its flow will report.
std::optional<std::string> FolderAt(const Workspace& workspace, const std::string& path,
                                    const Span& span) try {
  return RealPath(workspace.LocalPath(path, span)) + "/";
} catch (const Error&) {
  return std::nullopt;
}

// Streams for which this gives the same text can share a reader. A wrong option is left to the flow.
std::optional<std::string> SharedSourceOf(const Workspace& workspace, const Input& input) try {
  if (input.stream && input.kind == Input::Kind::kFiles)
    return FolderAt(workspace, input.path, input.reference.span);
  if (!input.stream || !input.function || !input.function->shared_source) return std::nullopt;
  return input.function->SharedSourceOf({input.reference.arguments, input.options});
} catch (const Error&) {
  return std::nullopt;
}

struct Subscriber {
  size_t dataset;
  const Input* input;
};

// In a continuous run, tables with different trigger intervals are not meant to move together.
std::vector<std::vector<Subscriber>> FindSharedSources(const Update& update, Datasets datasets) {
  std::map<std::pair<std::string, std::optional<int64_t>>, std::vector<Subscriber>> by_source;
  for (size_t index = 0; index < datasets.size(); ++index) {
    const Dataset& dataset = *datasets[index];
    for (const Flow& flow : dataset.flows) {
      if (dataset.is_view() || flow.is_snapshot()) continue;
      for (const Input* input : flow.source.Leaves()) {
        if (const std::optional<std::string> source = SharedSourceOf(update.workspace, *input))
          by_source[{*source, update.continuous ? dataset.trigger_interval_us : std::nullopt}].push_back(
              {index, input});
      }
    }
  }
  std::vector<std::vector<Subscriber>> shared;
  for (auto& [source, subscribers] : by_source) {
    if (subscribers.size() > 1 || datasets[subscribers.front().dataset]->is_mirrored())
      shared.push_back(std::move(subscribers));
  }
  return shared;
}

// Gives each shared source a reader, and joins into one group all datasets that readers connect.
void FormGroups(const Update& update, Datasets datasets, RunPlan& plan) {
  const auto room = std::make_shared<ShelfRoom>(update.workspace.context);
  const std::vector<std::vector<Subscriber>> sources = FindSharedSources(update, datasets);
  std::vector<size_t> leader(datasets.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](size_t dataset) {
    while (leader[dataset] != dataset) dataset = leader[dataset] = leader[leader[dataset]];
    return dataset;
  };
  for (const std::vector<Subscriber>& subscribers : sources) {
    for (const Subscriber& subscriber : subscribers)
      leader[leader_of(subscriber.dataset)] = leader_of(subscribers.front().dataset);
  }

  std::map<size_t, CutGroup> by_leader;
  for (const std::vector<Subscriber>& subscribers : sources) {
    std::vector<OptionMap> options;
    for (const auto& [dataset, input] : subscribers) {
      options.push_back(input->options);
      if (input->function && input->function->database)
        options.back()[Reader::kArgument] = input->reference.arguments.front();
    }
    const auto reader = std::make_shared<Reader>(std::move(options), room);
    for (const Subscriber& subscriber : subscribers) plan.readers[subscriber.input] = reader;
    by_leader[leader_of(subscribers.front().dataset)].readers.push_back(reader);
  }
  for (size_t dataset = 0; dataset < datasets.size(); ++dataset) {
    if (const auto group = by_leader.find(leader_of(dataset)); group != by_leader.end())
      group->second.members.push_back(dataset);
  }
  for (auto& [first, group] : by_leader) {
    for (const size_t member : group.members) plan.group_of[member] = plan.groups.size();
    plan.groups.push_back(std::move(group));
  }
}

bool ReadsAny(const Dataset& dataset, const std::function<bool(const Input&)>& is_such) {
  return std::ranges::any_of(dataset.flows, [&](const Flow& flow) {
    return std::ranges::any_of(flow.Leaves(), [&](const Input* input) { return is_such(*input); });
  });
}

// The graph links only what is read by name. This class finds the datasets whose tables another dataset reads
// or claims by their path.
class TablesByPath {
 public:
  explicit TablesByPath(const Workspace& workspace) : workspace_(workspace) {}

  // Returns those of the datasets added before whose folders this one uses.
  std::vector<const Dataset*> Add(const Dataset& dataset) {
    std::vector<const Dataset*> used;
    for (const Flow& flow : dataset.flows) {
      for (const Input* input : flow.Leaves()) {
        if (!input->name && !input->function && !input->path.empty())
          AddOwners(FolderAt(workspace_, input->path, input->reference.span), used);
      }
    }
    const auto& location = dataset.syntax.location;
    const std::optional<std::string> own = location ? FolderAt(workspace_, location->text, location->span)
                                                    : workspace_.catalog.EntryOf(dataset.name) + "/";
    AddOwners(own, used);
    if (own) by_folder_[*own] = &dataset;
    return used;
  }

 private:
  void AddOwners(const std::optional<std::string>& path, std::vector<const Dataset*>& owners) const {
    for (size_t slash = 0; path && (slash = path->find('/', slash + 1)) != std::string::npos;) {
      if (const auto owner = by_folder_.find(path->substr(0, slash + 1)); owner != by_folder_.end())
        owners.push_back(owner->second);
    }
  }

  const Workspace& workspace_;
  std::map<std::string, const Dataset*> by_folder_;
};

// A dataset waits for what it reads, and for the previous dataset that shares its BatchClock. One that reads
// an event log waits for all earlier datasets, as the log may tell of any.
void OrderDatasets(const Update& update, Datasets datasets, RunPlan& plan) {
  std::map<const Dataset*, size_t> steps;
  TablesByPath by_path(update.workspace);
  std::map<const Dataset*, std::shared_ptr<std::optional<size_t>>> latest_with_clock;
  for (size_t index = 0; index < datasets.size(); ++index) {
    const Dataset& dataset = *datasets[index];
    ScheduledTask& step = plan.steps[plan.StepOf(index)];
    step.runs_alone = CallsPython(update.workspace, dataset);
    std::vector<const Dataset*> waited_for = by_path.Add(dataset);
    const bool reads_events =
        ReadsAny(dataset, [](const Input& input) { return input.kind == Input::Kind::kEventLog; });
    std::ranges::copy(reads_events ? datasets.first(index) : Datasets(dataset.upstream),
                      std::back_inserter(waited_for));
    for (const Dataset* earlier : waited_for) {
      if (steps.contains(earlier)) step.after.push_back(steps[earlier]);
    }
    if (!latest_with_clock.contains(&dataset)) {
      const auto latest = std::make_shared<std::optional<size_t>>();
      for (const Dataset* member : update.clock.GroupOf(dataset)) latest_with_clock[member] = latest;
    }
    steps[&dataset] = plan.StepOf(index);
    if (const auto previous = std::exchange(*latest_with_clock[&dataset], steps[&dataset]))
      step.after.push_back(*previous);
  }
}

std::set<size_t> AllThatItWaitsFor(const RunPlan& plan, size_t step) {
  std::set<size_t> found;
  for (std::vector<size_t> pending{step}; !pending.empty();) {
    const size_t next = pending.back();
    pending.pop_back();
    std::ranges::copy_if(plan.steps[next].after, std::back_inserter(pending),
                         [&](size_t earlier) { return found.insert(earlier).second; });
  }
  return found;
}

// A step that waits for a member of a group also waits for the end of its cut, unless the cut waits for it.
void OrderAfterCuts(RunPlan& plan) {
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    for (const size_t member : plan.groups[group].members)
      plan.steps[group].after.push_back(plan.StepOf(member));
  }
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    const std::set<size_t> within_cut = AllThatItWaitsFor(plan, group);
    const auto is_member = [&](size_t step) {
      return step >= plan.StepOf(0) && plan.group_of[step - plan.StepOf(0)] == group;
    };
    for (size_t step = plan.StepOf(0); step < plan.steps.size(); ++step) {
      std::vector<size_t>& after = plan.steps[step].after;
      if (!within_cut.contains(step) && std::ranges::any_of(after, is_member)) after.push_back(group);
    }
  }
}

}  // namespace

RunPlan::RunPlan(Update& update, Datasets datasets) : group_of(datasets.size()) {
  FormGroups(update, datasets, *this);
  steps.resize(groups.size() + datasets.size());
  OrderDatasets(update, datasets, *this);
  OrderAfterCuts(*this);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const size_t member : groups[group].members) {
      update.StateOf(*datasets[member]).is_in_cut =
          (groups[group].members.size() > 1 || datasets[member]->is_mirrored()) && !update.dry_run;
      steps[group].runs_alone = steps[group].runs_alone || steps[StepOf(member)].runs_alone;
    }
  }

  const int64_t limit_bytes = update.workspace.context.memory_limit_bytes;
  table_memory_bytes = limit_bytes - (groups.empty() ? 0 : limit_bytes / ShelfRoom::kMemoryShare);
  if (update.continuous) table_memory_bytes -= Compactor::kAtOnce * limit_bytes / Compactor::kMemoryShare;
  const bool reads_servers = std::ranges::any_of(datasets, [](const Dataset* dataset) {
    return ReadsAny(*dataset, [](const Input& input) { return input.function != nullptr; });
  });
  // A cluster takes one job at a time, and a dry run plans each table from the plans before it.
  if (!update.hosts.share_batch && !update.dry_run)
    most_tables_at_once = reads_servers ? kMostTablesAtOnceFromServers : kMostTablesAtOnce;
}

}  // namespace lakefold
