#include "lakefold/hosts/python/preview.h"

#include <fmt/core.h>

#include "lakefold/base/uuid.h"
#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/query/binder.h"
#include "lakefold/query/json_inference.h"
#include "lakefold/run/update/update.h"
#include "lakefold/table/table.h"

namespace lakefold::python {
namespace {

// Planning reports nothing, since the run itself meets whatever it would tell of.
class SilentListener final : public Listener {
 public:
  void RoundStarted(const std::vector<std::string>& /*tables*/) override {}
  void TableStarted(const std::string& /*table*/) override {}
  void RowsRead(int64_t /*rows*/, double /*fraction_of_batch*/) override {}
  void Warn(const Error& /*warning*/) override {}
  void TableEnded(const TableReport& /*report*/) override {}
  void RoundEnded(const std::vector<TableReport>& /*reports*/) override {}
};

Update PartialUpdate(Workspace& workspace, const Pipeline& part, Listener& listener, const Hosts& hosts,
                     bool dry_run) {
  return {workspace,           part, listener, hosts, Uuid::Random().ToString(), dry_run, false, false,
          [] { return false; }};
}

}  // namespace

class ColumnsOnlySource final : public Source {
 public:
  explicit ColumnsOnlySource(const Source& source)
      : schema_(source.schema()), hidden_(source.hidden_schema()) {}

  SchemaPtr schema() const override { return schema_; }
  SchemaPtr hidden_schema() const override { return hidden_; }
  std::vector<std::string> warnings() const override { return {}; }
  std::optional<SourceBatch> Next() override { return std::nullopt; }

 private:
  SchemaPtr schema_;
  SchemaPtr hidden_;
};

// Opens inputs for their columns alone, and works out those of each source outside the warehouse only once.
class Preview::ColumnOpener final : public InputOpener {
 public:
  explicit ColumnOpener(Preview& preview) : InputOpener(preview.workspace_), preview_(preview) {}

  OpenedInput Open(const Input& input, const std::optional<StreamStart>& start) override {
    OpenedInput opened = OpenColumns(input, start);
    ColumnWatch* const watch = preview_.options_.column_watch;
    if (watch != nullptr && !preview_.run_has_started_) watch->Note(input, *opened.source->schema());
    return opened;
  }

 private:
  OpenedInput OpenColumns(const Input& input, const std::optional<StreamStart>& start) {
    if (input.name) return preview_.planner_->Open(input, start);
    const auto key = std::tuple(StreamKey(input), input.syntax, input.options, input.stream);
    auto known = known_.find(key);
    if (known == known_.end()) {
      const OpenedInput opened = InputOpener::Open(input, start ? Committed(input) : start);
      known = known_.emplace(key, ColumnsOnlySource(*opened.source)).first;
    }
    return {std::make_unique<ColumnsOnlySource>(known->second)};
  }

  // A stream keeps the columns that it once inferred, though its files go. So it is opened where a flow that
  // reads it has got to.
  StreamStart Committed(const Input& input) const {
    const Pipeline& outline = preview_.drafts_.Outline();
    for (const Dataset* dataset : outline.datasets()) {
      if (dataset->is_view() || !dataset->faults.empty() ||
          RefreshOf(outline, *dataset, preview_.options_) == Refresh::kFull)
        continue;
      const Table table(preview_.workspace_.context,
                        {dataset->name.table, preview_.workspace_.catalog.TablePath(dataset->name)});
      for (const auto& [flow, progress] : table.manifest().flows) {
        const auto same = std::ranges::find(progress.sources, StreamKey(input), &SourceProgress::key);
        if (same == progress.sources.end()) continue;
        return {same->position,
                [seen = SeenBySlot(table.Seen(flow), same - progress.sources.begin())] { return seen; }};
      }
    }
    return {};
  }

