#pragma once

#include <string>
#include <string_view>

#include "lakefold/audit/key_history.h"
#include "lakefold/cli/report/html.h"
#include "lakefold/statements/overview.h"
#include "lakefold/statements/status/status.h"

// These are the parts of the page that `lakefold report` writes.
namespace lakefold::cli {

Html StyleSheet();

Html GraphPicture(const Overview& overview);

// Shows what `lakefold status` prints.
Html StatusTable(const PipelineStatus& status);

Html FlowsTable(const Overview& overview);
// Returns the worst status among the last runs of a table's flows, as a CSS class such as "failed".
std::string LastStatus(const GraphNode& table);
// Formats a time without its fraction of a second, as in "2026-01-31 08:00:00".
std::string ToTheSecond(int64_t time_us);

Html KeyTimeline(std::string_view table, const KeyHistory& history);

}  // namespace lakefold::cli
