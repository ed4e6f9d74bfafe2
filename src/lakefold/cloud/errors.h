#pragma once

#include "lakefold/base/error.h"

namespace lakefold::cloud {

inline constexpr ErrorCode kInvalidUrl{"INVALID_URL"};
inline constexpr ErrorCode kUnsafeStore{"UNSAFE_STORE"};

inline constexpr std::string_view kStoreHelp =
    "check the store's credentials and endpoint, or have a folder stand for it: --mount URL=./data";

}  // namespace lakefold::cloud
