#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lakefold/base/stream.h"
#include "lakefold/table/table_state.h"

// A table's *quarantine* has the events that would have failed their batch. Each is a row of its flow's
// stream, as it was read, in a file that the flow's progress names.
namespace lakefold {

// A file of the quarantine ends with these columns.
inline constexpr std::string_view kQuarantinePlaceColumn = "__lakefold_place";
arrow::FieldVector QuarantineNoteFields();

int64_t CountQuarantined(const TableState& table);

// Returns the rows of quarantine(): `__flow`, `__code`, `__reason`, `__place` and `__quarantined_at`, and
// then the columns of the events. A column whose type has changed beyond widening is text. The table must
// outlive the result.
Stream ScanQuarantine(const TableState& table);

}  // namespace lakefold
