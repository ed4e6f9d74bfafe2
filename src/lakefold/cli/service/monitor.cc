#include "lakefold/cli/service/monitor.h"

#include <fmt/core.h>

#include <cstdlib>

#include "lakefold/cli/output/summary.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::cli {
namespace {

// However often it is scraped, the sources are asked only once in this time.
constexpr int64_t kStatusLifeUs = 1'000'000;

// Writes Prometheus's text format, in which the samples of a metric must stand together.
class Exposition {
 public:
  explicit Exposition(std::string_view type) : type_(type) {}

  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  template <typename Number>
  void Add(const std::string& name, std::string_view help, Labels labels, Number value) {
    std::string& lines = by_name_[name];
    if (lines.empty())
      lines = fmt::format("# HELP lakefold_{0} {1}\n# TYPE lakefold_{0} {2}\n", name, help, type_);
    std::vector<std::string> pairs;
    for (const auto& [label, text] : labels) {
      pairs.push_back(
          fmt::format("{}=\"{}\"", label,
                      sql::ReplaceAll(sql::ReplaceAll(std::string(text), "\\", "\\\\"), "\"", "\\\"")));
    }
    lines += fmt::format("lakefold_{}{{{}}} {}\n", name, sql::Join(pairs, ","), value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : by_name_) all += lines;
    return all;
  }

 private:
  std::string_view type_;
  std::map<std::string, std::string> by_name_;
};

}  // namespace

Monitor::Monitor(const std::string& address, const Workspace& workspace, Listener& next)
    : workspace_(workspace), next_(next), server_(address, [this](std::string_view path) {
        if (path == "/metrics") return HttpAnswer{200, CounterLines() + GaugeLines()};
        return path == "/health" ? Health() : HttpAnswer{404, "There are /health and /metrics.\n"};
      }) {}

void Monitor::Follow(const Pipeline* pipeline) {
  const std::scoped_lock lock(status_mutex_, totals_mutex_);
  pipeline_ = pipeline;
  if (pipeline == nullptr) return;
  // A table that has left a mirror must not stay failing.
  std::set<std::string> names;
  for (const Dataset* dataset : pipeline->datasets()) names.insert(dataset->PublicName().ToString());
  std::erase_if(totals_, [&](const auto& table) { return !names.contains(table.first); });
}

void Monitor::TableEnded(const TableReport& report) {
  {
    const std::scoped_lock lock(totals_mutex_);
    Totals& totals = totals_[report.full_name];
    totals.batches += report.batches;
    totals.counts += report.metrics.counts;
    totals.busy_us += report.elapsed_us;
    totals.failing_with = report.errors.empty() ? "" : report.errors.front().code().name;
    if (!report.errors.empty()) ++totals.failures[totals.failing_with];
  }
  next_.TableEnded(report);
}

// Messages are left out, since they may quote rows.
HttpAnswer Monitor::Health() {
  const std::scoped_lock lock(totals_mutex_);
  std::string failing;
  for (const auto& [table, totals] : totals_) {
    if (!totals.failing_with.empty())
      failing += fmt::format("{} is failing with {}\n", table, totals.failing_with);
  }
  return failing.empty() ? HttpAnswer{200, "ok\n"} : HttpAnswer{503, failing};
}

std::string Monitor::CounterLines() {
  const std::scoped_lock lock(totals_mutex_);
  Exposition counters("counter");
  for (const auto& [table, totals] : totals_) {
    counters.Add("batches_total", "Batches committed.", {{"table", table}}, totals.batches);
    counters.Add("busy_seconds_total", "Time spent on updates.", {{"table", table}}, Seconds(totals.busy_us));
    for (const auto& [change, rows] : {std::pair("inserted", totals.counts.inserted_rows),
                                       {"updated", totals.counts.updated_rows},
                                       {"deleted", totals.counts.deleted_rows}})
      counters.Add("rows_total", "Rows changed.", {{"table", table}, {"change", change}}, rows);
    for (const auto& [code, count] : totals.failures)
      counters.Add("failures_total", "Updates that failed.", {{"table", table}, {"code", code}}, count);
  }
  return counters.text();
}

std::string Monitor::GaugeLines() {
  const std::scoped_lock lock(status_mutex_);
  if (pipeline_ != nullptr && std::abs(workspace_.context.now_us() - status_.time_us) > kStatusLifeUs)
    status_ = ReadStatus(workspace_, *pipeline_);
  Exposition gauges("gauge");
  for (const TableStatus& table : status_.tables) {
    const auto add = [&](const std::string& name, std::string_view help, auto value) {
      gauges.Add(name, help, {{"table", table.full_name}}, value);
    };
    add("failing", "1 if the table is failing.", table.health == TableHealth::kFailing ? 1 : 0);
    add("quarantined_events", "Events in the quarantine.", table.quarantined_events);
    add("waiting_files", "Files that wait.", table.waiting.files);
    add("waiting_messages", "Messages that wait.", table.waiting.messages);
    add("waiting_commits", "Commits of other tables that wait.", table.waiting.commits);
    add("waiting_log_bytes", "Bytes of a database's log that wait.", table.waiting.log_bytes);
    if (table.lag_us) add("lag_seconds", "Age of the oldest input that waits.", Seconds(*table.lag_us));
    if (table.committed_us)
      add("last_commit_timestamp_seconds", "Time of the last commit.", Seconds(*table.committed_us));
  }
  for (const auto& [slot, bytes] : status_.held_log_bytes)
    gauges.Add("slot_held_bytes", "Log that a server keeps for a replication slot.", {{"slot", slot}}, bytes);
  return gauges.text();
}

}  // namespace lakefold::cli
