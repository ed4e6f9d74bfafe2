// The messages of a database's log, as a real server has sent them.
#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/driver.h"

namespace lakefold::fuzz {

using Recording = std::vector<std::string>;

// Reads standard input, where each line is a message in hexadecimal and a zero byte ends each recording.
std::vector<Recording> ReadRecordings();

// Changes, cuts short or replaces a few of the messages.
Recording Damaged(Random& random, Recording messages);

}  // namespace lakefold::fuzz
