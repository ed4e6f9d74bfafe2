#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "lakefold/delta/protocol/actions.h"

namespace lakefold::delta {

// Adds `wanted` to `properties`. Those that Delta defines are checked and get their proper spelling.
void SetProperties(const StringMap& wanted, StringMap& properties);

// Returns the table feature that a boolean property needs, or empty text if it needs none.
std::string_view FeatureOfProperty(std::string_view key);

// Returns the key under which a table stores the property.
std::string StoredKey(const std::string& key);

// Returns the boolean property that switches a feature on, or empty text if there is none.
std::string_view PropertyOfFeature(std::string_view feature);

// Returns the table features needed by those of `properties` that are true.
std::set<std::string> FeaturesOfProperties(const StringMap& properties);

// Parses text such as "interval 1 week" or "2 days 12 hours".
std::optional<int64_t> ParseIntervalMs(std::string_view text);

}  // namespace lakefold::delta
