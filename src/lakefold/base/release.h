#pragma once

#include <string>

namespace lakefold {

// As in "0.1.0".
std::string ReleaseVersion();

}  // namespace lakefold
