#include <fmt/format.h>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

void Qualify(Columns& columns, const std::vector<std::string>& qualifier) {
  std::erase_if(columns, [](const Column& column) { return column.shown == Column::Shown::kHidden; });
  for (Column& column : columns) column.qualifier = qualifier;
}

void ApplyAlias(Columns& columns, const From& from) {
  if (from.alias) Qualify(columns, {from.alias->text});
  Rename(columns, from.column_aliases);
}

void AddArgument(Scope& scope, const Expr& argument, TableReference& reference) {
  if (argument.kind == ExprKind::kColumn) {
    std::vector<std::string> parts;
    for (const std::string& part : argument.name.parts) parts.push_back(Quote(part, '`'));
    return reference.arguments.push_back(Join(parts, "."));
  }
  const Typed value = scope.Bind(argument.kind == ExprKind::kNamed ? *argument.args[0] : argument);
  if (!value.constant)
    throw Error(kTypeMismatch, "a table function's arguments must be constants").At(argument.span);
  if (argument.kind == ExprKind::kNamed) {
    if (!value.is_null())
      reference.options.push_back({argument.text, ToText(*value.constant, value.type), argument.span});
  } else if (value.type.is(Kind::kMap)) {
    for (const Value& entry : value.constant->items()) {
      reference.options.push_back({ToText(entry.items()[0], value.type.key()),
                                   ToText(entry.items()[1], value.type.value()), argument.span});
    }
  } else {
    reference.arguments.push_back(scope.BindConstant(argument, Kind::kString, "this argument").text());
  }
}

// An options map may mix strings, numbers and booleans, all of which are wanted as text.
ExprPtr WithTextEntries(const ExprPtr& argument) {
  if (argument->kind != ExprKind::kCall || argument->text != "map") return argument;
  auto map = std::make_shared<Expr>(*argument);
  for (ExprPtr& part : map->args) part = CastExpr(part, *ToArrow(Kind::kString));
  return map;
}

Relation BindReference(const From& from, const Environment& environment) {
  Program& program = *environment.program;
  QueryInput table = (*environment.resolver)(MakeReference(program, from));
  if (!table.view) return ScanTable(program, std::move(table));
  const bool was_ansi = program.is_ansi();
  program.set_ansi(table.view_is_ansi.value_or(was_ansi));
  Relation view =
      BindQuery(*table.view, {&program, table.view_resolver ? &table.view_resolver : environment.resolver});
  program.set_ansi(was_ansi);
  std::vector<Identifier> names;
  for (const std::string& name : table.view_columns) names.push_back({name, from.span});
  Rename(view.columns, names);
  for (Column& column : view.columns) column.marks.clear();
  return view;
}

Relation BindTable(const From& from, const Environment& environment) {
  const std::vector<std::string>& parts = from.name.parts;
  for (const Definition* entry = environment.definitions; entry != nullptr && parts.size() == 1;
       entry = entry->previous) {
    if (!EqualsIgnoreCase(entry->table->name.text, parts[0])) continue;
    Relation rows = BindShared(fmt::format("{}", fmt::ptr(entry->table)), environment, [&] {
      return BindQuery(*entry->table->query,
                       {environment.program, environment.resolver, entry->previous, environment.outer});
    });
    if (from.stream && !rows.stream) {
      throw Error(kInvalidQuery, "STREAM goes inside the WITH table, before the table that it reads")
          .At(from.span);
    }
    Rename(rows.columns, entry->table->columns);
    Qualify(rows.columns, parts);
    return rows;
  }
  Relation rows = BindReference(from, environment);
  const Session& session = environment.program->session();
  std::vector<std::string> qualifier = parts;
  if (qualifier.size() == 1) qualifier.insert(qualifier.begin(), session.schema);
  if (qualifier.size() == 2) qualifier.insert(qualifier.begin(), session.catalog);
  Qualify(rows.columns, qualifier);
  return rows;
}

