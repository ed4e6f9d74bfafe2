#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lakefold/connect/source.h"
#include "lakefold/graph/followed_table.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// How a target differs from a new copy of its source.
struct TableDifference {
  int64_t wrong_rows = 0;  // The source's rows that the target lacks, or has with other values.
  int64_t extra_rows = 0;
  std::vector<std::string> examples;  // Each describes a key, or in a bag a row.
};

struct FollowingHooks {
  // It hears that the table has no changes between the end of the last batch, or else the stream's start, and
  // a later position.
  std::function<void(const std::optional<Position>& last, const Position& reached)> passed;
  // If it is set, a new copy is only compared with the target, and gives no batch.
  std::function<void(TableDifference)> compared;
};

// Fits the stream of a database's table to its target. Columns keep the target's wider types, those that the
// source has dropped are NULL, a bag's rows get ids, and a new copy gives only its differences. `table` is
// read at each batch.
std::unique_ptr<Source> FitToTarget(std::unique_ptr<Source> stream, const FollowedTable& followed,
                                    const TableState& table, FollowingHooks hooks);

}  // namespace lakefold
