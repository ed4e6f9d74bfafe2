#include "lakefold/run/update/update.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/types.h"
#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/connect/errors.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/properties.h"
#include "lakefold/graph/cdc_checks.h"
#include "lakefold/graph/flow_checks.h"
#include "lakefold/query/binder.h"
#include "lakefold/query/derived_columns.h"
#include "lakefold/query/json_inference.h"
#include "lakefold/query/table_definition.h"
#include "lakefold/run/sinks/outbox.h"
#include "lakefold/run/update/auto_vacuum.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/flow_keys.h"
#include "lakefold/run/update/flow_repairs.h"
#include "lakefold/run/update/flow_run.h"
#include "lakefold/run/update/full_refresh.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/append.h"
#include "lakefold/write/slices/rewriting.h"

namespace lakefold {
namespace {

TableReport StartReport(const Update& update, const Dataset& dataset) {
  TableReport report{update.ShortName(dataset), dataset.PublicName().ToString(), dataset.kind()};
  if (dataset.followed) report.why_compared = dataset.followed->source.why_not_logged;
  for (const Flow& flow : dataset.flows) {
    for (const Input* input : flow.Leaves()) {
      const std::string label = input->Label(update.pipeline.defaults());
      if (std::ranges::count(report.inputs, label) == 0) report.inputs.push_back(label);
    }
  }
  return report;
}

Error PointingAtFlow(Error error, const Dataset& dataset, const Flow& flow) {
  if (dataset.is_mirrored() && error.code() == kInvalidDefinition)
    error = error.Help("leave the column out with excludeColumns, or the table with excludeTables");
  if (flow.auto_cdc && !error.span().file) error = AtClause(error, *flow.auto_cdc);
  return error.span().file ? error : error.At(flow.span, error.label());
}

// Gives the last resort as help for a source that has lost some of its past.
Error WithLastResort(const Error& error, const std::string& table) {
  const ErrorCode code = error.code();
  const bool has_lost = code == kDataLoss || code == kSourceReplaced || code == kSourceChanged ||
                        code == delta::kChangeFeedMissing;
  if (!has_lost || !error.help().empty()) return error;
  return error.Help(
      fmt::format("read what the source has now into a new table, so that `{0}` keeps its rows; or give them "
                  "up with --full-refresh {0} --discard-history",
                  table));
}

// Returns the columns of both schemas, as a table has them after two flows.
SchemaPtr MergedSchema(const SchemaPtr& first, const SchemaPtr& second, const std::string& table) {
  if (!first || !second) return first ? first : second;
  const TypePtr both = WiderType(arrow::struct_(first->fields()), arrow::struct_(second->fields()));
  if (both) return arrow::schema(both->fields());
  throw Error(kInvalidDefinition, fmt::format("the flows into `{}` give a column different types", table))
      .Note(fmt::format("one gives {}", TypeName(*arrow::struct_(first->fields()))))
      .Note(fmt::format("another gives {}", TypeName(*arrow::struct_(second->fields()))));
}

class TableUpdate {
 public:
  TableUpdate(Update& update, InputOpener& opener, const Dataset& dataset, Table& table, Pass pass,
              TableReport& report)
      : update_(update), opener_(opener), dataset_(dataset), pass_(pass), report_(report), table_(table) {}

  void Run() {
    if (dataset_.sink) return RunIntoSink();
    if (report_.full_refresh) {
      const bool has_all_input = CheckFullRefresh(update_, opener_, dataset_);
      StoreBatchEvents(update_.workspace, dataset_.name);
      table_.BeginFullRefresh(has_all_input);
    }
    if (dataset_.syntax.location)
      update_.workspace.catalog.SetLocation(dataset_.name, table_.definition().path);
    const int64_t version = Version();
    if (!report_.full_refresh) StoreFormats();
    report_.full_refresh ? RunAsOneCommit() : RunFlows();
    StoreProtection();
    if (report_.batches > 0 || !report_.repairs.empty() ||
        (Version() != version && (version < 0 || report_.full_refresh)))
      report_.outcome = UpdateStatus::kUpdated;
    if (table_.snapshot()) opener_.Remember(*table_.snapshot());
  }

