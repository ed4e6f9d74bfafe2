#pragma once

#include <string>
#include <string_view>

namespace lakefold::mysql {

// Appends a value of MySQL's binary JSON as text, exactly as the server writes that.
void AppendStoredJson(std::string_view stored, std::string& text);

}  // namespace lakefold::mysql
