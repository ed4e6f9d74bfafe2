#include "lakefold/run/bookkeeping.h"

#include <algorithm>

#include "lakefold/catalog/health.h"

namespace lakefold {
namespace {

constexpr int64_t kInStepIntervalUs = 5'000'000;

void IfPossible(const std::function<void()>& write) try { write(); } catch (const Error& error) {
  if (error.code() == kInternal) throw;
}

bool NeedsInStepNote(const Dataset& dataset) {
  return std::ranges::any_of(dataset.flows, [](const Flow& flow) {
    return std::ranges::any_of(flow.Leaves(), [&](const Input* input) {
      if (input->stream) return input->function && input->function->database;
      return !flow.once && !flow.LooksUp(*input) &&
             (flow.is_snapshot() || input->kind == Input::Kind::kFiles);
    });
  });
}

}  // namespace

void Bookkeeping::NoteRound(std::span<const TableReport> reports) const {
  if (update_.dry_run) return;
  IfPossible([&] { RecordFaults(update_.workspace, reports); });
  if (std::ranges::count(reports, UpdateStatus::kCurrent, &TableReport::outcome) == std::ssize(reports))
    return;
  IfPossible([&] {
    PruneEvents(update_.workspace, update_.pipeline.name(), update_.pipeline.event_retention_us());
  });
}

void Bookkeeping::NoteLooks(std::span<const Job> jobs) {
  const int64_t now_us = SteadyTimeUs();
  if (update_.dry_run || !has_all_tables_ || now_us < next_note_us_ || update_.is_stopping()) return;
  next_note_us_ = now_us + kInStepIntervalUs;
  std::optional<int64_t> looked_us;
  for (const Job& job : jobs) {
    if (!job.is_down && !job.dataset->is_view() && NeedsInStepNote(*job.dataset))
      looked_us = std::min(looked_us.value_or(now_us), job.looked_us);
  }
  if (looked_us.value_or(0) == 0) return;
  IfPossible([&] {
    RecordInStep(update_.workspace, update_.pipeline.name(), update_.now_us() - (now_us - *looked_us));
  });
}

}  // namespace lakefold
