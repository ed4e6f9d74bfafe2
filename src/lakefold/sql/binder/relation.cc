#include "lakefold/sql/binder/relation.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

Typed ColumnFor(const Typed& value, std::string sql) {
  return {value.type, std::move(sql), {}, value.name, value.span, true};
}

using InlinedBytes = std::map<std::string_view, size_t>;

size_t InlinedSize(std::string_view sql, const InlinedBytes& columns) {
  size_t size = sql.size();
  for (size_t at = sql.find('c'); at != std::string_view::npos; at = sql.find('c', at + 1)) {
    const auto column = columns.find(sql.substr(at, sql.find_first_not_of("0123456789", at + 1) - at));
    if (column != columns.end()) size += column->second;
  }
  return size;
}

// Returns `sql AS column`. DuckDB moves a filter below a projection by writing out the computed columns in
// it, which can double the filter at each step of a long chain. So once that text grows large, the column is
// made to look random, and DuckDB moves no filter past it.
std::string Computed(Column& column, const std::string& sql, const InlinedBytes& inputs) {
  constexpr size_t kMostInlinedBytes = 4000;
  const size_t size = InlinedSize(sql, inputs);
  const bool stops = size - sql.size() > kMostInlinedBytes;
  column.inlined_bytes = stops ? 0 : size;
  return fmt::format("{} AS {}", stops ? "CASE WHEN random() < 2 THEN " + sql + " END" : sql,
                     column.value.sql);
}

// If two structs have the same field names, returns the position in `from` of each field of `to`.
std::optional<std::vector<size_t>> Reordering(const Type& from, const Type& to) {
  if (!from.is(Kind::kStruct) || !to.is(Kind::kStruct) || from.fields().size() != to.fields().size())
    return std::nullopt;
  std::vector<size_t> positions;
  for (const Field& field : to.fields()) {
    const auto found = std::ranges::find_if(
        from.fields(), [&](const Field& f) { return EqualsIgnoreCase(f.name, field.name); });
    if (found == from.fields().end()) return std::nullopt;
    positions.push_back(found - from.fields().begin());
  }
  return positions;
}

// Returns `from` with its structs' fields in the order that `to` has. Any `value` is rearranged to match.
Type Rearranged(const Type& from, const Type& to, Value* value) {
  if (!from.is_nested() || from.kind() != to.kind() || from.fields().size() != to.fields().size())
    return from;
  ValueList* const items =
      value != nullptr && !value->is_null() ? &value->SetItems(value->items().size()) : nullptr;
  if (!from.is(Kind::kStruct)) {
    for (size_t i = 0; items != nullptr && i < items->size(); ++i)
      Rearranged(from.element(), to.element(), &(*items)[i]);
    const Type element = Rearranged(from.element(), to.element(), nullptr);
    return from.is(Kind::kArray) ? Type::Array(element)
                                 : Type::Map(element.fields()[0].type, element.fields()[1].type);
  }
  const auto positions = Reordering(from, to);
  const ValueList before = items != nullptr ? *items : ValueList();
  std::vector<Field> fields;
  for (size_t i = 0; i < to.fields().size(); ++i) {
    const size_t position = positions ? (*positions)[i] : i;
    Value* const item = items != nullptr ? &((*items)[i] = before[position]) : nullptr;
    fields.push_back(
        {from.fields()[position].name, Rearranged(from.fields()[position].type, to.fields()[i].type, item)});
  }
  return Type::Struct(std::move(fields));
}

}  // namespace

Descent::Descent(Program& program, const Span& span) : program_(program) {
  constexpr int kMaxDepth = kMaxChain + 2 * kMaxNesting;
  if (program.depth >= kMaxDepth) {
    throw Error(kLimitExceeded,
                fmt::format("views, queries and expressions are nested more than {} deep", kMaxDepth))
        .At(span);
  }
  ++program.depth;
}

Columns Relation::Visible() const {
  Columns visible = columns;
  std::erase_if(visible, [](const Column& column) { return column.shown != Column::Shown::kVisible; });
  return visible;
}

