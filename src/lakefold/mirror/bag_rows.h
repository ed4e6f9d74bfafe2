#pragma once

#include <functional>

#include "lakefold/mirror/target_rows.h"

namespace lakefold {

// A bag's rows are told apart only by kRowIdColumn. This gives each new row among `changes` an id from
// `first_id` on, and each delete that has none the id of some row with the same cells. If the changes
// `may_lack_ids`, it reads them twice, and reads the target if there is such a delete. Throws kDataLoss if
// there is no row to delete.
Stream WithRowIds(const std::function<Stream()>& changes, const TargetRows& target, int64_t first_id,
                  bool may_lack_ids);

}  // namespace lakefold
