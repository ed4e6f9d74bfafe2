#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lakefold/base/secrets.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/functions/json_path.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

std::optional<Value> LiteralValue(const Expr& literal) {
  const Type& type = literal.type;
  if (type.is(Kind::kVoid)) return Value();
  if (type.is_interval()) return Value(ParseInteger(literal.text));
  if (!type.is(Kind::kBinary)) return CastValue(literal.text, Kind::kString, type);
  const auto bytes = FromHex(literal.text);
  return bytes ? std::optional(Value(*bytes)) : std::nullopt;
}

std::string LiteralName(const Value& value, const Type& type) {
  if (value.is_null()) return "NULL";
  if (type.is(Kind::kBinary)) return fmt::format("X'{}'", ToHex(value.text()));
  return type.is_datetime() ? fmt::format("{} '{}'", ToUpper(type.Name()), ToText(value, type))
                            : ToText(value, type);
}

bool HasSubquery(const Expr& expr) {
  return expr.query ||
         std::ranges::any_of(PartsOf(expr), [](const ExprPtr& part) { return HasSubquery(*part); });
}

void CheckSubqueryWidth(const Typeds& columns, size_t wanted, const Span& span) {
  if (columns.size() == wanted) return;
  throw Error(kInvalidQuery,
              fmt::format("this subquery must give {}, not {}", CountOf(wanted, "column"), columns.size()))
      .At(span);
}

Typed ExistsTest(const Relation& rows) {
  return {.type = Kind::kBoolean, .sql = fmt::format("(EXISTS ({}))", rows.sql), .name = "exists()"};
}

Typed ScalarValue(const Relation& rows, const Span& span) {
  const Typeds columns = rows.Values();
  CheckSubqueryWidth(columns, 1, span);
  return {.type = columns[0].type,
          .sql = fmt::format("(SELECT {} FROM ({}))", columns[0].sql, rows.sql),
          .name = "scalarsubquery()"};
}

// Returns the values that IN compares with `width` columns. Against several, a struct gives its fields.
Typeds SoughtValues(const Typed& value, size_t width) {
  if (width <= 1 || !value.type.is(Kind::kStruct)) return {value};
  Typeds fields;
  for (size_t i = 0; i < value.type.fields().size(); ++i) fields.push_back(FieldOf(value, i));
  return fields;
}

// Over several columns, IN is true if a row is equal, NULL if a row might be equal, and otherwise false.
std::string InSql(const Typeds& sought, const Typeds& columns, const Relation& rows) {
  if (columns.size() == 1)
    return fmt::format("({} IN (SELECT {} FROM ({})))", sought[0].sql, columns[0].sql, rows.sql);
  Typeds equalities;
  for (size_t i = 0; i < columns.size(); ++i)
    equalities.push_back(Native(Kind::kBoolean, "$0 = $1", {sought[i], columns[i]}));
  return fmt::format(
      "(CASE WHEN EXISTS (FROM ({0}) WHERE ({1})) THEN true "
      "WHEN NOT EXISTS (FROM ({0}) WHERE ({1}) IS NULL) THEN false END)",
      rows.sql, Join(SqlOf(equalities), " AND "));
}

Typed InTest(Program& program, const Typed& value, const Relation& rows, const Span& span) {
  Typeds columns = rows.Values();
  Typeds sought = SoughtValues(value, columns.size());
  CheckSubqueryWidth(columns, sought.size(), span);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Type type = program.UnifiedType({columns[i], sought[i]}, "the two sides of IN");
    columns[i] = program.Orderable(program.Cast(columns[i], type));
    sought[i] = program.Orderable(program.Cast(sought[i], type));
  }
  return {.type = Kind::kBoolean, .sql = InSql(sought, columns, rows), .name = "in(listquery())"};
}

}  // namespace

// Returns the GROUP BY key that `expr` repeats, if any. In HAVING, such an expression means what it does in
// GROUP BY, even if an alias of the select list hides one of its columns.
std::optional<Typed> Scope::AsGroupingKey(const Expr& expr) {
  if (prefer != Prefer::kGroupedColumn || expr.kind == ExprKind::kColumn ||
      std::ranges::all_of(keys, &Typed::named) || !lambda_parameters_.empty() || HasAggregate(expr) ||
      HasSubquery(expr))
    return std::nullopt;
  try {
    Typed value = Scope(environment_, columns_).Bind(expr);
    return std::ranges::count(keys, value.sql, &Typed::sql) > 0 ? std::optional(std::move(value))
                                                                : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The expression needs an alias of the select list, so it is not a key.
  }
}

