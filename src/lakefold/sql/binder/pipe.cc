// This file binds the steps of the pipe syntax. They differ from a SELECT over a subquery as a DataFrame's
// methods do: a column that is only passed on keeps its qualifier and marks, and WHERE and ORDER BY also see
// the columns that earlier steps left out.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

bool IsVisible(const Column& column) { return column.shown == Column::Shown::kVisible; }

bool IsSameColumn(const Column& a, const Column& b) {
  return a.value.sql == b.value.sql && EqualsIgnoreCase(a.value.name, b.value.name);
}

bool IsNamedBy(const Column& column, const Name& name) {
  return EqualsIgnoreCase(column.value.name, name.parts.back()) &&
         IsQualifiedBy(column, std::span(name.parts).first(name.parts.size() - 1));
}

const Name& NameIn(const Expr& item) {
  if (item.kind == ExprKind::kColumn) return item.name;
  throw Error(kInvalidQuery, "this must be the name of a column").At(item.span);
}

const Name& AliasIn(const Expr& item) {
  if (item.kind == ExprKind::kAlias && item.names.size() == 1) return item.names[0];
  throw Error(kInvalidQuery, "this needs one name, after AS").At(item.span);
}

// Prepares the columns that earlier steps left out for lookup, so that a bare name finds the latest of them.
Columns Findable(const Columns& left_out) {
  Columns columns(left_out.rbegin(), left_out.rend());
  std::set<std::string> names;
  for (Column& column : columns) {
    const bool latest = names.insert(ToLower(column.value.name)).second;
    column.shown = latest ? Column::Shown::kVisible : Column::Shown::kHidden;
  }
  return columns;
}

class StepBinder {
 public:
  StepBinder(const Query& step, const Environment& environment, Relation input)
      : step_(step), environment_(environment), program_(*environment.program), rows_(std::move(input)) {}

  Relation Select() && {
    const sql::Select& select = step_.select;
    const Expr& first = *select.items[0];
    const bool keeps_all = first.kind == ExprKind::kStar && first.name.parts.empty() && first.names.empty();
    if (select.where || !step_.order_by.empty()) {
      FilterAndSort();
    } else if (!keeps_all || select.distinct || select.group_by) {
      Reselect();
    } else if (select.items.size() > 1) {
      for (Column& column : Compute({select.items.begin() + 1, select.items.end()}))
        rows_.columns.push_back(std::move(column));
    }
    return std::move(rows_);
  }

  Relation Edit() && {
    if (step_.step == PipeStep::kLookBack) LookBack();
    if (step_.step == PipeStep::kPut) Put(step_.select.items);
    for (const ExprPtr& item : step_.select.items) {
      if (step_.step == PipeStep::kSet || step_.step == PipeStep::kDrop) {
        const Name& name = step_.step == PipeStep::kSet ? AliasIn(*item) : NameIn(*item);
        Scope({&program_}, rows_.columns).Bind(*ColumnExpr(name.ToString(), name.span));
      }
      if (step_.step == PipeStep::kSet) Put({item});
      if (step_.step == PipeStep::kDrop || step_.step == PipeStep::kDropIfExists) Drop(NameIn(*item));
      if (step_.step == PipeStep::kRename) RenameColumn(AliasIn(*item), *item);
    }
    return std::move(rows_);
  }

  // Keeps the first row of each key. If the rows come from one stream, no later row displaces a kept one.
  Relation DistinctOn(bool has_one_stream) && {
    NoteState(program_, rows_, "the removal of duplicates", step_.span, has_one_stream);
    Scope scope(environment_, rows_.columns);
    Typeds keys;
    for (const ExprPtr& item : step_.select.items) keys.push_back(scope.Bind(*item));
    if (rows_.order.empty()) rows_.order = {AddColumn(program_, rows_, {.sql = "row_number() OVER ()"}).sql};
    NoteDeduplication(environment_, rows_, keys);
    rows_.sql = fmt::format("FROM ({}) QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1",
                            rows_.sql, Join(SqlOf(keys)), Join(rows_.order));
    rows_.linear = false;
    return std::move(rows_);
  }

 private:
  void FilterAndSort() {
    const Columns left_out = Findable(rows_.left_out);
    Scope earlier(environment_, left_out);
    Environment environment = environment_;
    environment.outer = &earlier;
    Scope scope(environment, rows_.columns);
    if (!step_.select.where) return Sort(scope);
    ApplyFilter(program_, scope, rows_, *step_.select.where);
  }

  void LookBack() {
    const Columns left_out = Findable(rows_.left_out);
    Scope earlier(environment_, left_out);
    Environment environment = environment_;
    environment.outer = &earlier;
    Scope scope(environment, rows_.columns);
    Typeds values = rows_.Values();
    for (const ExprPtr& item : step_.select.items) {
      values.push_back(scope.Bind(*item->args[0]));
      values.back().name = AliasIn(*item).parts[0];
    }
    rows_ = Project(program_, rows_, values);
  }

  void Sort(Scope& scope) {
    NoteState(program_, rows_, "ORDER BY", step_.span, true);
    scope.allows_windows = true;
    const Typeds visible = rows_.Values();
    std::vector<std::string> keys;
    for (const SortKey& key : step_.order_by) {
      const auto position = OrdinalOf(*key.expr, visible.size());
      keys.push_back(scope.SortSql(position ? visible[*position] : scope.Bind(*key.expr), key));
    }
    rows_.sql = fmt::format("FROM ({}) ORDER BY {}", rows_.sql, Join(keys));
    rows_.order.clear();
    rows_.linear = false;
  }

