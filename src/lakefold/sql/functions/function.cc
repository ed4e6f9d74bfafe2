#include "lakefold/sql/functions/function.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/functions/signature.h"
#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

struct Overloads {
  Role role = Role::kScalar;
  std::vector<const Function*> functions;
};

const std::map<std::string_view, Overloads>& Catalog() {
  static const auto catalog = [] {
    std::map<std::string_view, Overloads> all;
    const auto add = [&](Functions functions, Role role) {
      for (const Function& function : functions) {
        for (const std::string_view name : Split(function.names, " ")) {
          all[name].role = role;
          all[name].functions.push_back(&function);
        }
      }
    };
    for (const auto part :
         {ArithmeticFunctions, ArrayFunctions, AvroFunctions, ConditionFunctions, DateFunctions,
          ExactSumFunctions, FormatFunctions, HashFunctions, JsonFunctions, LambdaFunctions, MapFunctions,
          MathFunctions, PatternFunctions, SessionFunctions, StringFunctions}) {
      add(part(), Role::kScalar);
    }
    add(AggregateFunctions(), Role::kAggregate);
    add(ExactSumAggregates(), Role::kAggregate);
    add(WindowFunctions(), Role::kWindow);
    add(GeneratorFunctions(), Role::kGenerator);
    return all;
  }();
  return catalog;
}

// Outside ANSI mode, these functions give NULL for a value at which they would fail.
constexpr std::string_view kForgivingFunctions =
    "+ - * / % div mod pmod elt to_date to_timestamp to_timestamp_ltz to_timestamp_ntz unix_timestamp "
    "to_unix_timestamp make_date make_timestamp make_timestamp_ltz make_timestamp_ntz next_day parse_url";

std::function<Value(Args)> Forgiving(std::function<Value(Args)> apply, bool is_ansi) {
  return [apply = std::move(apply), is_ansi](Args args) -> Value {
    try {
      return apply(args);
    } catch (const Error& error) {
      if (error.code() == kInternal || error.code() == kLimitExceeded) throw;
      if (is_ansi) throw error.Note(kAnsiNote);
      return {};
    }
  };
}

const Overloads& FindOverloads(const Call& call) {
  if (const auto found = Catalog().find(call.name); found != Catalog().end()) return found->second;
  const auto closest = ClosestName(call.name, FunctionNames());
  throw Error(kUnresolvedRoutine, fmt::format("the function `{}` is unknown or not supported", call.name))
      .At(call.span)
      .Help(closest ? fmt::format("did you mean `{}`?", *closest)
                    : "docs/reference/sql.md lists the functions");
}

Error WrongArgument(const Call& call, size_t index, std::string_view wanted, std::string_view found) {
  return Error(kTypeMismatch, fmt::format("argument {} of `{}` must be {}, but it is {}", index + 1,
                                          call.name, wanted, found))
      .At(call.args[index].span.file ? call.args[index].span : call.span);
}

}  // namespace

const Value& Call::Constant(size_t index) const {
  if (args[index].constant && !args[index].is_null()) return *args[index].constant;
  throw Error(kTypeMismatch,
              fmt::format("argument {} of `{}` must be a constant other than NULL", index + 1, name))
      .At(args[index].span.file ? args[index].span : span);
}

Typed Call::Apply(const Type& result, std::function<Value(Args)> apply) {
  return Apply(result, args, std::move(apply));
}

Typed Call::Apply(const Type& result, const Typeds& inputs, std::function<Value(Args)> apply,
                  KernelOptions options) {
  // The label includes all the call's arguments, as a kernel may capture constants that are not its inputs.
  std::string label = fmt::format("{} {}", name, ++kernels_);
  if (&inputs != &args) label += Join(SqlOf(args)) + Join(site.within_group_sql);
  if (IsOneOf(name, kForgivingFunctions)) apply = Forgiving(std::move(apply), program.is_ansi());
  return program.Apply(label, span, result, inputs, std::move(apply), options);
}

Typed Call::ApplyToNulls(const Type& result, std::function<Value(Args)> apply) {
  return Apply(result, args, std::move(apply), {.sees_nulls = true});
}

Typed Call::Invoke(std::string other, Typeds other_args) const {
  Call call(program, site, std::move(other), span, std::move(other_args));
  return Resolve(call);
}

Typed Call::Aggregate(const Type& result, std::string_view pattern, const Typeds& inputs,
                      const std::string& filter) const {
  return Native(result, "$0", {{.sql = site.Complete(FillIn(pattern, inputs), filter)}});
}

Typeds Call::Unified(Typeds values) const {
  const Type common = program.UnifiedType(values, fmt::format("the values of `{}`", name));
  for (Typed& value : values) value = program.Cast(value, common);
  return values;
}

void Call::Mismatch(size_t index, std::string_view wanted) const {
  throw WrongArgument(*this, index, wanted, type(index).Name());
}

int64_t Call::PositiveConstant(size_t index) const {
  const int64_t number = Constant(index).integer();
  if (number < 1) throw WrongArgument(*this, index, "positive", std::to_string(number));
  return number;
}

void Call::Refuse(std::string_view what) const {
  throw Error(kUnsupported, fmt::format("`{}` with {} is not supported", name, what)).At(span);
}

std::optional<Role> RoleOf(std::string_view name) {
  const auto found = Catalog().find(name);
  return found == Catalog().end() ? std::nullopt : std::optional(found->second.role);
}

Typed Resolve(Call& call) {
  const auto& overloads = FindOverloads(call);
  const Role role = overloads.role;
  const auto& functions = overloads.functions;
  const auto fitting = std::ranges::find_if(
      functions, [&](const Function* f) { return Signature(f->signature).Fits(call.args); });
  const Function& function = fitting == functions.end() ? *functions.back() : **fitting;
  const Signature signature(function.signature);
  const Type result = signature.Coerce(call);
  const auto make = [&] {
    if (function.bind != nullptr) return function.bind(call);
    if (function.apply != nullptr)
      return call.Apply(result, call.args, function.apply, {signature.sees_nulls()});
    return role == Role::kScalar ? Native(result, function.pattern, call.args)
                                 : call.Aggregate(result, function.pattern, call.args);
  };
  if (!MayTestColumns(call.name)) return make();
  const Typeds uncast = call.args;
  Typed value = make();
  call.program.row_conditions.Note(call.program, call.name, uncast, value);
  return value;
}

std::vector<std::string> FunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, overloads] : Catalog()) {
    if (IsLetter(name[0]) && name.find('-') == std::string_view::npos) names.emplace_back(name);
  }
  return names;
}

void BadArgument(std::string message) { throw Error(kInvalidArgument, std::move(message)); }

size_t CheckedSize(Int128 size) {
  if (size <= kMaxMadeSize) return size < 0 ? 0 : static_cast<size_t>(size);
  throw Error(kLimitExceeded,
              fmt::format("one value would have more than {} parts", WithCommas(kMaxMadeSize)));
}

}  // namespace lakefold::sql
