#pragma once

#include <array>
#include <string_view>

// What a decoded change source gives after the row's own columns, in this order.
namespace lakefold::decoded {

// A string: one of the three operations below.
inline constexpr std::string_view kOp = "_op";
// A struct that sorts in the order of the source's log. It ends with the fields kNewKey and kChangedAt.
inline constexpr std::string_view kPosition = "_position";
// An array of the names of the columns that were sent, or NULL for all.
inline constexpr std::string_view kSent = "_sent";
// A string: the name of the source's table.
inline constexpr std::string_view kTable = "_table";
inline constexpr std::array kColumns = {kOp, kPosition, kSent, kTable};

inline constexpr std::string_view kUpsert = "upsert";
inline constexpr std::string_view kDelete = "delete";
inline constexpr std::string_view kTruncate = "truncate";

// A boolean. A change of key is a delete and an upsert at otherwise equal positions. This is true for such an
// upsert if it has unsent cells, which are then those of the deleted key's row.
inline constexpr std::string_view kNewKey = "new_key";
// A timestamp: the source's time of the change.
inline constexpr std::string_view kChangedAt = "changed_at";

// The reader option that names key columns, with commas, besides those that the source declares.
inline constexpr std::string_view kKeysOption = "keys";

}  // namespace lakefold::decoded
