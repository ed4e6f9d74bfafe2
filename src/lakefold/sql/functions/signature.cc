#include "lakefold/sql/functions/signature.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/cached.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/date_pattern.h"
#include "lakefold/sql/values/regex.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

struct NamedType {
  explicit NamedType(const std::string& word) : type(ParseTypeOrSchema(MakeSource("signature", word))) {}
  Type type;
};

Type TypeCalled(std::string_view word) { return Cached<NamedType>(std::string(word)).type; }

// Returns the type to which `arg` is cast for the parameter `word`, or nothing if it does not suit that.
std::optional<Type> TypeFor(std::string_view word, const Typed& arg) {
  const Type& type = arg.type;
  const auto own_if = [&](bool suits, const std::optional<Type>& for_null = std::nullopt) {
    return type.is(Kind::kVoid) ? for_null : suits ? std::optional(type) : std::nullopt;
  };
  if ((word == "lambda") != arg.sql.empty()) return std::nullopt;
  if (word == "any" || word == "T" || word == "lambda") return type;
  if (word == "array" || word == "[T]") return own_if(type.is(Kind::kArray), Type::Array({}));
  if (word == "map" || word == "{T}") return own_if(type.is(Kind::kMap), Type::Map({}, {}));
  if (word == "integer")
    return type.is(Kind::kString) ? Type(Kind::kBigint) : own_if(type.is_integer(), Kind::kInt);
  if (word == "number")
    return type.is(Kind::kString) ? Type(Kind::kDouble) : own_if(type.is_numeric(), Kind::kDouble);
  if (word == "array!") return own_if(type.is(Kind::kArray));
  if (word == "interval") return own_if(type.is_interval());
  if (word.ends_with('!')) return own_if(type.kind() == TypeCalled(word.substr(0, word.size() - 1)).kind());
  const Type wanted = TypeCalled(word == "regex" || word == "pattern" ? "string" : word);
  return CanCastImplicitly(type, wanted) ? std::optional(wanted) : std::nullopt;
}

std::string Described(std::string_view word) {
  if (word == "any" || word == "T") return "a value";
  if (word == "[T]" || word == "{T}") return word == "[T]" ? "an array" : "a map";
  if (word == "regex" || word == "pattern") return "a string";
  if (word.ends_with('!')) word.remove_suffix(1);
  return fmt::format("{} {}", word[0] == 'a' || word[0] == 'i' ? "an" : "a", word);
}

void CheckConstantPattern(std::string_view word, const Typed& arg) {
  if (!arg.constant || arg.is_null()) return;
  try {
    if (word == "regex") Cached<Regex>(arg.constant->text());
    if (word == "pattern") Cached<DatePattern>(arg.constant->text());
  } catch (const Error& error) {
    throw error.At(arg.span);
  }
}

}  // namespace

Typed LambdaPlaceholder(const Span& span) { return {.name = "lambda", .span = span}; }

Signature::Signature(std::string_view text) {
  const size_t arrow = std::min(text.find("->"), text.find("~>"));
  if (arrow != std::string_view::npos) {
    sees_nulls_ = text[arrow] == '~';
    result_ = Trim(text.substr(arrow + 2));
  }
  text = Trim(text.substr(0, arrow));
  if (text.empty()) return;
  for (const std::string_view parameter : Split(text, ", ")) {
    const size_t end = parameter.find_first_of("?=.");
    const std::string_view mark = end == std::string_view::npos ? "" : parameter.substr(end);
    parameters_.push_back({parameter.substr(0, end), mark.starts_with('=') ? mark.substr(1) : ""});
    fewest_ += mark.empty() ? 1 : 0;
    variadic_ = mark == "...";
  }
}

bool Signature::Fits(const Typeds& args) const {
  if (!TakesCount(args.size())) return false;
  for (size_t i = 0; i < args.size(); ++i) {
    if (!TypeFor(WordAt(i), args[i])) return false;
  }
  return true;
}

void Signature::CheckCount(const Call& call) const {
  if (TakesCount(call.args.size())) return;
  const size_t most = parameters_.size();
  const std::string wanted = variadic_         ? "at least " + CountOf(fewest_, "argument")
                             : fewest_ == most ? CountOf(most, "argument")
                                               : fmt::format("{} to {} arguments", fewest_, most);
  throw Error(kWrongArgumentCount,
              fmt::format("`{}` takes {}, but is given {}", call.name, wanted, call.args.size()))
      .At(call.span);
}

void Signature::AddDefaults(Call& call) const {
  for (size_t i = call.args.size(); i < parameters_.size() && !parameters_[i].default_value.empty(); ++i) {
    std::string_view text = parameters_[i].default_value;
    const bool quoted = text.starts_with('\'');
    if (quoted) text = text.substr(1, text.size() - 2);
    const Type type = quoted ? Kind::kString : IsLetter(text[0]) ? Kind::kBoolean : Kind::kInt;
    call.args.push_back(call.program.Constant(type, CastOrThrow(text, Kind::kString, type)));
    call.args.back().name = text;
  }
}

Type Signature::UnifyGenerics(Call& call) const {
  Typeds generics;
  for (size_t i = 0; i < call.args.size(); ++i) {
    const std::string_view word = WordAt(i);
    if (word.find('T') == std::string_view::npos) continue;
    const Type& type = call.type(i);
    generics.push_back({.type = word == "T"     ? type
                                : word == "[T]" ? type.element()
                                                : type.key(),
                        .span = call.args[i].span});
  }
  Type common = call.program.UnifiedType(generics, fmt::format("the arguments of `{}`", call.name));
  for (size_t i = 0; i < call.args.size(); ++i) {
    const std::string_view word = WordAt(i);
    if (word.find('T') == std::string_view::npos) continue;
    call.args[i] = call.program.Cast(call.args[i], word == "T"     ? common
                                                   : word == "[T]" ? Type::Array(common)
                                                                   : Type::Map(common, call.type(i).value()));
  }
  return common;
}

Type Signature::Coerce(Call& call) const {
  CheckCount(call);
  AddDefaults(call);
  for (size_t i = 0; i < call.args.size(); ++i) {
    const auto type = TypeFor(WordAt(i), call.args[i]);
    if (!type) call.Mismatch(i, Described(WordAt(i)));
    call.args[i] = call.program.Cast(call.args[i], *type);
    CheckConstantPattern(WordAt(i), call.args[i]);
  }
  Type common = UnifyGenerics(call);
  if (result_.empty() || result_ == "T") return common;
  return result_ == "[T]" ? Type::Array(common) : result_ == "$0" ? call.type(0) : TypeCalled(result_);
}

}  // namespace lakefold::sql