Typed Scope::Bind(const Expr& expr) {
  const Descent descent(program(), expr.span);
  if (std::optional<Typed> key = AsGroupingKey(expr)) return std::move(*key);
  const size_t ungrouped_before = ungrouped.size();
  Typed value = BindNode(expr);
  value.span = expr.span;
  program().Spend(value.sql.size() + value.name.size(), expr.span);
  ForgiveIfKey(value, ungrouped_before);
  return value;
}

Typed Scope::BindNode(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::kLiteral:
      return BindLiteral(expr);
    case ExprKind::kColumn:
      return BindColumn(expr.name);
    case ExprKind::kOperator:
      return expr.text == "as_of" ? BindAsOf(expr) : BindCall(expr);
    case ExprKind::kCall:
      return BindCall(expr);
    case ExprKind::kCase:
      return BindCase(expr);
    case ExprKind::kCast:
      return BindCast(expr);
    case ExprKind::kField:
      return BindField(Bind(*expr.args[0]), expr.text, expr.span);
    case ExprKind::kJsonPath:
      return BindJsonPath(expr);
    case ExprKind::kStar:
      throw Error(kInvalidQuery, "`*` cannot be used here").At(expr.span);
    case ExprKind::kLambda:
      throw Error(kInvalidQuery, "a lambda cannot be used here").At(expr.span);
    case ExprKind::kNamed:
      throw Error(kUnsupported, "only table functions take named arguments").At(expr.span);
    case ExprKind::kAlias:
      break;
    default:
      return BindSubquery(expr);
  }
  if (expr.names.size() > 1)
    throw Error(kInvalidQuery, "only a generator can have several aliases").At(expr.span);
  Typed value = Bind(*expr.args[0]);
  value.name = expr.names[0].parts[0];
  value.named = true;
  return value;
}

Typeds Scope::BindExpanded(const Expr& expr) {
  return expr.kind == ExprKind::kStar ? BindStar(expr) : Typeds{Bind(expr)};
}

Typed Scope::BindCondition(const Expr& expr) {
  const Typed value = Bind(expr);
  if (value.type.is(Kind::kBoolean) || value.type.is(Kind::kVoid))
    return program().Cast(value, Kind::kBoolean);
  throw Error(kTypeMismatch, fmt::format("a condition must be boolean, but this is {}", value.type.Name()))
      .At(expr.span);
}

// DuckDB moves and reorders filters. So the conditions that may fail are tried in turn inside one CASE. That
// is wrapped in a narrowing cast, which DuckDB takes as a sign to leave a filter where it is.
std::string Scope::BindFilter(const Expr& expr, bool is_join, std::optional<size_t> scan) {
  const std::vector<const Expr*> conjuncts = ConjunctsOf(expr);
  std::vector<std::string> free;
  std::string tried;
  std::string guards;
  for (const Expr* conjunct : conjuncts) {
    const Typed condition =
        conjuncts.size() == 1 ? BindCondition(*conjunct) : Invoke("and", conjunct->span, {Bind(*conjunct)});
    if (scan) {
      Scan& filtered = program().plan().scans[*scan];
      filtered.table.open = filtered.table.open.Where(program().row_conditions.For(condition.sql, filtered));
    }
    const bool is_key = is_join && conjunct->kind == ExprKind::kOperator && IsOneOf(conjunct->text, "= <=>");
    guards += fmt::format("WHEN {} IS NOT TRUE THEN 0 ", condition.sql);
    if (condition.fallible && !is_key) {
      tried += std::exchange(guards, {});
    } else {
      free.push_back(condition.sql);
    }
  }
  if (!tried.empty()) free.push_back(fmt::format("CAST(CASE {}ELSE 1 END AS boolean)", tried));
  return Join(free, " AND ");
}

Value Scope::BindConstant(const Expr& expr, const Type& type, std::string_view what) {
  const Typed value = Bind(expr);
  const bool suits = type.is(Kind::kString) ||
                     (type.is_integer() ? value.type.is_integer() : CanCastImplicitly(value.type, type));
  const auto constant = value.constant && !value.is_null() && suits
                            ? CastValue(*value.constant, value.type, type)
                            : std::nullopt;
  if (constant) return *constant;
  throw Error(kTypeMismatch,
              fmt::format("{} must be a constant {}", what, type.is_integer() ? "integer" : type.Name()))
      .At(expr.span);
}

std::string DirectionOf(const SortKey& key) {
  return fmt::format(" {} NULLS {}", key.descending ? "DESC" : "ASC", key.nulls_first ? "FIRST" : "LAST");
}

std::string Scope::SortSql(const Typed& value, const SortKey& key) {
  return program().Orderable(value).sql + DirectionOf(key);
}

