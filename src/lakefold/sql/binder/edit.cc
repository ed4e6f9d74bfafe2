#include "lakefold/sql/binder/edit.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/syntax/statement.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

using Action = MergeClause::Action;
using When = MergeClause::When;

// What one action does to a row: the id that it removes, whether it adds a row, and that row's cells.
// A generated column's cell is NULL unless `given` says that the statement set it.
struct Change {
  Typed removed;
  bool adds = false;
  Typeds cells;
  std::vector<bool> given;
};

bool IsDefault(const Expr& expr) {
  return expr.kind == ExprKind::kColumn && EqualsIgnoreCase(expr.name.ToString(), "default");
}

class EditBinder {
 public:
  EditBinder(const Modify& statement, const EditTarget& target, const Environment& environment)
      : statement_(statement), target_(target), environment_(environment), program_(*environment.program) {
    for (const FieldPtr& field : target.table.schema->fields()) {
      const Field column{field->name(), FromArrow(*field->type())};
      if (column.name == target.row_id) id_type_ = column.type;
      if (std::ssize(fields_) + target.table.hidden_columns < target.table.schema->num_fields())
        fields_.push_back(column);
    }
  }

  Relation Bind() {
    if (statement_.verb == Modify::Verb::kMerge) return Merge();
    if (statement_.verb != Modify::Verb::kInsert)
      return UpdateOrDelete(statement_.verb == Modify::Verb::kUpdate);
    Relation inserted = Insert();
    if (!statement_.overwrite) return inserted;
    const auto columns_of = [](const Relation& rows) {
      return fmt::format("SELECT {} FROM ({})", Join(SqlOf(rows.Values())), rows.sql);
    };
    return {columns_of(inserted) + " UNION ALL " + columns_of(UpdateOrDelete(false)), inserted.Visible()};
  }

 private:
  static ExprPtr At(const std::vector<ExprPtr>& exprs, size_t column) {
    return exprs.empty() ? nullptr : exprs[column];
  }
  Typed Null(const Type& type) const { return program_.Constant(type, {}); }
  Typed Flag(bool value) const { return program_.Constant(Kind::kBoolean, value); }

  Relation ScanTarget() {
    Relation rows = ScanTable(program_, target_.table);
    for (Column& column : rows.columns) {
      column.qualifier = statement_.alias ? std::vector{statement_.alias->text} : statement_.table.parts;
      if (column.value.name == target_.row_id) id_ = column.value;
    }
    old_cells_ = rows.Values();
    return rows;
  }

  size_t ColumnCalled(const std::string& name, const Span& span) const {
    std::vector<std::string> names;
    for (const Field& field : fields_) {
      if (EqualsIgnoreCase(field.name, name)) return names.size();
      names.push_back(field.name);
    }
    throw UnknownName("column", {{name}, span}, names)
        .Note(fmt::format("a statement cannot add a column to `{}`", statement_.table.ToString()));
  }

  Typed DefaultOf(size_t column) const {
    const Columns none;
    const ExprPtr value = At(target_.defaults, column);
    return value ? Assign(program_, Scope({&program_}, none).Bind(*value), fields_[column])
                 : Null(fields_[column].type);
  }

  Change Start(Action action) const {
    Change change{action == Action::kInsert ? Null(id_type_) : id_,
                  action != Action::kDelete,
                  {},
                  std::vector<bool>(fields_.size())};
    for (size_t i = 0; i < fields_.size(); ++i) {
      const bool blank = action == Action::kDelete || At(target_.generated, i);
      change.cells.push_back(blank                       ? Null(fields_[i].type)
                             : action == Action::kInsert ? DefaultOf(i)
                                                         : old_cells_[i]);
    }
    return change;
  }

  // Returns the struct `whole` with `value` in the field that `path` leads to.
  Typed Replaced(const Typed& whole, const Field& field, std::span<const std::string> path,
                 const Typed& value) const {
    if (path.empty()) return Assign(program_, value, field);
    Typeds parts;
    std::vector<std::string> names;
    for (size_t i = 0; field.type.is(Kind::kStruct) && i < field.type.fields().size(); ++i) {
      const Field& inner = field.type.fields()[i];
      names.push_back(inner.name);
      parts.push_back(EqualsIgnoreCase(inner.name, path[0])
                          ? Replaced(FieldOf(whole, i), inner, path.subspan(1), value)
                          : FieldOf(whole, i));
    }
    if (!ContainsIgnoreCase(names, path[0])) throw UnknownName("field", {{path[0]}, value.span}, names);
    return program_.Cast(StructOf(parts), field.type);
  }

  void Set(Change& change, size_t column, const Typed& value, const Span& span) const {
    if (change.given[column])
      throw Error(kInvalidQuery, fmt::format("`{}` is given twice", fields_[column].name)).At(span);
    change.cells[column] = Assign(program_, value, fields_[column]);
    change.given[column] = true;
  }

