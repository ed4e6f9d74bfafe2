#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/target/table.h"

namespace lakefold::target {

// Gives the named columns of a table's rows, which may be none, and then an int64 id for each row.
using RowScanner = std::function<Stream(const std::vector<std::string>& columns)>;

// Runs a statement against the rows of a table with `schema`. The result has a row for each row that it
// touches: the id of the row removed, or NULL; whether there is a new row; and the new row's columns.
using Statement = std::function<Stream(const SchemaPtr& schema, const RowScanner& scan)>;

// Applies INSERT, UPDATE, DELETE or MERGE, as `operation` says, to a table that exists. `statement` runs in
// this writer's turn, and again if another engine commits first. Materialized views refuse.
fold::Counts EditRows(Table& table, std::string_view operation, const Statement& statement);

}  // namespace lakefold::target
