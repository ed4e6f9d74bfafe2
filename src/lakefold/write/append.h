#pragma once

#include <cstdint>
#include <optional>

#include "lakefold/base/stream.h"
#include "lakefold/table/prepared_write.h"

namespace lakefold {

// Returns the schema that `table` has once it takes rows of `incoming`: new columns join and types widen.
// Throws if it cannot take them. Writes nothing.
SchemaPtr PlanAppend(const TableState& table, const SchemaPtr& incoming);

// Prepares a write that appends `rows`, matched by name and in order. It also creates the table or brings it
// in line with its definition. `kind` is kAppend for a flow, and kUnknown for a statement.
PreparedWrite PrepareAppend(const TableState& table, const Stream& rows, StoredKind kind);
// Does the same for a sink, which leaves the table to whoever keeps it.
PreparedWrite PrepareDelivery(const TableState& table, const Stream& rows);

}  // namespace lakefold