  Change Assigned(Action action, const std::vector<Assignment>& assignments, Scope& scope) const {
    Change change = Start(action);
    const std::string& table = statement_.alias ? statement_.alias->text : statement_.table.parts.back();
    for (const auto& [name, expr] : assignments) {
      const auto path = std::span(name.parts)
                            .subspan(name.parts.size() > 1 && EqualsIgnoreCase(name.parts[0], table) ? 1 : 0);
      const size_t column = ColumnCalled(path[0], name.span);
      if (path.size() > 1) {
        change.cells[column] =
            Replaced(change.cells[column], fields_[column], path.subspan(1), scope.Bind(*expr));
      } else if (!IsDefault(*expr) || !At(target_.generated, column)) {
        Set(change, column, IsDefault(*expr) ? DefaultOf(column) : scope.Bind(*expr), name.span);
      }
    }
    return change;
  }

  // Computes a generated column. As in Delta, a value that the statement gives must equal the generated one.
  Typed Generated(size_t column, const Columns& row, const Typed& adds) const {
    const Expr& expr = *target_.generated[column];
    Typed value = Scope({&program_}, row).Bind(expr);
    value = Assign(program_, value, fields_[column]);
    const auto check = [name = fields_[column].name](Args args) {
      if (args[1].is_null() || Compare(args[0], args[1]) == 0) return args[0];
      throw Error(
          kInvalidArgument,
          fmt::format("the value given for the generated column `{}` is not the one that it generates",
                      name));
    };
    return Choice({adds, program_.Apply("generated", statement_.table.span, value.type,
                                        {value, row[column].value}, check, {.sees_nulls = true})});
  }

  Typeds Flatten(const Change& change) const {
    Typeds values = {change.removed, Flag(change.adds)};
    values.insert(values.end(), change.cells.begin(), change.cells.end());
    return values;
  }

