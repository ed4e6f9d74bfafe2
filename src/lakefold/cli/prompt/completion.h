#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lakefold/catalog/workspace.h"

namespace lakefold::cli {

// Returns the names of tables and columns that start with `word`, or else such keywords. The columns are
// those of the tables that `statement` names so far, or of all if it names none.
std::vector<std::string> Completions(const Workspace& workspace, const Namespace& names,
                                     std::string_view word, std::string_view statement);

}  // namespace lakefold::cli
