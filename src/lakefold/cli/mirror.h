#pragma once

#include "lakefold/base/io/context.h"
#include "lakefold/catalog/workspace.h"
#include "lakefold/cli/arguments.h"
#include "lakefold/graph/project/project.h"

namespace lakefold::cli {

// Writes the project of `lakefold mirror` into the current folder, unless it is there already. A password in
// the URL goes into this process's environment, and into no file.
void WriteMirrorProject(const Context& context, const Arguments& arguments);

// Implements `lakefold verify`. Returns whether no table differs or has failed.
bool VerifyProject(Workspace& workspace, const Project& project, const Arguments& arguments);

}  // namespace lakefold::cli