  Relation Finish(const Relation& input, Typeds values) const {
    const auto name_all = [&] {
      for (size_t i = 0; i < values.size(); ++i)
        values[i].name = i == 0 ? target_.row_id : i == 1 ? "_has_row" : fields_[i - 2].name;
    };
    name_all();
    Relation rows = Project(program_, input, values);
    if (std::ranges::count(target_.generated, nullptr) == std::ssize(target_.generated)) return rows;
    values = rows.Values();
    const Columns row(rows.columns.begin() + 2, rows.columns.begin() + std::ssize(values));
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (target_.generated[i]) values[i + 2] = Generated(i, row, values[1]);
    }
    name_all();
    return Project(program_, rows, values);
  }

  Relation UpdateOrDelete(bool updates) {
    Relation rows = ScanTarget();
    Scope scope(environment_, rows.columns);
    if (statement_.condition) rows = Where(rows, scope.BindFilter(*statement_.condition));
    return Finish(rows, Flatten(updates ? Assigned(Action::kUpdate, statement_.assignments, scope)
                                        : Start(Action::kDelete)));
  }

  // Returns the target's column for each of the `count` values that are inserted by position.
  std::vector<size_t> InsertedColumns(size_t count) const {
    std::vector<size_t> columns;
    for (const auto& [name, span] : statement_.columns) columns.push_back(ColumnCalled(name, span));
    for (size_t i = 0; statement_.columns.empty() && i < fields_.size(); ++i) columns.push_back(i);
    if (columns.size() == count) return columns;
    throw Error(kInvalidQuery, fmt::format("the statement inserts into {}, but gives {}",
                                           CountOf(columns.size(), "column"), CountOf(count, "value")))
        .At(statement_.query->span);
  }

  // Each cell of VALUES is converted for its column by itself, and may be DEFAULT.
  Relation InsertedValues(const Query& values) const {
    const Columns none;
    Scope scope(environment_, none);
    std::vector<Typeds> rows;
    for (const auto& row : values.rows) {
      Typeds& cells = rows.emplace_back();
      for (const size_t column : InsertedColumns(row.size())) {
        const Expr& cell = *row[cells.size()];
        cells.push_back(IsDefault(cell) ? DefaultOf(column)
                                        : Assign(program_, scope.Bind(cell), fields_[column]));
      }
    }
    return ValuesOf(program_, std::move(rows), values.span);
  }

  Relation Insert() const {
    const Query& query = *statement_.query;
    const bool plain = query.kind == QueryKind::kValues && !statement_.by_name && !query.limit &&
                       !query.offset && query.with.empty();
    const Relation rows = plain ? InsertedValues(query) : BindQuery(query, environment_);
    const Typeds values = rows.Values();
    const std::vector<size_t> positions =
        statement_.by_name ? std::vector<size_t>() : InsertedColumns(values.size());
    Change change = Start(Action::kInsert);
    for (size_t i = 0; i < values.size(); ++i) {
      Set(change, statement_.by_name ? ColumnCalled(values[i].name, query.span) : positions[i], values[i],
          query.span);
    }
    return Finish(rows, Flatten(change));
  }

  Change ChangeOf(const MergeClause& clause, Scope& scope, const Columns& source) const {
    if (!clause.star)
      return clause.action == Action::kDelete ? Start(clause.action)
                                              : Assigned(clause.action, clause.assignments, scope);
    Change change = Start(clause.action);
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (At(target_.generated, i) || EqualsIgnoreCase(fields_[i].name, target_.identity)) continue;
      Set(change, i, Scope({&program_}, source).Bind(*ColumnExpr(fields_[i].name, clause.span)), clause.span);
    }
    return change;
  }

  bool HasClause(When when) const {
    return std::ranges::count(statement_.clauses, when, &MergeClause::when) > 0;
  }

  // Keeps one match for each row of the target. A second is an error, unless a match can only ever delete.
  Relation OneChangeForEachRow(Relation rows) const {
    const auto is_other = [](const MergeClause& c) {
      return c.when == When::kMatched && (c.action != Action::kDelete || c.condition);
    };
    const Typed rank =
        AddColumn(program_, rows, Native(Kind::kBigint, "row_number() OVER (PARTITION BY $0)", {id_}));
    Typed first = Native(Kind::kBoolean, "$0 IS NULL OR $1 = 1", {id_, rank});
    if (std::ranges::any_of(statement_.clauses, is_other)) {
      first = program_.Apply(
          "matches", statement_.condition->span, Kind::kBoolean, {first}, [](Args args) -> Value {
            if (args[0].is_true()) return true;
            throw Error(
                kMultipleMatches,
                "several source rows match one row of the target, so which should change it is unclear")
                .Help("keep one source row for each key, as with QUALIFY row_number() OVER (...) = 1");
          });
    }
    return Where(rows, first.sql);
  }

  Relation Merge() {
    const Relation target = ScanTarget();
    Relation source = BindFrom(*statement_.source, environment_);
    const Typed present = AddColumn(program_, source, Flag(true));
    const bool by_source = HasClause(When::kNotMatchedBySource);
    const JoinKind kind = HasClause(When::kNotMatched) ? (by_source ? JoinKind::kFull : JoinKind::kRight)
                          : by_source                  ? JoinKind::kLeft
                                                       : JoinKind::kInner;
    Relation rows = JoinOn(environment_, target, kind, source, statement_.condition);
    Typeds choices;
    std::vector<Typeds> changes;
    for (const MergeClause& clause : statement_.clauses) {
      const bool matched = clause.when == When::kMatched;
      const bool inserts = clause.when == When::kNotMatched;
      Scope scope(environment_, matched ? rows.columns : inserts ? source.columns : target.columns);
      const Typed applies = Native(Kind::kBoolean,
                                   matched   ? "$0 IS NOT NULL AND $1 IS NOT NULL"
                                   : inserts ? "$0 IS NULL"
                                             : "$1 IS NULL",
                                   {id_, present});
      choices.push_back(clause.condition ? Junction({applies, scope.BindCondition(*clause.condition)}, false)
                                         : applies);
      choices.push_back(program_.Constant(Kind::kInt, changes.size()));
      changes.push_back(Flatten(ChangeOf(clause, scope, source.columns)));
    }
    const Typed chosen = AddColumn(program_, rows, Choice(choices));
    rows = Where(rows, chosen.sql + " IS NOT NULL");
    if (HasClause(When::kMatched)) rows = OneChangeForEachRow(rows);
    Typeds values;
    for (size_t column = 0; column < changes[0].size(); ++column) {
      Typeds parts;
      for (size_t i = 0; i < changes.size(); ++i) {
        parts.insert(parts.end(),
                     {Native(Kind::kBoolean, fmt::format("$0 = {}", i), {chosen}), changes[i][column]});
      }
      values.push_back(Choice(parts));
    }
    return Finish(rows, std::move(values));
  }

  const Modify& statement_;
  const EditTarget& target_;
  const Environment& environment_;
  Program& program_;
  std::vector<Field> fields_;
  Type id_type_;
  Typed id_;
  Typeds old_cells_;
};

}  // namespace

Relation BindEdit(const Modify& statement, const EditTarget& target, const Environment& environment) {
  Environment with_tables = environment;
  std::deque<Definition> definitions;
  for (const CommonTable& table : statement.with)
    with_tables.definitions = &definitions.emplace_back(Definition{&table, with_tables.definitions});
  return EditBinder(statement, target, with_tables).Bind();
}

}  // namespace lakefold::sql
