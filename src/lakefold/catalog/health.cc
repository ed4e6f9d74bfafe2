#include "lakefold/catalog/health.h"

#include <nlohmann/json.hpp>

#include <set>

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableFault, code, message, since_us)

namespace {

// The ending of a fault's file tells its state, so that one listing tells a round which tables were failing.
constexpr std::string_view kFailingEnding = ".failing";
constexpr std::string_view kOverEnding = ".over";
constexpr std::string_view kInStepEnding = ".in-step";

std::string HealthFolder(const Workspace& workspace) {
  return JoinPath(workspace.catalog.warehouse(), ".health");
}

std::string HealthPath(const Workspace& workspace, const std::string& name, std::string_view ending) {
  return JoinPath(HealthFolder(workspace), Digest(name).append(ending));
}

void WriteFault(const Workspace& workspace, const std::string& table, const TableFault& fault) {
  WriteIfChanged(workspace.storage(),
                 HealthPath(workspace, table, fault.is_over ? kOverEnding : kFailingEnding), JsonText(fault));
}

}  // namespace

void RecordFaults(const Workspace& workspace, std::span<const TableReport> reports) {
  std::set<std::string, std::less<>> files;
  for (const FileInfo& file : workspace.storage().List(HealthFolder(workspace)))
    files.emplace(FileName(file.path));
  for (const TableReport& report : reports) {
    const std::string path = HealthPath(workspace, report.full_name, kFailingEnding);
    std::optional<TableFault> known =
        files.contains(FileName(path)) ? ReadFault(workspace, report.full_name) : std::nullopt;
    if (!report.errors.empty()) {
      const Error error = WithoutCredentials(report.errors.front());
      WriteFault(workspace, report.full_name,
                 {std::string(error.code().name), error.message(),
                  known ? known->since_us : workspace.context.now_us()});
    } else if (known && report.outcome != UpdateStatus::kSkipped) {
      known->is_over = true;
      WriteFault(workspace, report.full_name, *known);
      workspace.storage().Remove(path);
    }
  }
}

std::optional<TableFault> ReadFault(const Workspace& workspace, const std::string& table) {
  for (const std::string_view ending : {kFailingEnding, kOverEnding}) {
    const std::optional<std::string> text =
        ReadIfPresent(workspace.storage(), HealthPath(workspace, table, ending));
    const nlohmann::json stored =
        nlohmann::json::parse(text.value_or(""), nullptr, /*allow_exceptions=*/false);
    if (!stored.is_object()) continue;
    TableFault fault = stored;
    fault.is_over = ending == kOverEnding;
    return fault;
  }
  return std::nullopt;
}

void ForgetFaultMessage(const Workspace& workspace, const std::string& table) {
  std::optional<TableFault> fault = ReadFault(workspace, table);
  if (!fault) return;
  fault->message = "erased by VACUUM";
  WriteFault(workspace, table, *fault);
  if (!fault->is_over) workspace.storage().Remove(HealthPath(workspace, table, kOverEnding));
}

void RecordInStep(const Workspace& workspace, const std::string& pipeline, int64_t time_us) {
  workspace.storage().Replace(HealthPath(workspace, pipeline, kInStepEnding), std::to_string(time_us));
}

std::optional<int64_t> ReadInStep(const Workspace& workspace, const std::string& pipeline) {
  return ParseInteger(
      ReadIfPresent(workspace.storage(), HealthPath(workspace, pipeline, kInStepEnding)).value_or(""));
}

}  // namespace lakefold
