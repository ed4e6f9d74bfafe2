#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"

// Decoded changes say what they are in two forms. A table has the columns `_op` and `_sent`, and a query has
// the riders of sql/plan/change_state.h. These functions turn one form into the other.
namespace lakefold {

// Whether rows with these columns are a database's changes, and not a target's rows that have kept such
// columns.
bool HoldsChanges(const arrow::Schema& schema);
bool HasRiders(const arrow::Schema& schema);

SchemaPtr SchemaWithRiders(const SchemaPtr& schema);
SchemaPtr SchemaWithoutRiders(const SchemaPtr& schema);

// Describes the input whose rows get riders.
struct RiderSource {
  int32_t number = 0;
  bool is_filtered = false;  // Whether an earlier filter may have judged its rows.
  std::string feed;          // This is added to each table's name, if several feeds must be told apart.
};

// Gives `changes` riders, or adapts those that it has. It needs its columns `_op`, `_sent` and `_table`, if
// it has them. The end of a snapshot shows as a delete in `_op`, so that a query treats the two alike.
BatchPtr WithRiders(const BatchPtr& changes, const RiderSource& source);

// Writes what the riders say into `_op` and `_sent`, and takes the riders away.
BatchPtr WithoutRiders(const BatchPtr& changes);

// Returns the state rider of each row.
std::span<const int32_t> StatesOf(const arrow::RecordBatch& changes);

// Whether a change with this state applies only to a row that is there.
bool IsConditional(int32_t state);

// Makes these columns NULL in the rows whose state has any of the `bits`.
BatchPtr Blanked(const BatchPtr& changes, std::span<const int> columns, int32_t bits);

// Sets `_op` to 'delete' in the rows that have departed.
BatchPtr WithDeparturesAsDeletes(const BatchPtr& changes);

}  // namespace lakefold
