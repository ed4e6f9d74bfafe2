#include "lakefold/cli/output/status_text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/cli/output/terminal.h"

namespace lakefold::cli {
namespace {

using StatusCellRow = std::array<std::string, kStatusHeads.size()>;

std::string AgeText(int64_t age_us) {
  const int64_t seconds = std::max<int64_t>(age_us, 0) / 1'000'000;
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3'600) return fmt::format("{}m {}s", seconds / 60, seconds % 60);
  if (seconds < 86'400) return fmt::format("{}h {}m", seconds / 3'600, seconds / 60 % 60);
  return fmt::format("{}d {}h", seconds / 86'400, seconds / 3'600 % 24);
}

std::string WaitingText(const WaitingInput& waiting) {
  std::vector<std::string> parts;
  if (waiting.files > 0)
    parts.push_back(fmt::format("{} ({})", CountOf(waiting.files, "file"), SizeText(waiting.file_bytes)));
  if (waiting.messages > 0) parts.push_back(CountOf(waiting.messages, "message"));
  if (waiting.commits > 0) parts.push_back(CountOf(waiting.commits, "commit"));
  if (waiting.log_bytes > 0) parts.push_back(SizeText(waiting.log_bytes) + " of log");
  if (waiting.is_partly_unknown) parts.emplace_back("unknown");
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, ", "));
}

nlohmann::ordered_json TableStatusJson(const TableStatus& table) {
  using Object = nlohmann::ordered_json;
  const WaitingInput& waiting = table.waiting;
  const std::optional<TableFault>& fault = table.fault;
  return {{"name", table.full_name},
          {"state", HealthName(table.health)},
          {"version", table.version ? Object(*table.version) : Object()},
          {"last_commit", table.committed_us ? Object(LogTime(*table.committed_us)) : Object()},
          {"waiting",
           {{"files", waiting.files},
            {"file_bytes", waiting.file_bytes},
            {"messages", waiting.messages},
            {"commits", waiting.commits},
            {"log_bytes", waiting.log_bytes},
            {"is_complete", !waiting.is_partly_unknown}}},
          {"lag_seconds", table.lag_us ? Object(static_cast<double>(*table.lag_us) / 1e6) : Object()},
          {"quarantined_events", table.quarantined_events},
          {"last_error", fault ? Object{{"code", fault->code},
                                        {"message", fault->message},
                                        {"since", LogTime(fault->since_us)},
                                        {"is_over", fault->is_over}}
                               : Object()}};
}

}  // namespace

std::string_view HealthName(TableHealth health) {
  constexpr std::array<std::string_view, 6> kNames{"current", "waiting", "new",
                                                   "behind",  "blocked", "failing"};
  return kNames.at(static_cast<size_t>(health));
}

std::string SizeText(int64_t bytes) {
  if (bytes < 1'000) return CountOf(bytes, "byte");
  constexpr std::array kUnits{"kB", "MB", "GB", "TB"};
  size_t unit = 0;
  double size = static_cast<double>(bytes) / 1e3;
  for (; size >= 1e3 && unit + 1 < kUnits.size(); ++unit) size /= 1e3;
  return fmt::format("{:.1f} {}", size, kUnits.at(unit));
}

StatusCellRow StatusCells(const TableStatus& table, int64_t now_us) {
  const std::string_view state = HealthName(table.health);
  return {table.health >= TableHealth::kBehind ? ToUpper(state) : std::string(state),
          Printable(table.name),
          table.committed_us ? AgeText(now_us - *table.committed_us) + " ago" : "never",
          WaitingText(table.waiting),
          table.lag_us ? AgeText(*table.lag_us) : "unknown",
          WithCommas(table.quarantined_events)};
}

std::string FaultText(const TableStatus& table, int64_t now_us) {
  if (!table.fault) return "";
  const auto& [code, message, since_us, is_over] = *table.fault;
  return fmt::format("{} {} ago: error[{}]: {}",
                     is_over ? "has recovered from a failure that began" : "began to fail",
                     AgeText(now_us - since_us), code, Printable(message));
}

std::string StatusLines(const PipelineStatus& status) {
  std::vector<StatusCellRow> rows(1);
  std::ranges::copy(kStatusHeads, rows.front().begin());
  for (const TableStatus& table : status.tables) rows.push_back(StatusCells(table, status.time_us));
  std::array<size_t, kStatusHeads.size()> widths{};
  for (const StatusCellRow& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], DisplayWidth(row[i]) + 2);
  }
  std::string text;
  for (const StatusCellRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:<{}}", row[i], widths[i]);
    text += '\n';
  }
  for (const auto& [slot, bytes] : status.held_log_bytes)
    text += fmt::format("The slot {} holds {} of its server's log.\n", slot, SizeText(bytes));
  for (const TableStatus& table : status.tables) {
    if (table.fault) text += fmt::format("{} {}\n", Printable(table.name), FaultText(table, status.time_us));
  }
  return text;
}

std::string StatusJson(const PipelineStatus& status) {
  using Object = nlohmann::ordered_json;
  Object json = {{"pipeline", status.name},
                 {"time", LogTime(status.time_us)},
                 {"healthy", status.is_healthy()},
                 {"tables", Object::array()},
                 {"slots", Object::array()}};
  for (const TableStatus& table : status.tables) json["tables"].push_back(TableStatusJson(table));
  for (const auto& [slot, bytes] : status.held_log_bytes)
    json["slots"].push_back({{"name", slot}, {"held_bytes", bytes}});
  return json.dump(-1, ' ', false, Object::error_handler_t::replace) + '\n';
}

}  // namespace lakefold::cli
