#pragma once

#include "lakefold/base/stream.h"

namespace lakefold::cli {

enum class Format { kTable, kJson, kCsv, kArrow };

// Writes `rows` to standard output as they are read.
void PrintRows(const Stream& rows, Format format);

}  // namespace lakefold::cli
