#pragma once

#include <functional>
#include <string_view>

#include "lakefold/base/stream.h"

namespace lakefold::cli {

enum class OutputFormat { kTable, kJson, kCsv, kArrow };

// Writes `rows` to standard output as they are read.
void PrintRows(const Stream& rows, OutputFormat format);

// Gives `write` the text of `rows` as CSV or as lines of JSON, a piece at a time.
void WriteRowsAsText(const Stream& rows, OutputFormat format,
                     const std::function<void(std::string_view)>& write);

}  // namespace lakefold::cli
