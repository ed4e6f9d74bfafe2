#include "lakefold/run/update/flow_batch.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/graph/cdc_checks.h"
#include "lakefold/graph/column_roles.h"
#include "lakefold/graph/short_form.h"
#include "lakefold/query/auto_cdc.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/changes/following.h"
#include "lakefold/query/flow_lineage.h"
#include "lakefold/query/json_inference.h"
#include "lakefold/query/quarantine/trial.h"
#include "lakefold/query/replacing.h"
#include "lakefold/run/sinks/outbox.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/run/update/flow_keys.h"
#include "lakefold/run/update/flow_repairs.h"
#include "lakefold/run/update/slots.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/append.h"
#include "lakefold/write/cdc/apply_changes.h"
#include "lakefold/write/cdc/snapshot_guards.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/repair/take_back.h"
#include "lakefold/write/replace_rows.h"
#include "lakefold/write/slices/rewriting.h"
#include "lakefold/write/upkeep/maintenance.h"

namespace lakefold {
namespace {

// With this many events in a flow's progress, they move to the event log's folder.
constexpr size_t kMaxCarriedEvents = 16;

// A batch's time never goes back, unless it replaces the table's rows, which should show the present.
Evaluator EvaluatorFor(const FlowTask& task, const Sources& sources, const FlowProgress& progress) {
  const int64_t now_us =
      task.dataset.is_materialized_view() || progress.replaces_rows
          ? task.update.now_us()
          : std::max(task.update.clock.NextUs(task.dataset, task.table), progress.time_us + 1);
  return WithInferredJson({task.update.workspace.engine, task.flow.SessionAt(now_us)}, sources,
                          task.flow.source, progress.json_schemas);
}

// COLUMNS TO UPDATE may list an input's column that the flow's query leaves out. That is not certain if the
// query has columns of its own, as one of them could be that column under another name.
void AddColumnsLeftOut(const Flow& flow, const Sources& sources, const arrow::Schema& result,
                       std::vector<std::string>& dropped) {
  std::vector<std::string> given;
  for (const Input* input : flow.source.Leaves())
    std::ranges::move(sources.TableFor(*input).schema->field_names(), std::back_inserter(given));
  const auto is_given = [&](const std::string& column) {
    return ContainsIgnoreCase(given, column) || ContainsIgnoreCase(dropped, column) ||
           EqualsIgnoreCase(column, flow.auto_cdc->columns_to_update->parts.back());
  };
  if (std::ranges::all_of(result.field_names(), is_given))
    std::ranges::move(given, std::back_inserter(dropped));
}

bool ReplacesRows(UpdateKind kind) {
  return kind == UpdateKind::kMaterializedView || kind == UpdateKind::kAggregate;
}

// Without this, a definition that is edited and then edited back would seem to be in force.
void OutdateDefinitions(Manifest& manifest) {
  for (auto& [key, progress] : manifest.flows) progress.definition = kOutdatedDefinition;
}

std::vector<std::string> CopiedColumns(const std::vector<InputLineage>& lineage) {
  std::vector<std::string> columns;
  for (const InputLineage& input : lineage) {
    for (const auto& [column, source] : input.copies) {
      if (!input.is_lookup) columns.push_back(column);
    }
  }
  return columns;
}

// Maps each of the query's columns that passes on an input column unchanged to the name of that column.
std::map<std::string, std::string> ShownColumns(const sql::TableUse& use,
                                                const std::vector<std::string>& names) {
  std::map<std::string, std::string> shown;
  for (size_t i = 0; i < names.size(); ++i) {
    const sql::TableUse::Output& output = use.outputs[i];
    if (!output.is_computed && output.inputs.size() == 1) shown[names[i]] = *output.inputs.begin();
  }
  return shown;
}

}  // namespace

FlowBatch::FlowBatch(const FlowTask& task, const Sources& sources, FlowProgress committed,
                     SnapshotVersion version)
    : task_(task),
      sources_(sources),
      before_(std::move(committed)),
      version_(std::move(version)),
      is_new_snapshot_(version_.value && !task.update.dry_run && IsNewSnapshot(task.table, version_.value)),
      kind_(task.dataset.kind()),
      binder_(sources, EvaluatorFor(task, sources, before_)),
      retained_(task.table.context(), RowsFolderOf(task), before_.retained, before_.batches == 0,
                before_.retained_columns),
      former_columns_(task.table.manifest().former_columns),
      erasures_(task.table.Erasures()) {
  StopForNewColumns();
  const sql::CreateDataset& syntax = task.dataset.syntax;
  const std::optional<sql::AutoCdc>& clauses = task.flow.auto_cdc;
  RescuedValues& rescued =
      binder_.GuardRescuedValues(task.flow.source, syntax, clauses ? &*clauses : nullptr);
  if (!clauses) binder_.ServeExpectations(task.flow.source, syntax);
  const BoundQuery source = BindSource();
  if (const Following* following = binder_.following()) {
    CheckFollowed(source.changes, *following, clauses ? clauses->keys_span : task.flow.span);
    if (!clauses && HoldsChanges(*source.schema))
      feed_ = FactsForReaders(source.changes, *following, before_.feed);
  }
  deterministic_ = source.deterministic;
  reads_time_of_day_ = source.reads_time_of_day;
  has_state_ = source.state.has_value();
  if (ReplacesRows(kind_))
    view_.emplace(task, sources, before_, binder_, retained_, source, erasures_, erased_rows_);
  if (clauses) {
    BoundCdc bound = BindEvents(binder_, source, rescued);
    changes_ = ChangesOfFormerNames(task.table, bound.events.schema->fields());
    cdc_ = FlowAfter(changes_, std::move(bound.flow));
    rows_ = std::move(bound.events);
    result_columns_ = SchemaWithoutRiders(source.schema)->field_names();
  } else {
    rescued.NoteKept(*source.schema);
    rows_ = NameAsDeclared(source.run(), syntax);
    result_columns_ = WithoutLookBack(rows_.schema)->field_names();
    CheckColumnNames(*WithoutLookBack(rows_.schema), task.flow.source.query->span);
    rows_ = binder_.Checked(task.flow.source, rows_, syntax, task.dataset.name.ToString());
    if (task.flow.replacing) CheckReplacing(*task.flow.replacing, rows_.schema, binder_.evaluator());
    if (task.dataset.sink) task.update.StateOf(task.dataset).sink->Check(rows_.schema);
    changes_ = ChangesOfFormerNames(task.table, rows_.schema->fields());
  }
  rows_ = WithoutErased(RowsAfter(changes_, rows_), erasures_, version_.value, erased_rows_);
  CheckRenamedInputs(task, before_, *rows_.schema);
  WarnOfVariantsAsText(task, *rows_.schema);
}

BoundCdc FlowBatch::BindEvents(Binder& binder, const BoundQuery& source, RescuedValues& rescued) const {
  const sql::CreateDataset& syntax = task_.dataset.syntax;
  const Following* const following = binder.following();
  const bool implies_sent = following != nullptr && following->flags_deletes && following->aligns_sent &&
                            !task_.flow.auto_cdc->columns_to_update;
  const sql::AutoCdc clauses =
      WithImplied(*task_.flow.auto_cdc, *source.schema,
                  {.deletes = false, .truncates = false, .sent_cells = implies_sent});
  BoundCdc bound = BindCdc(
      source.run(), clauses, syntax, task_.dataset.name.ToString(), binder.evaluator(), binder.expectations(),
      rescued,
      binder.follows_changes() ? std::optional(SourceChanges{source.changes, PlaceOf(task_)}) : std::nullopt);
  bound.flow.checks_text_order = IsSequenceUndeclared(task_.flow.source, clauses, syntax);
  if (task_.flow.auto_cdc->columns_to_update)
    AddColumnsLeftOut(task_.flow, sources_, *SchemaWithoutRiders(source.schema), bound.flow.dropped);
  return bound;
}

void FlowBatch::StopForNewColumns() const {
  ColumnWatch* const watch = task_.update.column_watch;
  if (watch == nullptr) return;
  for (const Input* input : task_.flow.source.Leaves()) {
    if (!watch->Watches(*input)) continue;
    const sql::QueryInput table = sources_.TableFor(*input);
    const arrow::FieldVector& fields = table.schema->fields();
    if (watch->FindsNewColumn(*input, {fields.begin(), fields.end() - table.hidden_columns}))
      task_.update.must_restart = true;
  }
  if (task_.update.must_restart) throw Error(kStopped, "an input has a column that Python has not seen");
}

BoundQuery FlowBatch::BindQuery(Binder& binder) const {
  const Flow& flow = task_.flow;
  if (task_.dataset.is_materialized_view() || flow.is_snapshot()) return binder.Bind(flow.source);
  return binder.BindFlow(flow.source, flow.change_needs, flow.auto_cdc ? &*flow.auto_cdc : nullptr);
}

// A query that can take rows back replaces its table, unless its changed rows are AUTO CDC events.
BoundQuery FlowBatch::BindSource() {
  const LinkedQuery& query = task_.flow.source;
  BoundQuery source = BindQuery(binder_);
  if (!source.state) return source;
  const bool replaces = !source.state->only_adds_rows && !task_.flow.auto_cdc && !task_.flow.sends_updates;
  if (replaces && (task_.dataset.sink || task_.flow.replacing)) {
    throw Error(kInvalidDefinition,
                fmt::format("{} over a stream changes earlier rows, which this flow cannot take back",
                            source.state->name))
        .At(source.state->span)
        .Help(task_.dataset.sink ? "make it an update_flow, which sends each changed row again"
                                 : "give the query a materialized view");
  }
  if (replaces && task_.dataset.flows.size() > 1) {
    throw Error(kInvalidDefinition,
                fmt::format("{} over a stream changes earlier rows, so its flow cannot share `{}`",
                            source.state->name, task_.table.definition().name))
        .At(source.state->span)
        .Help("give it a streaming table of its own");
  }
  if (!replaces && source.is_random) {
    throw Error(kUnsupported, fmt::format("{} over a stream cannot go with random values, such as uuid()",
                                          source.state->name))
        .At(source.state->span, "earlier rows could not be told from new ones")
        .Help("add them in a second streaming table that reads this one");
  }
  if (replaces) kind_ = UpdateKind::kAggregate;
  if (std::optional<BoundQuery> added = replaces ? std::nullopt : binder_.BindNewKeys(query, retained_)) {
    const Stream none = StreamOf(added->schema, {});
    query_columns_ =
        (task_.flow.auto_cdc ? none : NameAsDeclared(none, task_.dataset.syntax)).schema->field_names();
    return *std::move(added);
  }
  if (!source.state->only_adds_rows) binder_.RetainJoinedRows(query);
  if (replaces || before_.batches == 0) return binder_.BindOverAll(query, retained_);
  return !task_.flow.auto_cdc || source.state->only_adds_rows
             ? binder_.BindAdded(query, retained_)
             : binder_.BindAddedAndGone(query, retained_, task_.flow.auto_cdc->keys);
}

SchemaPtr FlowBatch::EventColumns(const TableState& table) const {
  return version_.value ? EventsOfSnapshot(table, *rows_.schema, version_) : rows_.schema;
}

TrialResult FlowBatch::Try() const { return TryRows(rows_, task_.table, cdc_ ? &*cdc_ : nullptr); }

SchemaPtr FlowBatch::Plan() const {
  const TableState& table = task_.table;
  SchemaPtr schema;
  if (task_.dataset.sink) return rows_.schema;
  if (cdc_) {
    FlowRepair repair =
        PrepareRepair(task_, table, *cdc_, EventColumns(table), binder_.evaluator(), Depth::kPlan);
    schema = PlanChanges(repair.writes.Result(), *cdc_, EventColumns(table));
    if (!repair.writes.empty()) NoteRepair(task_, repair.description);
  } else {
    schema = (ReplacesRows(kind_) ? PlanReplacement : PlanAppend)(table, rows_.schema);
  }
  if (table.schema()) NoteColumnChanges(task_, *table.schema(), *schema);
  WarnOfLeftOut(task_, changes_, erased_rows_);
  return schema;
}

// The repair is a commit of its own. It is tried without rows first, so that a flow that does not fit the
// repaired table changes nothing.
bool FlowBatch::CommitRepair(Turn& turn) const {
  if (!cdc_) return true;
  const SchemaPtr events = EventColumns(turn.state());
  FlowRepair planned = PrepareRepair(task_, turn.state(), *cdc_, events, binder_.evaluator(), Depth::kPlan);
  if (planned.writes.empty()) return true;
  PlanChanges(planned.writes.Result(), *cdc_, events);
  FlowRepair repair = PrepareRepair(task_, turn.state(), *cdc_, events, binder_.evaluator(), Depth::kRows);
  OutdateDefinitions(repair.writes.last().manifest);
  const fold::Counts counts = repair.writes.last().counts;
  if (!turn.Commit(std::move(repair.writes))) return false;
  task_.report.metrics.counts += counts;
  NoteRepair(task_, repair.description);
  return true;
}

// Since the batch was planned, another run may have committed for this flow, or a later snapshot for another.
// A repair may also have changed what the flow's rows mean.
bool FlowBatch::IsStillAsPlanned(const TableState& table) const {
  return !(task_.dataset.sink && HoldsBatch(table)) && table.Progress(task_.key) == before_ &&
         table.manifest().former_columns == former_columns_ && table.Erasures() == erasures_ &&
         (!is_new_snapshot_ || IsNewSnapshot(table, version_.value));
}

WriteChain FlowBatch::Prepare(const TableState& table, const Stream& rows, PartExecutor& executor) const {
  if (version_.value) return PrepareSnapshot(table, *cdc_, rows, version_, executor);
  if (cdc_) return PrepareChanges(table, *cdc_, rows, executor);
  if (task_.dataset.sink) return {table, PrepareOutbox(table, rows)};
  if (ReplacesRows(kind_) && !task_.flow.replacing) return {table, PrepareReplacement(table, rows)};
  WriteChain chain = PrepareWidening(table, StoredKind::kAppend, PlanAppend(table, rows.schema));
  chain.Add(task_.flow.replacing
                ? PrepareReplacing(chain.Result(), rows, *task_.flow.replacing, binder_.evaluator())
                : PrepareAppend(chain.Result(), rows, StoredKind::kAppend));
  return chain;
}

// Under --adopt the user has put the table right, so a record that cannot be taken back is passed over.
WriteChain FlowBatch::PrepareTakingBack(const TableState& table, const Stream& rows,
                                        const TakenBack& record) const try {
  if (has_state_) throw Error(kRowToTakeBackMissing, "its query has combined the record with others");
  if (task_.dataset.sink) throw Error(kRowToTakeBackMissing, "the sink has had it");
  if (task_.flow.replacing) throw Error(kRowToTakeBackMissing, "it may have replaced other rows");
  if (!cdc_) {
    std::vector<std::string> columns = rows.schema->field_names();
    if (!deterministic_) columns = CopiedColumns(Lineage());
    return {table, PrepareRemovalOfLast(table, rows, columns)};
  }
  if (cdc_->stored_as != fold::StoredAs::kScd1) return lakefold::PrepareTakingBack(table, *cdc_, rows);
  Binder binder(sources_, binder_.evaluator());
  binder.ReadRests();
  RescuedValues& rescued =
      binder.GuardRescuedValues(task_.flow.source, task_.dataset.syntax, &*task_.flow.auto_cdc);
  const Stream whole = RowsAfter(changes_, BindEvents(binder, BindQuery(binder), rescued).events);
  if (!AreOverwritten(*cdc_, rows, whole))
    throw Error(kRowToTakeBackMissing,
                "it had another key or sequence value, and type 1 forgets what it overwrote");
  return {table, PreparedWrite(table, "MERGE")};
} catch (const Error& error) {
  if (error.code() != kRowToTakeBackMissing) throw;
  if (has_state_ || !Adopts(task_.update, task_.dataset))
    throw CannotTakeBack(record, task_.report.name, error.message());
  return {table, PreparedWrite(table, "MERGE")};
}

bool FlowBatch::CommitDefinition() {
  Turn turn(task_.table);
  if (!IsStillAsPlanned(turn.state()) || !CommitRepair(turn)) return false;
  const Stream none = StreamOf(EventColumns(turn.state()), {});
  ThreadExecutor executor;
  WriteChain writes =
      cdc_ ? PrepareChanges(turn.state(), *cdc_, none, executor) : Prepare(turn.state(), none, executor);
  if (task_.table.snapshot() && !(writes.last().config() == task_.table.snapshot()->config()))
    OutdateDefinitions(writes.last().manifest);
  if (before_.batches > 0 && !before_.lineage) writes.last().manifest.flows[task_.key].lineage = Lineage();
  return turn.Commit(std::move(writes));
}

// A cluster's tasks bind the flow by themselves, and know nothing of what has been done to its table.
bool FlowBatch::MayShare() const {
  if (!task_.update.hosts.share_batch) return false;
  const sql::Session& session = binder_.evaluator().session;
  if (task_.table.definition().derived.fill || !session.is_ansi || !session.json_types.empty() ||
      !task_.dataset.syntax.overrides.empty()) {
    task_.report.cluster.driver_flows[task_.flow.name.table] =
        "it needs generated columns, inferred JSON, override_schema or the rules without ANSI";
    return false;
  }
  if (changes_.empty() && erasures_.empty() && !sources_.taken_back()) return true;
  task_.report.cluster.driver_flows[task_.flow.name.table] =
      "its rows must be screened for former columns, erased keys or half records";
  return false;
}

std::optional<FlowProgress> FlowBatch::Commit(FlowProgress next, Screening* screening) {
  if (next.events.size() >= kMaxCarriedEvents && !task_.table.is_in_draft())
    StoreBatchEvents(task_.update.workspace, std::exchange(next.events, {}));
  const bool is_redefined = next.definition != before_.definition;
  if (is_redefined) retained_.CheckSameKeys();
  if (is_redefined || !next.lineage) next.lineage = Lineage();
  const std::unique_ptr<RemoteBatch> shared =
      screening == nullptr && MayShare()
          ? task_.update.hosts.share_batch(task_, sources_, binder_.evaluator().session)
          : nullptr;
  ThreadExecutor threads;
  PartExecutor& executor = shared ? shared->executor() : threads;
  {
    Turn turn(task_.table);
    const TableState& table = turn.state();
    if (!IsStillAsPlanned(table) || !CommitRepair(turn)) return std::nullopt;
    const TakenBack* const record = sources_.taken_back();
    WriteChain writes = record  ? PrepareTakingBack(table, rows_, *record)
                        : view_ ? WriteChain(table, view_->Prepare(rows_, is_redefined))
                                : Prepare(table, rows_, executor);
    sources_.CheckUnchanged();
    PreparedWrite& write = writes.last();
    const bool has_written = cdc_ ? write.counts.events > 0 : write.counts.changed_rows() > 0;
    if (IsWorthRecording(write, next)) {
      Record(write, next, shared.get(), screening);
    } else {
      next = before_;
    }
    if (!turn.Commit(std::move(writes))) return std::nullopt;
    // Without deletion vectors, each batch would rewrite the files that are being merged.
    const bool merges_aside = task_.update.continuous && cdc_ && has_written && !shared &&
                              !task_.table.is_in_draft() &&
                              table.snapshot()->config().IsEnabled(delta::kEnableDeletionVectors);
    const std::optional<Error> warning =
        has_written ? TidyUp(turn, merges_aside ? nullptr : &executor) : std::nullopt;
    if (merges_aside)
      task_.update.StateOf(task_.dataset)
          .compactor.StartIfDue(table, task_.update.workspace.context, task_.update.compacting);
    if (warning && warning->code() != kStopped) WarnOfAll(task_, {*warning});
  }
  if (shared) WarnOfAll(task_, shared->warnings());
  WarnOfLeftOut(task_, changes_, erased_rows_);
  if (task_.table.is_in_draft()) {
    task_.update.StateOf(task_.dataset).acknowledgements.push_back(sources_.Acknowledger());
  } else {
    WarnOfAll(task_, sources_.Acknowledger()());
  }
  return next;
}

std::vector<InputLineage> FlowBatch::Lineage() const {
  std::vector<std::string> names;
  for (const std::string& column : result_columns_)
    names.push_back(cdc_ && ContainsIgnoreCase(cdc_->dropped, column) ? "" : NameAfter(changes_, column));
  return FindLineage(task_.update.workspace, task_.flow.source, sources_, binder_.evaluator(), names);
}

// Stale events may be the fault of a snapshot that was stamped while the clock was ahead.
void FlowBatch::CheckEvents(const fold::Counts& counts) const {
  CheckListedColumns(counts, *task_.flow.auto_cdc, task_.report.name);
  if (!version_.value && counts.stale_events > 0 && !reads_time_of_day_) CheckLastNotInFuture(task_.table);
}

bool FlowBatch::IsWorthRecording(const PreparedWrite& write, const FlowProgress& next) const {
  return write.holds_input && (kind_ != UpdateKind::kMaterializedView || write.counts.changed_rows() > 0 ||
                               next.definition != before_.definition || next.inputs != before_.inputs);
}

void FlowBatch::Record(PreparedWrite& write, FlowProgress& next, const RemoteBatch* shared,
                       Screening* screening) {
  if (cdc_) CheckEvents(write.counts);
  metrics_ = {sources_.NewFiles(), write.counts};
  binder_.expectations().AddTo(*metrics_);
  if (shared) *metrics_ += shared->metrics();
  if (screening) {
    next.quarantined = screening->Record(write);
    metrics_->quarantined_events = screening->bad_events();
  }
  next.has_skipped_rows = next.has_skipped_rows || (version_.value && metrics_->dropped_rows > 0 &&
                                                    !task_.dataset.syntax.expectations.empty());
  if (next.has_skipped_rows && version_.may_be_late && kind_ != UpdateKind::kScd1) {
    throw Error(kLateExport, fmt::format("`{}` does not remember the rows that its expectations drop, so it "
                                         "cannot take a late or corrected export",
                                         task_.report.name))
        .Help(
            "--full-refresh makes the table again from all exports; to go on without this one, move it out "
            "of the folder");
  }
  if (view_) metrics_->refresh = view_->Record(write, next);
  for (nlohmann::json& event :
       BatchEvents(task_.update.origin(task_.dataset, task_.flow), next.batches++,
                   binder_.evaluator().session.now_us, task_.update.now_us(), kind_, *metrics_)) {
    next.events.push_back(std::move(event));
  }
  next.time_us = binder_.evaluator().session.now_us;
  task_.update.clock.Record(task_.dataset, next.time_us);
  next.replaces_rows = ReplacesRows(kind_);
  next.deterministic = deterministic_;
  next.feed = feed_;
  next.json_schemas = JsonSchemasOf(binder_.evaluator().session);
  NameProgress(task_.flow, task_.key, next);
  next.sources = sources_.progress();
  next.retained = retained_.Record(write);
  next.retained_columns = retained_.RecordColumns();
  for (const auto& [stream, use] : binder_.stream_uses())
    next.retained_columns[stream].shown = ShownColumns(use, query_columns_);
  write.RecordProgress(task_.key, next, sources_.Seen());
}

FlowPlace PlaceOf(const FlowTask& task) {
  const Manifest& manifest = task.table.manifest();
  FlowPlace place{.id = fold::IdOfFlow(task.key),
                  .is_only_flow = task.dataset.flows.size() == 1 &&
                                  manifest.flows.size() == manifest.flows.count(task.key)};
  for (const Flow& flow : task.dataset.flows) {
    const std::string key =
        flow.name == task.flow.name ? task.key : manifest.FindFlow(flow.name.table).value_or(flow.name.table);
    if (!flow.once) place.lasting_flows.push_back(fold::IdOfFlow(key));
  }
  return place;
}

std::string RowsFolderOf(const FlowTask& task) {
  return JoinPath(task.table.definition().path, RetainedFolderOf(task.key));
}

void ReportBatch(const FlowTask& task, const FlowBatch& batch) {
  if (!batch.metrics()) return;
  ++task.report.batches;
  task.report.metrics += *batch.metrics();
  if (const int64_t count = batch.metrics()->quarantined_events; count > 0) {
    task.update.listener.Warn(
        Error(kEventsQuarantined,
              fmt::format("`{}` has set {} aside", task.report.name, CountOf(count, "bad event")))
            .Help(fmt::format("SELECT * FROM quarantine(TABLE({})) lists them with their reasons",
                              task.report.name)));
  }
  if (task.flow.auto_cdc)
    WarnOfAll(task, CdcWarnings(batch.metrics()->counts, *task.flow.auto_cdc, task.report.name));
}

void WarnOfAll(const FlowTask& task, const std::vector<Error>& warnings) {
  for (const Error& warning : warnings) task.update.listener.Warn(warning);
}

}  // namespace lakefold
