#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "lakefold/cli/service/http_server.h"
#include "lakefold/statements/status/status.h"

namespace lakefold::cli {

// Passes all that it hears of a run on to another listener, and serves it over HTTP: `/metrics` for
// Prometheus, and `/health`, which fails while the last update of any table has.
class Monitor final : public Listener {
 public:
  // The workspace and `next` must outlive it.
  Monitor(const std::string& address, const Workspace& workspace, Listener& next);

  const std::string& url() const { return server_.url(); }
  // Says which pipeline's status to show from now on, or that there is none.
  void Follow(const Pipeline* pipeline);

  void RoundStarted(const std::vector<std::string>& tables) override { next_.RoundStarted(tables); }
  void TableStarted(const std::string& table) override { next_.TableStarted(table); }
  void RowsRead(int64_t rows, double fraction_of_batch) override { next_.RowsRead(rows, fraction_of_batch); }
  void Warn(const Error& warning) override { next_.Warn(warning); }
  void TableEnded(const TableReport& report) override;
  void RoundEnded(const std::vector<TableReport>& reports) override { next_.RoundEnded(reports); }

 private:
  // What a table has done since the run began.
  struct Totals {
    int64_t batches = 0;
    fold::Counts counts;
    int64_t busy_us = 0;
    std::map<std::string_view, int64_t> failures;  // By code.
    std::string_view failing_with;                 // The code of its last update's error, if it had one.
  };

  HttpAnswer Health();
  std::string CounterLines();
  std::string GaugeLines();

  const Workspace& workspace_;
  Listener& next_;
  std::mutex totals_mutex_;
  std::map<std::string, Totals> totals_;
  std::mutex status_mutex_;  // It guards the next two, and is held while the sources are asked.
  const Pipeline* pipeline_ = nullptr;
  PipelineStatus status_;
  HttpServer server_;  // It comes last, so that its threads end first.
};

}  // namespace lakefold::cli
