#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/changes/change_builder.h"
#include "lakefold/formats/errors.h"

namespace lakefold {

struct WireCell {
  enum class Kind { kNull, kText, kNotSent };
  Kind kind = Kind::kNull;
  std::string_view text;
  bool operator==(const WireCell&) const = default;
};

// These are the fields of the column `_position`.
struct ChangePosition {
  int64_t place = 0;    // The place of the transaction's commit, or where a copy stands.
  int64_t ordinal = 0;  // The change's number in its transaction, from 1. It is 0 in a copy.
  bool new_key = false;
  int64_t changed_at_us = 0;
};

// Describes the rows of a database's table, whose values come as text.
struct RowLayout {
  struct Cell {
    std::string name;
    TypePtr type;
    bool is_key = false;
  };

  // Returns the table's columns, and then those of base/decoded_changes.h.
  SchemaPtr Schema() const;

  std::string table;
  std::vector<Cell> columns;
  std::string place_field;  // The name of the first field of `_position`.
  // Appends a value to a builder of its type, or returns false if it does not fit.
  bool (*append)(std::string_view text, const arrow::DataType& type, arrow::ArrayBuilder& builder) = nullptr;
  std::string (*describe_place)(const ChangePosition& position) = nullptr;
};

// Collects a table's changes as batches.
class LoggedRows {
 public:
  explicit LoggedRows(RowLayout layout) : layout_(std::move(layout)), builder_(layout_.Schema()) {}

  const RowLayout& layout() const { return layout_; }

  // From now on, a value that its type cannot hold counts as not sent, unless it is a key's.
  void PassOverMisfits() { passes_misfits_ = true; }

  // `cells` has one cell for each column. Throws kMalformedRecord for a value that its type cannot hold.
  void Add(std::string_view op, std::span<const WireCell> cells, const ChangePosition& position);
  bool is_full() const { return builder_.is_full(); }
  BatchPtr Flush() { return builder_.Flush(); }

 private:
  Error Misfit(size_t column, std::span<const WireCell> cells, const ChangePosition& position) const;

  const RowLayout layout_;
  ChangeBuilder builder_;
  bool passes_misfits_ = false;
};

}  // namespace lakefold