Typed Scope::BindLiteral(const Expr& expr) {
  const auto value = LiteralValue(expr);
  if (!value)
    throw Error(kSyntaxError, fmt::format("'{}' is not a valid {}", expr.text, expr.type.Name()))
        .At(expr.span);
  Typed literal = program().Constant(expr.type, *value);
  literal.name = LiteralName(*value, expr.type);
  // Secrets are redacted: a column without an alias is named after its expression, and that name is stored.
  if (expr.type.is(Kind::kString)) literal.name = Redacted(std::move(literal.name));
  return literal;
}

Typed Scope::BindCast(const Expr& expr) {
  Typed value = Bind(*expr.args[0]);
  if (!CanCast(value.type, expr.type)) {
    throw Error(kTypeMismatch, fmt::format("{} cannot be cast to {}", value.type.Name(), expr.type.Name()))
        .At(expr.span);
  }
  value.span = expr.span;
  value.name = fmt::format("{}({} AS {})", ToUpper(expr.text), value.name, ToUpper(expr.type.Name()));
  value.named = false;
  return expr.text == "cast" ? program().Cast(value, expr.type) : program().TryCast(value, expr.type);
}

Typed Scope::BindCase(const Expr& expr) {
  const std::optional<Typed> subject = expr.text.empty() ? std::nullopt : std::optional(Bind(*expr.args[0]));
  const auto args = std::span(expr.args).subspan(subject ? 1 : 0);
  const auto is_condition = [&](size_t i) { return i % 2 == 0 && i + 1 < args.size(); };
  Typeds parts;
  Typeds results;
  std::string name = "CASE";
  for (size_t i = 0; i < args.size(); ++i) {
    Typed part = is_condition(i) && !subject ? BindCondition(*args[i]) : Bind(*args[i]);
    const bool compared = is_condition(i) && subject;
    name += is_condition(i) ? " WHEN " : i % 2 == 1 ? " THEN " : " ELSE ";
    name += compared ? fmt::format("({} = {})", subject->name, part.name) : part.name;
    if (!is_condition(i)) results.push_back(part);
    parts.push_back(compared ? Invoke("=", part.span, {*subject, part}) : part);
    program().Spend(parts.back().sql.size(), expr.span);
  }
  const Type type = program().UnifiedType(results, "the results of CASE");
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!is_condition(i)) parts[i] = program().Cast(parts[i], type);
  }
  Typed choice = Choice(parts);
  choice.name = name + " END";
  return choice;
}

Typed Scope::BindJsonPath(const Expr& expr) {
  const Typed value = Bind(*expr.args[0]);
  std::vector<JsonStep> steps;
  std::string name = value.name;
  for (const ExprPtr& step : std::span(expr.args).subspan(1)) {
    if (step->kind == ExprKind::kStar) {
      steps.push_back({JsonStep::Form::kEach});
    } else if (step->type.is_numeric()) {
      steps.push_back({JsonStep::Form::kIndex,
                       {},
                       static_cast<size_t>(BindConstant(*step, Kind::kBigint, "a position").integer())});
    } else {
      const bool bare = step->kind == ExprKind::kColumn;
      name = bare ? step->name.parts[0] : step->text;
      steps.push_back(
          {bare && value.type.is(Kind::kString) ? JsonStep::Form::kKeyInAnyCase : JsonStep::Form::kKey,
           name});
    }
  }
  Typed result = ExtractPath(program(), value, steps, expr.span);
  result.name = std::move(name);
  result.named = true;
  return result;
}

void Scope::CheckSubqueryAllowed(const Span& span) const {
  if (environment_.resolver == nullptr || lambda_depth_ > 0)
    throw Error(kUnsupported, "a subquery cannot be used here").At(span);
  // The time that DuckDB takes to plan nested subqueries doubles with each level.
  constexpr int kMaxSubqueryNesting = 12;
  int nesting = 0;
  for (const Scope* scope = this; scope != nullptr; scope = scope->environment_.outer) ++nesting;
  if (nesting <= kMaxSubqueryNesting) return;
  throw Error(kLimitExceeded,
              fmt::format("subqueries in expressions are nested more than {} deep", kMaxSubqueryNesting))
      .At(span);
}

Relation Scope::BindInnerQuery(const Expr& expr) {
  Environment inner = environment_;
  inner.outer = this;
  Relation rows = BindQuery(*expr.query, inner);
  NoteState(program(), rows, "a subquery over a stream", expr.span);
  program().reorders = true;
  return rows;
}

Typed Scope::BindSubquery(const Expr& expr) {
  CheckSubqueryAllowed(expr.span);
  const Relation rows = BindInnerQuery(expr);
  if (expr.kind == ExprKind::kExists) return ExistsTest(rows);
  if (expr.kind == ExprKind::kSubquery) return ScalarValue(rows, expr.span);
  return InTest(program(), Bind(*expr.args[0]), rows, expr.span);
}

}  // namespace lakefold::sql