  void Plan() {
    if (dataset_.sink) return PlanIntoSink();
    if (report_.full_refresh) table_.BeginFullRefresh(CheckFullRefresh(update_, opener_, dataset_));
    SchemaPtr schema = dataset_.flows.empty() ? SchemaWithoutFlows() : nullptr;
    ForEachFlow([&](const FlowTask& task) { schema = MergedSchema(schema, PlanFlow(task), report_.name); });
    if (!table_.schema() || !report_.waits_for.empty()) report_.outcome = UpdateStatus::kPlanned;
    if (schema && report_.outcome == UpdateStatus::kPlanned) opener_.Plan(dataset_.name, schema);
  }

 private:
  int64_t Version() const { return table_.snapshot() ? table_.snapshot()->version() : -1; }

  void RunFlows() {
    if (dataset_.flows.empty()) CreateWithoutFlows();
    ForEachFlow([&](const FlowTask& task) { RunFlow(task); });
  }

  // What a sink has got cannot be taken back, so its full refresh is no single commit.
  void RunIntoSink() {
    CheckSinkNotRenamed(update_, dataset_, table_);
    if (report_.full_refresh) ForgetProgressOfSink();
    ForEachFlow([&](const FlowTask& task) { RunFlow(task); });
    if (report_.batches > 0) report_.outcome = UpdateStatus::kUpdated;
  }

  // The input of a batch that waits may be gone, so only --discard-history drops it.
  void ForgetProgressOfSink() {
    try {
      if (!update_.discards_history && ManifestIfSound(table_))
        DeliverOutbox(table_, *update_.StateOf(dataset_).sink);
    } catch (const Error& error) {
      throw error.Note("an earlier batch is sent before a full refresh, unless --discard-history drops it");
    }
    StoreBatchEvents(update_.workspace, dataset_.name);
    ResetOutbox(table_);
  }

  void PlanIntoSink() {
    CheckSinkNotRenamed(update_, dataset_, table_);
    if (report_.full_refresh) table_.BeginFullRefresh();
    ForEachFlow([&](const FlowTask& task) { PlanFlow(task); });
    if (HoldsBatch(table_) || !report_.waits_for.empty()) report_.outcome = UpdateStatus::kPlanned;
  }

  // Unless all flows reach their ends, the old table stands.
  void RunAsOneCommit() {
    std::vector<Acknowledgement>& acknowledgements = update_.StateOf(dataset_).acknowledgements;
    acknowledgements.clear();
    Draft draft(table_);
    RunFlows();
    const int64_t batches = std::exchange(report_.batches, 0);
    const Metrics metrics = std::exchange(report_.metrics, {});
    if (!report_.errors.empty() || update_.is_stopping() || update_.must_restart) return;
    if (!update_.discards_history && table_.schema())
      CheckFormerColumnsStayAway(Table(table_.context(), table_.definition()), *table_.schema());
    if (!draft.Commit())
      throw Error(kConcurrentWrites,
                  fmt::format("another writer committed to `{}` during its full refresh", report_.name));
    report_.batches = batches;
    report_.metrics = metrics;
    for (const Acknowledgement& acknowledge : std::exchange(acknowledgements, {})) {
      for (const Error& fault : acknowledge()) update_.listener.Warn(fault);
    }
  }

