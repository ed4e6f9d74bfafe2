#pragma once

#include "lakefold/statements/session.h"

namespace lakefold::cli {

// Reads statements at the terminal and runs them, until the user leaves. A failure ends only its statement.
void RunPrompt(Workspace& workspace, ScriptState& state, const StatementOutput& output);

}  // namespace lakefold::cli
