#include "lakefold/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <iostream>
#include <map>
#include <span>

#include "lakefold/base/text.h"
#include "lakefold/cli/shell_completion.h"

namespace lakefold::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int64_t kMinMemoryBytes = 32 << 20;

void AddPairsOption(CLI::App& app, const std::string& flag, Configuration& pairs, const std::string& shape,
                    const std::string& description) {
  const auto store = [&pairs, flag, shape](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos) throw CLI::ValidationError(flag, "expected " + shape);
      pairs[text.substr(0, equals)] = text.substr(equals + 1);
    }
  };
  app.add_option_function<std::vector<std::string>>(flag, store, description)
      ->type_name(shape)
      ->allow_extra_args(false);
}

CLI::Option* AddTablesOption(CLI::App& app, const std::string& flag, std::vector<std::string>& tables,
                             const std::string& description) {
  return app.add_option(flag, tables, description)->type_name("A,B")->delimiter(',')->allow_extra_args(false);
}

void AddFormatOption(CLI::App& app, OutputFormat& format, const std::vector<std::string>& names,
                     const std::string& description) {
  const auto store = [&format, names](const std::string& name) {
    const auto found = std::ranges::find(names, ToLower(name));
    if (found == names.end())
      throw CLI::ValidationError("--format", "expected " + CLI::detail::join(names, " or "));
    format = static_cast<OutputFormat>(found - names.begin());
  };
  app.add_option_function<std::string>("--format", store, description)
      ->type_name(CLI::detail::join(names, "|"));
}

