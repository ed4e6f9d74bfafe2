#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

bool IsSubscript(const Expr& expr) { return expr.kind == ExprKind::kOperator && expr.text == "[]"; }

bool IsCallOf(const Expr& expr, std::string_view name) {
  return expr.kind == ExprKind::kCall && expr.text == name;
}

// Binds a SELECT. One SELECT of DuckDB's groups the rows, and computes the items and any sort keys that are
// not among them. Generators, DISTINCT and ORDER BY then follow, each wrapped around the one before.
class SelectBinder {
 public:
  SelectBinder(const Query& query, const Environment& environment, Relation input)
      : query_(query),
        select_(query.select),
        environment_(environment),
        program_(*environment.program),
        input_(std::move(input)),
        scope_(environment, input_.columns) {
    scope_.named_windows = &select_.windows;
    grouped_ = select_.group_by || select_.having ||
               std::ranges::any_of(ExpressionsOf(query), [&](const ExprPtr& expr) {
                 return expr != select_.where && HasAggregate(*expr);
               });
  }

  Relation Bind() {
    if (select_.where) ApplyFilter(program_, scope_, input_, *select_.where);
    std::string clauses = select_.group_by ? BindGroupBy(*select_.group_by) : "";
    scope_.ungrouped.clear();
    scope_.allows_aggregates = scope_.allows_windows = true;
    for (const ExprPtr& item : select_.items) AddItem(*item);
    clauses += BindLateFilters();
    const std::vector<Typed> sort_keys = BindSortKeys();
    if (grouped_) scope_.CheckGrouped();
    NoteStates();
    if (grouped_ && !select_.group_by) clauses.insert(0, " GROUP BY ()");
    Relation rows = Project(program_, input_, items_, clauses, grouped_);
    rows.linear = rows.linear && !scope_.first_window;
    if (!generators_.empty()) rows = Generate(rows);
    if (select_.distinct) rows = Distinct(rows);
    return query_.order_by.empty() ? rows : Sort(rows, sort_keys);
  }

 private:
  struct Generator {
    size_t item;
    const Expr* expr;
  };

  void NoteStates() {
    if (grouped_) NoteState(program_, input_, select_.group_by ? "GROUP BY" : "an aggregate", query_.span);
    if (scope_.first_window) NoteState(program_, input_, "a window function", *scope_.first_window);
    if (select_.distinct) NoteState(program_, input_, "DISTINCT", query_.span, true);
    if (!query_.order_by.empty())
      NoteState(program_, input_, "ORDER BY", query_.order_by[0].expr->span, true);
  }

  // Binds the select items that could be grouping keys, by position, and adds their aliases to the scope.
  std::vector<std::optional<Typed>> BindCandidates() {
    std::vector<std::optional<Typed>> candidates;
    for (const ExprPtr& item : select_.items) {
      try {
        for (const Typed& value : scope_.BindExpanded(*item)) candidates.emplace_back(value);
        if (item->kind == ExprKind::kAlias) scope_.aliases.push_back({*candidates.back()});
      } catch (const Error&) {  // The item needs the groups, or else its error will come again in AddItem.
        candidates.emplace_back();
      }
    }
    return candidates;
  }

  Typed BindKey(const Expr& key, const std::vector<std::optional<Typed>>& candidates) {
    if (IsCallOf(key, "window") && key.args.size() > 2) {
      Expr sliding = key;
      sliding.text = "sliding-window";
      return Unnest(program_, input_, scope_.BindGenerator(sliding), false)[0];
    }
    const auto position = OrdinalOf(key, candidates.size());
    if (!position) return scope_.Bind(key);
    if (candidates[*position]) return *candidates[*position];
    throw Error(kInvalidQuery, fmt::format("item {} of the select list cannot be grouped by", key.text))
        .At(key.span);
  }

