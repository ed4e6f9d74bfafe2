#pragma once

#include "lakefold/cli/arguments.h"
#include "lakefold/pipeline/workspace.h"

namespace lakefold::cli {

// `lakefold history`.
void PrintHistory(const pipeline::Workspace& workspace, const pipeline::Namespace& names,
                  const Arguments& arguments);

// `lakefold check`. Returns whether nothing is damaged.
bool CheckTables(const pipeline::Workspace& workspace, const pipeline::Namespace& names,
                 const Arguments& arguments);

}  // namespace lakefold::cli
