#include "lakefold/cli/console.h"

#include <algorithm>

#include "lakefold/base/io/context.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/cli/output/diagnostic.h"
#include "lakefold/cli/output/summary.h"
#include "lakefold/cli/output/terminal.h"

namespace lakefold::cli {

void Console::RoundStarted(const std::vector<std::string>& tables) {
  ++rounds_;
  started_us_ = SystemTimeUs();
  for (const std::string& table : tables) name_width_ = std::max(name_width_, DisplayWidth(table));
}

void Console::TableStarted(const std::string& table) { bar_.Show(table); }

void Console::Warn(const Error& warning) {
  const auto is_same = [&](const Error& other) { return other.message() == warning.message(); };
  if (std::ranges::any_of(warnings_, is_same)) return;
  const auto paused = bar_.Pause();
  WriteMessage(RenderDiagnostic(warning, Severity::kWarning));
  warnings_.push_back(warning);
}

void Console::TableEnded(const TableReport& report) {
  bar_.Hide();
  if (!options_.json && !options_.dry_run && IsNews(report)) WriteResult(TableLine(report, name_width_));
}

void Console::RoundEnded(const std::vector<TableReport>& reports) {
  if (rounds_ == 1 || std::ranges::any_of(reports, [&](const auto& report) { return IsNews(report); })) {
    WriteResult(Summary(reports));
  }
  std::erase_if(warnings_, [](const Error& warning) { return warning.code() != kIgnored; });
  for (const TableReport& report : reports) {
    for (const Error& error : report.errors)
      WriteMessage((CurrentLogForm() == LogForm::kNone ? "\n" : "") +
                   RenderDiagnostic(error, Severity::kError));
  }
}

bool Console::IsNews(const TableReport& report) const {
  return rounds_ == 1 || report.outcome != UpdateStatus::kCurrent;
}

std::string Console::Summary(const std::vector<TableReport>& reports) const {
  const int64_t elapsed_us = SystemTimeUs() - started_us_;
  if (options_.json) return SummaryJson(options_.pipeline, reports, warnings_, elapsed_us);
  std::string text;
  if (options_.dry_run) {
    text = "The graph:\n" + GraphLines(reports, name_width_) + "A run now:\n";
    for (const TableReport& report : reports) text += TableLine(report, name_width_);
  }
  return text + TallyLine(reports, elapsed_us);
}

}  // namespace lakefold::cli
