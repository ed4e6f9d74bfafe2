#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

template <typename T>
std::vector<T> Concatenated(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Records the condition in the lineage. In a left or right join it decides the values of the side that may
// lack a match; in other joins it is a filter.
void NoteCondition(Program& program, const Relation& left, JoinKind kind, const Relation& right,
                   const std::string& condition, const Span& span) {
  if (kind == JoinKind::kLeft || kind == JoinKind::kRight) {
    for (const Column& column : (kind == JoinKind::kLeft ? right : left).columns)
      program.plan().lineage.AddColumn(column.value.sql, condition);
  } else {
    NoteFilter(program, left.stream ? left : right, condition, span);
  }
}

// Joins changes to a lookup. Every change goes on, and the lack of a match is judged like a failed filter.
Relation JoinedChanges(Program& program, const Relation& changes, JoinKind kind, const Relation& lookup,
                       const std::string& condition, const Span& span) {
  const std::string guarded = GuardedJoinCondition(program, changes, condition);
  const Typed matches{.type = Kind::kBoolean, .sql = program.NewName(), .span = span};
  program.plan().lineage.AddColumn(matches.sql, condition);
  Relation rows{.columns = changes.columns, .order = changes.order, .stream = true, .riders = changes.riders};
  if (kind >= JoinKind::kSemi) {
    rows.sql =
        fmt::format("SELECT *, {} EXISTS (FROM ({}) WHERE {}) AS {} FROM ({})",
                    kind == JoinKind::kAnti ? "NOT" : "", lookup.sql, guarded, matches.sql, changes.sql);
  } else {
    rows.sql = fmt::format("FROM ({}) LEFT JOIN (SELECT *, true AS {} FROM ({})) ON {}", changes.sql,
                           matches.sql, lookup.sql, guarded);
    rows.order = Concatenated(changes.order, lookup.order);
    for (const Column& column : lookup.columns) program.plan().lineage.AddColumn(column.value.sql, condition);
  }
  if (kind == JoinKind::kInner || kind >= JoinKind::kSemi) Judge(program, rows, matches);
  return rows;
}

// DuckDB tries every pair of rows if a join other than an inner one has an intricate condition. As a
// subquery, the same condition becomes an inner join, which finds its keys by hashing.
std::string JoinSql(const std::string& left, JoinKind kind, const std::string& right,
                    const std::string& condition, bool is_intricate) {
  constexpr std::array<std::string_view, 6> kWords = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"};
  if (!is_intricate || kind == JoinKind::kInner || kind == JoinKind::kFull)
    return fmt::format("FROM ({}) {} JOIN ({}) ON {}", left, kWords[static_cast<size_t>(kind)], right,
                       condition);
  if (kind == JoinKind::kRight) return JoinSql(right, JoinKind::kLeft, left, condition, true);
  if (kind == JoinKind::kLeft)
    return fmt::format("FROM ({}) LEFT JOIN LATERAL (FROM ({}) WHERE {}) ON true", left, right, condition);
  return fmt::format("FROM ({}) WHERE {} EXISTS (FROM ({}) WHERE {})", left,
                     kind == JoinKind::kAnti ? "NOT" : "", right, condition);
}

// Joins two relations. The rows are ordered by the side that is a stream, and then by the other side.
Relation Joined(Program& program, const Relation& left, JoinKind kind, const Relation& right,
                const std::string& condition, const Span& span, bool is_intricate = false) {
  program.reorders = true;
  NoteCondition(program, left, kind, right, condition, span);
  if (left.riders || right.riders) {
    Relation rows =
        JoinedChanges(program, left.riders ? left : right, kind, left.riders ? right : left, condition, span);
    if (kind < JoinKind::kSemi) rows.columns = Concatenated(left.columns, right.columns);
    return rows;
  }
  const std::string sql = JoinSql(left.sql, kind, right.sql, condition, is_intricate);
  if (kind >= JoinKind::kSemi) return {sql, left.columns, left.order, left.stream};
  return {sql, Concatenated(left.columns, right.columns),
          right.stream ? Concatenated(right.order, left.order) : Concatenated(left.order, right.order),
          left.stream || right.stream};
}

void NoteJoinState(Program& program, const Relation& left, const From& join, const Relation& right) {
  if (left.stream) NoteState(program, right, "a join of two streams", join.span, true);
  const char* const name = "a join that depends on which rows a stream lacks";
  if (join.join == JoinKind::kRight || join.join == JoinKind::kFull)
    NoteState(program, left, name, join.span);
  if (join.join != JoinKind::kInner && join.join != JoinKind::kRight)
    NoteState(program, right, name, join.span, join.join == JoinKind::kSemi);
}

std::vector<Identifier> SharedNames(const Relation& left, const Relation& right, const Span& span) {
  std::vector<Identifier> names;
  const Typeds others = right.Values();
  for (const Typed& value : left.Values()) {
    if (std::ranges::any_of(others,
                            [&](const Typed& other) { return EqualsIgnoreCase(other.name, value.name); }))
      names.push_back({value.name, span});
  }
  return names;
}

// Joins with USING. The shared columns come first, once; each side's own can still be named by its qualifier.
Relation JoinUsing(Program& program, const Relation& left, JoinKind kind, const Relation& right,
                   const std::vector<Identifier>& names) {
  std::vector<std::pair<Typed, Typed>> pairs;
  std::vector<std::string> equalities = {"true"};
  for (const auto& [name, span] : names) {
    const auto& [first, second] =
        pairs.emplace_back(Scope({&program}, left.columns).Bind(*ColumnExpr(name, span)),
                           Scope({&program}, right.columns).Bind(*ColumnExpr(name, span)));
    const Type type = program.ComparedType(first, second, "the columns of USING");
    equalities.push_back(program.Orderable(program.Cast(first, type)).sql + " = " +
                         program.Orderable(program.Cast(second, type)).sql);
  }
  Relation rows = Joined(program, left, kind, right, Join(equalities, " AND "),
                         names.empty() ? Span() : names.front().span);
  Columns shared;
  for (const auto& [first, second] : pairs) {
    const Typed& kept = kind == JoinKind::kRight ? second : first;
    Column column =
        *std::ranges::find_if(rows.columns, [&](const Column& c) { return c.value.sql == kept.sql; });
    if (kind == JoinKind::kFull) {
      const Type type = program.UnifiedType({first, second}, "the columns of USING");
      Typed either = Native(type, "coalesce($*)", {program.Cast(first, type), program.Cast(second, type)});
      either.name = column.value.name;
      column.value = AddColumn(program, rows, either);
    }
    shared.push_back({column.value});
    for (Column& own : rows.columns) {
      if (own.value.sql == first.sql || own.value.sql == second.sql) own.shown = Column::Shown::kHidden;
    }
  }
  rows.columns = Concatenated(shared, rows.columns);
  return rows;
}

bool BindsTo(const Environment& environment, const Columns& columns, const Expr& expr) try {
  Scope({environment.program}, columns).Bind(expr);
  return true;
} catch (const Error&) {
  return false;
}

// Whether the condition does more than compare the two sides, and filter the one that may lack a match.
bool IsIntricate(const Environment& environment, const Relation& kept, const Relation& other,
                 const Expr& condition) {
  const auto binds = std::bind_front(BindsTo, std::cref(environment));
  return !std::ranges::all_of(ConjunctsOf(condition), [&](const Expr* part) {
    const auto compares = [&](size_t first) {
      return binds(kept.columns, *part->args[first]) && binds(other.columns, *part->args[1 - first]) &&
             part->args[1 - first]->kind != ExprKind::kLiteral;
    };
    return (part->kind == ExprKind::kOperator && IsOneOf(part->text, "= <=> < <= > >=") &&
            (compares(0) || compares(1))) ||
           binds(other.columns, *part);
  });
}

// DuckDB finds the keys of a join such as `FROM a, b WHERE a.k = b.k` in its filter. Changes meet no filter,
// so this returns the parts of the WHERE that tie the two sides together, or null if there are none.
ExprPtr ConditionInWhere(const Environment& environment, const Relation& left, const Relation& right) {
  const auto binds = std::bind_front(BindsTo, std::cref(environment));
  Expr all{.kind = ExprKind::kOperator, .span = environment.where->span, .text = "and"};
  for (const Expr* conjunct : ConjunctsOf(*environment.where)) {
    if (binds(Concatenated(left.columns, right.columns), *conjunct) && !binds(left.columns, *conjunct) &&
        !binds(right.columns, *conjunct))
      all.args.push_back(std::make_shared<const Expr>(*conjunct));
  }
  return all.args.empty() ? nullptr : std::make_shared<const Expr>(std::move(all));
}

// `more` is a further condition, as SQL, or is empty.
Relation JoinOnBoth(const Environment& environment, const Relation& left, JoinKind kind,
                    const Relation& right, const ExprPtr& condition, const std::string& more) {
  const Columns both = Concatenated(left.columns, right.columns);
  const std::string written = condition ? Scope(environment, both).BindFilter(*condition, true) : "true";
  const bool keeps_right = kind == JoinKind::kRight;
  const bool is_intricate = !more.empty() || (condition && kind != JoinKind::kInner &&
                                              IsIntricate(environment, keeps_right ? right : left,
                                                          keeps_right ? left : right, *condition));
  return Joined(*environment.program, left, kind, right,
                more.empty() ? written : fmt::format("({}) AND ({})", written, more),
                condition ? condition->span : Span(), is_intricate);
}

// Returns the test that `LATERAL as_of(...)` puts to its table's rows, if the join can apply that itself. As
// a lateral subquery, the table would be paired with every distinct time of the left side.
ExprPtr AsOfToJoinOn(const From& join) {
  const From& right = *join.right;
  const ExprPtr test =
      right.lateral && right.kind == FromKind::kSubquery ? right.query->select.where : nullptr;
  const bool is_as_of = test && test->kind == ExprKind::kOperator && test->text == "as_of";
  const bool may_move =
      join.join != JoinKind::kRight && join.join != JoinKind::kFull && !join.natural && join.columns.empty();
  return is_as_of && may_move && right.column_aliases.empty() ? test : nullptr;
}

From WithoutFilter(From subquery) {
  auto query = std::make_shared<Query>(*subquery.query);
  query->select.where = nullptr;
  subquery.query = query;
  return subquery;
}

}  // namespace

