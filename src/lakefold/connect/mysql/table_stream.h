#pragma once

#include <memory>
#include <string>

#include "lakefold/base/io/context.h"
#include "lakefold/connect/source.h"

namespace lakefold::mysql {

// Streams a table: first a copy, which stands at a place in the binary log, and then the log from exactly
// there. If the table has been altered, it is described anew at a later place, up to which the log is read.
// If its rows have changed in ways that the log does not show, it is copied again there.
std::unique_ptr<Source> OpenTableStream(const Context& context, const std::string& name,
                                        OptionReader& options, const StreamStart& start);

}  // namespace lakefold::mysql
