#include "lakefold/sql/functions/row_conditions.h"

#include <arrow/type.h>

#include <algorithm>

#include "lakefold/sql/functions/program.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

using Test = RowCondition::Kind;

// A condition is worked out for every page, so one of more parts than this would cost more than it saves.
constexpr size_t kMostConditionParts = 64;

size_t CountParts(const RowCondition& condition) {
  size_t parts = 1;
  for (const RowCondition& operand : condition.operands) parts += CountParts(operand);
  return parts;
}

RowCondition Negation(RowCondition condition) { return {Test::kNot, {std::move(condition)}}; }

bool IsColumnName(const std::string& sql) {
  return sql.starts_with('c') && sql.find_first_not_of("0123456789", 1) == std::string::npos;
}

// Returns the constant as the column would store it, if the two are compared in the column's own type.
std::optional<ComparedValue> InTypeOfColumn(Program& program, const Typed& column,
                                            const Typed& constant) try {
  if (!constant.constant || constant.is_null()) return std::nullopt;
  const Type& type = column.type;
  if (type.is_integer() && constant.type.is_integer()) return constant.constant->integer();
  if (program.ComparedType(column, constant, "") != type) return std::nullopt;
  const std::optional<Value> value = CastValue(*constant.constant, constant.type, type);
  if (!value || value->is_null()) return std::nullopt;
  if (type.is(Kind::kString)) return value->text();
  const bool is_counted = type.is_integer() || type.is_datetime() || type.is(Kind::kDecimal);
  return is_counted && value->number() == value->integer() ? std::optional<ComparedValue>(value->integer())
                                                           : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

RowCondition ColumnTest(Program& program, Test kind, const Typed& column, std::span<const Typed> constants) {
  RowCondition test{.kind = kind, .column = column.sql};
  for (const Typed& constant : constants) {
    const auto value = IsColumnName(column.sql) ? InTypeOfColumn(program, column, constant) : std::nullopt;
    if (!value) return {Test::kUnknown};
    test.values.push_back(*value);
  }
  std::ranges::sort(test.values);
  return test;
}

// `name` is one of = != < <= > >=.
RowCondition ComparisonTest(Program& program, std::string_view name, const Typed& left, const Typed& right) {
  const bool is_turned = left.constant.has_value();
  const auto test = [&](Test kind) {
    return ColumnTest(program, kind, is_turned ? right : left, {is_turned ? &left : &right, 1});
  };
  if (name == "=" || name == "!=") return name == "=" ? test(Test::kIn) : Negation(test(Test::kIn));
  const bool admits_equal = name.ends_with('=');
  if (name.starts_with('<') != is_turned) return test(admits_equal ? Test::kLessOrEqual : Test::kLess);
  return Negation(test(admits_equal ? Test::kLess : Test::kLessOrEqual));
}

// IN and BETWEEN compare all their values in one type, which is that of each pair only if the constants
// agree.
bool HaveOneType(std::span<const Typed> constants) {
  return std::ranges::all_of(constants, [&](const Typed& constant) {
    return constant.type == constants.front().type ||
           (constant.type.is_integer() && constants.front().type.is_integer());
  });
}

void UseNamesOfTable(RowCondition& condition, const Scan& scan) {
  for (RowCondition& operand : condition.operands) UseNamesOfTable(operand, scan);
  if (condition.column.empty()) return;
  const auto position = std::ranges::find(scan.column_names, condition.column) - scan.column_names.begin();
  if (position < scan.table.schema->num_fields() - scan.table.hidden_columns) {
    condition.column = scan.table.schema->field(static_cast<int>(position))->name();
  } else {
    condition = {Test::kUnknown};
  }
}

}  // namespace

bool MayTestColumns(std::string_view name) {
  return IsOneOf(name, "and or not isnull isnotnull in between = != < <= > >=");
}

void RowConditions::Note(Program& program, std::string_view name, std::span<const Typed> args,
                         const Typed& result) {
  RowCondition condition{Test::kUnknown};
  if (IsOneOf(name, "and or not")) {
    condition.kind = name == "and" ? Test::kAnd : name == "or" ? Test::kOr : Test::kNot;
    for (const Typed& operand : args) condition.operands.push_back(Find(operand.sql));
  } else if (name.starts_with("is")) {
    const RowCondition is_null{.kind = Test::kIsNull, .column = args[0].sql};
    if (IsColumnName(args[0].sql)) condition = name == "isnull" ? is_null : Negation(is_null);
  } else if (!IsOneOf(name, "in between")) {
    condition = ComparisonTest(program, name, args[0], args[1]);
  } else if (args.size() > 1 && HaveOneType(args.subspan(1))) {
    condition = name == "in" ? ColumnTest(program, Test::kIn, args[0], args.subspan(1))
                             : RowCondition{Test::kAnd,
                                            {ComparisonTest(program, ">=", args[0], args[1]),
                                             ComparisonTest(program, "<=", args[0], args[2])}};
  }
  if (!condition.Columns().empty() && CountParts(condition) <= kMostConditionParts)
    by_sql_.emplace(result.sql, std::move(condition));
}

RowCondition RowConditions::Find(const std::string& sql) const {
  const auto found = by_sql_.find(sql);
  return found == by_sql_.end() ? RowCondition{Test::kUnknown} : found->second;
}

RowCondition RowConditions::For(const std::string& sql, const Scan& scan) const {
  RowCondition condition = Find(sql);
  UseNamesOfTable(condition, scan);
  return condition;
}

}  // namespace lakefold::sql
