#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/catalog/report.h"

namespace lakefold::cli {

inline double Seconds(int64_t microseconds) { return static_cast<double>(microseconds) / 1e6; }

// Returns the name under which a kind is shown, such as "SCD 2".
std::string_view KindName(UpdateKind kind);

// Says on one line what happened to a table and why. The table's name is padded to `name_width`.
std::string TableLine(const TableReport& report, size_t name_width);

// Returns the summary's last line, which counts the tables by outcome.
std::string TallyLine(const std::vector<TableReport>& reports, int64_t elapsed_us);

// Lists each table with its kind and what it reads, in the order of a run.
std::string GraphLines(const std::vector<TableReport>& reports, size_t name_width);

// Returns the summary of a run as one JSON object on one line.
std::string SummaryJson(const std::string& pipeline, const std::vector<TableReport>& reports,
                        const std::vector<Error>& warnings, int64_t elapsed_us);

// Returns the JSON summary of a run that failed before it came to any table.
std::string FailureJson(const Error& error);

}  // namespace lakefold::cli
