#pragma once

#include <memory>
#include <string>

#include "lakefold/base/io/context.h"
#include "lakefold/connect/source.h"

namespace lakefold::postgres {

// Streams a table: first a copy, which stands at a place in the log, and then the log from exactly there. If
// rows get values that the log lacks, the log is read up to a new snapshot, and the table is copied again.
std::unique_ptr<Source> OpenTableChanges(const Context& context, const std::string& name,
                                         OptionReader& options, const StreamStart& start);

}  // namespace lakefold::postgres