  std::string BindGroupBy(const GroupBy& group_by) {
    const auto candidates = BindCandidates();
    Typeds keys;
    for (const auto& candidate : candidates) {
      if (group_by.all && candidate && !candidate->constant) keys.push_back(*candidate);
    }
    for (const ExprPtr& key : group_by.keys) keys.push_back(BindKey(*key, candidates));
    scope_.aliases.clear();
    for (size_t i = 0; i < group_by.keys.size(); ++i) {
      if (!IsCallOf(*group_by.keys[i], "window")) continue;
      scope_.aliases.push_back({keys[i]});
      scope_.aliases.back().value.name = "window";
      input_ = Where(input_, keys[i].sql + " IS NOT NULL");
    }
    for (const Typed& key : keys) {
      if (std::ranges::find(scope_.keys, key.sql, &Typed::sql) == scope_.keys.end())
        scope_.keys.push_back(key);
    }
    if (group_by.sets.empty()) return " GROUP BY " + (keys.empty() ? "()" : Join(SqlOf(scope_.keys)));
    std::vector<std::string> sets;
    for (const auto& set : group_by.sets) {
      std::vector<std::string> members;
      for (const size_t key : set) members.push_back(keys[key].sql);
      sets.push_back("(" + Join(members) + ")");
    }
    return fmt::format(" GROUP BY GROUPING SETS ({})", Join(sets));
  }

  void AddItem(const Expr& item) {
    if (IsGenerator(item)) {
      generators_.push_back({items_.size(), &item});
      return items_.push_back(scope_.BindGenerator(item.kind == ExprKind::kAlias ? *item.args[0] : item));
    }
    const int volatile_before = program_.volatile_calls;
    for (Typed& value : scope_.BindExpanded(item)) items_.push_back(std::move(value));
    if (item.kind == ExprKind::kAlias)
      scope_.aliases.push_back({items_.back(), program_.volatile_calls > volatile_before});
    if (IsCallOf(item, "window")) items_.back().name = "window";
    if (IsSubscript(item) && items_.back().named) items_.back().name = NameWithPath(item);
    const Expr* cast = &item;
    while (cast->kind == ExprKind::kCast) cast = cast->args[0].get();
    if (cast != &item && cast->kind == ExprKind::kColumn) items_.back().name = cast->name.parts.back();
    if (cast != &item && cast->kind == ExprKind::kJsonPath) items_.back().name = scope_.Bind(*cast).name;
  }

  // Spark names the column `s['a']` by its whole path, `s.a`, although it names the column `s.a` just `a`.
  std::string NameWithPath(const Expr& expr) {
    const size_t ungrouped = scope_.ungrouped.size();
    const Typed value = scope_.Bind(expr);
    scope_.ungrouped.resize(ungrouped);
    return IsSubscript(expr) && value.named ? NameWithPath(*expr.args[0]) + "." + value.name : value.name;
  }

  std::string BindLateFilters() {
    std::string clauses;
    if (select_.qualify) clauses = " QUALIFY " + scope_.BindCondition(*select_.qualify).sql;
    if (select_.qualify && !scope_.first_window) {
      throw Error(kInvalidQuery, "QUALIFY needs a window function, in itself or in the select list")
          .At(select_.qualify->span);
    }
    if (!select_.having) return clauses;
    scope_.prefer = Scope::Prefer::kGroupedColumn;
    scope_.allows_windows = false;
    return " HAVING " + scope_.BindCondition(*select_.having).sql + clauses;
  }

  // Returns the names and types that the result's columns will have, before their final SQL is known.
  Columns Outputs() const {
    Columns columns;
    for (size_t i = 0; i < items_.size(); ++i) {
      const auto generator = std::ranges::find(generators_, i, &Generator::item);
      if (generator == generators_.end()) {
        columns.push_back({{.type = items_[i].type, .sql = items_[i].sql, .name = items_[i].name}});
        continue;
      }
      Columns fields;
      for (const auto& [name, type] : items_[i].type.element().fields())
        fields.push_back({{.type = type, .sql = name, .name = name}});
      std::vector<Identifier> names;
      for (const Name& name : generator->expr->names) names.push_back({name.parts[0], name.span});
      Rename(fields, names);
      columns.insert(columns.end(), fields.begin(), fields.end());
    }
    return columns;
  }

