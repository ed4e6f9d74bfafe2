#include "lakefold/sql/duckdb/plan_text.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

// DuckDB gives a list of one item as that item.
std::vector<std::string> DetailOf(const nlohmann::json& step, const char* name) {
  const nlohmann::json detail =
      step.value("extra_info", nlohmann::json::object()).value(name, nlohmann::json::array());
  return detail.is_array() ? detail.get<std::vector<std::string>>() : std::vector{detail.get<std::string>()};
}

// Returns nothing if the step reads no table of the plan.
std::optional<std::string> ScanText(const Plan& plan, const nlohmann::json& step) {
  if (DetailOf(step, "Function") != std::vector<std::string>{"SCAN"}) return std::nullopt;
  const std::vector<std::string> read = DetailOf(step, "Projections");
  const auto is_read = [&](const std::string& column) { return std::ranges::count(read, column) > 0; };
  for (const Scan& scan : plan.scans) {
    if (std::ranges::none_of(scan.column_names, is_read)) continue;
    std::vector<std::string> columns;
    for (int i = 0; i < scan.table.schema->num_fields(); ++i) {
      if (is_read(scan.column_names[i])) columns.push_back(scan.table.schema->field(i)->name());
    }
    return fmt::format("scan {}: {}", scan.table.label, columns.empty() ? "no columns" : Join(columns));
  }
  return std::nullopt;
}

void AddSteps(const Plan& plan, const nlohmann::json& steps, size_t depth, std::vector<std::string>& lines) {
  for (const nlohmann::json& step : steps) {
    const std::string name = ToLower(ReplaceAll(std::string(Trim(step.value("name", ""))), "_", " "));
    const bool is_shown = name != "projection" || (depth == 0 && step.at("children").empty());
    const std::vector<std::string> kind = DetailOf(step, "Join Type");
    if (is_shown) {
      lines.push_back(std::string(2 * depth, ' ') + ScanText(plan, step).value_or(name) +
                      (kind.empty() ? "" : fmt::format(" ({})", ToLower(kind.front()))));
    }
    AddSteps(plan, step.at("children"), depth + (is_shown ? 1 : 0), lines);
  }
}

}  // namespace

std::vector<std::string> PlanLines(const Plan& plan, const std::string& explained) {
  std::vector<std::string> lines;
  AddSteps(plan, nlohmann::json::parse(explained), 0, lines);
  return lines;
}

}  // namespace lakefold::sql
