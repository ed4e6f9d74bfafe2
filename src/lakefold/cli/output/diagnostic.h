#pragma once

#include <string>
#include <string_view>

#include "lakefold/base/error.h"

namespace lakefold::cli {

enum class Severity { kError, kWarning };

// Returns an error as a message for WriteMessage(). People get its code and message, the line at fault with
// its text underlined, its notes and its help. For a program, or in a log of JSON, the result is an object on
// one line, with "time", "severity", "code", "message", and all that people would get as "text".
std::string RenderDiagnostic(const Error& error, Severity severity);

}  // namespace lakefold::cli
