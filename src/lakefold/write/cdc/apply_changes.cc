#include "lakefold/write/cdc/apply_changes.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/write/cdc/cdc_batch.h"
#include "lakefold/write/cdc/event_intake.h"
#include "lakefold/write/cdc/key_changes.h"
#include "lakefold/write/cdc/snapshot_guards.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/slices/cdc_plan.h"

namespace lakefold {
namespace {

// Adds the arrived truncates to `known`, which stays sorted and without repeats. Returns whether any was new.
bool AddTruncates(ArrayPtr& known, arrow::ArrayVector arrived) {
  const int64_t known_count = known ? known->length() : 0;
  if (known) arrived.push_back(known);
  known = fold::SortedDistinct(Unwrap(arrow::Concatenate(arrived)));
  return known->length() > known_count;
}

class EventBatch final : public CdcBatch {
 public:
  EventBatch(const CdcFlow& flow, const SchemaPtr& events, bool takes_back = false)
      : CdcBatch(flow, events), takes_back_(takes_back) {}

  Stream Records(const fold::Layout& layout, const Stream& input, const std::string& table_name,
                 int64_t first_arrival) override {
    return intake_.emplace(layout, *events(), table_name, first_arrival, findings).Prepare(input);
  }

  SliceWork Work(const fold::Layout& layout, WholeTableEvents& state) override {
    fold::Rules rules{SendingOf(layout, flow(), *events()), state.floor_key};
    rules.checks_text_order = flow().checks_text_order;
    rules.takes_back = takes_back_;
    rules.lasting_flows = flow().lasting_flows;
    rules.reads_feed_twice = flow().reads_feed_twice;
    const std::optional<fold::Truncate> truncate = takes_back_ ? std::nullopt : findings.newest_truncate;
    if (layout.has_history()) {
      truncates_ = truncate && AddTruncates(state.history_truncates, findings.truncates);
      rules.history_truncates = state.history_truncates;
    } else if (truncate && truncate->sequence_key >= state.floor_key) {
      truncates_ = true;
      rules.truncate = truncate;
      state.floor_key = truncate->sequence_key;
    }
    const bool renews = !takes_back_ && AddRenewals(state, rules);
    const bool has_snapshots = layout.has_history() && state.snapshot_version;
    return {truncates_ || renews ? Reach::kAllKeys : Reach::kSortedKeys,
            rules,
            [this, &layout](const fold::Rules& all_rules, const SliceInput& slice) {
              return fold::Fold(layout, all_rules, slice.stored, intake_->Columns(slice.records));
            },
            nullptr,
            has_snapshots,
            {},
            layout.shape().stored_as == fold::StoredAs::kScd2 && !has_snapshots && !takes_back_ &&
                !state.renewals.places};
  }

  void Complete(const CdcFiles& files, const fold::Rules& rules, Sorter& records) override {
    if (!flow().is_decoded || !findings.moves_rows) return;
    const BatchPtr completed = CompleteKeyChanges(files, rules, *intake_, records);
    completed_count_ = completed->num_rows();
    records.Add(completed);
  }

  bool Finish(PreparedWrite& write) const override {
    fold::Counts& counts = write.counts;
    int64_t truncate_count = 0;
    for (const ArrayPtr& values : findings.truncates) truncate_count += values->length();
    counts.events += truncate_count - completed_count_;
    if (!truncates_) counts.stale_events += truncate_count;
    counts.events += std::ssize(findings.renewals.entries);
    CheckDeletionsOfConnector(write, counts);
    if (counts.events > 0) write.manifest.cdc->whole.has_feed_events = true;
    return true;
  }

 private:
  // Gives `rules` all renewals, with those of this batch. Returns whether any of those is new.
  bool AddRenewals(WholeTableEvents& state, fold::Rules& rules) const {
    fold::Renewals arrived = findings.renewals;
    for (fold::Renewal& renewal : arrived.entries)
      renewal.takes_unmarked = flow().is_sole_feed || !renewal.is_snapshot;
    rules.renewals = state.renewals;
    const bool has_new = rules.renewals.Add(arrived);
    state.renewals = rules.renewals;
    for (fold::Renewal& renewal : state.renewals.entries) {
      const bool is_new = std::exchange(renewal.is_new, false);
      rules.has_new_snapshot = rules.has_new_snapshot || (is_new && renewal.is_snapshot);
    }
    return has_new;
  }

  const bool takes_back_;
  std::optional<EventIntake> intake_;
  bool truncates_ = false;
  int64_t completed_count_ = 0;
};

}  // namespace

std::unique_ptr<CdcBatch> MakeEventBatch(const CdcFlow& flow, const SchemaPtr& events) {
  return std::make_unique<EventBatch>(flow, events);
}

SchemaPtr PlanChanges(const TableState& table, const CdcFlow& flow, const SchemaPtr& events) {
  return PlanFlow(table, flow, *events).schema;
}

WriteChain PrepareChanges(const TableState& table, const CdcFlow& flow, const Stream& events,
                          PartExecutor& executor) {
  EventBatch batch(flow, events.schema);
  return PrepareCdcBatch(table, batch, events, executor);
}

WriteChain PrepareTakingBack(const TableState& table, const CdcFlow& flow, const Stream& events) {
  EventBatch batch(flow, events.schema, /*takes_back=*/true);
  ThreadExecutor executor;
  return PrepareCdcBatch(table, batch, events, executor);
}

}  // namespace lakefold