  bool IsAboutOutputs(const Expr& key, const Columns& outputs) const {
    if (OrdinalOf(key, outputs.size()) || IsAll(key)) return true;
    try {
      Scope({&program_}, outputs).Bind(key);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  static bool IsAll(const Expr& key) {
    return key.kind == ExprKind::kColumn && EqualsIgnoreCase(key.name.ToString(), "all");
  }

  // Binds each sort key that needs more than the result's columns as an extra item. Other keys stay empty.
  Typeds BindSortKeys() {
    const Columns outputs = query_.order_by.empty() ? Columns() : Outputs();
    output_count_ = outputs.size();
    scope_.prefer = Scope::Prefer::kAlias;
    scope_.allows_windows = true;
    Typeds keys;
    for (const SortKey& key : query_.order_by) {
      keys.push_back(IsAboutOutputs(*key.expr, outputs) ? Typed() : scope_.Bind(*key.expr));
      if (keys.back().sql.empty()) continue;
      if (select_.distinct && std::ranges::find(items_, keys.back().sql, &Typed::sql) == items_.end()) {
        throw Error(kInvalidQuery, "with DISTINCT, a sort key must be in the select list").At(key.expr->span);
      }
      items_.push_back(keys.back());
    }
    return keys;
  }

  Relation Generate(Relation rows) {
    const Columns outputs = Outputs();
    Typeds values;
    const Typeds items = rows.Values();
    for (size_t i = 0; i < items.size(); ++i) {
      const auto generator = std::ranges::find(generators_, i, &Generator::item);
      if (generator == generators_.end()) {
        values.push_back(items[i]);
        continue;
      }
      const Expr& call =
          generator->expr->kind == ExprKind::kAlias ? *generator->expr->args[0] : *generator->expr;
      for (Typed& field : Unnest(program_, rows, items[i], call.text.ends_with("_outer"))) {
        field.name = outputs[values.size()].value.name;
        values.push_back(std::move(field));
      }
    }
    return Project(program_, rows, values);
  }

  Relation Distinct(const Relation& rows) {
    Relation distinct = Project(program_, rows, rows.Values(), {}, true);
    NoteDeduplication(environment_, distinct, distinct.Values());
    distinct.sql = fmt::format("SELECT DISTINCT * FROM ({})", distinct.sql);
    return distinct;
  }

  Relation Sort(Relation rows, const Typeds& inner_keys) {
    const Columns all = rows.Visible();
    const Columns outputs(all.begin(), all.begin() + output_count_);
    Scope scope({&program_}, outputs);
    std::vector<std::string> order;
    for (size_t i = 0, extra = output_count_; i < inner_keys.size(); ++i) {
      const SortKey& key = query_.order_by[i];
      if (IsAll(*key.expr)) {
        for (const Column& column : outputs) order.push_back(scope.SortSql(column.value, key));
      } else if (!inner_keys[i].sql.empty()) {
        order.push_back(scope.SortSql(all[extra++].value, key));
      } else {
        const auto position = OrdinalOf(*key.expr, outputs.size());
        order.push_back(scope.SortSql(position ? outputs[*position].value : scope.Bind(*key.expr), key));
      }
    }
    return {fmt::format("FROM ({}) ORDER BY {}", rows.sql, Join(order)), outputs, {}, rows.stream};
  }

  const Query& query_;
  const Select& select_;
  const Environment& environment_;
  Program& program_;
  Relation input_;
  Scope scope_;
  bool grouped_ = false;
  Typeds items_;
  std::vector<Generator> generators_;
  size_t output_count_ = 0;
};

}  // namespace

std::optional<size_t> OrdinalOf(const Expr& expr, size_t count) {
  if (expr.kind != ExprKind::kLiteral || !expr.type.is(Kind::kInt)) return std::nullopt;
  const auto position = static_cast<size_t>(*ParseInteger(expr.text) - 1);
  if (position < count) return position;
  throw Error(kInvalidQuery, fmt::format("the select list has no item {}", expr.text)).At(expr.span);
}

Relation BindSelect(const Query& query, const Environment& environment, Relation input) {
  return SelectBinder(query, environment, std::move(input)).Bind();
}

}  // namespace lakefold::sql
