#pragma once

#include "lakefold/base/arrow.h"

namespace lakefold::delta {

// Returns a column of a data file in which each VARIANT of `wanted` is whole again. A writer may *shred* a
// variant: it then keeps some of its parts in typed columns, under `typed_value`. Throws kInvalidData if that
// is damaged.
ArrayPtr Unshredded(const ArrayPtr& stored, const TypePtr& wanted);

}  // namespace lakefold::delta
