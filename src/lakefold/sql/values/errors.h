#pragma once

#include "lakefold/base/error.h"

// An error has the name that Spark gives it, where Spark has the same error.
namespace lakefold::sql {

inline constexpr ErrorCode kSyntaxError{"PARSE_SYNTAX_ERROR"};
inline constexpr ErrorCode kUnboundParameter{"UNBOUND_PARAMETER"};
inline constexpr ErrorCode kUnresolvedColumn{"UNRESOLVED_COLUMN"};
inline constexpr ErrorCode kUnresolvedRoutine{"UNRESOLVED_ROUTINE"};
inline constexpr ErrorCode kAmbiguousReference{"AMBIGUOUS_REFERENCE"};
inline constexpr ErrorCode kTypeMismatch{"DATATYPE_MISMATCH"};
inline constexpr ErrorCode kWrongArgumentCount{"WRONG_NUM_ARGS"};
inline constexpr ErrorCode kMissingAggregation{"MISSING_AGGREGATION"};
inline constexpr ErrorCode kInvalidQuery{"INVALID_QUERY"};

inline constexpr ErrorCode kNotIncremental{"NOT_INCREMENTAL"};

// These errors are found while a query runs.
inline constexpr ErrorCode kCastInvalidInput{"CAST_INVALID_INPUT"};
inline constexpr ErrorCode kArithmeticOverflow{"ARITHMETIC_OVERFLOW"};
inline constexpr ErrorCode kDivideByZero{"DIVIDE_BY_ZERO"};
inline constexpr ErrorCode kInvalidArgument{"INVALID_PARAMETER_VALUE"};
inline constexpr ErrorCode kUserRaised{"USER_RAISED_EXCEPTION"};
inline constexpr ErrorCode kMultipleMatches{"MERGE_CARDINALITY_VIOLATION"};
inline constexpr ErrorCode kQueryFailed{"QUERY_FAILED"};

// An error has this note if the query would go on outside ANSI mode.
inline constexpr const char* kAnsiNote = "with the setting spark.sql.ansi.enabled = false, this is no error";

}  // namespace lakefold::sql
