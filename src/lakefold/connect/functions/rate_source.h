#pragma once

#include "lakefold/connect/function_call.h"

namespace lakefold {

// Opens read_rate(), Spark's stream for trials. It has `rowsPerSecond` numbered rows for each whole second
// since the flow first ran.
std::unique_ptr<Source> OpenRate(const Context& context, const FunctionCall& call,
                                 const std::optional<StreamStart>& start);

}  // namespace lakefold
