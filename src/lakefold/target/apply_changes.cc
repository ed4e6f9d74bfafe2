#include "lakefold/target/apply_changes.h"

#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "lakefold/fold/sort_keys.h"
#include "lakefold/target/cdc_commit.h"
#include "lakefold/target/cdc_plan.h"
#include "lakefold/target/event_intake.h"
#include "lakefold/target/key_changes.h"

namespace lakefold::target {
namespace {

// Keeps `known` in order and without repeats. Returns whether any was new.
bool AddTruncates(ArrayPtr& known, const ArrayPtr& arrived) {
  const int64_t known_count = known ? known->length() : 0;
  const ArrayPtr all = known ? Unwrap(arrow::Concatenate({known, arrived})) : arrived;
  const fold::SortKeys keys(*all);
  std::vector<int32_t> order = fold::StableOrder(keys);
  order.erase(std::ranges::unique(order, {}, [&](int32_t row) { return keys[row]; }).begin(), order.end());
  known = Take(all, order);
  return known->length() > known_count;
}

class EventBatch final : public CdcBatch {
 public:
  EventBatch(const CdcFlow& flow, const Stream& events, const std::string& table_name)
      : CdcBatch(flow, events.schema), stream_(events), table_name_(table_name) {}

  Stream Records(const fold::Layout& layout) override {
    return intake_.emplace(layout, *events(), table_name_).Prepare(stream_);
  }

  SliceWork Work(const fold::Layout& layout, WholeTableEvents& state) override {
    fold::Rules rules{SendingOf(layout, flow(), *events()), state.floor_key};
    const auto& truncate = intake_->newest_truncate();
    if (layout.has_history()) {
      truncates_ = truncate && AddTruncates(state.history_truncates, intake_->truncates());
      rules.history_truncates = state.history_truncates;
    } else if (truncate && truncate->sequence_key >= state.floor_key) {
      truncates_ = true;
      rules.truncate = truncate;
      state.floor_key = truncate->sequence_key;
    }
    return {truncates_ ? Reach::kAllKeys : Reach::kSortedKeys, rules,
            [this, &layout](const fold::Rules& all_rules, const SliceInput& slice) {
              return fold::Fold(layout, all_rules, slice.stored, intake_->Columns(slice.records));
            }};
  }

  void Complete(const CdcFiles& files, const fold::Rules& rules, Sorter& records) override {
    if (!flow().is_decoded || intake_->upserts_of_new_keys()->num_rows() == 0) return;
    const BatchPtr completed = CompleteKeyChanges(files, rules, *intake_, records);
    completed_count_ = completed->num_rows();
    records.Add(completed);
  }

  bool Accepts(const Transaction& /*transaction*/, CdcCounts& counts) const override {
    const int64_t truncate_count = intake_->truncates()->length();
    counts.events += truncate_count - completed_count_;
    if (!truncates_) counts.stale_events += truncate_count;
    return true;
  }

 private:
  const Stream& stream_;
  const std::string& table_name_;
  std::optional<EventIntake> intake_;
  bool truncates_ = false;
  int64_t completed_count_ = 0;
};

}  // namespace

SchemaPtr PlanChanges(const Table& table, const CdcFlow& flow, const SchemaPtr& events) {
  return PlanFlow(table, flow, *events).schema;
}

std::optional<CdcCounts> ApplyChanges(Table& table, const CdcFlow& flow, const Stream& events,
                                      const Progress& progress) {
  EventBatch batch(flow, events, table.definition().name);
  return InOneTurn(table, progress, [&] { return CommitCdcBatch(table, batch, progress); });
}

}  // namespace lakefold::target