Relation BindRange(const From& from, const Environment& environment) {
  const Columns none;
  std::vector<std::string> bounds;
  for (const ExprPtr& arg : from.args) {
    bounds.push_back(std::to_string(
        Scope(environment, none).BindConstant(*arg, Kind::kBigint, "a bound of `range`").integer()));
  }
  if (bounds.empty() || bounds.size() > 4 || (bounds.size() > 2 && bounds[2] == "0")) {
    throw Error(kInvalidQuery, "`range` takes an end, or a start, an end and a step other than 0")
        .At(from.span);
  }
  bounds.resize(std::min<size_t>(bounds.size(), 3));
  const Typed id{.type = Kind::kBigint, .sql = environment.program->NewName(), .name = "id", .named = true};
  return {fmt::format("FROM range({}) AS t({})", Join(bounds), id.sql), {{id}}};
}

// Returns `input` with the rows and columns that a generator makes from each of its rows.
Relation Generated(Relation input, const Expr& call, const From& from, bool outer,
                   const Environment& environment) {
  Program& program = *environment.program;
  const Typed array = Scope(environment, input.columns).BindGenerator(call);
  Columns added;
  for (const Typed& field : Unnest(program, input, array, outer || call.text.ends_with("_outer"))) {
    added.push_back({AddColumn(program, input, field)});
  }
  ApplyAlias(added, from);
  input.columns.insert(input.columns.end(), added.begin(), added.end());
  return input;
}

Expr CallOf(const From& function) {
  return {.kind = ExprKind::kCall,
          .span = function.span,
          .text = ToLower(function.name.ToString()),
          .args = function.args};
}

Relation BindUnaliased(const From& from, const Environment& environment) {
  switch (from.kind) {
    case FromKind::kTable:
      return BindTable(from, environment);
    case FromKind::kFunction:
      return IsBuiltIn(from) ? BindRange(from, environment) : BindReference(from, environment);
    case FromKind::kSubquery:
      return BindQuery(*from.query, environment);
    case FromKind::kPivot:
      return BindPivot(from, environment);
    case FromKind::kUnpivot:
      return BindUnpivot(from, environment);
    default:
      return BindJoin(from, environment);
  }
}

bool IsGeneratorFunction(const From& from) {
  return from.kind == FromKind::kFunction && IsGenerator(CallOf(from));
}

}  // namespace

bool IsBuiltIn(const From& function) {
  return CallOf(function).text == "range" || IsGeneratorFunction(function);
}

TableReference MakeReference(Program& program, const From& from) {
  const Columns none;
  Scope scope({&program}, none);
  TableReference reference{from.name, from.kind == FromKind::kFunction, {}, from.options, from.stream, {}, {},
                           from.span};
  for (const ExprPtr& argument : from.args) AddArgument(scope, *WithTextEntries(argument), reference);
  if (from.version)
    reference.version =
        scope.BindConstant(*CastExpr(from.version, *ToArrow(Kind::kBigint)), Kind::kBigint, "a version")
            .integer();
  if (from.timestamp)
    reference.timestamp_us =
        scope.BindConstant(*from.timestamp, Kind::kTimestamp, "the time after AS OF").integer();
  return reference;
}

Relation BindFrom(const From& from, const Environment& environment) {
  const Descent descent(*environment.program, from.span);
  if (IsGeneratorFunction(from)) return Generated(OneRow(), CallOf(from), from, false, environment);
  const bool outer = from.join == JoinKind::kLeft;
  if (from.kind == FromKind::kLateralView)
    return Generated(BindFrom(*from.left, environment), *from.args[0], from, outer, environment);
  const bool unconditional =
      from.kind == FromKind::kJoin && !from.condition && from.columns.empty() && !from.natural && !from.alias;
  if (unconditional && from.join <= JoinKind::kLeft && from.right->lateral &&
      IsGeneratorFunction(*from.right)) {
    return Generated(BindFrom(*from.left, environment), CallOf(*from.right), *from.right, outer, environment);
  }
  Relation rows = BindUnaliased(from, environment);
  ApplyAlias(rows.columns, from);
  rows.left_out.clear();
  environment.program->Spend(rows.sql.size(), from.span);
  return rows;
}

}  // namespace lakefold::sql
