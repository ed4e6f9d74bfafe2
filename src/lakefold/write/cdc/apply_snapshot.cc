// A snapshot is compared with the table's rows, and only its differences become events. Unchanged rows need
// none. In type 1 that is because the snapshot's version becomes the table's *floor*, and events before that
// are ignored. A history lists the version instead, and the fold spells a key's event out once an earlier one
// arrives.

#include "lakefold/write/cdc/apply_snapshot.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/bitmap.h"
#include "lakefold/base/io/ipc_text.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/fold/snapshot_difference.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/cdc/cdc_batch.h"
#include "lakefold/write/cdc/snapshot_guards.h"
#include "lakefold/write/slices/cdc_plan.h"

namespace lakefold {
namespace {

FieldPtr ControlField(std::string_view name, const TypePtr& type) {
  return arrow::field(std::string(name), type);
}

// Python's numbers have no width, so a version takes the type that the table has or declares, if it fits.
ArrayPtr InSequenceType(const TableState& table, const ArrayPtr& version) {
  const SchemaPtr& declared = table.definition().declared_schema;
  TypePtr type = declared ? fold::TypeAt(declared->fields(), {std::string(fold::kStartAt)}) : nullptr;
  if (table.manifest().cdc) type = table.manifest().cdc->sequence_type;
  if (!type) return version;
  const bool are_times = arrow::is_temporal(type->id()) && arrow::is_temporal(version->type_id());
  if (are_times || WiderType(type, version->type())) {
    if (arrow::is_nested(type->id())) return Conform(version, type);
    const auto fitted = arrow::compute::Cast(*version, type);
    if (fitted.ok() && Conform(*fitted, version->type())->Equals(version)) return *fitted;
  }
  throw Error(kSequenceTypeChanged,
              fmt::format("`{}` has sequence values of type {}, but the snapshot's version has type {}",
                          table.definition().name, TypeName(*type), TypeName(*version->type())))
      .Help(kFullRefreshHelp);
}

SchemaPtr WithSequence(const arrow::Schema& rows, const ArrayPtr& version) {
  return Unwrap(rows.AddField(rows.num_fields(), ControlField(kSequenceColumn, version->type())));
}

class SnapshotBatch final : public CdcBatch {
 public:
  SnapshotBatch(const CdcFlow& flow, const SchemaPtr& events, SnapshotVersion version)
      : CdcBatch(flow, events), version_(std::move(version)) {}

  ArrayPtr snapshot_version() const override { return version_.value; }

  Stream Records(const fold::Layout& layout, const Stream& input, const std::string& /*table_name*/,
                 int64_t /*first_arrival*/) override {
    arrow::FieldVector fields = layout.shape().kept->fields();
    if (FindField(events()->fields(), kIsSkippedColumn))
      fields.push_back(ControlField(kIsSkippedColumn, arrow::boolean()));
    return Conformed(input, arrow::schema(fields));
  }

  SliceWork Work(const fold::Layout& layout, WholeTableEvents& state) override {
    const ArrayPtr version = Conform(version_.value, layout.shape().sequence_type);
    const std::string key{fold::SortKeys(*version)[0]};
    const bool is_late = state.snapshot_version && key <= fold::SortKeys(*state.snapshot_version)[0];
    fold::Rules rules{SendingOf(layout, flow(), *events()), state.floor_key};
    fold::SnapshotPlace place;
    if (layout.has_history()) {
      rules.is_snapshot = true;
      rules.history_truncates = state.history_truncates;
      const bool may_have_later_events = is_late || state.has_feed_events;
      if (may_have_later_events || !state.snapshot_version) place.as_of = version;
      place.do_rows_tell = !may_have_later_events || layout.shape().untracked.empty();
    } else {
      state.floor_key = std::max(state.floor_key, key);
    }
    if (!is_late) state.snapshot_version = version;
    return {Reach::kDifferences, rules,
            [&layout, version](const fold::Rules& all_rules, const SliceInput& slice) {
              const BatchPtr& events = slice.records;
              const ArrayPtr sequence = Take(version, std::vector<int32_t>(events->num_rows()));
              return fold::Fold(
                  layout, all_rules, slice.stored,
                  {Conform(events, layout.shape().kept), sequence, nullptr, events->columns().back()});
            },
            [&layout, sending = rules.sending, place](const BatchPtr& records, const BatchPtr& rows,
                                                      fold::Counts& counts) {
              return Differences(layout, sending, place, records, rows, counts);
            },
            layout.has_history() && is_late};
  }