  // Iceberg metadata must not wait for the next batch, and may need new files before it.
  void StoreFormats() {
    delta::StringMap wanted;
    delta::SetProperties(table_.definition().properties, wanted);
    const auto formats = wanted.find(std::string(delta::kStoredUniversalFormats));
    if (!table_.schema() || (formats == wanted.end() && !table_.snapshot()->config().wants_iceberg())) return;
    const auto configured = [&] {
      const delta::TableConfig& stored = table_.snapshot()->config();
      return delta::Configure(&stored, {stored.schema(), "", wanted, stored.metadata().partition_columns},
                              update_.now_us() / 1000);
    };
    if (configured() == table_.snapshot()->config()) return;
    RepeatUntilWon(table_, [&](Turn& turn) {
      PreparedWrite write(table_, "SET TBLPROPERTIES");
      ReconfigureWithFiles(write, configured());
      return turn.Commit(std::move(write));
    });
  }

  // Statements go by the stored property, which must not wait for the next batch.
  void StoreProtection() {
    const std::optional<bool> is_allowed = FlagProperty(table_.definition().properties, kResetAllowed);
    if (is_allowed && table_.schema() && report_.errors.empty()) SetResetAllowed(table_, *is_allowed);
  }

  // A flow that fails does not hold up the others, except in a full refresh.
  void ForEachFlow(const std::function<void(const FlowTask&)>& work) {
    const FlowKeys keys = FindFlowKeys(update_, dataset_, table_);
    if (!update_.dry_run) StoreFlowNames(table_, keys);
    std::vector<const Flow*> down;
    for (const Flow& flow : dataset_.flows) {
      if (pass_ == Pass::kStreams && (flow.once || flow.is_snapshot() || flow.replaces_where())) continue;
      if (std::ranges::any_of(down, [&](const Flow* other) { return DependsOn(flow, *other, dataset_); })) {
        Log(*down.emplace_back(&flow), "SKIPPED");
        continue;
      }
      const int64_t batches = report_.batches;
      try {
        work({update_, opener_, dataset_, flow, keys.at(&flow), table_, report_});
        if (report_.batches > batches && !update_.continuous) Log(flow, "COMPLETED");
      } catch (...) {
        if (CurrentError().code() == kStopped) return Log(flow, "STOPPED");
        Fail(flow, WithLastResort(PointingAtFlow(CurrentError(), dataset_, flow), report_.name),
             report_.batches - batches);
        down.push_back(&flow);
        if (table_.is_in_draft() || (dataset_.sink && HoldsBatch(table_) && !update_.dry_run)) return;
      }
    }
  }

  void Fail(const Flow& flow, const Error& error, int64_t committed_batches) {
    Log(flow, "FAILED", &error);
    if (update_.dry_run) return report_.errors.push_back(error);
    if (dataset_.sink && HoldsBatch(table_))
      return report_.errors.push_back(error.Note(fmt::format(
          "the next run sends batch {} to `{}` again", table_.manifest().outbox->next_batch, report_.name)));
    const char* what = table_.is_in_draft()                              ? "nothing"
                       : committed_batches > 0                           ? "nothing of this batch"
                       : report_.batches > 0 || !report_.repairs.empty() ? "nothing of this flow"
                                                                         : "nothing";
    report_.errors.push_back(error.Note(
        fmt::format("{} was written to `{}`; the next run reads this input again", what, report_.name)));
  }

  void Log(const Flow& flow, std::string_view status, const Error* error = nullptr) {
    update_.StateOf(dataset_).events.push_back(
        FlowEvent(update_.origin(dataset_, flow), update_.now_us(), status, error));
  }

  SchemaPtr SchemaWithoutFlows() const {
    if (table_.schema()) return table_.schema();
    if (table_.definition().declared_schema) return table_.definition().declared_schema;
    throw Error(kInvalidDefinition, fmt::format("`{}` has no flow, query or declared columns", report_.name))
        .Help("add AS and a query, or a CREATE FLOW into it");
  }

  void CreateWithoutFlows() {
    if (table_.schema()) return;
    const SchemaPtr schema = SchemaWithoutFlows();
    RepeatUntilWon(table_, [&](Turn& turn) {
      return table_.schema() ||
             turn.Commit(PrepareAppend(table_, StreamOf(schema, {}), StoredKind::kUnknown));
    });
  }