void AddCommonOptions(CLI::App& app, Arguments& arguments) {
  app.add_option("--warehouse", arguments.warehouse, "Where tables are kept (./warehouse)")->type_name("DIR");
  app.add_option("--catalog", arguments.project.catalog, "The catalog of unqualified names (main)")
      ->type_name("NAME");
  app.add_option("--schema", arguments.project.schema, "The schema of unqualified names (default)")
      ->type_name("NAME");
  AddPairsOption(app, "--external-catalog", arguments.project.external_catalogs, "KIND=URL",
                 "Publishes tables to a catalog: unity, iceberg or hive");
  app.add_option("--memory-limit", arguments.memory_limit_bytes, "Such as 2GB (half of the machine's)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
  app.add_option("--threads", arguments.threads, "How many to use (one for each core)")
      ->check(CLI::Range(1, kMaxThreads).description(""))
      ->type_name("N");
  // Only lakefold's Python package uses this option. It has no group, and so is not in the help.
  app.add_option_function<int>("--messages-fd",
                               [&arguments](int descriptor) { arguments.messages_descriptor = descriptor; })
      ->group("");
}

void AddTextOptions(CLI::App& app, Arguments& arguments) {
  AddPairsOption(app, "--conf", arguments.project.configuration, "KEY=VALUE", "Sets ${KEY}");
  AddPairsOption(app, "--mount", arguments.mounts, "PATH=DIR",
                 "Reads a path such as /Volumes/shop/raw from DIR");
}

void AddProjectOptions(CLI::App& app, Arguments& arguments) {
  ProjectOptions& project = arguments.project;
  app.add_option("PATH", project.paths,
                 "Files or folders; without any, the spec file in this folder or above");
  app.add_option("--spec", project.spec, "A spark-pipeline.yml or databricks.yml")->type_name("FILE");
  AddTextOptions(app, arguments);
  app.add_option("--pipeline", project.bundle_pipeline, "Which of a bundle's pipelines")->type_name("KEY");
  app.add_option("--target", project.bundle_target, "Which of a bundle's targets")->type_name("NAME");
  AddPairsOption(app, "--var", project.bundle_variables, "NAME=VALUE", "Sets a bundle's variable");
}

void AddPipelineOptions(CLI::App& app, Arguments& arguments) {
  AddProjectOptions(app, arguments);
  CLI::Option* refresh = AddTablesOption(app, "--refresh", arguments.refresh, "Updates only these tables");
  CLI::Option* full =
      AddTablesOption(app, "--full-refresh", arguments.full_refresh, "Rebuilds only these tables");
  app.add_flag("--full-refresh-all", arguments.full_refresh_all, "Rebuilds every table")
      ->excludes(refresh, full);
  app.add_flag("--discard-history", arguments.discard_history,
               "Lets a full refresh, or a change to type 1, lose history");
  AddTablesOption(
      app, "--adopt", arguments.adopt,
      "Takes over these tables with their rows; A@VALUE gives the sequence value that A has reached");
  AddPairsOption(app, "--replace-where", arguments.project.replace_where, "FLOW=CONDITION",
                 "Has a flow with REPLACE WHERE use this condition for one run");
  AddTablesOption(app, "--resync", arguments.resync,
                  "Copies these mirrored tables again, and writes the differences");
  AddTablesOption(app, "--requeue", arguments.requeue, "Feeds these tables their quarantined events again");
  AddFormatOption(app, arguments.format, {"table", "json"}, "The form of the summary");
}

void AddServiceOptions(CLI::App& app, Arguments& arguments) {
  app.add_flag_callback(
      "--continuous", [&arguments] { arguments.continuous = true; }, "Keeps running until SIGTERM or Ctrl-C");
  app.add_option("--listen", arguments.listen_address,
                 "Serves /metrics and /health; a port alone means loopback")
      ->type_name("[HOST:]PORT");
  const auto store = [&arguments](const std::string& name) {
    arguments.log_form = name == "json" ? LogForm::kJson : name == "text" ? LogForm::kText : LogForm::kNone;
    if (name == "json") arguments.format = OutputFormat::kJson;
  };
  app.add_option_function<std::string>(
         "--log", store, "Gives each line its time, as a continuous run does without a terminal")
      ->check(CLI::IsMember({"text", "json", "off"}).description(""))
      ->type_name("text|json|off");
}

void AddStatusVerb(CLI::App& status, Arguments& arguments) {
  std::map<std::string, double> seconds_in;
  for (const auto& [unit, seconds] :
       {std::pair<std::string, double>("second", 1), {"minute", 60}, {"hour", 3'600}, {"day", 86'400}}) {
    for (const std::string& name : {unit.substr(0, 1), unit.substr(0, 3), unit, unit + 's'})
      seconds_in[name] = seconds;
  }
  constexpr double kMostSeconds = 1e9;
  AddProjectOptions(status, arguments);
  status
      .add_option_function<double>(
          "--max-lag",
          [&arguments](double seconds) { arguments.max_lag_us = static_cast<int64_t>(seconds * 1e6); },
          "Fails if a table is further behind, such as 90s, 5m or 2h")
      ->transform(CLI::AsNumberWithUnit(seconds_in).description(""))
      ->check(CLI::Range(0.0, kMostSeconds).description(""))
      ->type_name("TIME");
  AddFormatOption(status, arguments.format, {"table", "json"}, "The form of the status");
}

void AddKeyOptions(CLI::App& app, Arguments& arguments) {
  app.add_option_function<std::string>(
         "TABLE", [&arguments](const std::string& name) { arguments.tables = {name}; },
         "The table that has the key")
      ->required();
  app.add_option("KEY", arguments.key, "A value for each key column, in order or as COLUMN=VALUE")
      ->required();
  AddFormatOption(app, arguments.format, {"table", "json"}, "The form of the result");
}

CLI::App& AddVerb(CLI::App& app, Verb verb, const std::string& name, const std::string& description,
                  Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.callback([&arguments, verb] { arguments.verb = verb; });
  AddCommonOptions(command, arguments);
  return command;
}

void AddMirrorVerbs(CLI::App& app, Arguments& arguments) {
  CLI::App& mirror = AddVerb(app, Verb::kMirror, "mirror",
                             "Start a project here that mirrors a database, and run it", arguments);
  mirror
      .add_option("URL", arguments.database_url,
                  "Such as postgresql://user@host/shop or mysql://user@host/shop")
      ->required();
  mirror.add_flag("--history", arguments.keeps_history, "Keeps every version of every row");
  AddServiceOptions(mirror, arguments);
  AddFormatOption(mirror, arguments.format, {"table", "json"}, "The form of the summary");

  CLI::App& verify =
      AddVerb(app, Verb::kVerify, "verify", "Compare mirrored tables with their database", arguments);
  AddProjectOptions(verify, arguments);
  AddFormatOption(verify, arguments.format, {"table", "json"}, "The form of the findings");
}

void AddVerbs(CLI::App& app, Arguments& arguments) {
  CLI::App& run = AddVerb(app, Verb::kRun, "run", "Bring a pipeline's tables up to date", arguments);
  AddPipelineOptions(run, arguments);
  AddServiceOptions(run, arguments);
  run.add_flag_callback(
         "--triggered", [&arguments] { arguments.continuous = false; },
         "Runs once, whatever the spec file says")
      ->excludes("--continuous");
  run.add_flag("--repeat-once", arguments.repeat_once, "Runs ONCE flows again, and keeps their tables' rows")
      ->needs("--triggered");
  run.add_option("--spark-master", arguments.spark_master, "Runs AUTO CDC flows on this Spark cluster")
      ->type_name("URL");
  // Only lakefold's Python package uses the next two options and `task`, so they are left out of the help.
  run.add_option_function<int>("--spark-socket",
                               [&arguments](int socket) { arguments.spark_socket = socket; })
      ->group("");
  run.add_flag("--ignore-owners", arguments.ignore_owners)->group("");
  AddVerb(app, Verb::kTask, "task", "", arguments).group("");

  AddPipelineOptions(
      AddVerb(app, Verb::kDryRun, "dry-run", "Check a pipeline and say what a run would do", arguments),
      arguments);

  AddStatusVerb(AddVerb(app, Verb::kStatus, "status", "Say whether each table is healthy, and how far behind",
                        arguments),
                arguments);
  AddMirrorVerbs(app, arguments);

  CLI::App& sql = AddVerb(app, Verb::kSql, "sql", "Query or change tables", arguments);
  sql.add_option_function<std::string>(
      "STATEMENT", [&arguments](const std::string& text) { arguments.statement = text; },
      "Spark SQL; without it, a prompt opens or standard input is read");
  sql.add_option("-o,--output", arguments.output, "Writes the rows to a .parquet, .csv or .json file")
      ->type_name("FILE");
  AddFormatOption(sql, arguments.format, {"table", "json", "csv", "arrow"}, "The form of the rows");
  AddTextOptions(sql, arguments);

  AddKeyOptions(
      AddVerb(app, Verb::kHistory, "history", "Show one key's versions and hidden events", arguments),
      arguments);
  CLI::App& erase = AddVerb(app, Verb::kErase, "erase",
                            "Erase one key from a table and all that are linked to it", arguments);
  AddKeyOptions(erase, arguments);
  AddTextOptions(erase, arguments);

  CLI::App& check =
      AddVerb(app, Verb::kCheck, "check", "Verify tables' files, hidden state and intervals", arguments);
  check.add_option("TABLE", arguments.tables, "Without any, all of the warehouse");
  AddFormatOption(check, arguments.format, {"table", "json"}, "The form of the findings");

  CLI::App& report =
      AddVerb(app, Verb::kReport, "report", "Draw a pipeline and its runs as an HTML page", arguments);
  AddProjectOptions(report, arguments);
  report.add_option("--history", arguments.histories, "Also draws this key's versions")
      ->type_name("TABLE KEY");
  report
      .add_option("-o,--output", arguments.output,
                  "The page to write (report.html), or - for standard output")
      ->type_name("FILE");

  AddVerb(app, Verb::kInit, "init", "Start a project", arguments)
      .add_option("NAME,--name", arguments.new_project, "The folder to make")
      ->required();
}

// CLI11 would split `[a,b]` into two values, but not if it ends in a NUL, which no real argument can have. So
// this adds one, which each option removes again. Returns the arguments in reverse, as CLI11 wants them.
std::vector<std::string> ShieldValues(CLI::App& app, std::span<const char* const> given) {
  const auto unshield = [](std::string text) {
    if (text.ends_with('\0')) text.pop_back();
    return text;
  };
  std::vector<CLI::App*> parsers = app.get_subcommands(nullptr);
  parsers.push_back(&app);
  for (CLI::App* parser : parsers) {
    for (CLI::Option* option : parser->get_options()) option->transform(unshield);
  }
  std::vector<std::string> texts(given.rbegin(), given.rend());
  for (std::string& text : texts) {
    if (text.starts_with('[')) text.push_back('\0');
  }
  return texts;
}

}  // namespace

