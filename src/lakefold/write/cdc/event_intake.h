#pragma once

#include <optional>
#include <string>

#include "lakefold/base/stream.h"
#include "lakefold/fold/fold.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {

// What a batch's events hold that reaches beyond their own keys.
struct IntakeFindings {
  // Adds the findings from events that arrived after these. The order decides a tie between truncates.
  void Append(const IntakeFindings& later);

  arrow::ArrayVector truncates;  // The sequence values of the truncates.
  std::optional<fold::Truncate> newest_truncate;
  fold::Renewals renewals;
  bool moves_rows = false;  // Whether an event changes a row's key and leaves cells unsent.
};

// Prepares a flow's events for sorting, as they stream past: brings them to the target's columns and
// types, takes out the truncates and renewals, and counts missing sequence values.
class EventIntake {
 public:
  EventIntake(const fold::Layout& layout, const arrow::Schema& events, std::string table_name,
              int64_t first_arrival, IntakeFindings& findings);

  // The result must not outlive this object. At its end it throws if a sequence value was NULL.
  Stream Prepare(const Stream& events);
  // Splits a batch that Prepare() gave into the columns that the fold takes.
  fold::NewEvents Columns(const BatchPtr& prepared) const;

  // Returns the prepared events that change a row's key and leave cells unsent.
  BatchPtr upserts_of_new_keys() const { return Concatenate(schema_, upserts_of_new_keys_); }

 private:
  struct MissingValues {
    int64_t count = 0;
    std::string first_key;
  };

  BatchPtr PrepareBatch(const BatchPtr& events);
  void CountMissing(const BatchPtr& events, std::string_view column, MissingValues& missing) const;
  BatchPtr WithoutTruncates(const BatchPtr& events, const ArrayPtr& is_truncate, const ArrayPtr& renews);
  void NoteRenewal(const BatchPtr& events, int32_t row, Renews renews);
  void ThrowIfMissing() const;

  const fold::Layout& layout_;
  const std::string table_name_;
  SchemaPtr schema_;
  MissingValues missing_sequence_;
  MissingValues missing_system_sequence_;
  int64_t arrived_;
  IntakeFindings& findings_;
  std::vector<BatchPtr> upserts_of_new_keys_;
};

}  // namespace lakefold
