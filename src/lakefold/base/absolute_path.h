#pragma once

#include <filesystem>
#include <string>

namespace lakefold {

// A path or a URL that means the same in any working folder.
inline std::string AbsolutePath(const std::string& path) {
  return path.find("://") == std::string::npos ? std::filesystem::absolute(path).string() : path;
}

}  // namespace lakefold
