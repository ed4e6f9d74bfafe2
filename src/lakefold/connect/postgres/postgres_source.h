#pragma once

#include "lakefold/connect/function_call.h"

// read_postgres reads a PostgreSQL table, and as a stream its changes, as base/decoded_changes.h describes.
namespace lakefold {

std::string PostgresLabel(const FunctionCall& call);

// A stream's first batch is a copy of the table, and the later ones are whole transactions from the log.
// Outside a stream there is only the copy, in which the decoded columns are hidden.
std::unique_ptr<Source> OpenPostgres(const Context& context, const FunctionCall& call,
                                     const std::optional<StreamStart>& start);

// Returns a text that is the same for calls that connect to one database alike. It may hold a password.
std::string DescribePostgresServer(const FunctionCall& call);

struct SlotPlace {
  std::string slot;
  uint64_t lsn = 0;
};

// Returns where a stream stands on its replication slot, or nothing for another kind of position.
std::optional<SlotPlace> PostgresPlace(const Position& position);

// Whether the slot of `position` has format 1's name for `stream`: a table's path, a flow and a source's key.
bool IsPostgresSlotOf(const Position& position, const std::string& stream);

}  // namespace lakefold
