#include "lakefold/sql/functions/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/variant.h"
#include "lakefold/sql/functions/user_function.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

constexpr size_t kMaxTranslatedBytes = size_t{256} << 20;

std::string LiteralSql(const Type& type, const Value& value) {
  if (value.is_null()) return "NULL";
  if (type.is(Kind::kBinary)) return fmt::format("unhex('{}')", ToHex(value.text()));
  if (value.form() == Value::Form::kText)
    return ReplaceAll(Quote(value.text(), '\''), {"\0", 1}, "' || chr(0) || '");
  return Quote(
      type.is_floating() ? FormatDouble(value.real()) : FormatPlain(DigitsOf(value.number(), type.scale())),
      '\'');
}

// Whether DuckDB's cast is Spark's, and cannot fail.
bool CastsNatively(const Type& from, const Type& to) {
  if (from.is_integer() && (to.is_integer() || to.is_floating())) return to.kind() > from.kind();
  if (to.is(Kind::kDecimal) && (from.is_integer() || from.is(Kind::kDecimal)))
    return CommonType(from, to) == to && to.scale() >= from.scale();
  return (from.is(Kind::kFloat) && to.is(Kind::kDouble)) || (from.is_integer() && to.is(Kind::kString));
}

// Whether a cast would change no value: the types differ only in field names, or in the kind of timestamp.
bool HasSameValues(const Type& from, const Type& to) {
  if (from.is_nested())
    return from.kind() == to.kind() &&
           std::ranges::equal(from.fields(), to.fields(), HasSameValues, &Field::type, &Field::type);
  return from == to || (from.is_timestamp() && to.is_timestamp());
}

Typed InPlaceOf(const Typed& original, Typed result) {
  result.name = original.name;
  result.named = original.named;
  result.span = original.span;
  return result;
}

Typed Combined(const Type& type, std::string sql, const Typeds& args) {
  return {.type = type, .sql = std::move(sql), .fallible = std::ranges::any_of(args, &Typed::fallible)};
}

std::optional<Value> AllConstant(const Typeds& args) {
  ValueList values;
  for (const Typed& arg : args) {
    if (!arg.constant) return std::nullopt;
    values.push_back(*arg.constant);
  }
  return Value(std::move(values));
}

