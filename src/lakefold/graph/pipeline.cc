#include "lakefold/graph/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/generated_source.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/spark_settings.h"
#include "lakefold/delta/protocol/properties.h"
#include "lakefold/graph/cdc_checks.h"
#include "lakefold/graph/change_keys.h"
#include "lakefold/graph/column_roles.h"
#include "lakefold/graph/definitions.h"
#include "lakefold/graph/flow_checks.h"
#include "lakefold/graph/snapshot_checks.h"

namespace lakefold {
namespace {

constexpr size_t kMaxDatasets = 5'000;

void CheckFlowsAgree(const Flow& first, const Flow& second, const std::string& table) {
  if (first.name.table == second.name.table) {
    throw Error(kDuplicateDefinition, fmt::format("`{}` has two flows called `{}`", table, second.name.table))
        .At(second.span)
        .Note(fmt::format("the other is at {}", PlaceOf(first.span)))
        .Help("give each its own name with CREATE FLOW; a flow without one has its table's");
  }
  if (first.auto_cdc.has_value() != second.auto_cdc.has_value()) {
    throw Error(kInvalidDefinition,
                fmt::format("an append flow and an AUTO CDC flow cannot share `{}`", table))
        .At(second.span)
        .Note(fmt::format("the other is at {}", PlaceOf(first.span)));
  }
  if (first.auto_cdc) CheckSameTarget(*first.auto_cdc, *second.auto_cdc, table);
  if (!first.is_snapshot() || !second.is_snapshot()) return;
  throw Error(kInvalidDefinition, fmt::format("a snapshot flow can share `{}` only with feeds", table))
      .At(second.span)
      .Note(fmt::format("the other flow is at {}", PlaceOf(first.span)));
}

void AttachFlow(Dataset& target, WrittenFlow written, const std::string& table) {
  if (target.syntax.kind != sql::DatasetKind::kStreamingTable &&
      written.flow.source.query != target.syntax.query) {
    throw Error(kInvalidDefinition,
                fmt::format("a flow's target must be a streaming table, and `{}` is not", table))
        .At(written.target.span);
  }
  if (written.flow.auto_cdc) CheckClauses(*written.flow.auto_cdc, written.flow.span);
  for (const Flow& earlier : target.flows) CheckFlowsAgree(earlier, written.flow, table);
  CheckFlowSuitsTarget(written.flow, target, table);
  const auto place =
      written.flow.once ? std::ranges::find(target.flows, false, &Flow::once) : target.flows.end();
  target.flows.insert(place, std::move(written.flow));
}

void CheckStreams(const Dataset& dataset, const Flow& flow, const std::string& table) {
  for (const Input& input : flow.source.inputs) {
    if (flow.replaces_where() && IsWrittenAsStream(input.reference))
      throw Error(kInvalidDefinition, "a flow with REPLACE WHERE cannot read a stream")
          .At(input.reference.span)
          .Help("leave out STREAM");
    if (!dataset.is_materialized_view() || !input.reference.stream) continue;
    throw Error(kInvalidDefinition, fmt::format("the materialized view `{}` cannot read a stream", table))
        .At(input.reference.span)
        .Help("leave out STREAM, or make it a STREAMING TABLE");
  }
  if (dataset.syntax.kind != sql::DatasetKind::kStreamingTable || flow.once || flow.is_snapshot() ||
      flow.replaces_where() || flow.source.ReadsStream())
    return;
  throw Error(kInvalidDefinition, fmt::format("a flow of the streaming table `{}` reads no stream", table))
      .At(flow.source.inputs.empty() ? flow.span : flow.source.inputs.front().reference.span)
      .Help(flow.auto_cdc ? "write STREAM before its source, or make it a ONCE flow"
                          : "write STREAM before its source, or make it a ONCE flow or a MATERIALIZED VIEW");
}

// Orders the datasets by a depth-first walk, so that each comes after those that it reads.
class DependencyOrder {
 public:
  DependencyOrder(const std::vector<Dataset>& datasets, const Namespace& names) : names_(names) {
    for (const Dataset& dataset : datasets) Visit(dataset);
  }

  std::vector<const Dataset*> order;
  std::vector<std::pair<const Dataset*, Error>> cycles;

