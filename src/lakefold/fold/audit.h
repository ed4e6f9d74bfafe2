#pragma once

#include <cstdint>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/fold/fold.h"

namespace lakefold::fold {

struct Audit {
  int64_t restated_keys = 0;           // Their rows are not what their marks replay to, but could be.
  std::vector<Error> impossible_keys;  // No events give their rows, as when versions overlap. The first few.
};

// Replays every key of `stored`.
Audit AuditKeys(const Layout& layout, const Sets<BatchPtr>& stored);

}  // namespace lakefold::fold
