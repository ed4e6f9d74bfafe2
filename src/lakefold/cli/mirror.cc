#include "lakefold/cli/mirror.h"

#include <fmt/core.h>

#include <cstdlib>

#include "lakefold/base/json_text.h"
#include "lakefold/base/secrets.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/cli/console.h"
#include "lakefold/cli/output/diagnostic.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/graph/mirror_statement.h"
#include "lakefold/hosts/python/guest.h"
#include "lakefold/run/run.h"
#include "lakefold/run/verify.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::cli {
namespace {

constexpr std::string_view kMirrorSpec = R"(name: "{}"
libraries:
  - glob:
      include: transformations/**
)";

constexpr std::string_view kMirrorSql = R"(-- The password comes from the environment variable {}.
CREATE STREAMING SCHEMA `{}` FLOW AUTO CDC
FROM STREAM {}({}, connection => {})
STORED AS SCD TYPE {};
)";

const TableFunction& FunctionForUrl(const std::string& url) {
  const std::string scheme = ToLower(url.substr(0, url.find("://")));
  if (!sql::IsOneOf(scheme, "postgres postgresql mysql mariadb"))
    throw Error(kInvalidProject, "the database's URL must start with postgresql:// or mysql://");
  return *std::ranges::find(TableFunctions(), scheme.starts_with("postgres") ? "read_postgres" : "read_mysql",
                            &TableFunction::name);
}

std::string VerdictLines(const Verdict& verdict) {
  if (verdict.error)
    return fmt::format("  FAILED   {}  error[{}]: {}\n", verdict.table, verdict.error->code().name,
                       Printable(WithoutCredentials(*verdict.error).message()));
  if (!verdict.difference)
    return fmt::format("  skipped  {}  it has no log, and has changed since its last copy\n", verdict.table);
  const auto& [wrong, extra, examples] = *verdict.difference;
  if (examples.empty()) return fmt::format("  ok       {}\n", verdict.table);
  std::string lines = fmt::format("  DIFFERS  {}  {} missing or different, {} extra\n", verdict.table,
                                  CountOf(wrong, "row"), WithCommas(extra));
  for (const std::string& example : examples) lines += fmt::format("    {}\n", Printable(example));
  return lines;
}

std::string_view StatusOf(const Verdict& verdict) {
  if (!verdict.difference) return verdict.error ? "failed" : "skipped";
  return verdict.difference->examples.empty() ? "ok" : "different";
}

std::string VerdictJson(const Verdict& verdict) {
  const TableDifference difference = verdict.difference.value_or(TableDifference());
  nlohmann::json json = {{"table", verdict.table},
                         {"status", StatusOf(verdict)},
                         {"wrong_rows", difference.wrong_rows},
                         {"extra_rows", difference.extra_rows},
                         {"examples", difference.examples}};
  if (verdict.error)
    json["error"] = {{"code", verdict.error->code().name},
                     {"message", WithoutCredentials(*verdict.error).message()}};
  return JsonText(json) + '\n';
}

}  // namespace

void WriteMirrorProject(const Context& context, const Arguments& arguments) {
  const TableFunction& function = FunctionForUrl(arguments.database_url);
  const DatabaseLogin login =
      function.database(context, {{}, {{"connection", arguments.database_url}}})->Login();
  if (login.database.empty())
    throw Error(kInvalidProject, "the URL names no database")
        .Help("end it with the name, as in postgresql://db/shop");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has work yet.
  if (login.password) setenv(login.password_variable.c_str(), login.password->c_str(), 1);

  std::string name = ToLower(login.database);
  std::ranges::replace_if(
      name, [](unsigned char byte) { return byte < 0x80 && std::isalnum(byte) == 0; }, '_');
  const std::map<std::string, std::string> files = {
      {"spark-pipeline.yml", fmt::format(kMirrorSpec, name)},
      {"transformations/mirror.sql",
       fmt::format(kMirrorSql, login.password_variable, name, function.name, SqlString(login.every_table),
                   SqlString(login.connection), arguments.keeps_history ? 2 : 1)}};
  Storage& storage = *context.storage;
  for (const auto& [path, text] : files) {
    if (ReadIfPresent(storage, path).value_or(text) != text)
      throw Error(kInvalidProject, fmt::format("{} is here already, and says something else", path))
          .Help("use `lakefold run` for this project, or start the mirror in an empty folder");
  }
  if (storage.Stat(files.begin()->first) && storage.Stat(files.rbegin()->first)) return;
  for (const auto& [path, text] : files) storage.Replace(path, text);
  if (!storage.Stat(".gitignore")) storage.Write(".gitignore", "warehouse/\n");
  WriteMessage(fmt::format(
      "Wrote transformations/mirror.sql. From now on, `lakefold run` here updates the mirror{}.\n",
      login.password ? ", with the password in " + login.password_variable : ""));
}

bool VerifyProject(Workspace& workspace, const Project& project, const Arguments& arguments) {
  const bool is_json = arguments.format == OutputFormat::kJson;
  std::map<std::string_view, int64_t> counts;
  Console console({project.name});
  InspectProject(workspace, project, {python::StartGuest}, console, [&](const Pipeline& pipeline) {
    VerifyTables(workspace, pipeline, console, [&](const Verdict& verdict) {
      ++counts[StatusOf(verdict)];
      WriteResult(is_json ? VerdictJson(verdict) : VerdictLines(verdict));
    });
  });
  std::vector<std::string> phrases;
  for (const auto& [status, count] : counts) phrases.push_back(fmt::format("{} {}", count, status));
  if (!is_json) WriteResult(sql::Join(phrases) + '\n');
  if (!is_json && counts.contains("different"))
    WriteMessage("help: `lakefold run --resync TABLE` writes the differences, and keeps the history\n");
  return !counts.contains("different") && !counts.contains("failed");
}

}  // namespace lakefold::cli
