#pragma once

#include <functional>
#include <vector>

#include "lakefold/mirror/target_rows.h"

namespace lakefold {

// Turns a new copy of a table into the changes that make its target equal to it. `copy` gives, at each call,
// a truncate and then all rows. `keys` are the places of the key columns; a bag has none. It keeps only
// digests, and reads both sides in several passes if those would not fit into `memory_bytes`.
Stream DifferenceOfCopy(std::function<Stream()> copy, TargetRows target, std::vector<int> keys,
                        int64_t memory_bytes);

}  // namespace lakefold