std::variant<Arguments, ExitStatus> ParseArguments(int argc, const char* const* argv,
                                                   const std::string& version) {
  Arguments arguments;
  CLI::App app("Runs AUTO CDC pipelines and writes Delta tables.", "lakefold");
  app.set_version_flag("--version", "lakefold " + version);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("error: {}\n   = help: see `lakefold --help` and `lakefold run --help`\n",
                       error.what());
  });
  AddCommonOptions(app, arguments);
  AddVerbs(app, arguments);
  std::string shell;
  app.add_subcommand("completion", "Print the script with which a shell completes this command")
      ->add_option("SHELL", shell)
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  try {
    app.parse(ShieldValues(app, {argv + 1, argv + argc}));
    if (app.get_subcommands().empty())
      throw CLI::RequiredError(
          "a command (run, dry-run, status, mirror, verify, sql, history, erase, check, report or init)");
    if (arguments.memory_limit_bytes != 0 && arguments.memory_limit_bytes < kMinMemoryBytes) {
      throw CLI::ValidationError("--memory-limit",
                                 fmt::format("expected at least {}MB", kMinMemoryBytes >> 20));
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kDone : ExitStatus::kWrongArguments;
  }
  if (shell.empty()) return arguments;
  return std::cout << CompletionScript(app, shell) << std::flush ? ExitStatus::kDone : ExitStatus::kFailed;
}

}  // namespace lakefold::cli
