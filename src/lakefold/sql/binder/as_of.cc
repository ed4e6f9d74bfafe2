// This file builds the condition under which as_of(table, value [, system value]) keeps a row of its table.

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/binder/scope.h"

namespace lakefold::sql {
namespace {

// Picks the field of a struct sequence that a single value is compared with. That is the first field, except
// that a time is compared with `changed_at` if the sequence is a position in a source's log.
const std::string& FieldFor(const Type& sequence, const Type& value) {
  const Field& first = sequence.fields().front();
  const auto time = std::ranges::find(sequence.fields(), decoded::kChangedAt, &Field::name);
  const bool is_time = value.is_datetime() || value.is(Kind::kString);
  return is_time && first.type.is_numeric() && time != sequence.fields().end() ? time->name : first.name;
}

}  // namespace

// The arguments may name columns of the outer queries, but not the table's, which may have the same names.
Typed Scope::BindAsOf(const Expr& expr, const std::optional<Typed>& begin) {
  const auto column = [&](const std::string& name) { return FindColumn({{name}, expr.span}); };
  const auto call = [&](std::string name, Typeds args) {
    return Invoke(std::move(name), expr.span, std::move(args));
  };
  const auto holds = [&](const Typed& start, const Typed& end, const Expr& written,
                         const std::optional<Typed>& is_first = {}) {
    const Columns none;
    const Typed value = Scope(environment_, none).Bind(written);
    return call("and", {call("isnotnull", {value}),
                        is_first ? call("or", {HasCome(start, value), *is_first}) : HasCome(start, value),
                        call("not", {HasCome(end, value)})});
  };
  const std::optional<Typed> start = column("__START_AT");
  const std::optional<Typed> end = column("__END_AT");
  if (!start || !end) {
    throw Error(kInvalidQuery, "as_of needs a history, and this table lacks __START_AT or __END_AT")
        .At(expr.span)
        .Help(
            "store it as SCD TYPE 2; for a table's own earlier state, write VERSION AS OF or TIMESTAMP AS "
            "OF");
  }
  std::optional<Typed> is_first;
  if (expr.query)
    is_first = call(
        "<=>", {*start, begin ? *begin
                              : Bind({.kind = ExprKind::kSubquery, .span = expr.span, .query = expr.query})});
  const Typed was_true = holds(*start, *end, *expr.args[0], is_first);
  const std::optional<Typed> known = column("__SYSTEM_START_AT");
  const std::optional<Typed> corrected = column("__SYSTEM_END_AT");
  if (expr.args.size() == 1)
    return corrected ? call("and", {was_true, call("isnull", {*corrected})}) : was_true;
  if (!known || !corrected) {
    throw Error(kInvalidQuery, "as_of takes a system value only for a table that is STORED AS BITEMPORAL")
        .At(expr.args[1]->span);
  }
  return call("and", {was_true, holds(*known, *corrected, *expr.args[1])});
}

// Tests that `bound` is not NULL, and is at or before `value`. As in sequences, a NULL field sorts first.
Typed Scope::HasCome(const Typed& bound, const Typed& value) {
  const auto call = [&](std::string name, Typeds args) {
    return Invoke(std::move(name), value.span, std::move(args));
  };
  Typed part = bound;
  while (part.type.is(Kind::kStruct) && !value.type.is(Kind::kStruct))
    part = BindField(part, FieldFor(part.type, value.type), value.span);
  const Error mismatch = Error(kTypeMismatch, fmt::format("the table is sequenced by {}, and this is {}",
                                                          bound.type.Name(), value.type.Name()))
                             .At(value.span);
  // Compared as numbers, the string bounds would sort in another order than they do in the table.
  if (part.type.is(Kind::kString) && value.type.is_numeric()) throw mismatch.Help("put it in quotes");
  try {
    return call(
        "and", {call("isnotnull", {bound}), call("or", {call("isnull", {part}), call("<=", {part, value})})});
  } catch (const Error& error) {
    throw error.code() == kTypeMismatch ? Error(mismatch) : Error(error);
  }
}

}  // namespace lakefold::sql
