#pragma once

#include "lakefold/sql/functions/function.h"

// The table of built-in functions, in a part for each topic.
namespace lakefold::sql {

Functions AggregateFunctions();
Functions ArithmeticFunctions();
Functions ArrayFunctions();
Functions AvroFunctions();
Functions ConditionFunctions();
Functions DateFunctions();
Functions ExactSumAggregates();
Functions ExactSumFunctions();
Functions FormatFunctions();
Functions GeneratorFunctions();
Functions HashFunctions();
Functions JsonFunctions();
Functions LambdaFunctions();
Functions MapFunctions();
Functions MathFunctions();
Functions PatternFunctions();
Functions SessionFunctions();
Functions StringFunctions();
Functions WindowFunctions();

// This limits the elements or bytes that a function such as `sequence` or `repeat` makes from a count.
inline constexpr int64_t kMaxMadeSize = 10'000'000;
// Returns `size`, or 0 if it is negative. Throws if it is above kMaxMadeSize.
size_t CheckedSize(Int128 size);
// Makes the `try_` form of a function, which gives NULL where the function would fail.
template <Function::Apply kApply>
Value OrNull(Args args) {
  try {
    return kApply(args);
  } catch (const Error&) {
    return {};
  }
}
// Makes a map from its entries. Throws if a key is NULL or given twice.
Value MakeMap(ValueList entries);

// Translates size() for an array or a map. Outside ANSI mode, the size of NULL is -1.
Typed SizeOf(Call& call);

}  // namespace lakefold::sql
