#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/formats/json/json_tape.h"

// This file describes how change events write their values, and converts those values to Arrow.
namespace lakefold {

// The enumerators' numbers are stored in streams' positions, so they must not change.
enum class Encoding : uint8_t {
  kPlain = 0,          // As in any JSON file; a number as a date is days since 1970.
  kBase64Decimal = 1,  // The unscaled value, in big-endian two's complement.
  kUndecidedDecimal = 2,
  kMillis = 3,  // These three count from 1970.
  kMicros = 4,
  kNanos = 5,
  kDays = 6,
  kMillisOfDay = 7,
  kMicrosOfDay = 8,
  kNanosOfDay = 9,
};

// A WireType says how events write a row, a column, or a part of a column.
struct WireType {
  std::string name;
  TypePtr type;  // The type that it is given unless the user declares another.
  Encoding encoding = Encoding::kPlain;
  std::optional<int> scale;     // The scale of a kBase64Decimal. If it is unset, the column's applies.
  std::vector<WireType> parts;  // A struct's fields, an array's item or a map's value.
  std::optional<std::string> default_text;  // The default of a field that cannot be NULL.
  bool has_defaults = false;                // Whether any of `parts` has such a default.
};

// Reads a schema of Kafka Connect's.
WireType ReadConnectSchema(const JsonNode& schema);

// Whether `value` is the `{scale, value}` by which Debezium sends a decimal that has no fixed scale.
bool IsVariableDecimal(const JsonNode& value);

// Returns what a value without a schema shows of its encoding, given that its column is declared as `type`.
std::optional<Encoding> GuessEncoding(const JsonNode& value, const arrow::DataType& type);

// Whether the value is a time with digits beyond microseconds.
bool HasNanoseconds(const JsonNode& value, const WireType& wire);

// Returns false, and leaves the builder unusable, if the value does not fit `type`. Only if `rounds` may a
// decimal lose digits.
[[nodiscard]] bool AppendWireValue(const JsonNode& value, const WireType& wire, const arrow::DataType& type,
                                   bool rounds, arrow::ArrayBuilder& builder);

}  // namespace lakefold