// Calls a kernel now if all `args` are constant. A failure waits for run time, as no row may reach the call.
std::optional<Value> Fold(const Kernel& kernel, const Typeds& args) {
  const auto values = AllConstant(args);
  if (!values) return std::nullopt;
  try {
    return kernel.Call(values->items());
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void Program::Spend(size_t bytes, const Span& span) {
  constexpr size_t kOverheadBytes = 64;
  spent_bytes_ += bytes + kOverheadBytes;
  if (spent_bytes_ <= kMaxTranslatedBytes) return;
  throw Error(kLimitExceeded,
              "the query is too large once its views, WITH tables and aliases are written out")
      .At(span);
}

Typed Program::Constant(const Type& type, const Value& value) {
  if (type.is_nested() && !value.is_null())
    return Apply(OrderKey(value), {}, type, {}, [value](Args) { return value; });
  return {type, fmt::format("CAST({} AS {})", LiteralSql(type, value), StorageType(type)), value};
}

Typed Program::Apply(std::string_view label, const Span& span, const Type& type, const Typeds& args,
                     std::function<Value(Args)> apply, KernelOptions options) {
  Kernel kernel{{}, type, options.sees_nulls, std::move(apply), span};
  std::string key =
      fmt::format("{} {} {} {}", label, type.Name(), is_ansi(), options.is_volatile ? ++volatile_calls : 0);
  std::string passed;
  for (const Typed& arg : args) {
    kernel.inputs.push_back({arg.type, arg.constant});
    key += arg.type.Name() + arg.sql;
    if (!arg.constant) passed += ", " + arg.sql;
  }
  Spend(key.size(), span);
  const std::optional<Value> constant = options.is_volatile ? std::nullopt : Fold(kernel, args);
  if (constant && (!type.is_nested() || constant->is_null())) return Constant(type, *constant);
  Typed result = CallKernel(key, std::move(kernel), passed, options.is_volatile);
  result.constant = constant;
  result.fallible = !constant;
  return result;
}

std::optional<Typed> Program::CallUserFunction(std::string_view name, const Span& span, const Typeds& args) {
  const auto function = user_functions_ != nullptr ? user_functions_->Find(name) : nullptr;
  if (!function) return std::nullopt;
  // A user's function sees a variant as its JSON, which is how a query holds it anyway.
  Typeds given = args;
  for (Typed& arg : given)
    arg.type =
        arg.type.Contains(Kind::kVariant) ? FromArrow(*WithVariantsAsText(ToArrow(arg.type))) : arg.type;
  Typed result = CallOnBatches(name, function, span, given);
  std::vector<std::string> names;
  for (const Typed& arg : args) names.push_back(arg.name);
  result.name = fmt::format("{}({})", function->label, Join(names));
  return result;
}

Typed Program::CallOnBatches(std::string_view label, std::shared_ptr<const UserFunction> function,
                             const Span& span, const Typeds& args) {
  const bool is_volatile = !function->deterministic;
  std::string key = fmt::format("user {} {}", label, is_volatile ? ++volatile_calls : 0);
  Kernel kernel{.output = FromArrow(*function->result), .span = span, .user_function = std::move(function)};
  std::string passed;
  for (const Typed& arg : args) {
    kernel.inputs.push_back({arg.type});
    key += arg.type.Name();
    passed += ", " + arg.sql;
  }
  Spend(key.size() + passed.size(), span);
  if (is_volatile) plan_->reads_time_of_day = true;
  return CallKernel(key, std::move(kernel), passed, is_volatile);
}

Typed Program::CallKernel(const std::string& key, Kernel kernel, const std::string& passed,
                          bool is_volatile) {
  const Type type = kernel.output;
  const Kernel*& interned = kernels_[key];
  if (interned == nullptr) interned = &plan_->kernels.emplace_back(std::move(kernel));
  const std::string runner = (is_volatile ? "volatile " : "kernel ") + StorageType(type);
  plan_->runners.try_emplace(runner, KernelRunner{type, is_volatile});
  plan_->deterministic = plan_->deterministic && !is_volatile;
  return {.type = type,
          .sql = fmt::format("\"{}\"({}::bigint{})", runner, reinterpret_cast<intptr_t>(interned), passed),
          .fallible = true};
}

Typed Program::Cast(const Typed& value, const Type& type) {
  if (HasSameValues(value.type, type) || CastsNatively(value.type, type)) return StrictCast(value, type);
  const auto cast = [from = value.type, type, is_ansi = is_ansi()](Args args) {
    try {
      return is_ansi ? CastOrThrow(args[0], from, type) : CastWithoutAnsi(args[0], from, type);
    } catch (const Error& error) {
      throw error.Note(kAnsiNote);
    }
  };
  return InPlaceOf(value, Apply("cast", value.span, type, {value}, cast));
}

Typed Program::StrictCast(const Typed& value, const Type& type) {
  if (HasSameValues(value.type, type)) {
    Typed same = value;
    same.type = type;
    return same;
  }
  if (!value.constant && CastsNatively(value.type, type))
    return InPlaceOf(value, Native(type, "$0", {value}));
  const auto cast = [from = value.type, type](Args args) { return CastOrThrow(args[0], from, type); };
  return InPlaceOf(value, Apply("strict cast", value.span, type, {value}, cast));
}

Typed Program::TryCast(const Typed& value, const Type& type) {
  const auto cast = [from = value.type, type](Args args) {
    return CastValue(args[0], from, type, true).value_or(Value());
  };
  return InPlaceOf(value, Apply("try_cast", value.span, type, {value}, cast));
}

Typed Program::Orderable(const Typed& value) {
  if (value.type.Contains(Kind::kMap) || value.type.Contains(Kind::kVariant)) {
    throw Error(kTypeMismatch, fmt::format("values of type {} cannot be compared", value.type.Name()))
        .At(value.span);
  }
  if (!value.type.is_nested()) return value;
  Typed key =
      Apply("order", value.span, Kind::kBinary, {value}, [](Args args) { return Value(OrderKey(args[0])); });
  key.fallible = value.fallible;
  return key;
}

std::vector<std::string> SqlOf(const Typeds& values) {
  std::vector<std::string> texts;
  for (const Typed& value : values) texts.push_back(value.sql);
  return texts;
}

std::string FillIn(std::string_view pattern, const Typeds& args) {
  const auto pieces = Split(pattern, "$");
  std::string sql(pieces[0]);
  for (const std::string_view piece : std::span(pieces).subspan(1)) {
    sql.append(piece[0] == '*' ? Join(SqlOf(args)) : args.at(DigitValue(piece[0])).sql)
        .append(piece.substr(1));
  }
  return sql;
}

Typed Native(const Type& type, std::string_view pattern, const Typeds& args) {
  const std::string sql = FillIn(pattern, args);
  // A boolean gets no cast: its type is sure anyway, and DuckDB finds a join's keys only in bare comparisons.
  return Combined(
      type, type.is(Kind::kBoolean) ? "(" + sql + ")" : fmt::format("CAST({} AS {})", sql, StorageType(type)),
      args);
}

Typed StructOf(const Typeds& fields) {
  if (fields.empty()) throw Error(kUnsupported, "a struct with no fields is not supported");
  std::vector<Field> types;
  std::vector<std::string> parts;
  for (const Typed& field : fields) {
    types.push_back({field.name, field.type});
    parts.push_back(fmt::format("f{} := {}", parts.size(), field.sql));
  }
  Typed result =
      Combined(Type::Struct(std::move(types)), fmt::format("struct_pack({})", Join(parts)), fields);
  result.constant = AllConstant(fields);
  return result;
}

Typed FieldOf(const Typed& value, size_t index) {
  const auto& [name, type] = value.type.fields()[index];
  Typed field{
      type,          fmt::format("struct_extract({}, 'f{}')", value.sql, index), {}, name, value.span, true,
      value.fallible};
  if (value.constant) field.constant = value.is_null() ? Value() : value.constant->items()[index];
  return field;
}

Typed Junction(const Typeds& operands, bool is_or) {
  std::string sql = "(" + Join(SqlOf(operands), is_or ? " OR " : " AND ") + ")";
  if (std::any_of(operands.begin() + 1, operands.end(), std::mem_fn(&Typed::fallible))) {
    std::string guards;
    for (const Typed& operand : std::span(operands).first(operands.size() - 1))
      guards += fmt::format("WHEN {0} IS {1} THEN {1} ", operand.sql, is_or);
    sql = fmt::format("(CASE {}ELSE {} END)", guards, sql);
  }
  return Combined(Kind::kBoolean, std::move(sql), operands);
}

Typed Choice(const Typeds& parts) {
  std::string sql = "(CASE";
  for (size_t i = 0; i < parts.size(); ++i)
    sql.append(i % 2 == 1 ? " THEN " : i + 1 < parts.size() ? " WHEN " : " ELSE ").append(parts[i].sql);
  return Combined(parts[1].type, sql + " END)", parts);
}

// Outside ANSI mode a string takes the type of the other side, except that it meets a decimal as a double.
Type Program::ComparedType(const Typed& a, const Typed& b, std::string_view what) const {
  const Type& other = a.type.is(Kind::kString) ? b.type : a.type;
  const bool has_text = a.type.is(Kind::kString) || b.type.is(Kind::kString);
  if (is_ansi() || !has_text || other.is_nested() || other.is(Kind::kVoid) || other.is(Kind::kVariant))
    return UnifiedType({a, b}, what);
  return other.is(Kind::kDecimal) ? Kind::kDouble : other;
}

Type Program::UnifiedType(const Typeds& values, std::string_view what) const {
  const bool starts_as_text = !is_ansi() && std::ranges::count(values, Type(Kind::kString), &Typed::type) > 0;
  Type type = starts_as_text ? Kind::kString : Kind::kVoid;
  for (const Typed& value : values) {
    const auto common = CommonType(type, value.type, is_ansi());
    if (!common) {
      throw Error(kTypeMismatch,
                  fmt::format("{} have no type in common: {} and {}", what, type.Name(), value.type.Name()))
          .At(value.span)
          .Help("CAST one to the type of the other");
    }
    type = *common;
  }
  return type;
}

}  // namespace lakefold::sql
