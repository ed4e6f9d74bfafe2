#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "lakefold/statements/status/status.h"

namespace lakefold::cli {

// Returns a state's name, such as "failing".
std::string_view HealthName(TableHealth health);
// Writes a size as in "12.5 MB".
std::string SizeText(int64_t bytes);

inline constexpr std::array<std::string_view, 6> kStatusHeads{"state",   "table", "last commit",
                                                              "waiting", "lag",   "quarantined"};
// Returns the texts that stand under kStatusHeads for a table, as of `now_us`.
std::array<std::string, kStatusHeads.size()> StatusCells(const TableStatus& table, int64_t now_us);
// Says what the table's last fault was and when, or nothing if it has had none.
std::string FaultText(const TableStatus& table, int64_t now_us);

// These two give all that `lakefold status` prints.
std::string StatusLines(const PipelineStatus& status);
std::string StatusJson(const PipelineStatus& status);

}  // namespace lakefold::cli
