#pragma once

#include <cstdint>
#include <vector>

#include "lakefold/fold/fold.h"

namespace lakefold::fold {

// The events that a snapshot amounts to, less those that would change nothing.
struct SnapshotDifference {
  BatchPtr kept;  // The upserts, and then the rows to delete.
  int64_t upserts = 0;
  int64_t live_keys = 0;  // Before the snapshot.
};

// Compares one slice of a snapshot, as kept columns, with the target's `rows` in the same range of keys.
// Where `is_skipped`, which may be null, a row only says that its key is still there.
// Throws kDuplicateKey if two other rows share a key.
SnapshotDifference CompareSnapshot(const Layout& layout, const Sending& sending, const BatchPtr& rows,
                                   const BatchPtr& snapshot, const ArrayPtr& is_skipped);

}  // namespace lakefold::fold
