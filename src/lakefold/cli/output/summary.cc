#include "lakefold/cli/output/summary.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "lakefold/base/io/context.h"
#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/cli/output/terminal.h"

namespace lakefold::cli {
namespace {

using Json = nlohmann::ordered_json;

struct OutcomeWords {
  std::string_view label;
  std::string_view name;
};

// These two lists are in the order of UpdateStatus and of UpdateKind.
constexpr std::array<OutcomeWords, 5> kOutcomeWords{{{"ok", "updated"},
                                                     {"current", "current"},
                                                     {"FAILED", "failed"},
                                                     {"skipped", "skipped"},
                                                     {"pending", "pending"}}};
constexpr std::array<std::string_view, 8> kKindNames{"streaming table",
                                                     "streaming aggregate",
                                                     "materialized view",
                                                     "SCD 1",
                                                     "SCD 2",
                                                     "bitemporal",
                                                     "view",
                                                     "sink"};

const OutcomeWords& WordsFor(UpdateStatus outcome) { return kOutcomeWords.at(static_cast<size_t>(outcome)); }
using Phrases = std::vector<std::string>;

// Describes the counts that are not zero. Only the first names the noun: "3 rows added, 1 deleted".
Phrases CountPhrases(std::string_view noun,
                     std::initializer_list<std::pair<int64_t, std::string_view>> counts) {
  Phrases phrases;
  for (const auto& [count, verb] : counts) {
    if (count == 0) continue;
    phrases.push_back(fmt::format("{} {}", phrases.empty() ? CountOf(count, noun) : WithCommas(count), verb));
  }
  return phrases;
}

std::string ChangePhrase(UpdateKind kind, const fold::Counts& counts) {
  const bool is_history = kind == UpdateKind::kScd2 || kind == UpdateKind::kBitemporal;
  const int64_t closed = is_history ? counts.closed_versions : 0;
  const Phrases phrases =
      CountPhrases(is_history ? "version" : "row", {{counts.inserted_rows, is_history ? "opened" : "added"},
                                                    {closed, "closed"},
                                                    {counts.updated_rows - closed, "updated"},
                                                    {counts.deleted_rows, "deleted"}});
  const std::string changes = phrases.empty() ? "no rows changed" : fmt::to_string(fmt::join(phrases, ", "));
  return is_history || kind == UpdateKind::kScd1 ? fmt::format("{}: {}", KindName(kind), changes) : changes;
}

std::string RefreshPhrase(const RefreshWay& refresh) {
  if (refresh.technique == "COMPLETE_RECOMPUTE") return "recomputed: " + refresh.reason;
  return fmt::format("incremental ({}): {}", refresh.technique, refresh.reason);
}

std::string WorkPhrase(const TableReport& report) {
  const Metrics& metrics = report.metrics;
  Phrases phrases;
  if (report.full_refresh) phrases.emplace_back("full refresh");
  phrases.insert(phrases.end(), report.repairs.begin(), report.repairs.end());
  if (metrics.new_files > 0) phrases.push_back(CountOf(metrics.new_files, "new file"));
  if (report.kind == UpdateKind::kView) {
    phrases.emplace_back("new definition");
  } else if (report.outcome == UpdateStatus::kUpdated) {
    phrases.push_back(ChangePhrase(report.kind, metrics.counts));
  } else if (!report.waits_for.empty()) {
    phrases.push_back("after " + report.waits_for);
  }
  if (metrics.counts.stale_events > 0) phrases.push_back(CountOf(metrics.counts.stale_events, "stale event"));
  if (metrics.quarantined_events > 0)
    phrases.push_back(WithCommas(metrics.quarantined_events) + " quarantined");
  for (const ExpectationCount& count : metrics.expectations) {
    const char* verb = count.action == OnViolation::kDropRow ? "dropped" : "flagged";
    if (count.failed > 0)
      phrases.push_back(fmt::format("{} {} by {}", WithCommas(count.failed), verb, count.name));
  }
  if (metrics.refresh && !metrics.refresh->is_first) phrases.back() += "; " + RefreshPhrase(*metrics.refresh);
  if (!report.why_compared.empty()) phrases.push_back("kept by comparing copies, as " + report.why_compared);
  const ClusterUse& cluster = report.cluster;
  if (cluster.tasks > 0)
    phrases.push_back(fmt::format("{} on {}", CountOf(cluster.tasks, "task"),
                                  CountOf(std::ssize(cluster.executors), "executor")));
  for (const auto& [flow, reason] : cluster.driver_flows)
    phrases.push_back(fmt::format("flow {} on the driver as {}", flow, reason));
  return phrases.empty() ? "new input" : fmt::to_string(fmt::join(phrases, ", "));
}

std::string FailurePhrase(const TableReport& report) {
  const std::string_view code = report.errors.front().code().name;
  if (report.retry_in_us)
    return fmt::format("error[{}] below; trying again in {:.1f}s", code, Seconds(*report.retry_in_us));
  return fmt::format("error[{}] below; {}", code,
                     report.batches > 0                 ? "earlier batches are committed"
                     : report.kind == UpdateKind::kSink ? "no batch was completed"
                                                        : "the table is unchanged");
}

std::vector<std::string> ShownInputs(const TableReport& report) {
  std::vector<std::string> inputs;
  for (const std::string& input : report.inputs) inputs.push_back(Redacted(input));
  return inputs;
}

Json ErrorJson(const Error& error) {
  return {{"code", error.code().name}, {"message", WithoutCredentials(error).message()}};
}

Json TableJson(const TableReport& report) {
  const fold::Counts& counts = report.metrics.counts;
  const std::optional<RefreshWay>& refresh = report.metrics.refresh;
  Json expectations = Json::array();
  for (const ExpectationCount& count : report.metrics.expectations) {
    expectations.push_back({{"name", count.name},
                            {"dataset", count.dataset},
                            {"passed_records", count.passed},
                            {"failed_records", count.failed}});
  }
  return {{"name", report.full_name},
          {"kind", KindName(report.kind)},
          {"status", WordsFor(report.outcome).name},
          {"inputs", ShownInputs(report)},
          {"full_refresh", report.full_refresh},
          {"repairs", report.repairs},
          {"why_compared", report.why_compared.empty() ? Json() : Json(report.why_compared)},
          {"batches", report.batches},
          {"new_files", report.metrics.new_files},
          {"inserted_rows", counts.inserted_rows},
          {"updated_rows", counts.updated_rows},
          {"deleted_rows", counts.deleted_rows},
          {"stale_events", counts.stale_events},
          {"tied_events", counts.tied_events},
          {"dropped_rows", report.metrics.dropped_rows},
          {"quarantined_events", report.metrics.quarantined_events},
          {"expectations", expectations},
          {"refresh",
           refresh ? Json{{"technique", refresh->technique}, {"reason", Redacted(refresh->reason)}} : Json()},
          {"tasks", report.cluster.tasks},
          {"executors", report.cluster.executors.size()},
          {"driver_flows", report.cluster.driver_flows},
          {"error", report.errors.empty() ? Json() : ErrorJson(report.errors.front())},
          {"seconds", Seconds(report.elapsed_us)}};
}

}  // namespace

std::string_view KindName(UpdateKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::string TableLine(const TableReport& report, size_t name_width) {
  const std::string start =
      fmt::format("  {:<7}  {:<{}}  ", WordsFor(report.outcome).label, report.name, name_width);
  switch (report.outcome) {
    case UpdateStatus::kCurrent:
      return start + (report.kind == UpdateKind::kView ? "same definition\n" : "no new input\n");
    case UpdateStatus::kSkipped:
      return fmt::format("{}needs {}\n", start, report.waits_for);
    case UpdateStatus::kPlanned:
      return fmt::format("{}{}\n", start, Printable(Redacted(WorkPhrase(report))));
    default:
      return fmt::format(
          "{}{:<52}  {:.1f}s\n", start,
          report.errors.empty() ? Printable(Redacted(WorkPhrase(report))) : FailurePhrase(report),
          Seconds(report.elapsed_us));
  }
}

std::string TallyLine(const std::vector<TableReport>& reports, int64_t elapsed_us) {
  Phrases phrases;
  for (size_t i = 0; i < kOutcomeWords.size(); ++i) {
    const int64_t count = std::ranges::count(reports, static_cast<UpdateStatus>(i), &TableReport::outcome);
    if (count > 0) phrases.push_back(fmt::format("{} {}", count, kOutcomeWords[i].name));
  }
  if (phrases.empty()) phrases.emplace_back("no tables");
  return fmt::format("{} in {:.1f}s\n", fmt::join(phrases, ", "), Seconds(elapsed_us));
}

std::string GraphLines(const std::vector<TableReport>& reports, size_t name_width) {
  size_t kind_width = 0;
  for (const TableReport& report : reports) kind_width = std::max(kind_width, KindName(report.kind).size());
  std::string lines;
  for (const TableReport& report : reports) {
    lines += fmt::format(
        "  {:<{}}  {:<{}}  <- {}\n", report.name, name_width, KindName(report.kind), kind_width,
        report.inputs.empty() ? "no input" : Printable(fmt::to_string(fmt::join(ShownInputs(report), ", "))));
  }
  return lines;
}

std::string SummaryJson(const std::string& pipeline, const std::vector<TableReport>& reports,
                        const std::vector<Error>& warnings, int64_t elapsed_us) {
  const bool failed = std::ranges::count(reports, UpdateStatus::kFailed, &TableReport::outcome) > 0;
  Json summary = {{"pipeline", pipeline},
                  {"time", LogTime(SystemTimeUs())},
                  {"status", failed ? "failed" : "completed"},
                  {"seconds", Seconds(elapsed_us)},
                  {"tables", Json::array()},
                  {"warnings", Json::array()}};
  for (const TableReport& report : reports) summary["tables"].push_back(TableJson(report));
  for (const Error& warning : warnings) summary["warnings"].push_back(ErrorJson(warning));
  return summary.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string FailureJson(const Error& error) {
  const Json summary = {{"status", "failed"}, {"tables", Json::array()}, {"error", ErrorJson(error)}};
  return Printable(summary.dump(-1, ' ', false, Json::error_handler_t::replace)) + '\n';
}

}  // namespace lakefold::cli
