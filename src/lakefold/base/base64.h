#pragma once

#include <arrow/util/base64.h>

#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"

namespace lakefold {

inline std::string ToBase64(std::string_view bytes) { return arrow::util::base64_encode(bytes); }
inline std::string FromBase64(std::string_view text) { return Unwrap(arrow::util::base64_decode(text)); }

}  // namespace lakefold