Typeds Relation::Values() const {
  Typeds values;
  for (Column& column : Visible()) values.push_back(std::move(column.value));
  return values;
}

Relation OneRow() { return {"SELECT 1"}; }

Relation ScanTable(Program& program, QueryInput table) {
  Scan scan{std::move(table), program.NewName()};
  Relation relation{.sql = "FROM " + scan.name,
                    .stream = scan.table.stream,
                    .linear = true,
                    .scan = program.plan().scans.size()};
  const arrow::FieldVector& fields = scan.table.schema->fields();
  for (const FieldPtr& field : fields) {
    const bool hidden = relation.columns.size() + scan.table.hidden_columns >= fields.size();
    scan.column_names.push_back(program.NewName());
    relation.columns.push_back({.value = ColumnFor({.type = FromArrow(*field->type()), .name = field->name()},
                                                   scan.column_names.back()),
                                .shown = hidden ? Column::Shown::kMetadata : Column::Shown::kVisible});
  }
  if (scan.table.changes) {
    std::array<std::string, riders::kColumns.size()>& names = relation.riders.emplace().columns;
    std::copy(scan.column_names.end() - std::ssize(names), scan.column_names.end(), names.begin());
    relation.columns.resize(relation.columns.size() - names.size());
  }
  relation.order = {scan.column_names.emplace_back(program.NewName())};
  program.plan().reads_stream |= relation.stream;
  program.plan().scans.push_back(std::move(scan));
  return relation;
}

// A column that is only selected keeps its name in the SQL, so BatchRunner can tell that it is the scan's.
Relation Project(Program& program, const Relation& input, const Typeds& values, std::string_view clauses,
                 bool grouped) {
  Relation output{.stream = input.stream,
                  .linear = input.linear && !grouped,
                  .filtered = input.filtered,
                  .scan = input.scan};
  InlinedBytes available;
  for (const Column& column : input.columns) available[column.value.sql] = column.inlined_bytes;
  std::set<std::string> kept;
  std::vector<std::string> list;
  const std::vector<std::string> guarded = GuardedSql(program, input, values);
  for (const Typed& value : values) {
    const bool plain = available.contains(value.sql);
    Column& column =
        output.columns.emplace_back(Column{ColumnFor(value, plain ? value.sql : program.NewName())});
    if (plain) {
      column.inlined_bytes = available[value.sql];
      kept.insert(value.sql);
    } else {
      list.push_back(Computed(column, guarded[output.columns.size() - 1], available));
      program.plan().lineage.AddColumn(column.value.sql, value.sql);
    }
  }
  for (const Column& column : input.columns) {
    if (grouped || column.shown != Column::Shown::kMetadata) continue;
    output.columns.push_back({column.value, {}, column.shown});
    kept.insert(column.value.sql);
  }
  if (!grouped) {
    output.order = input.order;
    output.left_out = input.left_out;
    output.riders = input.riders;
  }
  if (output.riders) kept.insert(output.riders->columns.begin(), output.riders->columns.end());
  for (const Column& column : output.left_out) kept.insert(column.value.sql);
  kept.insert(output.order.begin(), output.order.end());
  list.insert(list.end(), kept.begin(), kept.end());
  output.sql = fmt::format("SELECT {} FROM ({}){}", list.empty() ? "1" : Join(list), input.sql, clauses);
  return output;
}

Typed AddColumn(Program& program, Relation& input, const Typed& value) {
  Typed column = ColumnFor(value, program.NewName());
  input.sql = fmt::format("SELECT *, {} AS {} FROM ({})", GuardedSql(program, input, {value}).front(),
                          column.sql, input.sql);
  program.plan().lineage.AddColumn(column.sql, value.sql);
  return column;
}

Relation Where(Relation input, const std::string& condition) {
  input.sql = fmt::format("FROM ({}) WHERE {}", input.sql, condition);
  input.filtered = true;
  return input;
}