  Update& update_;
  InputOpener& opener_;
  const Dataset& dataset_;
  const Pass pass_;
  TableReport& report_;
  Table& table_;
};

// An AUTO CDC flow reports the adoption of its target itself.
void NoteAdoption(const Update& update, const Dataset& dataset, const Table& table, TableReport& report) {
  if (!table.schema() || !ManifestIfSound(table) || !table.manifest().flows.empty() ||
      dataset.flows.empty() || dataset.flows.front().auto_cdc)
    return;
  report.repairs.emplace_back("adopted");
  if (dataset.is_materialized_view() || table.snapshot()->files().empty()) return;
  update.listener.Warn(
      Error(kIrregularInput,
            fmt::format("`{}` keeps its rows, and its flows append all of their input to them", report.name))
          .At(dataset.span())
          .Help("first move away the input that the table has already"));
}

void UpdateTable(Update& update, InputOpener& opener, const Dataset& dataset, Pass pass,
                 TableReport& report) {
  if (dataset.followed && dataset.followed->lacks_keys()) {
    throw Error(kInvalidCdcClause,
                fmt::format("the feed names no key for {}", dataset.followed->source.reference))
        .Help("add KEYS for all such tables, or leave this one out with excludeTables");
  }
  DatasetState& state = update.StateOf(dataset);
  Claim claim(update, dataset);
  TableDefinition definition =
      DefineTable(update.workspace, dataset.name, report.name, dataset.syntax, claim.may_relocate());
  definition.derived = DerivedColumnsOf(dataset, update.workspace);
  if (dataset.sink && !state.sink) state.sink = OpenSink(update.workspace, update.pipeline, dataset);
  std::unique_ptr<Table> table = state.table.Take(state.context, std::move(definition));
  claim.Stake(*table, report.full_refresh);
  if (state.is_in_cut) table->JoinCut(NameForCuts(update.workspace));
  if (AdoptionOf(update, dataset) && !report.full_refresh) NoteAdoption(update, dataset, *table, report);
  TableUpdate work(update, opener, dataset, *table, pass, report);
  update.dry_run ? work.Plan() : work.Run();
  for (const std::string& warning :
       state.sink ? std::exchange(state.sink->warnings, {}) : std::vector<std::string>())
    update.listener.Warn(Error(kIgnored, warning).At(dataset.span()));
  if (report.errors.empty()) claim.Settle(*table);
  if (const std::optional<Error> fault = state.compactor.CommitIfReady(*table)) update.listener.Warn(*fault);
  if (table->snapshot() && !update.dry_run) {
    if (const auto fault = Publish(update.workspace, dataset.name, *table->snapshot()))
      update.listener.Warn(*fault);
  }
  if (!report.errors.empty()) return;
  state.requeues = false;
  state.may_need_vacuum = !update.dry_run && IsVacuumDue(*table);
  if (update.continuous && table->schema()) state.table.Keep(std::move(table));
}

bool ReadsTemporaryView(const LinkedQuery& query) {
  return std::ranges::any_of(query.inputs, [](const Input& input) {
    return input.dataset && input.dataset->is_view() &&
           (input.dataset->is_temporary_view() || ReadsTemporaryView(input.view));
  });
}

SchemaPtr CheckView(const Update& update, InputOpener& opener, const Dataset& view) {
  const LinkedQuery& query = view.flows.front().source;
  const Sources sources(opener, query);
  Binder binder(sources,
                WithInferredJson({update.workspace.engine, view.flows.front().SessionAt(update.now_us())},
                                 sources, query));
  binder.ServeExpectations(query, view.syntax);
  return binder
      .Checked(query, NameAsDeclared(binder.Bind(query).run(), view.syntax), view.syntax,
               view.name.ToString())
      .schema;
}

void UpdateView(Update& update, InputOpener& opener, const Dataset& view, TableReport& report) {
  Catalog& catalog = update.workspace.catalog;
  if (view.is_temporary_view()) return static_cast<void>(CheckView(update, opener, view));
  if (const std::optional<Span> credential = CredentialOfView(view.flows.front().source)) {
    CheckView(update, opener, view);
    // An earlier run may have stored the view, with its password.
    if (!update.dry_run && catalog.FindView(view.name)) catalog.Drop(view.name);
    return update.listener.Warn(
        Error(kIgnored, fmt::format("the view `{}` exists only within the pipeline", report.name))
            .At(*credential, "a stored view cannot hold a password or another secret")
            .Help(kCredentialOfViewHelp));
  }
  if (ReadsTemporaryView(view.flows.front().source) || !view.syntax.expectations.empty()) {
    return update.listener.Warn(
        Error(kIgnored, fmt::format("the view `{}` exists only within the pipeline", report.name))
            .At(view.span(), "a stored view cannot have expectations or read a temporary view")
            .Help("write CREATE TEMPORARY VIEW"));
  }
  if (catalog.HasTable(view.name)) {
    throw Error(kAlreadyExists, fmt::format("`{}` is a table", report.name)).Help("DROP TABLE it first");
  }
  const std::optional<StoredView> stored = catalog.FindView(view.name);
  if (stored) Claim(update, view).CheckView(*stored);
  const bool is_same = stored && view.syntax.columns.empty() &&
                       stored == DefineView(view.syntax, view.names, *arrow::schema({}));
  if (is_same && !update.dry_run) return;
  const StoredView defined = DefineView(view.syntax, view.names, *CheckView(update, opener, view));
  if (stored == defined) return;
  if (!update.dry_run) catalog.PutView(view.name, defined);
  report.outcome = update.dry_run ? UpdateStatus::kPlanned : UpdateStatus::kUpdated;
}

}  // namespace

std::map<const Dataset*, DatasetState> Update::FirstStates() const {
  std::map<const Dataset*, DatasetState> first;
  for (const Dataset* dataset : pipeline.datasets()) first[dataset].context = workspace.context;
  return first;
}

Events Update::TakeEvents() {
  Events events;
  for (const Dataset* dataset : pipeline.datasets())
    std::ranges::move(std::exchange(StateOf(*dataset).events, {}), std::back_inserter(events));
  return events;
}

TableReport UpdateDataset(Update& update, const InputOpener& opener, const Dataset& dataset, Pass pass) {
  InputOpener own_opener(opener, update.StateOf(dataset).context);
  const int64_t started_us = update.now_us();
  TableReport report = StartReport(update, dataset);
  report.full_refresh = pass == Pass::kFullRefresh;
  for (const Dataset* upstream : dataset.upstream) {
    if (opener.PlannedColumns(upstream->name)) report.waits_for = update.ShortName(*upstream);
  }
  report.errors = dataset.faults;
  try {
    if (report.errors.empty())
      dataset.is_view() ? UpdateView(update, own_opener, dataset, report)
                        : UpdateTable(update, own_opener, dataset, pass, report);
  } catch (...) {
    const Error error = CurrentError();
    report.errors.push_back(error.span().file ? error : error.At(dataset.span(), error.label()));
    for (const Flow& flow : dataset.flows)
      update.StateOf(dataset).events.push_back(
          FlowEvent(update.origin(dataset, flow), update.now_us(), "FAILED", &error));
  }
  if (!report.errors.empty()) report.outcome = UpdateStatus::kFailed;
  report.elapsed_us = update.now_us() - started_us;
  return report;
}

TableReport SkipDataset(Update& update, const Dataset& dataset, const Dataset& failed) {
  TableReport report = StartReport(update, dataset);
  report.outcome = UpdateStatus::kSkipped;
  report.waits_for = update.ShortName(failed);
  for (const Flow& flow : dataset.flows)
    update.StateOf(dataset).events.push_back(
        FlowEvent(update.origin(dataset, flow), update.now_us(), "SKIPPED"));
  return report;
}

}  // namespace lakefold
