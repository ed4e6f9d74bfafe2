#pragma once

#include <memory>
#include <string>

#include "lakefold/connect/source.h"

namespace lakefold::postgres {

// Streams a table whose changes the log cannot carry. Whenever its rows have changed, it gives a whole copy,
// which stands at the same place in the log as the other tables of the cut. The table is never published.
std::unique_ptr<Source> OpenComparedTable(const std::string& name, OptionReader& options,
                                          const StreamStart& start);

}  // namespace lakefold::postgres
