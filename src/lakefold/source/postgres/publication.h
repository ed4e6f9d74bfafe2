#pragma once

#include <string>

#include "lakefold/source/postgres/table.h"

namespace lakefold::source::postgres {

// Throws kNotReplicable, saying what to change, unless the log can tell all changes of the table by its keys.
void CheckReplicable(Connection& connection, const Table& table);

// Identifies the table's place in a publication, and differs if it is taken out and put back. Empty if it has
// none. Throws kNotReplicable if the publication leaves out some of its changes.
std::string Membership(Connection& connection, const Table& table, const std::string& publication);

// Makes the publication if there is none. Adds the table to an existing one only if it is `ours`.
// Returns the membership.
std::string Publish(Connection& connection, const Table& table, const std::string& publication, bool ours);

}  // namespace lakefold::source::postgres
