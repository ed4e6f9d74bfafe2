#include "lakefold/run/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/connect/errors.h"
#include "lakefold/formats/errors.h"
#include "lakefold/graph/flow_checks.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/properties.h"

namespace lakefold {
namespace {

constexpr int64_t kLookAnywayUs = 5'000'000;
constexpr int64_t kFirstBackOffUs = 250'000;
constexpr int64_t kLongestBackOffUs = 30'000'000;
// A malformed file may only be half written.
constexpr int kRetriesOfMalformedInput = 5;

bool AllowsReset(const Dataset& dataset) {
  return !EqualsIgnoreCase(Trim(dataset.Property(kResetAllowed).value_or("")), "false");
}

void CheckNamedTables(const Pipeline& pipeline, const std::vector<std::string>& texts,
                      std::string_view verb) {
  for (const std::string& text : texts) {
    const TableName name = pipeline.defaults().Parse(text);
    const Dataset* dataset = pipeline.FindTarget({}, name);
    if (dataset != nullptr && !dataset->is_temporary_view()) continue;
    throw Error(kTableNotFound, fmt::format("the pipeline defines no table `{}` to {}", text, verb))
        .Help(dataset ? "it is a temporary view"
                      : pipeline.defaults().Suggest(name, pipeline.Names()).value_or(""));
  }
}

// The tables of a mirror move together, so that they never show half of a transaction.
bool IsInNamedMirror(const Pipeline& pipeline, const Dataset& dataset, const RunOptions& options) {
  const auto names_fellow = [&](const std::string& text) {
    const Dataset* const named = pipeline.FindStored(pipeline.defaults().Parse(text));
    return named && named->is_mirrored() && named->name.catalog == dataset.name.catalog &&
           named->name.schema == dataset.name.schema;
  };
  return dataset.is_mirrored() && (std::ranges::any_of(options.refresh, names_fellow) ||
                                   std::ranges::any_of(options.full_refresh, names_fellow));
}

void CollectViews(const LinkedQuery& query, std::set<const Dataset*>& views) {
  for (const Input& input : query.inputs) {
    if (input.kind == Input::Kind::kView) views.insert(input.dataset);
    CollectViews(input.view, views);
  }
}

// Whether the same flow may succeed later, with no change to the pipeline.
bool MayPass(const Error& error, int failures) {
  const ErrorCode code = error.code();
  if (code == kMalformedRecord || code == kInvalidData) return failures <= kRetriesOfMalformedInput;
  return code == kIoError || code == kFileNotFound || code == kConcurrentWrites || code == kTableNotFound ||
         code == kPathNotFound || code == kCannotInferSchema || code == kFirstSnapshotEmpty;
}

}  // namespace

int64_t SteadyTimeUs() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

int64_t Job::interval_us() const { return dataset->trigger_interval_us.value_or(kLookAnywayUs); }

// A skipped table is due as soon as all that it reads is up again.
bool Job::Schedule(TableReport& report, int64_t round_us, bool retry) {
  is_down = report.outcome == UpdateStatus::kFailed || report.outcome == UpdateStatus::kSkipped;
  failures = report.outcome == UpdateStatus::kFailed ? failures + 1 : 0;
  may_be_in_outage =
      (failures == 1 || may_be_in_outage) && std::ranges::count(report.errors, kIoError, &Error::code) > 0;
  full_refresh = full_refresh && is_down && report.batches == 0;
  const bool is_done = dataset->is_view() || report.outcome == UpdateStatus::kSkipped;
  due_us = is_done ? std::numeric_limits<int64_t>::max() : round_us + interval_us();
  looked_us = round_us;
  has_committed = report.outcome == UpdateStatus::kUpdated;
  is_stuck = !dataset->is_mirrored() && !std::ranges::all_of(report.errors, [&](const Error& error) {
    return MayPass(error, failures);
  });
  if (report.errors.empty()) return true;
  if (!retry || std::ranges::count(report.errors, kExpectationViolation, &Error::code) > 0) return false;
  report.retry_in_us = std::min(kFirstBackOffUs << std::min(failures - 1, 16), kLongestBackOffUs);
  due_us = SteadyTimeUs() + *report.retry_in_us;
  return true;
}

// A temporary view is checked with what reads it; a dry run checks those that nothing reads too.
std::vector<Job> ChooseJobs(const Pipeline& pipeline, const RunOptions& options) {
  CheckNamedTables(pipeline, options.refresh, "refresh");
  CheckNamedTables(pipeline, options.full_refresh, "refresh");
  for (const AdoptedTable& table : options.adoption.tables) CheckNamedTables(pipeline, {table.name}, "adopt");
  CheckNamedTables(pipeline, options.requeue, "requeue");
  if (options.wait_for_stop) CheckDependenciesEnd(pipeline);
  std::set<const Dataset*> read_views;
  for (const Dataset* dataset : pipeline.datasets()) {
    for (const Flow& flow : dataset->flows) CollectViews(flow.source, read_views);
  }
  std::vector<Job> jobs;
  for (const Dataset* dataset : pipeline.datasets()) {
    if (dataset->is_temporary_view() && (!options.dry_run || read_views.contains(dataset))) continue;
    const Refresh refresh = RefreshOf(pipeline, *dataset, options);
    if (refresh != Refresh::kNone) jobs.push_back({dataset, refresh == Refresh::kFull});
  }
  return jobs;
}

Refresh RefreshOf(const Pipeline& pipeline, const Dataset& dataset, const RunOptions& options) {
  const auto names_it = [&](const std::string& text) {
    return pipeline.defaults().Parse(text) == dataset.PublicName();
  };
  const bool is_named_full = std::ranges::any_of(options.full_refresh, names_it);
  if (!dataset.faults.empty()) return Refresh::kIncremental;
  const bool has_selection = !options.refresh.empty() || !options.full_refresh.empty();
  if (has_selection && !is_named_full && std::ranges::none_of(options.refresh, names_it) &&
      !IsInNamedMirror(pipeline, dataset, options))
    return Refresh::kNone;
  if (is_named_full && !AllowsReset(dataset)) {
    throw Error(kResetNotAllowed,
                fmt::format("`{}` may not be fully refreshed", pipeline.defaults().Abbreviate(dataset.name)))
        .At(dataset.span(), "its pipelines.reset.allowed is false")
        .Help("to allow that, set it to true in the table's definition or the pipeline's settings");
  }
  const bool is_full = !dataset.is_view() && AllowsReset(dataset) &&
                       (options.full_refresh_all || is_named_full) && !options.rebuilt.contains(dataset.name);
  return is_full ? Refresh::kFull : Refresh::kIncremental;
}

}  // namespace lakefold
