#pragma once

#include "lakefold/base/arrow.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// Returns the table's declared columns, and throws unless they can take `incoming`. If it declares none,
// returns the columns of `incoming`.
arrow::FieldVector DeclaredColumns(const TableState& table, const arrow::FieldVector& incoming);

// Delta forbids void inside an array or a map, as in `array()`, so it becomes STRING there.
arrow::FieldVector WithTypedItems(arrow::FieldVector fields);

// Returns the columns of `table` once it takes `incoming`: stored ones stay, widened if need be, and new ones
// follow. A declared schema alone decides what is new or wider. Throws if a type changes otherwise.
arrow::FieldVector EvolveColumns(const TableState& table, const arrow::FieldVector& incoming);

// Throws kNotNullViolation if `rows` has a NULL, or no column, where `schema` says NOT NULL.
void CheckNotNull(const arrow::RecordBatch& rows, const arrow::Schema& schema, const std::string& table_name);

}  // namespace lakefold
