#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"

namespace lakefold::pipeline {

// On one line. Bytes that are not UTF-8, as in a file's name, are replaced.
std::string JsonText(const nlohmann::json& json);

// A small table from an array of rows, each an array or an object. `columns` is as in `id INT, name STRING`,
// and a timestamp is given in microseconds.
BatchPtr RowsFromJson(std::string_view columns, const nlohmann::json& rows);

}  // namespace lakefold::pipeline
