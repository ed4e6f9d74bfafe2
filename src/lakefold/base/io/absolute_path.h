#pragma once

#include <filesystem>
#include <string>

namespace lakefold {

// Returns `path` in a form that means the same in any working folder. A URL is returned as it is.
inline std::string AbsolutePath(const std::string& path) {
  return path.find("://") == std::string::npos ? std::filesystem::absolute(path).string() : path;
}

}  // namespace lakefold
