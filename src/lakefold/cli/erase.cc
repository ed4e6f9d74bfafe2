#include "lakefold/cli/erase.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/cli/output/diagnostic.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/statements/erase/erase.h"

namespace lakefold::cli {
namespace {

std::string ErasureJson(const ErasureReport& report) {
  nlohmann::json rows = nlohmann::json::object();
  for (const ErasureReport::FromTable& table : report.tables) rows[table.name] = table.rows;
  return JsonText({{"status", report.gaps.empty() ? "completed" : "incomplete"},
                   {"rows", rows},
                   {"files", report.files},
                   {"sources", report.sources},
                   {"sinks", report.sinks}}) +
         '\n';
}

std::string ErasureLines(const ErasureReport& report) {
  size_t width = 0;
  for (const ErasureReport::FromTable& table : report.tables)
    width = std::max(width, DisplayWidth(table.name));
  std::string lines;
  for (const ErasureReport::FromTable& table : report.tables)
    lines += fmt::format("  erased  {:{}}  {}\n", table.name, width, CountOf(table.rows, "row"));
  const auto list = [&](std::string_view title, const std::vector<std::string>& entries) {
    if (!entries.empty()) lines += fmt::format("{}\n", title);
    for (const std::string& entry : entries) lines += fmt::format("  {}\n", Printable(entry));
  };
  list("These input files still hold the key:", report.files);
  list("These inputs were not searched, and may still hold the key:", report.sources);
  list("These sinks are out of reach, and may have been sent the key:",
       {report.sinks.begin(), report.sinks.end()});
  return lines;
}

}  // namespace

bool EraseKey(Workspace& workspace, const Namespace& names, const Arguments& arguments) {
  const ErasureReport report = Erase(workspace, names, names.Parse(arguments.tables.front()), arguments.key);
  WriteResult(arguments.format == OutputFormat::kJson ? ErasureJson(report) : ErasureLines(report));
  for (const Error& warning : report.warnings) WriteMessage(RenderDiagnostic(warning, Severity::kWarning));
  for (const Error& gap : report.gaps) WriteMessage(RenderDiagnostic(gap, Severity::kError));
  return report.gaps.empty();
}

}  // namespace lakefold::cli
