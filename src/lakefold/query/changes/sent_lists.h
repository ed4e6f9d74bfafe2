#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"

namespace lakefold {

// The column `_sent` of decoded changes, held as its few distinct lists and an index for each row.
struct SentLists {
  static constexpr int32_t kWholeRow = -1;

  // Returns the position of `_sent` in `schema`, or else of the rider that stands in for it, if it has
  // either.
  static std::optional<int> Find(const arrow::Schema& schema);
  // Returns nothing if every row of `batch` sends all its columns.
  static std::optional<SentLists> Of(const arrow::RecordBatch& batch);

  // Lists `name` in each row where `cells`, its column, has a value.
  void ListValues(const std::string& name, const arrow::Array& cells);
  // Returns `cells`, but with NULL in the rows whose list is at one of these `positions`.
  ArrayPtr Cleared(const ArrayPtr& cells, const std::set<int32_t>& positions) const;
  // Returns `batch` with these lists as its `_sent`.
  BatchPtr In(const BatchPtr& batch) const;

  std::vector<std::vector<std::string>> lists;
  std::vector<int32_t> of_row;  // A position in `lists`, or kWholeRow.
};

}  // namespace lakefold
