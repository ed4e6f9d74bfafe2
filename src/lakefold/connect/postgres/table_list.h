#pragma once

#include <string>
#include <vector>

#include "lakefold/connect/database/database.h"
#include "lakefold/connect/postgres/connection.h"

namespace lakefold::postgres {

// Returns the tables that users have made, without partitions, in the order of their names.
std::vector<SourceTable> ListUsersTables(Connection& session);

// `name` is written as in PostgreSQL's SQL. Throws kPathNotFound.
SourceTable FindSourceTable(Connection& session, const std::string& name);

}  // namespace lakefold::postgres
