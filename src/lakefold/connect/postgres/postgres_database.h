#pragma once

#include <memory>

#include "lakefold/base/io/context.h"
#include "lakefold/connect/database/database.h"
#include "lakefold/connect/function_call.h"

namespace lakefold {

std::unique_ptr<SourceDatabase> OpenPostgresDatabase(const Context& context, const FunctionCall& call);

}  // namespace lakefold
