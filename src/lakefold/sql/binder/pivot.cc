#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

// Binds an item of the IN list of PIVOT or UNPIVOT, which is one value, or `width` values in brackets.
Typeds BindTuple(Scope& scope, const Expr& item, size_t width) {
  const Expr& bare = item.kind == ExprKind::kAlias ? *item.args[0] : item;
  if (width == 1) return {scope.Bind(bare)};
  if (bare.kind != ExprKind::kOperator || bare.text != "struct" || bare.args.size() != width) {
    throw Error(kInvalidQuery, fmt::format("this must be {} values in brackets", width)).At(item.span);
  }
  Typeds values;
  for (const ExprPtr& part : bare.args) values.push_back(scope.Bind(*part));
  return values;
}

Typeds UnusedValues(const Relation& input, const Scope& scope) {
  Typeds values = input.Values();
  std::erase_if(values, [&](const Typed& value) { return scope.used_columns.contains(value.sql); });
  return values;
}

// Returns the condition that picks the rows of one pivoted value. It is named as that value's column will be.
Typed PivotCondition(Program& program, Scope& scope, const From& pivot, const Expr& item) {
  const Typeds values = BindTuple(scope, item, pivot.columns.size());
  Typeds tests;
  std::vector<std::string> names;
  for (const Typed& value : values) {
    const Typed column =
        scope.Bind(*ColumnExpr(pivot.columns[tests.size()].text, pivot.columns[tests.size()].span));
    if (!value.constant || !CanCast(value.type, column.type)) {
      throw Error(kTypeMismatch, fmt::format("this must be a constant {}", column.type.Name()))
          .At(value.span);
    }
    tests.push_back(
        Native(Kind::kBoolean, "$0 IS NOT DISTINCT FROM $1", {column, program.Cast(value, column.type)}));
    names.push_back(ToText(*value.constant, value.type));
  }
  Typed condition = Junction(tests, false);
  condition.name = item.kind == ExprKind::kAlias ? item.names[0].ToString()
                   : names.size() == 1           ? names[0]
                                                 : "{" + Join(names) + "}";
  return condition;
}

}  // namespace

Relation BindPivot(const From& pivot, const Environment& environment) {
  Program& program = *environment.program;
  const Relation input = BindFrom(*pivot.left, environment);
  NoteState(program, input, "PIVOT", pivot.span);
  Scope scope(environment, input.columns);
  scope.allows_aggregates = true;
  Typeds cells;
  for (const ExprPtr& item : pivot.values) {
    const Typed condition = PivotCondition(program, scope, pivot, *item);
    scope.aggregate_filter = condition.sql;
    scope.ungrouped.clear();
    Typeds results;
    for (const ExprPtr& aggregate : pivot.args) results.push_back(scope.Bind(*aggregate));
    scope.CheckGrouped();
    // Where all results are numbers or booleans, Spark gives NULL for a value with no rows, even as a count.
    const bool plain = std::ranges::all_of(
        results, [](const Typed& r) { return r.type.is_numeric() || r.type.is(Kind::kBoolean); });
    for (const Typed& result : results) {
      cells.push_back(plain ? Choice({Native(Kind::kBoolean, "bool_or($0)", {condition}), result}) : result);
      cells.back().name = results.size() == 1 ? condition.name : condition.name + "_" + result.name;
    }
  }
  Typeds values = pivot.pivot_keys ? Typeds() : UnusedValues(input, scope);
  for (const ExprPtr& key : pivot.pivot_keys.value_or(std::vector<ExprPtr>()))
    values.push_back(Scope(environment, input.columns).Bind(*key));
  const std::string group_by = " GROUP BY " + (values.empty() ? "()" : Join(SqlOf(values)));
  values.insert(values.end(), cells.begin(), cells.end());
  return Project(program, input, values, group_by, true);
}

Relation BindUnpivot(const From& unpivot, const Environment& environment) {
  Program& program = *environment.program;
  Relation rows = BindFrom(*unpivot.left, environment);
  Scope scope(environment, rows.columns);
  Typeds entries;
  for (const ExprPtr& item : unpivot.values) {
    Typeds fields = BindTuple(scope, *item, unpivot.args.size());
    std::vector<std::string> names;
    for (size_t i = 0; i < fields.size(); ++i)
      names.push_back(std::exchange(fields[i].name, unpivot.args[i]->name.ToString()));
    fields.insert(fields.begin(),
                  program.Constant(Kind::kString, item->kind == ExprKind::kAlias ? item->names[0].ToString()
                                                                                 : Join(names, "_")));
    fields[0].name = unpivot.columns[0].text;
    entries.push_back(StructOf(fields));
    entries.back().span = item->span;
  }
  const Type entry = program.UnifiedType(entries, "the columns of UNPIVOT");
  for (Typed& value : entries) value = program.Cast(value, entry);
  Typeds values = UnusedValues(rows, scope);
  const Typeds fields = Unnest(program, rows, Native(Type::Array(entry), "[$*]", entries), false);
  if (unpivot.join == JoinKind::kInner) {
    const std::string has_value =
        "(" + Join(SqlOf({fields.begin() + 1, fields.end()}), " IS NOT NULL OR ") + " IS NOT NULL)";
    if (rows.riders) {
      Judge(program, rows, {.sql = has_value, .span = unpivot.span});
    } else {
      rows = Where(rows, has_value);
    }
  }
  values.insert(values.end(), fields.begin(), fields.end());
  return Project(program, rows, values);
}

}  // namespace lakefold::sql
