#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lakefold/table/table.h"

// The table properties that lakefold reads, besides those of the Delta protocol.
namespace lakefold {

inline constexpr std::string_view kResetAllowed = "pipelines.reset.allowed";
inline constexpr std::string_view kTombstoneThreshold = "pipelines.cdc.tombstoneGCThresholdInSeconds";
inline constexpr std::string_view kMaxDeletedFraction = "lakefold.snapshot.maxDeletedFraction";
inline constexpr std::string_view kAllowFutureVersions = "lakefold.snapshot.allowFutureVersions";

inline constexpr std::string_view kOnBadEvent = "lakefold.onBadEvent";

using TableProperties = std::map<std::string, std::string>;

// Returns the key in its proper letter case. Throws kInvalidProperty if the value is not understood, or if
// the key is a misspelling of one of those above.
std::string CheckProperty(const std::string& key, const std::string& value);

// Each of these gives nothing if the property is not set, and throws as CheckProperty does.
std::optional<bool> FlagProperty(const TableProperties& properties, std::string_view key);
std::optional<double> MaxDeletedFraction(const TableProperties& properties);
// Returns how long a delete that ends no version is remembered. Without the property, that is for ever.
std::optional<int64_t> TombstoneThresholdUs(const TableProperties& properties);

// Whether kOnBadEvent says to set bad events aside, in the table's definition or else in the stored table.
bool QuarantinesBadEvents(const TableState& table);

// Whether the stored table has kResetAllowed with any value other than true.
bool IsProtected(const TableState& table);
// Throws if the table is protected. `action` says what may not happen to it, such as "dropped".
void RefuseIfProtected(const TableState& table, std::string_view action);
// Commits kResetAllowed alone to a table that exists, unless it has this value already.
void SetResetAllowed(Table& table, bool is_allowed);

}  // namespace lakefold
