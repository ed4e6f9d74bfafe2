#pragma once

#include <string>

#include "lakefold/base/stream.h"
#include "lakefold/catalog/workspace.h"

namespace lakefold::cli {

// Writes `rows` to a file on this machine, as Parquet, CSV or lines of JSON, as its ending says. The file
// appears whole or not at all, and replaces any of that name. A path inside the warehouse is refused.
void WriteResultFile(const Workspace& workspace, const std::string& path, const Stream& rows);

}  // namespace lakefold::cli
