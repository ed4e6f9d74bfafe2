#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

Typeds Comparable(const Call& call) {
  Typeds values;
  for (const Typed& arg : call.args) values.push_back(call.program.Orderable(arg));
  return values;
}

// Gives `type` the field names of `model`, since structs are compared by position, whatever their names.
Type NamedLike(const Type& type, const Type& model) {
  if (type.kind() != model.kind() || type.fields().size() != model.fields().size()) return type;
  if (type.is(Kind::kArray)) return Type::Array(NamedLike(type.element(), model.element()));
  if (!type.is(Kind::kStruct)) return type;
  std::vector<Field> fields;
  for (const Field& field : model.fields())
    fields.push_back({field.name, NamedLike(type.fields()[fields.size()].type, field.type)});
  return Type::Struct(std::move(fields));
}

// Outside ANSI mode, a boolean equals a number as 1 or 0 does.
Type TypeOfBothSides(const Call& call) {
  const bool is_left = call.type(0).is(Kind::kBoolean);
  const Type& number = call.type(is_left ? 1 : 0);
  if (!call.type(is_left ? 0 : 1).is(Kind::kBoolean) || !number.is_numeric() ||
      !IsOneOf(call.name, "= != <=> equal_null"))
    return call.program.ComparedType(call.args[0], call.args[1],
                                     fmt::format("the values of `{}`", call.name));
  if (!call.program.is_ansi()) return number;
  throw Error(kTypeMismatch, fmt::format("the values of `{}` have no type in common: {} and {}", call.name,
                                         call.type(0).Name(), call.type(1).Name()))
      .At(call.span)
      .Note(kAnsiNote)
      .Help("compare with true or false");
}

Typed Comparison(Call& call) {
  if (call.name == "between" && !call.program.is_ansi())
    return Junction(
        {call.Invoke(">=", {call.args[0], call.args[1]}), call.Invoke("<=", {call.args[0], call.args[2]})},
        false);
  for (Typed& arg : call.args) arg.type = NamedLike(arg.type, call.type(0));
  if (!IsOneOf(call.name, "in between")) {
    const Type type = TypeOfBothSides(call);
    for (Typed& arg : call.args) arg = call.program.Cast(arg, type);
  }
  call.args = call.Unified(call.args);
  const Typeds values = Comparable(call);
  if (call.name == "between") return Native(Kind::kBoolean, "$0 BETWEEN $1 AND $2", values);
  if (call.name == "in")
    return Native(Kind::kBoolean, "$0 IN $1",
                  {values[0], Native(Kind::kBoolean, "$*", {values.begin() + 1, values.end()})});
  return Native(
      Kind::kBoolean,
      fmt::format("$0 {} $1", IsOneOf(call.name, "<=> equal_null") ? "IS NOT DISTINCT FROM" : call.name),
      values);
}

Typed Extreme(Call& call) {
  const auto is_text = [](const Typed& arg) { return arg.type.is(Kind::kString); };
  for (size_t i = 0; i < call.args.size() && std::ranges::any_of(call.args, is_text); ++i) {
    if (!is_text(call.args[i]) && !call.type(i).is(Kind::kVoid)) call.Mismatch(i, "a string, as another is");
  }
  call.args = call.Unified(call.args);
  Comparable(call);
  return call.ApplyToNulls(call.type(0), [sign = call.name == "greatest" ? 1 : -1](Args args) {
    const Value* best = args.data();
    for (const Value& arg : args) {
      if (!arg.is_null() && (best->is_null() || Compare(arg, *best) * sign > 0)) best = &arg;
    }
    return *best;
  });
}

// Translates decode(value, sought, result, ..., otherwise) into a CASE.
Typed Decode(Call& call) {
  Typeds results;
  for (size_t i = 2; i < call.args.size(); i += 2) results.push_back(call.args[i]);
  if (call.args.size() % 2 == 0) results.push_back(call.args.back());
  results = call.Unified(results);
  Typeds parts;
  for (size_t i = 0; i < results.size(); ++i) {
    if (2 * i + 2 < call.args.size())
      parts.push_back(call.Invoke("<=>", {call.args[0], call.args[2 * i + 1]}));
    parts.push_back(results[i]);
  }
  return Choice(parts);
}

Typed NullIf(Call& call) {
  return Choice({call.Invoke("=", call.args), call.program.Constant(call.type(0), {}), call.args[0]});
}

Typed WithZero(Call& call) {
  return call.Invoke(call.name == "nullifzero" ? "nullif" : "coalesce",
                     {call.args[0], call.program.Constant(Kind::kInt, 0)});
}

Typed Raise(Call& call) {
  const Typed message =
      call.args.size() > 1 || call.name == "raise_error"
          ? call.args.back()
          : call.program.Constant(Kind::kString, fmt::format("'{}' is not true!", call.args[0].name));
  const Typed condition =
      call.name == "raise_error" ? call.program.Constant(Kind::kBoolean, false) : call.args[0];
  const auto raise = [](Args args) -> Value {
    if (!args[0].is_true()) throw Error(kUserRaised, args[1].is_null() ? "NULL" : args[1].text());
    return {};
  };
  return call.Apply(Kind::kVoid, {condition, message}, raise, {.sees_nulls = true});
}

const Function kConditions[] = {
    {"= != < <= > >= <=> equal_null", "any, any", Comparison},
    {"between", "any, any, any", Comparison},
    {"in", "any -> boolean", "false"},
    {"in", "any, any, any...", Comparison},
    {"and or", "boolean, boolean...", [](Call& c) { return Junction(c.args, c.name == "or"); }},
    {"not", "boolean -> boolean", "NOT $0"},
    {"isnull", "any -> boolean", "$0 IS NULL"},
    {"isnotnull", "any -> boolean", "$0 IS NOT NULL"},
    {"isnan", "double ~> boolean",
     [](Args a) -> Value { return !a[0].is_null() && std::isnan(a[0].real()); }},
    {"nanvl", "double, double -> double", "CASE WHEN isnan($0) THEN $1 ELSE $0 END"},
    {"coalesce", "T, T... -> T", "coalesce($*)"},
    {"nvl ifnull", "T, T -> T", "coalesce($*)"},
    {"nvl2", "any, T, T -> T", "CASE WHEN $0 IS NOT NULL THEN $1 ELSE $2 END"},
    {"if iff", "boolean, T, T -> T", "CASE WHEN $0 THEN $1 ELSE $2 END"},
    {"nullif", "any, any", NullIf},
    {"nullifzero zeroifnull", "any", WithZero},
    {"greatest least", "any, any, any...", Extreme},
    {"decode", "any, any, any, any...", Decode},
    {"raise_error", "string", Raise},
    {"assert_true", "boolean, string?", Raise},
};

}  // namespace

Functions ConditionFunctions() { return kConditions; }

}  // namespace lakefold::sql
