#pragma once

#include <vector>

#include "lakefold/fold/fold.h"
#include "lakefold/keyed/keyed_reader.h"

// An event of type 2 changes nothing before the last version that starts with a whole row, and nothing after
// the next such version. So a key with a long history is folded in *windows* around its new events, each from
// one such version to the end of another. A delete that is never stored stands for whatever ends a window.
namespace lakefold {

// Leaves in `addresses`, which has all records of one key, only those within the windows around `sequences`.
// Returns the marks that end the windows. They must follow the stored marks that the fold is given.
BatchPtr NarrowToNearVersions(const fold::Layout& layout, const fold::Sets<KeyedReader>& readers,
                              const ArrayPtr& sequences, fold::Sets<std::vector<RowAddress>>& addresses);

}  // namespace lakefold
