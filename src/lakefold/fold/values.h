#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lakefold/fold/cell_sets.h"
#include "lakefold/fold/layout.h"
#include "lakefold/fold/order/sort_keys.h"

namespace lakefold::fold {

// Identifies the kept columns of one row. An id from 0 up is a row of the slice's input. An id below
// kNoValues is a patchwork, whose cells may each come from a different row of the input.
using ValuesId = int32_t;
inline constexpr ValuesId kNoValues = -1;

// Holds every row of values that one slice deals with. The fold compares and combines their ids, and copies
// no value until Gather.
class Values {
 public:
  // `input` must have the layout's kept columns.
  Values(const Layout& layout, BatchPtr input);

  CellSets& sets() { return sets_; }
  CellSet tracked() const { return tracked_; }
  void Track(CellSet cells) { tracked_ = cells; }
  // Has these cells count as equal in all rows, as if they were not there.
  void Overlook(CellSet cells) { overlooked_ = cells; }

  bool IsNull(ValuesId id, int cell) const;
  bool Equal(ValuesId a, ValuesId b, CellSet cells);
  bool CellsEqual(int cell, ValuesId a, ValuesId b);
  // Returns a row that has the cells in `sent` from `top`, and all other cells from `base`.
  ValuesId Overlay(ValuesId base, ValuesId top, CellSet sent);

  // Cuts `ids` into stretches, and returns their lengths. A row with a large cell is a stretch of its own.
  std::vector<size_t> Stretches(std::span<const ValuesId> ids) const;
  // Returns the kept columns of the rows `ids`. A single row with a large cell is not copied.
  arrow::ArrayVector Gather(std::span<const ValuesId> ids) const;

 private:
  struct CellColumn {
    ArrayPtr array;  // The cell's values, which are NULL wherever an enclosing struct is.
    const uint8_t* validity = nullptr;
    int64_t offset = 0;
    std::optional<SortKeys> encoded;  // Made when needed, for types whose bytes do not decide equality.
  };

  // Returns the row of the input from which `id` takes this cell, or -1 if the cell has no source.
  int32_t SourceOf(ValuesId id, int cell) const {
    return id >= kNoValues ? id : patchworks_[(kNoValues - 1 - id) * columns_.size() + cell];
  }

  bool IsLarge(ValuesId id) const;
  ArrayPtr GatherCell(int cell, std::span<const ValuesId> ids) const;

  const Layout& layout_;
  BatchPtr input_;
  std::vector<int32_t> large_rows_;  // The rows of `input_` that have a large cell, in ascending order.
  std::vector<CellColumn> columns_;
  std::vector<int32_t> patchworks_;
  CellSets sets_;
  CellSet tracked_;
  CellSet overlooked_ = kNoCells;
};

}  // namespace lakefold::fold
