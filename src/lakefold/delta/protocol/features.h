#pragma once

#include <set>
#include <string>
#include <string_view>

#include "lakefold/delta/protocol/actions.h"

// This is the one gate that decides which table features lakefold supports.
namespace lakefold::delta {

// A table with this feature has its newest commits in a catalog. It can be read through that, but not
// written.
inline constexpr const char* kCatalogManaged = "catalogManaged";

// These throw kUnsupportedFeature if the protocol needs something that lakefold lacks, and name it.
void CheckReaderFeatures(const Protocol& protocol);
void CheckWriterFeatures(const Protocol& protocol);

// Whether the protocol lists `feature` or implies it by its version.
bool HasFeature(const Protocol& protocol, std::string_view feature);

// Returns the lowest protocol that has `features` and every feature of `current`, which may be null.
Protocol WithFeatures(const Protocol* current, const std::set<std::string>& features);

// Returns the features that lakefold knows and that the protocol lists or implies.
std::set<std::string> FeaturesOf(const Protocol& protocol);

}  // namespace lakefold::delta
