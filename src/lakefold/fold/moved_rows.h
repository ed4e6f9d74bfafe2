#pragma once

#include <cstdint>
#include <vector>

#include "lakefold/fold/fold.h"

namespace lakefold::fold {

// A change of key, as two positions among a batch's events.
struct Move {
  static constexpr int32_t kNoDelete = -1;

  int32_t deleted = kNoDelete;
  int32_t upsert = 0;
};

struct MovedRows {
  std::vector<int32_t> upserts;
  arrow::ArrayVector kept;  // For each of those, all of its row.
};

// Gives the upserts of `moves` their unsent cells from the rows that the deletes remove. `events` and
// `stored` have all that there is of both keys. It leaves out upserts that have been applied before, or no
// longer matter, and throws kUnknownMovedValues if any other has no such row.
MovedRows CompleteMoves(const Layout& layout, const Rules& rules, const Sets<BatchPtr>& stored,
                        const NewEvents& events, std::vector<Move> moves);

}  // namespace lakefold::fold
