#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

// Casts each column of `rows` to one type, and returns new columns with the names of the first row.
Columns UnifyRows(Program& program, std::vector<Typeds>& rows, std::string_view what, const Span& span) {
  for (const Typeds& row : rows) {
    if (row.size() == rows[0].size()) continue;
    throw Error(kInvalidQuery, fmt::format("{} must be equally wide, but have {} and {} columns", what,
                                           rows[0].size(), row.size()))
        .At(span);
  }
  Columns columns;
  for (size_t i = 0; i < rows[0].size(); ++i) {
    Typeds cells;
    for (Typeds& row : rows) {
      if (!row[i].span.file) row[i].span = span;
      cells.push_back({.type = row[i].type, .span = row[i].span});
    }
    const Type type = program.UnifiedType(cells, fmt::format("in column {}, {}", i + 1, what));
    for (Typeds& row : rows) row[i] = program.Cast(row[i], type);
    columns.push_back({{.type = type, .sql = program.NewName(), .name = rows[0][i].name, .named = true}});
  }
  return columns;
}

Relation BindValues(const Query& query, const Environment& environment) {
  const Columns none;
  Scope scope(environment, none);
  std::vector<Typeds> rows;
  for (const auto& row : query.rows) {
    Typeds& values = rows.emplace_back();
    for (const ExprPtr& cell : row) {
      values.push_back(scope.Bind(*cell));
      if (cell->kind != ExprKind::kAlias) values.back().name = fmt::format("col{}", values.size());
    }
  }
  return ValuesOf(*environment.program, std::move(rows), query.span);
}

// Joins the operands as a balanced tree, because DuckDB would recurse once for each link of a chain.
std::string Combine(std::span<const std::string> operands, std::string_view operation) {
  if (operands.size() == 1) return operands[0];
  const size_t half = operands.size() / 2;
  return fmt::format("({}) {} ({})", Combine(operands.first(half), operation), operation,
                     Combine(operands.subspan(half), operation));
}

// Adds to `rows` and `columns` each metadata column that every operand has exactly once.
void PassMetadataOn(Program& program, const std::vector<Relation>& operands, std::vector<Typeds>& rows,
                    Columns& columns) {
  for (const Column& first : operands[0].columns) {
    const auto is_alike = [&](const Column& column) {
      return column.shown == Column::Shown::kMetadata && column.value.name == first.value.name &&
             column.value.type == first.value.type;
    };
    const auto has_one = [&](const Relation& operand) {
      return std::ranges::count_if(operand.columns, is_alike) == 1;
    };
    if (!is_alike(first) || !std::ranges::all_of(operands, has_one)) continue;
    for (size_t i = 0; i < operands.size(); ++i)
      rows[i].push_back(std::ranges::find_if(operands[i].columns, is_alike)->value);
    columns.push_back({.value = first.value, .shown = first.shown});
    columns.back().value.sql = program.NewName();
  }
}

std::optional<Riders> RidersOfUnion(Program& program, const std::vector<Relation>& operands) {
  std::optional<Riders> riders;
  for (const Relation& operand : operands) {
    if (!operand.riders) continue;
    if (!riders) riders = Riders{{program.NewName(), program.NewName(), program.NewName()}};
    riders->change_order = std::max(riders->change_order, 1 + operand.riders->change_order);
  }
  return riders;
}

// The rows of an operand that reads no changes count as whole upserts.
void AddRiders(const Relation& operand, const Riders& of_union, std::vector<std::string>& list) {
  const Riders own = operand.riders.value_or(Riders{{"0", "CAST(NULL AS varchar[])", "''"}});
  for (size_t i = 0; i < own.columns.size(); ++i)
    list.push_back(own.columns[i] + " AS " + of_union.columns[i]);
}

