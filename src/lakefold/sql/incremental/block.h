#pragma once

#include <optional>

#include "lakefold/sql/incremental/leaves.h"

// Questions about a block: one SELECT or pipe step in normal form, apart from what is in its FROM.
namespace lakefold::sql::incremental {

bool IsWindowed(const Expr& call);
bool IsAggregateCall(const Expr& expr);
bool IsGrouped(const Query& block);
// The calls of aggregate and window functions that make its rows.
Exprs CallsOverRows(const Query& block);
bool HasWindows(const Query& block);
// Whether its FROM is a table of partial sums, which has this name.
inline constexpr std::string_view kSumsName = "__lakefold_sums";
bool ReadsSums(const Query& block);
// Whether each of its rows comes from one row of its FROM.
bool IsRowWise(const Query& block);

// `expr`, or if that is only an alias of the block's, the aliased item.
ExprPtr OverFrom(const Query& block, const ExprPtr& expr, const Leaves& leaves);
// Whether two expressions over `from` are the same but for how their columns are spelt.
bool AreSame(const Expr& a, const Expr& b, const FromPtr& from, const Leaves& leaves);

// Of a block that is not row-wise, expressions over its FROM that cut it into parts which do not affect each
// other: keys of its grouping, or those by which all its windows are partitioned. There may be none.
Exprs PartitionKeys(const Query& block, const Leaves& leaves);

// The position of the column in which `block` passes on the value of `expr`, an expression over its FROM.
std::optional<size_t> PositionOf(const Query& block, const ExprPtr& expr, const Leaves& leaves);

// The block, made so that it gives the same rows whenever its FROM has the same rows, in whatever order.
// A window whose result would depend on the order of ties then fails on meeting any. Throws kNotIncremental
// if it cannot be made so, as with first() or a sum of doubles.
Query Repeatable(Query block, const Leaves& leaves);

}  // namespace lakefold::sql::incremental
