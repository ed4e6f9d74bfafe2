#pragma once

#include "lakefold/cli/arguments.h"

namespace lakefold::cli {

// Does what the arguments ask for. A failure is printed, not thrown.
ExitStatus RunCommand(const Arguments& arguments);

}  // namespace lakefold::cli