  Preview& preview_;
  std::map<std::tuple<std::string, FileSyntax, OptionMap, bool>, ColumnsOnlySource> known_;
};

Preview::Preview(Workspace& workspace, Drafts& drafts, const RunOptions& options, Listener& listener)
    : workspace_(workspace), drafts_(drafts), options_(options), listener_(listener) {
  Forget();
}

Preview::~Preview() = default;

void Preview::Forget() {
  planner_ = std::make_unique<InputOpener>(workspace_);
  column_opener_ = std::make_unique<ColumnOpener>(*this);
  planned_.clear();
}

EarlyReports Preview::StartRun(const Pipeline& pipeline) {
  run_has_started_ = true;
  EarlyReports reports;
  for (const Dataset* dataset : pipeline.datasets()) {
    if (auto written = written_.extract({dataset->name, dataset->flows.size()}))
      reports[dataset->name] = std::move(written.mapped());
  }
  return reports;
}

SchemaPtr Preview::Columns(const GuestQuery& asked) {
  const auto& [query, names, is_ansi] = asked;
  const std::unique_ptr<Pipeline> part = drafts_.PartFor(query, names);
  if (run_has_started_ && !is_planning()) Forget();
  if (part) Plan(*part);
  SchemaPtr columns;
  const LinkedQuery linked = Link(part.get(), query, names, Streams::kAsWritten);
  // Only rows can tell the columns that from_json infers.
  const bool needs_rows = InfersJson(linked);
  Bind(needs_rows ? *planner_ : *column_opener_,
       needs_rows ? Link(part.get(), query, names, Streams::kNone) : linked, asked,
       [&](const Stream& rows) { columns = rows.schema; });
  return columns;
}

void Preview::Rows(const GuestQuery& asked, const std::function<void(const Stream&)>& read) {
  const auto& [query, names, is_ansi] = asked;
  const std::unique_ptr<Pipeline> part = drafts_.PartFor(query, names);
  const LinkedQuery linked = Link(part.get(), query, names, Streams::kNone);
  if (part && !options_.dry_run && !run_has_started_) Write(*part);
  InputOpener opener(workspace_, drafts_.Outline().Names());
  ShowWritten(opener);
  for (const Input* input : linked.Leaves()) {
    if (!input->dataset || input->kind != Input::Kind::kTable || workspace_.catalog.HasTable(*input->name))
      continue;
    if (!options_.dry_run && MayWriteWithAnswer()) {
      throw Error(kTableNotFound, fmt::format("Python reads the rows of `{}`, which has not been written yet",
                                              input->Label(names)))
          .At(input->reference.span)
          .Help("add it to the tables to refresh");
    }
    Plan(*part);
    opener.Plan(*input->name, planner_->Open({.name = input->name}, std::nullopt).source->schema());
    listener_.Warn(Error(kIgnored, fmt::format("`{}` has not been written yet, so Python sees no rows in it",
                                               input->Label(names)))
                       .At(input->reference.span));
  }
  Bind(opener, linked, asked, read);
}

// Only the function of a table that the run leaves out is sure to write nothing.
bool Preview::MayWriteWithAnswer() {
  const Dataset* asking = drafts_.BeingDefined();
  return asking == nullptr || asking->is_view() ||
         RefreshOf(drafts_.Outline(), *asking, options_) != Refresh::kNone;
}

void Preview::Plan(const Pipeline& part) {
  SilentListener silent;
  Update update = PartialUpdate(workspace_, part, silent, options_.hosts, true);
  update.discards_history = true;  // Only columns are asked for, and the run itself checks for losses.
  update.adoption = options_.adoption;
  for (const Dataset* dataset : part.datasets()) {
    if (dataset->is_view() || planned_.contains(dataset->name)) continue;
    const Refresh refresh = RefreshOf(part, *dataset, options_);
    const bool stays = refresh == Refresh::kNone || (run_has_started_ && !options_.dry_run);
    if (stays && workspace_.catalog.HasTable(dataset->name)) continue;
    planned_.insert(dataset->name);
    ++plans_in_progress_;
    const TableReport report = UpdateDataset(
        update, *planner_, *dataset, refresh == Refresh::kFull ? Pass::kFullRefresh : Pass::kAllFlows);
    --plans_in_progress_;
    if (report.errors.empty()) continue;
    planned_.erase(dataset->name);
    throw Error(report.errors.front());
  }
}

// A table that is written early is part of a cut that only the run will end.
void Preview::ShowWritten(InputOpener& opener) const {
  for (const auto& [table, report] : written_) opener.ShowWhole(workspace_.catalog.TablePath(table.first));
}

void Preview::Write(const Pipeline& part) {
  Update update = PartialUpdate(workspace_, part, listener_, options_.hosts, false);
  update.discards_history = options_.discard_history;
  update.adoption = options_.adoption;
  InputOpener opener(workspace_, part.Names());
  ShowWritten(opener);
  const CutRecord cuts(workspace_);
  for (const Dataset* dataset : part.datasets()) {
    const Refresh refresh = RefreshOf(part, *dataset, options_);
    if (dataset->is_view() || refresh == Refresh::kNone) continue;
    update.StateOf(*dataset).is_in_cut = cuts.Has(dataset->name);
    const auto [entry, is_new] = written_.try_emplace({dataset->name, dataset->flows.size()});
    if (is_new)
      entry->second = UpdateDataset(update, opener, *dataset,
                                    refresh == Refresh::kFull ? Pass::kFullRefresh : Pass::kAllFlows);
    StoreStatusEvents(workspace_, update.TakeEvents());
    if (!entry->second.errors.empty()) throw Error(entry->second.errors.front());
  }
}

LinkedQuery Preview::Link(const Pipeline* part, const sql::QueryPtr& query, const Namespace& names,
                          Streams streams) const {
  return Linker(workspace_.catalog, part, workspace_.context.now_us()).Link(query, names, streams);
}

void Preview::Bind(InputOpener& opener, const LinkedQuery& query, const GuestQuery& asked,
                   const std::function<void(const Stream&)>& read) const {
  const Sources sources(opener, query);
  const sql::Session session{workspace_.context.now_us(), asked.names.catalog, asked.names.schema,
                             asked.is_ansi};
  Binder binder(sources, WithInferredJson({workspace_.engine, session}, sources, query));
  read(binder.Bind(query).run());
  for (const Error& warning : sources.Warnings()) listener_.Warn(warning);
}

}  // namespace lakefold::python
