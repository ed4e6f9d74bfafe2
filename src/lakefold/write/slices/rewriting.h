#pragma once

#include <functional>

#include "lakefold/table/prepared_write.h"

namespace lakefold {

using FileChoice = std::function<bool(const delta::AddFile&)>;

// Writes the live rows of the chosen data files anew. `former` says how to read them. Returns whether any was
// chosen.
bool RewriteFiles(PreparedWrite& write, const delta::TableConfig& former, const FileChoice& is_chosen);

// Gives the write another configuration, and new data files if that needs them.
void ReconfigureWithFiles(PreparedWrite& write, delta::TableConfig config);

// Prepares the commit that must come before rows of `schema` are written to a plain table, if that widens a
// column. It changes no row, so streams of the table pass over it.
WriteChain PrepareWidening(const TableState& table, StoredKind kind, const SchemaPtr& schema);

}  // namespace lakefold
