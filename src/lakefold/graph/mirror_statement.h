#pragma once

#include <string>
#include <vector>

#include "lakefold/graph/followed_table.h"

namespace lakefold {

// Throws for a clause that a mirror does not take.
MirrorDefinition DefineMirror(const sql::CreateDataset& syntax, const Namespace& names);

// Returns the definition of the streaming table that the statement stands for, for one of its tables.
sql::CreateDataset DefineMirroredTable(const sql::CreateDataset& syntax, const MirrorDefinition& mirror,
                                       const FollowedTable& table);

// Whether the query is `SELECT *` of one table or function, and no more.
bool IsPlainRead(const sql::Query& query);

// Writes text as a string of Spark SQL.
std::string SqlString(std::string_view text);

}  // namespace lakefold
