#include "lakefold/target/apply_changes.h"

#include "lakefold/target/cdc_commit.h"
#include "lakefold/target/cdc_plan.h"
#include "lakefold/target/event_intake.h"

namespace lakefold::target {
namespace {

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
    truncates_ = truncate && truncate->sequence_key >= state.floor_key;
    if (truncates_) {
      rules.truncate = truncate;
      state.floor_key = truncate->sequence_key;
    }
    return {truncates_ ? Reach::kAllKeys : Reach::kSortedKeys, rules,
            [this, &layout](const fold::Rules& all_rules, const SliceInput& slice) {
              return fold::Fold(layout, all_rules, slice.stored, intake_->Columns(slice.records));
            }};
  }

  bool Accepts(const Transaction& /*transaction*/, CdcCounts& counts) const override {
    counts.events += intake_->truncate_count();
    if (!truncates_) counts.stale_events += intake_->truncate_count();
    return true;
  }

 private:
  const Stream& stream_;
  const std::string& table_name_;
  std::optional<EventIntake> intake_;
  bool truncates_ = false;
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
