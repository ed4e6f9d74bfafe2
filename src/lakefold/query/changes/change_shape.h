#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/decoded_changes.h"
#include "lakefold/graph/column_trail.h"
#include "lakefold/sql/plan/lineage.h"

namespace lakefold {

// Says what a query has made of the decoded changes that it reads. All names are in lower case.
struct ChangeShape {
  struct Column {
    std::string name;
    NameSet inputs;       // The columns of the changes, and of the views between, that it is made from.
    bool is_copy = true;  // Whether it has the values of such a column, unchanged.
  };
  struct Filter {
    NameSet inputs;
    Span span;
  };

  // Describes an input, each of whose columns stands for itself.
  static ChangeShape OfInput(const arrow::Schema& schema, FeedFacts feed);

  // Adds one input of a query that has the columns `result`. `use` says how the query uses that input.
  void AddInput(const ChangeShape& input, const sql::TableUse& use, const arrow::Schema& result);
  // Gives the first columns these names.
  void Rename(const std::vector<std::string>& names);

  // Returns all that the columns with these names are made from.
  NameSet InputsOf(const NameSet& names) const;
  // Returns a filter that reads a cell other than `keys`. One that names `_op` counts only if `counts_op`.
  const Filter* FindFilterOnCells(const NameSet& keys, bool counts_op) const;

  bool has_changes() const { return !columns.empty(); }

  std::vector<Column> columns;  // There are none unless the query reads changes.
  std::vector<Filter> filters;  // The conditions that have dropped changes like any other rows.
  FeedFacts feed;               // It names the columns of the result.
};

}  // namespace lakefold