Relation JoinOn(const Environment& environment, const Relation& left, JoinKind kind, const Relation& right,
                const ExprPtr& condition) {
  return JoinOnBoth(environment, left, kind, right, condition, "");
}

Relation BindJoin(const From& join, const Environment& environment) {
  Program& program = *environment.program;
  const Relation left = BindFrom(*join.left, environment);
  Scope left_scope(environment, left.columns);
  Environment right_environment = environment;
  if (join.right->lateral) right_environment.outer = &left_scope;
  const ExprPtr as_of = AsOfToJoinOn(join);
  Relation right =
      as_of ? BindFrom(WithoutFilter(*join.right), environment) : BindFrom(*join.right, right_environment);
  // The condition of an outer join cannot hold a subquery.
  std::optional<Typed> begin;
  if (as_of && as_of->query)
    begin = AddColumn(program, right,
                      Scope(environment, right.columns)
                          .Bind({.kind = ExprKind::kSubquery, .span = as_of->span, .query = as_of->query}));
  NoteJoinState(program, left, join, right);
  if (!join.natural && join.columns.empty()) {
    const bool looks_in_where = !join.condition && join.join == JoinKind::kInner && environment.where &&
                                (left.riders || right.riders);
    return JoinOnBoth(environment, left, join.join, right,
                      looks_in_where ? ConditionInWhere(environment, left, right) : join.condition,
                      as_of ? Scope(right_environment, right.columns).BindAsOf(*as_of, begin).sql : "");
  }
  return JoinUsing(program, left, join.join, right,
                   join.natural ? SharedNames(left, right, join.span) : join.columns);
}

}  // namespace lakefold::sql
