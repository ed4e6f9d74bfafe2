#pragma once

#include <span>

#include "lakefold/fold/slice.h"

namespace lakefold::fold {

// Hands the identity numbers of a key's `stored` rows on to its new `rows`. A number goes to the row that now
// covers the old row's start, unless an earlier one has gone there; so in a split or a merge the earliest
// part keeps it. If nothing covers that start any more, it goes to the first row that starts within the old
// one.
void InheritNumbers(const Universe& universe, std::span<const StoredRow> stored, std::span<Version> rows);

}  // namespace lakefold::fold
