#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakefold::sql {

std::string ToBase64(std::string_view bytes);
// As for MIME, bytes outside the alphabet are passed over.
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace lakefold::sql
