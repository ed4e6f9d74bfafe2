#pragma once

#include <span>

#include "lakefold/base/arrow.h"
#include "lakefold/delta/pages/leaf_reader.h"

namespace lakefold::delta {

// Builds the Arrow column for `field` from its Parquet columns, in order. It takes the buffers of `leaves`.
ArrayPtr Assemble(const arrow::Field& field, std::span<LeafValues> leaves);

}  // namespace lakefold::delta