void ApplyFilter(Program& program, Scope& scope, Relation& rows, const Expr& condition) {
  if (!rows.riders) {
    const std::string sql =
        scope.BindFilter(condition, /*is_join=*/false, rows.linear ? rows.scan : std::nullopt);
    NoteFilter(program, rows, sql, condition.span);
    rows = Where(std::move(rows), sql);
    return;
  }
  for (const Expr* conjunct : ConjunctsOf(condition)) {
    Typed bound = scope.BindCondition(*conjunct);
    bound.span = conjunct->span;
    NoteFilter(program, rows, bound.sql, bound.span);
    Judge(program, rows, bound);
  }
}

Typeds Unnest(Program& program, Relation& input, const Typed& array, bool outer) {
  std::string list = AddColumn(program, input, array).sql;
  if (!outer) NoteFilter(program, input, list, array.span);
  if (input.riders && !outer) {
    Judge(program, input, {.sql = fmt::format("(len({}) > 0)", list), .span = array.span});
    NoteEmptyDeletes(program, input, list);
  }
  if (outer || input.riders) list = fmt::format("(CASE WHEN len({0}) > 0 THEN {0} ELSE [NULL] END)", list);
  const Typed item{array.type.element(), program.NewName()};
  program.plan().lineage.AddColumn(item.sql, list);
  std::string position;
  if (input.stream)
    position =
        fmt::format(", unnest(range(len({}))) AS {}", list, input.order.emplace_back(program.NewName()));
  input.sql = fmt::format("SELECT *, unnest({}) AS {}{} FROM ({})", list, item.sql, position, input.sql);
  input.linear = false;
  Typeds fields;
  for (size_t i = 0; i < item.type.fields().size(); ++i) fields.push_back(FieldOf(item, i));
  return fields;
}

void NoteState(Program& program, const Relation& input, std::string name, const Span& span,
               bool only_adds_rows) {
  auto& state = program.plan().needs_state;
  program.plan().stateful_operations += input.stream ? 1 : 0;
  if (input.stream && (!state || (state->only_adds_rows && !only_adds_rows)))
    state = {std::move(name), span, only_adds_rows};
}

// Keys that depend on an outer query, or on the time, cannot be compared with those of earlier batches.
void NoteDeduplication(const Environment& environment, const Relation& rows, const Typeds& keys) {
  Plan& plan = environment.program->plan();
  if (!rows.stream || environment.outer != nullptr || !plan.deterministic) return;
  plan.deduplication = {rows.sql};
  for (const Typed& key : keys) plan.deduplication->keys.push_back({key.sql, key.type});
}

void NoteFilter(Program& program, const Relation& input, const std::string& condition, const Span& span) {
  if (input.stream) program.plan().lineage.AddFilter(condition, span);
}

void Rename(Columns& columns, const std::vector<Identifier>& names) {
  if (names.empty()) return;
  const size_t count = std::ranges::count(columns, Column::Shown::kVisible, &Column::shown);
  if (count != names.size()) {
    throw Error(kInvalidQuery,
                fmt::format("there are {} for {}", CountOf(names.size(), "name"), CountOf(count, "column")))
        .At(names[0].span);
  }
  auto name = names.begin();
  for (Column& column : columns) {
    if (column.shown == Column::Shown::kVisible) column.value.name = name++->text;
  }
}

Typed Assign(Program& program, const Typed& value, const Field& column) {
  const Type arranged = Rearranged(value.type, column.type, nullptr);
  if (!CanCastImplicitly(arranged, column.type)) {
    throw Error(kTypeMismatch, fmt::format("`{}` is {}, and cannot be given a value of type {}", column.name,
                                           column.type.Name(), value.type.Name()))
        .At(value.span)
        .Help("CAST the value, if that is what is meant");
  }
  Typed stored = value;
  if (arranged != value.type) {
    stored = program.Apply("rearrange", value.span, arranged, {value},
                           [from = value.type, to = column.type](Args args) {
                             Value copy = args[0];
                             Rearranged(from, to, &copy);
                             return copy;
                           });
  }
  stored.name = column.name;
  stored.span = value.span;
  return program.StrictCast(stored, column.type);
}

}  // namespace lakefold::sql
