#include "lakefold/cli/commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <iterator>

#include "lakefold/base/json_text.h"
#include "lakefold/cli/console.h"
#include "lakefold/cli/erase.h"
#include "lakefold/cli/inspect.h"
#include "lakefold/cli/machine.h"
#include "lakefold/cli/mirror.h"
#include "lakefold/cli/output/diagnostic.h"
#include "lakefold/cli/output/result_file.h"
#include "lakefold/cli/output/status_text.h"
#include "lakefold/cli/output/summary.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/cli/prompt/prompt.h"
#include "lakefold/cli/report/page.h"
#include "lakefold/cli/service/monitor.h"
#include "lakefold/cli/stop_signal.h"
#include "lakefold/hosts/python/guest.h"
#include "lakefold/hosts/spark/shared_batch.h"
#include "lakefold/hosts/spark/spark.h"
#include "lakefold/hosts/spark/task.h"
#include "lakefold/run/run.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/statements/session.h"

namespace lakefold::cli {
namespace {

// In a subfolder of a project that has no warehouse of its own, the project's is meant.
std::string ChooseWarehouse(Storage& storage, const Arguments& arguments) {
  std::string here = "warehouse";
  if (!arguments.warehouse.empty()) return arguments.warehouse;
  if (storage.Stat(here)) return here;
  const std::optional<std::string> spec = FindSpec(storage);
  return spec && ParentFolder(*spec) != "." ? JoinPath(ParentFolder(*spec), here) : here;
}

Mounts MakeMounts(const Arguments& arguments, const std::string& project_folder) {
  Mounts mounts;
  for (const auto& [prefix, folder] : arguments.mounts) mounts.Add(prefix, folder);
  mounts.SetProjectFolder(project_folder);
  return mounts;
}

Project ProjectOf(const Context& context, const Arguments& arguments) {
  ProjectOptions options = arguments.project;
  options.mounts = MakeMounts(arguments, "");
  return LoadProject(*context.storage, options);
}

Workspace WorkspaceOf(Machine& machine, const std::string& warehouse, const Arguments& arguments,
                      const Project& project) {
  machine.catalogs().Connect(project.external_catalogs);
  return {machine.context(), warehouse, MakeMounts(arguments, project.folder), &machine.catalogs()};
}

// With a summary in JSON, lines of text would be of no use to whoever reads it.
void ChooseLogForm(const Arguments& arguments, bool is_continuous) {
  const bool is_unattended = is_continuous && !ResultsGoToTerminal() && !MessagesGoToProgram();
  const LogForm form = arguments.log_form.value_or(is_unattended ? LogForm::kText : LogForm::kNone);
  SetLogForm(form != LogForm::kNone && arguments.format == OutputFormat::kJson ? LogForm::kJson : form);
}

void AnnounceMonitor(const Monitor& monitor) {
  const std::string message = fmt::format("Serving {0}/metrics and {0}/health", monitor.url());
  WriteMessage(
      (CurrentLogForm() == LogForm::kJson
           ? JsonText({{"time", LogTime(SystemTimeUs())}, {"severity", "info"}, {"message", message}})
           : message) +
      '\n');
}

bool RunOrPlan(Machine& machine, const std::string& warehouse, const Arguments& arguments) {
  const Context& context = machine.context();
  const bool dry_run = arguments.verb == Verb::kDryRun;
  ChooseLogForm(arguments, arguments.continuous.value_or(false));
  const Project project = ProjectOf(context, arguments);
  RunOptions options{dry_run, arguments.refresh, arguments.full_refresh, arguments.full_refresh_all,
                     arguments.repeat_once};
  options.resync = arguments.resync;
  options.requeue = arguments.requeue;
  options.lists_all_faults = dry_run;
  options.discard_history = arguments.discard_history;
  options.adoption = {ParseAdoptedTables(arguments.adopt), arguments.ignore_owners};
  if (!dry_run && arguments.continuous.value_or(project.continuous)) {
    ChooseLogForm(arguments, true);
    CatchStopSignals();
    options.wait_for_stop = WaitForStopSignal;
  }
  Console console({project.name, arguments.format == OutputFormat::kJson, dry_run});
  for (const Error& warning : project.warnings) console.Warn(warning);
  Workspace workspace = WorkspaceOf(machine, warehouse, arguments, project);
  std::optional<Spark> spark;
  if (arguments.spark_socket) {
    spark.emplace(*context.storage, *arguments.spark_socket);
  } else if (!arguments.spark_master.empty()) {
    spark.emplace(*context.storage, arguments.spark_master, project.configuration);
  }
  options.hosts.start_python = python::StartGuest;
  if (spark) options.hosts.share_batch = std::bind_front(SharedBatch::Start, std::ref(*spark));
  if (arguments.listen_address.empty()) return RunProject(workspace, project, options, console);
  Monitor monitor(arguments.listen_address, workspace, console);
  AnnounceMonitor(monitor);
  options.follow_pipeline = std::bind_front(&Monitor::Follow, &monitor);
  return RunProject(workspace, project, options, monitor);
}

bool PrintStatus(Workspace& workspace, const Project& project, const Arguments& arguments) {
  Console console({project.name});
  PipelineStatus status;
  InspectProject(workspace, project, {python::StartGuest}, console, [&](const Pipeline& pipeline) {
    status = ReadStatus(workspace, pipeline, arguments.max_lag_us);
  });
  WriteResult(arguments.format == OutputFormat::kJson ? StatusJson(status) : StatusLines(status));
  return status.is_healthy();
}

void WriteReport(Workspace& workspace, const Project& project, const Arguments& arguments) {
  const std::string path = arguments.output.empty() ? "report.html" : arguments.output;
  Console console({project.name});
  InspectProject(workspace, project, {python::StartGuest}, console, [&](const Pipeline& pipeline) {
    const std::string page = ReportPage(workspace, pipeline, arguments.histories);
    if (path == "-") return WriteResult(page);
    CheckReportMayReplace(workspace.storage(), path);
    workspace.storage().Replace(path, page);
    WriteResult(fmt::format("Wrote {}\n", path));
  });
}

sql::SourcePtr ReadScript(const Arguments& arguments) {
  if (arguments.statement) return sql::MakeSource("statement", *arguments.statement);
  if (isatty(STDIN_FILENO) != 0) WriteMessage("Type SQL statements, and end with Ctrl-D.\n");
  return sql::MakeSource("stdin", {std::istreambuf_iterator<char>(std::cin), {}});
}

Namespace NamespaceOf(const Arguments& arguments) {
  Namespace names;
  if (!arguments.project.catalog.empty()) names.catalog = arguments.project.catalog;
  if (!arguments.project.schema.empty()) names.schema = arguments.project.schema;
  return names;
}

void RunSql(Workspace& workspace, const Namespace& names, const Arguments& arguments) {
  bool has_written = false;
  const auto show = [&](const Stream& rows) {
    if (arguments.output.empty()) return PrintRows(rows, arguments.format);
    if (std::exchange(has_written, true))
      throw Error(kInvalidStatement, "--output takes one result, and this is a second")
          .Help("give each its own file with COPY (query) TO 'file'");
    WriteResultFile(workspace, arguments.output, rows);
  };
  const StatementOutput output{
      show, [](const Error& warning) { WriteMessage(RenderDiagnostic(warning, Severity::kWarning)); },
      std::bind_front(WriteResultFile, std::cref(workspace))};
  ScriptState state(names, arguments.project.configuration);
  if (!arguments.statement && isatty(STDIN_FILENO) != 0 && ResultsGoToTerminal())
    return RunPrompt(workspace, state, output);
  RunStatements(workspace, ReadScript(arguments), state, output);
}

bool DispatchInWarehouse(Machine& machine, const std::string& warehouse, const Arguments& arguments) {
  const Context& context = machine.context();
  if (arguments.verb == Verb::kMirror) WriteMirrorProject(context, arguments);
  if (arguments.verb == Verb::kVerify || arguments.verb == Verb::kStatus || arguments.verb == Verb::kReport) {
    const Project project = ProjectOf(context, arguments);
    Workspace workspace = WorkspaceOf(machine, warehouse, arguments, project);
    if (arguments.verb == Verb::kVerify) return VerifyProject(workspace, project, arguments);
    if (arguments.verb == Verb::kStatus) return PrintStatus(workspace, project, arguments);
    WriteReport(workspace, project, arguments);
    return true;
  }
  if (arguments.verb == Verb::kRun || arguments.verb == Verb::kDryRun || arguments.verb == Verb::kMirror)
    return RunOrPlan(machine, warehouse, arguments);
  // The spec file's catalogs go with its own warehouse.
  const Configuration catalogs = arguments.warehouse.empty()
                                     ? NearestExternalCatalogs(*context.storage, arguments.project)
                                     : arguments.project.external_catalogs;
  Workspace workspace = WorkspaceOf(machine, warehouse, arguments, {.external_catalogs = catalogs});
  if (arguments.verb == Verb::kCheck) return CheckTables(workspace, NamespaceOf(arguments), arguments);
  if (arguments.verb == Verb::kErase) return EraseKey(workspace, NamespaceOf(arguments), arguments);
  if (arguments.verb == Verb::kHistory) PrintHistory(workspace, NamespaceOf(arguments), arguments);
  if (arguments.verb == Verb::kSql) RunSql(workspace, NamespaceOf(arguments), arguments);
  return true;
}

bool Dispatch(const Arguments& arguments) {
  const std::unique_ptr<Storage> storage = MakeLocalStorage();
  if (arguments.verb == Verb::kInit) {
    CreateProject(*storage, arguments.new_project);
    WriteResult(fmt::format(
        "Created {0}. To try it:\n  cd {0}\n  lakefold run\n  lakefold sql 'SELECT * FROM users'\n",
        arguments.new_project));
    return true;
  }
  if (arguments.verb == Verb::kTask) {
    RunClusterTask(Machine(*storage, arguments, std::filesystem::temp_directory_path()).context());
    return true;
  }
  const bool starts_project = arguments.verb == Verb::kMirror && arguments.warehouse.empty();
  const std::string warehouse = starts_project ? "warehouse" : ChooseWarehouse(*storage, arguments);
  Machine machine(*storage, arguments, warehouse);
  const bool has_succeeded = DispatchInWarehouse(machine, warehouse, arguments);
  machine.catalogs().Finish();
  for (const Error& fault : machine.catalogs().TakeFaults())
    WriteMessage(RenderDiagnostic(fault, Severity::kWarning));
  return has_succeeded;
}

}  // namespace

ExitStatus RunCommand(const Arguments& arguments) {
  try {
    if (arguments.messages_descriptor) SendMessagesToProgram(*arguments.messages_descriptor);
    return Dispatch(arguments) ? ExitStatus::kDone : ExitStatus::kFailed;
  } catch (...) {
    const Error error = CurrentError();
    WriteMessage(RenderDiagnostic(error, Severity::kError));
    if (arguments.verb != Verb::kSql && arguments.format == OutputFormat::kJson)
      std::cout << FailureJson(error);
    return ExitStatus::kFailed;
  }
}

}  // namespace lakefold::cli
