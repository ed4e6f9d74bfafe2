#pragma once

#include <map>
#include <string>

#include "lakefold/base/error.h"
#include "lakefold/catalog/errors.h"

namespace lakefold {

// Throws kUnsupportedSetting if Spark would give other rows with this setting than lakefold does. Settings
// that only tune Spark, or that only turn one of its errors into a result, pass.
void CheckSparkSetting(const std::string& key, const std::string& value, const Span& span = {});

// Returns the value of spark.sql.ansi.enabled among `settings`, or `otherwise` if they lack it.
bool IsAnsi(const std::map<std::string, std::string>& settings, bool otherwise = true);

}  // namespace lakefold
