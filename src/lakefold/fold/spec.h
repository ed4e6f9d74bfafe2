#pragma once

#include <string_view>

namespace lakefold::fold {

enum class StoredAs { kScd1, kScd2, kBitemporal };

inline constexpr std::string_view kStartAt = "__START_AT";
inline constexpr std::string_view kEndAt = "__END_AT";
inline constexpr std::string_view kSystemStartAt = "__SYSTEM_START_AT";
inline constexpr std::string_view kSystemEndAt = "__SYSTEM_END_AT";

}  // namespace lakefold::fold
