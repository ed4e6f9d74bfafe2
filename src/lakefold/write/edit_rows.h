#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/table/prepared_write.h"

namespace lakefold {

// Gives the named columns of a table's rows, which may be none, and then an int64 id for each row.
using RowScanner = std::function<Stream(const std::vector<std::string>& columns)>;

// Runs a statement against the rows of a table with `schema`. The result has a row for each row that it
// touches: the id of the row removed, or NULL; whether there is a new row; and the new row's columns.
using RowEditor = std::function<Stream(const SchemaPtr& schema, const RowScanner& scan)>;

// Returns the keys that a statement deletes by key alone, among the remembered keys that `read` gives. A key
// may come several times.
using KeySelector = std::function<Stream(const SchemaPtr& keys, const std::function<Stream()>& read)>;

// Prepares INSERT, UPDATE, DELETE or MERGE, as `operation` says, for a table that exists. Throws for a
// materialized view, except in an erasure. An AUTO CDC target also forgets the keys that `erased` selects,
// even those without rows.
WriteChain PrepareEdit(const TableState& table, std::string_view operation, const RowEditor& statement,
                       const KeySelector& erased);

// Prepares a flow's edit of its streaming table, which first takes the columns of `incoming` as for an
// append.
PreparedWrite PrepareEditOfFlow(const TableState& table, const SchemaPtr& incoming, const RowEditor& edit);

}  // namespace lakefold
