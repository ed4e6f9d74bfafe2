#pragma once

#include "lakefold/source/table_functions.h"

// read_postgres: a table of PostgreSQL, and as a stream its changes, with the columns of
// base/decoded_changes.h.
namespace lakefold::source {

std::string PostgresLabel(const FunctionCall& call);

// A stream's first batch is a copy of the table, and the later ones are whole transactions from the log.
// Outside a stream there is only the copy, in which the decoded columns are hidden.
std::unique_ptr<Source> OpenPostgres(const Context& context, const FunctionCall& call,
                                     const std::optional<Position>& position);

}  // namespace lakefold::source