  // Binds `select` and returns its own columns. Unless it groups, its SQL keeps every input column too.
  Columns Run(const Query& select) {
    Relation input = rows_;
    input.left_out.insert(input.left_out.end(), input.columns.begin(), input.columns.end());
    Relation output = BindSelect(select, environment_, std::move(input));
    Columns selected = output.Visible();
    const bool grouped = output.left_out.empty();
    output.columns = grouped ? Columns() : std::move(rows_.columns);
    output.left_out = grouped ? Columns() : std::move(rows_.left_out);
    rows_ = std::move(output);
    return selected;
  }

  void Reselect() {
    const Columns before = rows_.columns;
    Columns selected = Run(step_);
    for (Column& column : selected) {
      for (const Column& source : before) {
        if (!IsSameColumn(column, source)) continue;
        column.qualifier = source.qualifier;
        column.marks.insert(column.marks.end(), source.marks.begin(), source.marks.end());
      }
    }
    std::erase_if(rows_.columns, [&](const Column& old) {
      return old.shown != Column::Shown::kMetadata &&
             std::ranges::any_of(selected, [&](const Column& column) { return IsSameColumn(column, old); });
    });
    LeaveOut([](const Column& column) { return column.shown != Column::Shown::kMetadata; });
    rows_.columns.insert(rows_.columns.begin(), selected.begin(), selected.end());
  }

  // Adds `items` to the relation's SQL, and returns their columns without adding them to `rows_.columns`.
  Columns Compute(const std::vector<ExprPtr>& items) {
    Query select = *SelectAll(step_.select.from);
    select.select.items.insert(select.select.items.end(), items.begin(), items.end());
    const auto width = std::ranges::count_if(rows_.columns, IsVisible);
    const Columns all = Run(select);
    return {all.begin() + width, all.end()};
  }

  void Put(const std::vector<ExprPtr>& items) {
    for (const Column& added : Compute(items)) {
      bool replaced = false;
      for (Column& column : rows_.columns) {
        if (!IsVisible(column) || !EqualsIgnoreCase(column.value.name, added.value.name)) continue;
        rows_.left_out.push_back(std::exchange(column, added));
        replaced = true;
      }
      if (!replaced) rows_.columns.push_back(added);
    }
  }

  // A key of USING appears twice, as the shared column and as one side's own, and both are dropped.
  void Drop(const Name& name) {
    Columns named = rows_.columns;
    std::erase_if(named, [&](const Column& column) { return !IsNamedBy(column, name); });
    LeaveOut([&](const Column& column) {
      return column.shown != Column::Shown::kMetadata &&
             std::ranges::any_of(named, [&](const Column& other) { return IsSameColumn(column, other); });
    });
    if (std::ranges::none_of(rows_.columns, IsVisible))
      throw Error(kInvalidQuery, "this drops the last column").At(name.span);
  }

  void RenameColumn(const Name& alias, const Expr& item) {
    for (Column& column : rows_.columns) {
      if (!IsVisible(column) || !IsNamedBy(column, NameIn(*item.args[0]))) continue;
      rows_.left_out.push_back(
          std::exchange(column, {.value = column.value, .inlined_bytes = column.inlined_bytes}));
      column.value.name = alias.parts[0];
    }
  }

  template <typename Predicate>
  void LeaveOut(Predicate goes) {
    std::ranges::copy_if(rows_.columns, std::back_inserter(rows_.left_out), goes);
    std::erase_if(rows_.columns, goes);
  }

  const Query& step_;
  const Environment& environment_;
  Program& program_;
  Relation rows_;
};

}  // namespace

Relation BindStep(const Query& step, const Environment& environment) {
  const std::vector<Scan>& scans = environment.program->plan().scans;
  const auto count_streams = [&] {
    return std::ranges::count_if(scans, [](const Scan& scan) { return scan.table.stream; });
  };
  const auto streams_before = count_streams();
  const From& from = *step.select.from;
  const bool is_earlier_step = from.kind == FromKind::kSubquery && !from.alias;
  Relation input = is_earlier_step ? BindQuery(*from.query, environment) : BindFrom(from, environment);
  StepBinder binder(step, environment, std::move(input));
  if (step.kind == QueryKind::kSelect) return std::move(binder).Select();
  if (step.step != PipeStep::kDistinctOn) return std::move(binder).Edit();
  return std::move(binder).DistinctOn(count_streams() - streams_before == 1);
}

void MatchByName(Program& program, std::vector<Typeds>& rows, const Query& query) {
  std::vector<std::string> names;
  for (const Typeds& row : rows) {
    std::set<std::string> seen;
    for (const Typed& value : row) {
      if (!seen.insert(ToLower(value.name)).second)
        throw Error(kAmbiguousReference, fmt::format("two columns are called `{}`", value.name))
            .At(query.span);
      if (!ContainsIgnoreCase(names, value.name)) names.push_back(value.name);
    }
  }
  for (Typeds& row : rows) {
    Typeds matched;
    for (const std::string& name : names) {
      const auto found =
          std::ranges::find_if(row, [&](const Typed& v) { return EqualsIgnoreCase(v.name, name); });
      if (found == row.end() && query.matching == Matching::kByName) {
        throw Error(kUnresolvedColumn, fmt::format("only one side of this union has the column `{}`", name))
            .At(query.span)
            .Help("to fill it with NULL, say allowMissingColumns=True, or in SQL, BY NAME WITH NULLS");
      }
      matched.push_back(found == row.end() ? program.Constant(Kind::kVoid, {}) : *found);
      matched.back().name = name;
    }
    row = std::move(matched);
  }
}

}  // namespace lakefold::sql
