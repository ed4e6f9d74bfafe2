#pragma once

#include <string_view>

#include "lakefold/base/stream.h"
#include "lakefold/target/transaction.h"

namespace lakefold::target {

inline constexpr std::string_view kInsertChange = "insert";
inline constexpr std::string_view kDeleteChange = "delete";
inline constexpr std::string_view kPreimageChange = "update_preimage";
inline constexpr std::string_view kPostimageChange = "update_postimage";

// `schema` and then _change_type.
SchemaPtr WithChangeType(const SchemaPtr& schema);

// Adds `rows` to the commit's change feed, all as one type of change.
void WriteChangeFiles(Transaction& transaction, const Stream& rows, std::string_view change_type);

}  // namespace lakefold::target
