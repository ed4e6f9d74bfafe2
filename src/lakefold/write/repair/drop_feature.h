#pragma once

#include "lakefold/table/prepared_write.h"

namespace lakefold {

// Prepares the commit that takes a feature out of the table's protocol, and rewrites the files that use it.
// The name may be in any letter case. It changes no row. Throws kCannotAlter if the table lacks the feature.
PreparedWrite PrepareDropFeature(const TableState& table, std::string_view name);

}  // namespace lakefold
