#pragma once

#include <string>
#include <string_view>

#include "lakefold/connect/mysql/binlog/event_bytes.h"
#include "lakefold/connect/mysql/binlog/table_map.h"

namespace lakefold::mysql {

// Reads one value of a row, and returns it as a query would give it. Text is still in its column's character
// set, and an ENUM or a SET is still the bytes of its number. The result points into the event or into
// `room`.
std::string_view ReadStoredValue(EventBytes& row, const StoredColumn& column, std::string& room);

// These append the text of values that MySQL's JSON can hold too.
void AppendStoredDecimal(EventBytes& bytes, uint64_t digits, uint64_t scale, std::string& text);
// A packed time has its microseconds in the lowest 24 bits.
void AppendPackedDateTime(int64_t packed, uint64_t scale, std::string& text);
void AppendPackedTime(int64_t packed, uint64_t scale, std::string& text);

}  // namespace lakefold::mysql
