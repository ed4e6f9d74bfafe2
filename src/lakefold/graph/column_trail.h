#pragma once

#include <functional>
#include <set>
#include <string>

#include "lakefold/graph/input.h"
#include "lakefold/sql/syntax/statement.h"

// Follows columns back by their names: through a query's aliases, its views, and the flows of the pipeline's
// tables that it reads. It needs no schema, so it works before any input is opened. In return it cannot tell
// which side of a join has a column, and follows both.
namespace lakefold {

// Holds names of columns or of fields, in lower case.
using NameSet = std::set<std::string>;

struct ColumnTrail {
  // Says whether to go on into the operands of an expression. If it is null, the trail goes into all.
  std::function<bool(const sql::Expr&)> enters;
  // Whether to go on past a column whose type a dataset declares.
  bool passes_declared_columns = true;
  // Whether to go on into the flows of the pipeline's tables.
  bool enters_tables = true;
  // This is called with each input at which the trail ends, and the names sought in it.
  std::function<void(const Input&, const NameSet&)> arrives;

  // Returns the names that an expression is made from. A null expression has none.
  NameSet NamesIn(const sql::ExprPtr& expr) const;
  // Follows columns of the result of `query`. Returns them with every other name that they had on the way.
  NameSet Follow(const LinkedQuery& query, const NameSet& columns) const;
};

// Returns those of `columns` to which the dataset's definition gives no type.
NameSet UndeclaredAmong(NameSet columns, const sql::CreateDataset& dataset);

NameSet KeyNames(const sql::AutoCdc& clauses);

}  // namespace lakefold
