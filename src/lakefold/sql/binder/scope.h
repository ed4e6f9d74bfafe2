#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/sql/binder/relation.h"
#include "lakefold/sql/functions/function.h"

namespace lakefold::sql {

// Resolves expressions against the columns of one relation, and then against those of the queries around it.
class Scope {
 public:
  // Says which is meant when a column and an alias of the select list have the same name.
  enum class Prefer { kColumn, kAlias, kGroupedColumn };

  struct Alias {
    Typed value;
    bool is_volatile = false;
  };

  Scope(const Environment& environment, const Columns& columns)
      : environment_(environment), columns_(columns) {}

  Typed Bind(const Expr& expr);
  Typed BindCondition(const Expr& expr);
  // With `earliest => true`, the expression's query finds where the history begins, unless `begin` gives
  // that.
  Typed BindAsOf(const Expr& expr, const std::optional<Typed>& begin = {});
  // Returns the SQL of a WHERE or an ON, in which DuckDB can still see join keys and simple filters.
  // If the filter is applied to the rows of one `scan`, that is told which rows it need not read.
  std::string BindFilter(const Expr& expr, bool is_join = false, std::optional<size_t> scan = std::nullopt);
  // Like Bind, but also accepts a star, which expands to several values.
  Typeds BindExpanded(const Expr& expr);
  // Binds the call of a generator such as `explode`, and returns the array of structs that become its rows.
  Typed BindGenerator(const Expr& call);
  // Returns the SQL of a sort key, as in `c1 ASC NULLS FIRST`.
  std::string SortSql(const Typed& value, const SortKey& key);
  // Evaluates `expr` as a constant of `type`. If it is none, the error calls it `what`.
  Value BindConstant(const Expr& expr, const Type& type, std::string_view what);
  // Throws if a column was used outside the aggregates and the grouping's `keys`.
  void CheckGrouped() const;

  std::vector<Alias> aliases;
  Prefer prefer = Prefer::kColumn;
  bool allows_aggregates = false;
  bool allows_windows = false;
  const std::vector<NamedWindow>* named_windows = nullptr;
  Typeds keys;                   // The keys of GROUP BY.
  std::string aggregate_filter;  // A condition in DuckDB's SQL that every aggregate gets as a FILTER.

  std::optional<Span> first_window;
  std::set<std::string> used_columns;
  Typeds ungrouped;  // The columns used so far outside aggregates and `keys`.

 private:
  class Site;

  Program& program() const { return *environment_.program; }
  void ForgiveIfKey(const Typed& value, size_t ungrouped_before);

  // expression.cc
  std::optional<Typed> AsGroupingKey(const Expr& expr);
  Typed BindNode(const Expr& expr);
  Typed BindLiteral(const Expr& expr);
  Typed BindCast(const Expr& expr);
  Typed BindCase(const Expr& expr);
  Typed BindJsonPath(const Expr& expr);
  void CheckSubqueryAllowed(const Span& span) const;
  Relation BindInnerQuery(const Expr& expr);
  Typed BindSubquery(const Expr& expr);

  // as_of.cc
  Typed HasCome(const Typed& bound, const Typed& value);

  // call.cc
  Typed BindCall(const Expr& expr, bool generates = false);
  Typed Invoke(std::string name, const Span& span, Typeds args);
  void CheckPlace(const Expr& expr, Role role, bool generates) const;

  // names.cc
  Typed BindColumn(const Name& name);
  std::optional<Typed> Find(const Name& name);
  std::optional<Typed> FindColumn(const Name& name);
  std::optional<Typed> FindAlias(const Name& name);
  Typed Descend(Typed value, const Name& name, size_t first_part, size_t ungrouped_before);
  Typed BindField(const Typed& value, const std::string& field, const Span& span);
  Typeds BindStar(const Expr& star);
  void Except(Typeds& values, const Name& name, size_t part);
  Typed Use(const Column& column, const Span& span);

  Environment environment_;
  const Columns& columns_;
  Typeds lambda_parameters_;
  int lambda_depth_ = 0;
  bool in_aggregate_ = false;
};

bool IsQualifiedBy(const Column& column, std::span<const std::string> qualifier);
// If `expr` is an integer in GROUP BY or ORDER BY, returns the 0-based position that it stands for.
std::optional<size_t> OrdinalOf(const Expr& expr, size_t count);
// Makes the error for a name that is none of `candidates`, and suggests the likeliest of them.
Error UnknownName(std::string_view kind, const Name& name, const std::vector<std::string>& candidates);
// Returns Spark's name for the result of a function or an operator.
std::string DefaultName(const Expr& expr, const Typeds& args);
// Returns the direction of a sort key as SQL, as in " ASC NULLS FIRST".
std::string DirectionOf(const SortKey& key);
bool IsGenerator(const Expr& expr);
bool HasAggregate(const Expr& expr);

}  // namespace lakefold::sql
