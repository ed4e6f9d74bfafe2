#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"
#include "lakefold/sql/functions/function.h"
#include "lakefold/sql/values/strings.h"

// This file gives Spark's default names to the results of operators and calls. Most follow no rule.
namespace lakefold::sql {
namespace {

struct NamePattern {
  std::string_view functions;
  size_t arguments;          // The number of arguments, defaults included; 0 for any number.
  std::string_view pattern;  // As for FillIn(), with `#` for the function's name.
};

constexpr auto kNamePatterns = std::to_array<NamePattern>({
    {"isnull", 0, "($0 IS NULL)"},
    {"isnotnull", 0, "($0 IS NOT NULL)"},
    {"not", 0, "(NOT $0)"},
    {"!=", 0, "(NOT ($0 = $1))"},
    {"positive", 0, "(+ $0)"},
    {"~", 0, "~$0"},
    {"[]", 0, "$0[$1]"},
    {"||", 0, "concat($*)"},
    {"like", 0, "$0 LIKE $1"},
    {"if", 0, "(IF($*))"},
    {"boolean tinyint smallint int bigint float double decimal string binary date timestamp", 0, "$0"},
    {"log", 1, "LOG(E(), $0)"},
    {"ceil floor", 2, "#($*)"},
    {"trim", 2, "TRIM(BOTH $0 FROM $1)"},
    {"ltrim", 2, "TRIM(LEADING $0 FROM $1)"},
    {"rtrim", 2, "TRIM(TRAILING $0 FROM $1)"},
    {"extract datepart", 0, "#($0 FROM $1)"},
    {"any_value first first_value from_avro from_csv from_json last last_value to_csv to_json", 0, "#($0)"},
    {"ilike try_variant_get variant_get", 0, "#($0, $1)"},
    {"listagg string_agg", 1, "#($0, NULL)"},
    {"lag lead", 2, "#($*, NULL)"},
    {"mask", 4, "#($*, NULL)"},
    {"assert_true", 1, "#($0, '$0' is not true!)"},
    {"raise_error", 0, "#(USER_RAISED_EXCEPTION, map(errorMessage, $0))"},
    {"array_agg", 0, "collect_list($*)"},
    {"current_database", 0, "current_schema()"},
    {"dateadd", 0, "date_add($*)"},
    {"to_varchar", 0, "to_char($*)"},
});

constexpr std::string_view kUpperCaseNames =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees dense_rank e exp expm1 floor "
    "hypot "
    "log log10 log1p log2 percent_rank pi power radians rank regexp regexp_like rlike sec signum sin sinh "
    "spark_partition_id sqrt tan tanh";

// Names a chain of one operator, as in `((a + b) + c)`.
std::string ChainName(const std::string& symbol, const std::vector<std::string>& operands) {
  std::string text(operands.size() - 1, '(');
  text += operands[0];
  for (size_t i = 1; i < operands.size(); ++i)
    text += fmt::format(" {} {})", symbol == "div" ? symbol : ToUpper(symbol), operands[i]);
  return text;
}

}  // namespace

std::string DefaultName(const Expr& expr, const Typeds& args) {
  const std::string& name = expr.text;
  Typeds shown;
  for (const Typed& arg : args) shown.push_back({.sql = arg.name});
  if (expr.clauses && expr.clauses->distinct && !shown.empty()) shown[0].sql.insert(0, "DISTINCT ");
  for (const auto& [functions, arguments, pattern] : kNamePatterns) {
    if (IsOneOf(name, functions) && (arguments == 0 || arguments == args.size()))
      return FillIn(ReplaceAll(pattern, "#", name), shown);
  }
  const std::vector<std::string> names = SqlOf(shown);
  if (name == "in") return fmt::format("({} IN ({}))", names[0], Join({names.begin() + 1, names.end()}));
  if (expr.kind == ExprKind::kCall || IsOneOf(name, "struct between rlike"))
    return fmt::format("{}({})", IsOneOf(name, kUpperCaseNames) ? ToUpper(name) : name, Join(names));
  return name == "negative" ? fmt::format("(- {})", names[0]) : ChainName(name, names);
}

}  // namespace lakefold::sql