// The rows of UNION ALL are ordered by operand, and then as each operand orders them.
Relation BindSetOperation(const Query& query, const Environment& environment) {
  Program& program = *environment.program;
  std::string operation = query.kind == QueryKind::kUnion    ? "UNION"
                          : query.kind == QueryKind::kExcept ? "EXCEPT"
                                                             : "INTERSECT";
  if (query.all) operation += " ALL";
  const bool appends = operation == "UNION ALL";
  std::vector<Relation> operands;
  std::vector<Typeds> rows;
  Relation result;
  for (const QueryPtr& operand : query.operands) {
    operands.push_back(BindQuery(*operand, environment));
    rows.push_back(operands.back().Values());
    result.stream |= operands.back().stream;
    while (appends && result.order.size() <= operands.back().order.size())
      result.order.push_back(program.NewName());
  }
  if (query.matching != Matching::kByPosition) MatchByName(program, rows, query);
  result.columns = UnifyRows(program, rows, "the queries of " + operation, query.span);
  const Columns first = query.piped ? operands[0].Visible() : Columns();
  for (size_t i = 0; i < first.size(); ++i) {
    result.columns[i].qualifier = first[i].qualifier;
    result.columns[i].marks = first[i].marks;
  }
  if (appends) PassMetadataOn(program, operands, rows, result.columns);
  if (appends) result.riders = RidersOfUnion(program, operands);
  if (!appends) NoteState(program, result, operation, query.span, query.kind != QueryKind::kExcept);
  if (!std::ranges::all_of(operands, &Relation::stream))
    NoteState(program, result, "a union of a stream and a table", query.span, true);
  std::vector<std::string> selects;
  for (size_t i = 0; i < operands.size(); ++i) {
    std::vector<std::string> list;
    const std::vector<std::string> guarded = GuardedSql(program, operands[i], rows[i]);
    for (size_t c = 0; c < rows[i].size(); ++c) {
      list.push_back(guarded[c] + " AS " + result.columns[c].value.sql);
      program.plan().lineage.AddColumn(result.columns[c].value.sql, rows[i][c].sql);
    }
    std::vector<std::string> order = operands[i].order;
    order.insert(order.begin(), std::to_string(i));
    order.resize(result.order.size(), "0");
    for (size_t k = 0; k < order.size(); ++k) list.push_back(order[k] + " AS " + result.order[k]);
    if (result.riders) AddRiders(operands[i], *result.riders, list);
    selects.push_back(fmt::format("SELECT {} FROM ({})", Join(list), operands[i].sql));
  }
  result.sql = Combine(selects, operation);
  if (operation == "UNION") NoteDeduplication(environment, result, result.Values());
  return result;
}

Relation BindBody(const Query& query, const Environment& environment) {
  if (query.piped && query.select.from) return BindStep(query, environment);
  if (query.kind == QueryKind::kSelect) {
    Environment of_from = environment;
    of_from.where = query.select.where;
    Relation input = query.select.from ? BindFrom(*query.select.from, of_from) : OneRow();
    if (query.keeps_left_out) input.left_out = input.columns;
    return BindSelect(query, environment, std::move(input));
  }
  Relation rows = query.kind == QueryKind::kValues ? BindValues(query, environment)
                                                   : BindSetOperation(query, environment);
  if (query.order_by.empty()) return rows;
  Query sorted = *SelectAll(std::make_shared<From>(From{.span = query.span}));
  sorted.order_by = query.order_by;
  return BindSelect(sorted, environment, std::move(rows));
}

Relation Limit(Relation rows, const Query& query, Program& program) {
  const Columns none;
  rows.sql = fmt::format("FROM ({})", rows.sql);
  for (const auto& [clause, expr] : {std::pair("LIMIT", query.limit), std::pair("OFFSET", query.offset)}) {
    if (!expr) continue;
    const int64_t count = Scope({&program}, none).BindConstant(*expr, Kind::kBigint, clause).integer();
    if (count < 0) throw Error(kInvalidQuery, fmt::format("{} cannot be negative", clause)).At(expr->span);
    NoteState(program, rows, clause, expr->span);
    rows.sql += fmt::format(" {} {}", clause, count);
  }
  rows.linear = false;
  return rows;
}

}  // namespace

Relation ValuesOf(Program& program, std::vector<Typeds> rows, const Span& span) {
  Relation result{.columns = UnifyRows(program, rows, "the rows of VALUES", span),
                  .order = {program.NewName()}};
  std::vector<std::string> tuples;
  for (const Typeds& row : rows) tuples.push_back(fmt::format("({}, {})", Join(SqlOf(row)), tuples.size()));
  result.sql = fmt::format("FROM (VALUES {}) AS t({}, {})", Join(tuples), Join(SqlOf(result.Values())),
                           result.order[0]);
  return result;
}

Relation BindQuery(const Query& query, Environment environment) {
  Program& program = *environment.program;
  const Descent descent(program, query.span);
  environment.where = nullptr;
  std::deque<Definition> definitions;
  for (const CommonTable& table : query.with) {
    environment.definitions = &definitions.emplace_back(Definition{&table, environment.definitions});
  }
  const auto bind = [&] { return BindBody(query, environment); };
  const auto key = [&] { return fmt::format("{} {}", fmt::ptr(query.span.file.get()), query.shared_as); };
  Relation rows = query.shared_as.empty() ? bind() : BindShared(key(), environment, bind);
  for (Column& column : rows.columns) {
    if (column.shown != Column::Shown::kHidden)
      column.marks.insert(column.marks.end(), query.marks.begin(), query.marks.end());
  }
  program.Spend(rows.sql.size(), query.span);
  return query.limit || query.offset ? Limit(std::move(rows), query, program) : rows;
}

}  // namespace lakefold::sql
