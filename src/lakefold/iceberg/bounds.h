#pragma once

#include <map>
#include <span>
#include <string>

#include "lakefold/iceberg/columns.h"

namespace lakefold::iceberg {

// What readers may know of a file without opening it, by the ids of columns. Bounds are in Iceberg's binary
// form.
struct FileBounds {
  std::map<int, int64_t> null_counts;
  std::map<int, std::string> lower;
  std::map<int, std::string> upper;
};

// Translates a Delta file's `stats`. A wrong bound would lose rows, so it gives only those of whole numbers,
// dates, times and text, whose meaning is certain whoever wrote them.
FileBounds BoundsOf(const std::string& stats, std::span<const PlainColumn> columns);

}  // namespace lakefold::iceberg
