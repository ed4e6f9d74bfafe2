#pragma once

#include <string>
#include <vector>

#include "lakefold/connect/mysql/connection.h"

namespace lakefold::mysql {

// Returns the statements, and the lines of the server's configuration, that are needed before the log of
// these databases can be followed.
std::vector<std::string> MissingSetup(const Address& address, const std::vector<std::string>& databases);

}  // namespace lakefold::mysql
