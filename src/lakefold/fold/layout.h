#pragma once

#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/fold/spec.h"

namespace lakefold::fold {

// A cell's path is a column's name, and then the names of struct fields within that column.
using CellPath = std::vector<std::string>;

// A cell is the unit that an upsert sends or leaves out: a column or a struct's field. A struct's own cell
// says only whether it is NULL. Arrays and maps are single cells.
struct Cell {
  CellPath path;
  int column = -1;  // Its position among the kept columns, or -1 if another writer has dropped it.
  int parent = -1;  // The cell of the enclosing struct, which has a lower number.
  int field = 0;    // Its position among the parent's fields.
  std::vector<int> children;
  bool tracked = false;
};

// Describes a target's columns and storage type, which are fixed for one batch.
struct Shape {
  StoredAs stored_as = StoredAs::kScd1;
  SchemaPtr kept;  // The kept columns: the target's, without its intervals and identity column.
  std::vector<std::string> keys;
  std::vector<std::string> untracked;
  TypePtr sequence_type;
  TypePtr system_sequence_type;  // Null unless bitemporal.
  // These cells keep the numbers by which stored events refer to them. New cells are numbered after them.
  std::vector<CellPath> numbered_cells;
  std::string identity;  // The identity column, which is not among the kept ones; or empty.
};

// A mark stands for a delete, an upsert, or a delete and then an upsert. These are its last columns.
enum MarkColumn {
  kDeletedAt,  // When the delete was committed; NULL without a delete.
  kCellCount,  // How many cells the target had when the upsert was stored; NULL without an upsert.
  kUnsent,     // A bitmap of the cells that the upsert left out; NULL for none.
  kFiltered,   // A number of the enum Filtered; NULL for kNo.
  kOrigin,     // NULL for kNoOrigin.
  kMarkColumnCount,
};

// Describes the columns of the three sets of records that make a target.
//   rows    what the table shows: the kept columns, then the intervals, then any identity column.
//   marks   one for each key and sequence value that still matters: the keys, the sequence values, and
//           then the columns of MarkColumn.
//   hidden  the values of upserts that no row shows: the kept columns, then the sequence values.
class Layout {
 public:
  explicit Layout(Shape shape);

  const Shape& shape() const { return shape_; }
  bool has_history() const { return shape_.stored_as != StoredAs::kScd1; }
  bool is_bitemporal() const { return shape_.stored_as == StoredAs::kBitemporal; }
  bool has_identity() const { return !shape_.identity.empty(); }
  int kept_count() const;
  const std::vector<Cell>& cells() const { return cells_; }
  // Returns the number of each kept column's cell.
  const std::vector<int>& column_cells() const { return column_cells_; }
  // Returns the keys' positions among the kept columns, which are also those in rows and hidden values.
  const std::vector<int>& key_columns() const { return key_columns_; }
  const std::vector<int>& mark_key_columns() const { return mark_key_columns_; }

  const SchemaPtr& rows() const { return rows_; }
  const SchemaPtr& marks() const { return marks_; }
  const SchemaPtr& hidden() const { return hidden_; }
  // Returns the schema of the change feed: the columns of rows(), and then _change_type.
  const SchemaPtr& changes() const { return changes_; }

 private:
  void NumberCells();
  void MakeSchemas();

  Shape shape_;
  std::vector<Cell> cells_;
  std::vector<int> column_cells_;
  std::vector<int> key_columns_;
  std::vector<int> mark_key_columns_;
  SchemaPtr rows_;
  SchemaPtr marks_;
  SchemaPtr hidden_;
  SchemaPtr changes_;
};

// Returns the interval columns of a target, in order.
arrow::FieldVector IntervalFields(StoredAs stored_as, const TypePtr& sequence,
                                  const TypePtr& system_sequence);

// Returns the type at `path` within `fields`, matching names in any letter case, or null if there is none.
TypePtr TypeAt(const arrow::FieldVector& fields, const CellPath& path);

}  // namespace lakefold::fold
