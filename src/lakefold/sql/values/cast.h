#pragma once

#include <optional>
#include <string>

#include "lakefold/sql/values/type.h"
#include "lakefold/sql/values/value.h"

// Spark's conversions, which are those of ANSI mode unless a comment says otherwise.
namespace lakefold::sql {

// Whether CAST is allowed between two types.
bool CanCast(const Type& from, const Type& to);
// Whether a value is converted unasked, as an argument or for storing.
bool CanCastImplicitly(const Type& from, const Type& to);
// Returns the type in which values of two types are compared or combined.
// Outside ANSI mode a string takes in a number or a time, and a float takes in an integer.
std::optional<Type> CommonType(const Type& a, const Type& b, bool is_ansi = true);
// Returns the decimal type that holds every value of a decimal or an integer type.
Type AsDecimal(const Type& type);

// Returns nothing if the value is malformed or does not fit. If `lenient`, such items of a nested
// value become NULL.
std::optional<Value> CastValue(const Value& value, const Type& from, const Type& to, bool lenient = false);
// Casts as CastValue() does, but throws kCastInvalidInput instead of returning nothing.
Value CastOrThrow(const Value& value, const Type& from, const Type& to);
// Casts as Spark does outside ANSI mode: an integer wraps, and any other value that does not fit is NULL.
Value CastWithoutAnsi(const Value& value, const Type& from, const Type& to);
// Returns the lowest bits of `number`, as many as an integer type has.
int64_t Wrapped(Int128 number, const Type& type);
// Casts a value to a string, and gives "null" for NULL.
std::string ToText(const Value& value, const Type& type);

}  // namespace lakefold::sql