  bool Finish(PreparedWrite& write) const override {
    CheckDeletions(write, write.counts);
    if (version_.may_be_late) write.counts.tied_events = 0;
    if (write.counts.changed_rows() == 0 && version_.is_disposable) return false;
    if (CdcState& cdc = *write.manifest.cdc; cdc.stored_as != fold::StoredAs::kScd1) {
      AddSeen(*write.context().storage, write.state_folder(),
              {ToIpcText(Conform(version_.value, cdc.sequence_type))}, cdc.snapshot_versions);
    }
    return true;
  }

 private:
  // Returns the differences as events: the kept columns, and a last one that tells the deletes.
  static BatchPtr Differences(const fold::Layout& layout, const fold::Sending& sending,
                              const fold::SnapshotPlace& place, const BatchPtr& records, const BatchPtr& rows,
                              fold::Counts& counts) {
    const fold::SnapshotDifference difference = fold::CompareSnapshot(
        layout, sending, rows, records, records->GetColumnByName(std::string(kIsSkippedColumn)), place);
    const int64_t events = difference.kept->num_rows();
    counts.snapshot_rows += records->num_rows();
    counts.live_keys += difference.live_keys;
    counts.missing_keys += events - difference.upserts;
    const auto is_delete = std::make_shared<arrow::BooleanArray>(
        events, BitmapWhere(events, [&](int64_t row) { return row >= difference.upserts; }));
    return Unwrap(difference.kept->AddColumn(layout.kept_count(), std::string(kIsDeleteColumn), is_delete));
  }

  const SnapshotVersion version_;
};

}  // namespace

std::unique_ptr<CdcBatch> MakeSnapshotBatch(const CdcFlow& flow, const SchemaPtr& events,
                                            SnapshotVersion version) {
  return std::make_unique<SnapshotBatch>(flow, events, std::move(version));
}

ArrayPtr LastSnapshotVersion(const TableState& table) {
  return table.manifest().cdc ? table.manifest().cdc->whole.snapshot_version : nullptr;
}

std::string SnapshotSortKey(const TableState& table, const ArrayPtr& version) {
  return std::string(fold::SortKeys(*InSequenceType(table, version))[0]);
}

bool IsNewSnapshot(const TableState& table, const ArrayPtr& version) {
  const ArrayPtr last = LastSnapshotVersion(table);
  return !last || fold::SortKeys(*last)[0] < SnapshotSortKey(table, version);
}

bool TakesSnapshot(const TableState& table, const SnapshotVersion& version) {
  if (IsNewSnapshot(table, version.value)) return true;
  return version.may_be_late &&
         SnapshotSortKey(table, version.value) >= table.manifest().cdc->whole.floor_key;
}

SchemaPtr EventsOfSnapshot(const TableState& table, const arrow::Schema& rows,
                           const SnapshotVersion& version) {
  return WithSequence(rows, InSequenceType(table, version.value));
}

WriteChain PrepareSnapshot(const TableState& table, const CdcFlow& flow, const Stream& rows,
                           const SnapshotVersion& version, PartExecutor& executor) {
  if (!TakesSnapshot(table, version)) return {table, PreparedWrite(table, "MERGE")};
  const ArrayPtr value = InSequenceType(table, version.value);
  SnapshotBatch batch(flow, WithSequence(*rows.schema, value),
                      {value, version.is_disposable && LastSnapshotVersion(table), version.may_be_late});
  return PrepareCdcBatch(table, batch, rows, executor);
}

}  // namespace lakefold