 private:
  void Visit(const Dataset& dataset) {
    if (done_.contains(&dataset)) return;
    if (std::ranges::count(path_, &dataset) > 0) return cycles.push_back({&dataset, Cycle(dataset)});
    path_.push_back(&dataset);
    for (const Dataset* upstream : dataset.upstream) Visit(*upstream);
    path_.pop_back();
    done_.insert(&dataset);
    order.push_back(&dataset);
  }

  Error Cycle(const Dataset& start) const {
    std::string cycle;
    for (auto step = std::ranges::find(path_, &start); step != path_.end(); ++step) {
      cycle += fmt::format("`{}` reads ", names_.Abbreviate((*step)->name));
    }
    return Error(kCircularDependency,
                 fmt::format("the pipeline has a cycle: {}`{}`", cycle, names_.Abbreviate(start.name)))
        .At(start.span());
  }

  const Namespace& names_;
  std::vector<const Dataset*> path_;
  std::set<const Dataset*> done_;
};

// What a snapshot function reads is not known before it runs, so all that does not depend on one goes first.
void PutSnapshotFunctionsLast(std::vector<const Dataset*>& order) {
  std::set<const Dataset*> late;
  const auto is_late = [&](const Dataset* dataset) { return late.contains(dataset); };
  const auto has_function = [](const Flow& flow) { return flow.next_snapshot != nullptr; };
  for (const Dataset* dataset : order) {
    if (std::ranges::any_of(dataset->flows, has_function) || std::ranges::any_of(dataset->upstream, is_late))
      late.insert(dataset);
  }
  std::ranges::stable_partition(order, std::not_fn(is_late));
}

int64_t EventRetentionUs(const Configuration& settings) {
  constexpr const char* kSetting = "lakefold.eventLog.retention";
  constexpr int64_t kLongestMs = int64_t{1} << 45;
  const std::string text = OptionReader(settings).Text(kSetting).value_or("30 days");
  if (const std::optional<int64_t> ms = delta::ParseIntervalMs(text)) return std::min(*ms, kLongestMs) * 1000;
  throw Error(kInvalidDefinition, fmt::format("'{}' is not a valid {}", text, kSetting))
      .Help("give a whole number of seconds, minutes, hours, days or weeks, as in '90 days'");
}

}  // namespace

std::vector<const Input*> Flow::Leaves() const {
  std::vector<const Input*> leaves = source.Leaves();
  std::ranges::copy(version.Leaves(), std::back_inserter(leaves));
  std::erase_if(leaves, [](const Input* input) {
    return input->kind == Input::Kind::kLastVersion || input->kind == Input::Kind::kCurrentVersion;
  });
  return leaves;
}

TableName Dataset::PublicName() const {
  return {name.catalog, name.schema,
          name.table.substr(0, name.table.size() - (sink ? kOutboxSuffix.size() : 0))};
}

UpdateKind Dataset::kind() const {
  if (is_view()) return UpdateKind::kView;
  if (sink) return UpdateKind::kSink;
  if (is_materialized_view()) return UpdateKind::kMaterializedView;
  if (flows.empty() || !flows.front().auto_cdc) return UpdateKind::kAppend;
  const sql::Storing storing = flows.front().auto_cdc->stored_as;
  if (storing == sql::Storing::kScd1) return UpdateKind::kScd1;
  return storing == sql::Storing::kScd2 ? UpdateKind::kScd2 : UpdateKind::kBitemporal;
}

std::optional<std::string> Dataset::Property(std::string_view key) const {
  for (const sql::Option& property : syntax.properties) {
    if (EqualsIgnoreCase(property.key, key)) return property.value;
  }
  return std::nullopt;
}

Pipeline::Pipeline(const Project& project, Definitions definitions, const Catalog& catalog, int64_t now_us)
    : name_(project.name),
      folder_(project.folder),
      defaults_(project.defaults),
      event_retention_us_(EventRetentionUs(project.configuration)),
      keeps_faults_(definitions.keeps_faults),
      datasets_(std::move(definitions.datasets)) {
  IndexDatasets();
  AddStandIns(definitions);
  const bool is_ansi = IsAnsi(project.configuration);
  for (WrittenFlow& written : definitions.flows) {
    // A flow without a setting of its own has its table's.
    const Dataset* target = FindTarget(written.target, written.TargetName());
    if (target && written.flow.is_ansi == is_ansi && written.flow.source.query != target->syntax.query)
      written.flow.is_ansi = target->is_ansi;
    Attach(std::move(written));
  }
  for (Dataset& dataset : datasets_) Checking(dataset, [&] { OrderOwnFlows(dataset); });
  Link(catalog, now_us, definitions.sources);
  Order();
}

// A faulty dataset becomes a table without flows, so that its readers are skipped and do not repeat its
// faults.
void Pipeline::Checking(Dataset& dataset, const std::function<void()>& check) const {
  try {
    check();
  } catch (const Error& error) {
    if (!keeps_faults_ || error.code() == kInternal) throw;
    dataset.faults.push_back(error);
  }
  if (dataset.faults.empty()) return;
  dataset.flows.clear();
  dataset.upstream.clear();
  dataset.syntax.kind = sql::DatasetKind::kStreamingTable;
}

void Pipeline::IndexDatasets() {
  if (datasets_.size() > kMaxDatasets) {
    throw Error(kLimitExceeded,
                fmt::format("a pipeline may define {} tables and views", WithCommas(kMaxDatasets)));
  }
  by_name_.clear();
  std::map<TableName, Dataset*> by_public_name;
  for (Dataset& dataset : datasets_) {
    by_name_.emplace(dataset.name, &dataset);
    Dataset* const first = by_public_name.emplace(dataset.PublicName(), &dataset).first->second;
    Checking(dataset, [&] {
      if (first == &dataset || !dataset.faults.empty()) return;
      throw Error(kDuplicateDefinition,
                  fmt::format("`{}` is defined twice", defaults_.Abbreviate(dataset.PublicName())))
          .At(dataset.span())
          .Note(fmt::format("it is first defined at {}", PlaceOf(first->span())));
    });
  }
}

// Gives each fault to its dataset, and makes one up if the pipeline has none of that name.
void Pipeline::AddStandIns(Definitions& definitions) {
  for (const WrittenFlow& written : definitions.flows) {
    const TableName name = written.TargetName();
    const auto is_of_target = [&](const DefinitionFault& fault) { return fault.dataset == name; };
    if (FindTarget(written.target, name) || std::ranges::any_of(definitions.faults, is_of_target)) continue;
    const Error error =
        Error(kTableNotFound, fmt::format("the pipeline does not define `{}`", defaults_.Abbreviate(name)))
            .At(written.target.span)
            .Help(defaults_.Suggest(name, Names())
                      .value_or(fmt::format("declare a flow's target: CREATE OR REFRESH STREAMING TABLE {};",
                                            written.target.ToString())));
    definitions.AddFault(name, error);
  }
  std::vector<Dataset> stand_ins;
  for (const auto& [name, error] : definitions.faults) {
    const auto earlier = std::ranges::find(stand_ins, name, &Dataset::name);
    const Dataset* const defined = FindTarget({}, name);
    Dataset& dataset =
        defined ? *by_name_.at(defined->name)
        : earlier != stand_ins.end()
            ? *earlier
            : stand_ins.emplace_back(Dataset{
                  .name = name, .names = defaults_, .syntax = {.name = {{name.table}, error.span()}}});
    dataset.faults.push_back(error);
  }
  std::ranges::move(stand_ins, std::back_inserter(datasets_));
  if (!definitions.faults.empty()) IndexDatasets();
}

void Pipeline::Attach(WrittenFlow written) {
  Dataset& target = *by_name_.at(FindTarget(written.target, written.TargetName())->name);
  // The query of a second definition of the name is reported as that.
  const bool is_of_twin =
      target.is_materialized_view() && !target.flows.empty() && written.flow.name == target.name;
  if (target.faults.empty() && !is_of_twin)
    Checking(target,
             [&] { AttachFlow(target, std::move(written), defaults_.Abbreviate(target.PublicName())); });
}

void Pipeline::LinkFlow(Linker& linker, Dataset& dataset, Flow& flow, SourceCatalog* sources) const {
  const bool streams = dataset.syntax.kind == sql::DatasetKind::kStreamingTable && !flow.is_snapshot() &&
                       !flow.replaces_where();
  flow.source = linker.Link(flow.source.query, flow.names, streams ? Streams::kAsWritten : Streams::kNone);
  if (flow.auto_cdc && flow.auto_cdc->version_query)
    flow.version = linker.Link(flow.auto_cdc->version_query, flow.names, Streams::kNone);
  if (flow.auto_cdc && flow.auto_cdc->keys.empty()) TakeKeysFromSource(dataset, flow, sources);
  CheckSnapshotInputs(flow);
  CheckStreams(dataset, flow, defaults_.Abbreviate(dataset.PublicName()));
  std::vector<const Dataset*> waited_for = TablesDependedOn(flow, dataset, datasets_);
  for (const Input* leaf : flow.Leaves()) waited_for.push_back(leaf->dataset);
  for (const Dataset* other : waited_for) {
    if (other && std::ranges::count(dataset.upstream, other) == 0) dataset.upstream.push_back(other);
  }
}

// Views come first, so that the fault of one is not taken for a fault of each reader.
void Pipeline::Link(const Catalog& catalog, int64_t now_us, SourceCatalog* sources) {
  std::vector<Dataset*> views_first;
  for (Dataset& dataset : datasets_) views_first.push_back(&dataset);
  std::ranges::stable_partition(views_first, &Dataset::is_view);
  for (Dataset* dataset : views_first) {
    Linker linker(catalog, this, now_us);
    Checking(*dataset, [&] {
      for (Flow& flow : dataset->flows) LinkFlow(linker, *dataset, flow, sources);
    });
  }
  SupplyChangeKeys(datasets_);
  SupplyColumnRoles();
}

void Pipeline::Order() {
  for (const auto& cycle : DependencyOrder(datasets_, defaults_).cycles)
    Checking(datasets_[cycle.first - datasets_.data()], [&] { throw Error(cycle.second); });
  order_ = DependencyOrder(datasets_, defaults_).order;
  PutSnapshotFunctionsLast(order_);
}

void Pipeline::SupplyColumnRoles() {
  ColumnRoles roles;
  for (const Dataset& dataset : datasets_) {
    for (const Flow& flow : dataset.flows) {
      if (flow.auto_cdc) roles.Add(flow.source, *flow.auto_cdc);
    }
  }
  for (Dataset& dataset : datasets_) {
    for (Flow& flow : dataset.flows) roles.Supply(flow.source);
  }
}

std::vector<TableName> Pipeline::Names() const {
  std::vector<TableName> names;
  for (const Dataset& dataset : datasets_) names.push_back(dataset.name);
  return names;
}

const Dataset* Pipeline::Find(const sql::Name& written, const TableName& qualified) const {
  const bool is_live = written.parts.size() == 2 && EqualsIgnoreCase(written.parts.front(), "live");
  const bool is_bare = written.parts.size() == 1;
  if (const auto found = by_name_.find(qualified); found != by_name_.end()) {
    const Dataset* same = found->second;
    if (same->is_temporary_view())
      return is_bare || is_live || same->syntax.name.parts.size() > 1 ? same : nullptr;
    const auto view = by_name_.find(defaults_.Qualify({qualified.table}));
    return is_bare && view != by_name_.end() && view->second->is_temporary_view() ? view->second : same;
  }
  std::vector<const Dataset*> meant;
  for (const Dataset& dataset : datasets_) {
    if (dataset.name.table != qualified.table) continue;
    if (is_live || (is_bare && dataset.is_temporary_view())) meant.push_back(&dataset);
  }
  return meant.size() == 1 ? meant.front() : nullptr;
}

const Dataset* Pipeline::FindTarget(const sql::Name& written, const TableName& qualified) const {
  for (const std::string_view suffix : {std::string_view(), kOutboxSuffix}) {
    const auto found =
        by_name_.find({qualified.catalog, qualified.schema, qualified.table + std::string(suffix)});
    if (found != by_name_.end()) return found->second;
  }
  return Find(written, qualified);
}

const Dataset* Pipeline::FindStored(const TableName& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() || found->second->is_temporary_view() ? nullptr : found->second;
}

std::string PlaceOf(const Span& written) {
  const Span span = InUsersText(written);
  const std::string_view above = std::string_view(span.file->text).substr(0, span.begin);
  return fmt::format("{}:{}", span.file->name, std::ranges::count(above, '\n') + 1);
}

}  // namespace lakefold
