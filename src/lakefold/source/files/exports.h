#pragma once

#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/source/files/listing.h"

namespace lakefold::source {

// The files whose paths carry one date, time or number.
struct Export {
  ArrayPtr version;
  std::vector<InputFile> files;
};

// Oldest first. The versions are all dates, all timestamps or all numbers. Throws if a path gives none.
std::vector<Export> GroupExports(const Listing& listing);

}  // namespace lakefold::source
