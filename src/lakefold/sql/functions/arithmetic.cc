#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/datetime.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

// Returns the operator's letter as Calculate takes it, or `p` for pmod.
char OperatorOf(std::string_view name) {
  if (IsOneOf(name, "try_add try_subtract try_multiply try_divide"))
    return name[4] == 'a' ? '+' : name[4] == 's' ? '-' : name[4] == 'm' ? '*' : '/';
  return IsOneOf(name, "mod try_mod") ? '%' : name[0];
}

// A `try_` function gives NULL where the operation fails.
Typed ApplyOperator(Call& call, const Type& type, const Typeds& operands,
                    const std::function<Value(Args)>& apply) {
  if (!call.name.starts_with("try_")) return call.Apply(type, operands, apply);
  return call.Apply(type, operands, [apply](Args args) {
    try {
      return apply(args);
    } catch (const Error&) {
      return Value();
    }
  });
}

void CheckDivisor(bool is_zero) {
  if (is_zero) throw Error(kDivideByZero, "division by zero").Help("`try_divide` gives NULL instead");
}

bool Wraps(const Call& call, const Type& type) {
  return type.is_integer() && !call.program.is_ansi() && !call.name.starts_with("try_");
}

bool Divides(char op) { return op != '+' && op != '-' && op != '*'; }

// Beside a decimal, an integer literal counts only the digits that it has.
Type OperandDecimal(const Typed& operand) {
  if (!operand.constant || operand.is_null() || !operand.type.is_integer() ||
      operand.type.is(Kind::kTinyint) || operand.name != ToText(*operand.constant, operand.type)) {
    return AsDecimal(operand.type);
  }
  return Type::Decimal(std::max<int>(DigitsOf(operand.constant->number(), 0).digits.size(), 1), 0);
}

Type DecimalResult(char op, const Type& a, const Type& b) {
  const int whole_a = a.precision() - a.scale();
  const int whole_b = b.precision() - b.scale();
  const int scale = op == '*'   ? a.scale() + b.scale()
                    : op == '/' ? std::max(6, a.scale() + b.precision() + 1)
                                : std::max(a.scale(), b.scale());
  const int whole = op == '*'     ? whole_a + whole_b + 1
                    : op == '/'   ? whole_a + b.scale()
                    : Divides(op) ? std::min(whole_a, whole_b)
                                  : std::max(whole_a, whole_b) + 1;
  if (whole + scale <= kMaxPrecision) return Type::Decimal(std::max(whole + scale, 1), scale);
  return Type::Decimal(kMaxPrecision, std::max(kMaxPrecision - whole, std::min(scale, 6)));
}

Typed ExactArithmetic(Call& call, char op, const Type& type, const Typeds& operands) {
  return ApplyOperator(
      call, type, operands,
      [op, type, left = AsDecimal(operands[0].type).scale(), right = AsDecimal(operands[1].type).scale(),
       scale = AsDecimal(type).scale(), wraps = Wraps(call, type)](Args args) {
        const Decimal b{args[1].number(), right};
        if (Divides(op)) CheckDivisor(b.unscaled == 0);
        auto result = Calculate(op == 'p' ? '%' : op, {args[0].number(), left}, b, scale);
        if (op == 'p' && result && *result < 0 && b.unscaled > 0)
          result = Calculate('+', {*result, scale}, b, scale);
        return wraps && result ? Value(Wrapped(*result, type)) : Value(Checked(result, type));
      });
}

Typed RealArithmetic(Call& call, char op, const Typeds& operands) {
  const bool is_float = operands[0].type.is(Kind::kFloat);
  return ApplyOperator(call, operands[0].type, operands, [op, is_float](Args args) {
    const double a = args[0].real();
    const double b = args[1].real();
    if (Divides(op)) CheckDivisor(b == 0);
    double result = op == '+'   ? a + b
                    : op == '-' ? a - b
                    : op == '*' ? a * b
                    : op == '/' ? a / b
                                : std::fmod(a, b);
    if (op == 'p' && result < 0) result = std::fmod(result + b, b);
    return Value(is_float ? double{static_cast<float>(result)} : result);
  });
}

Typed NumberArithmetic(Call& call, char op) {
  for (Typed& arg : call.args) {
    if (!call.program.is_ansi() && arg.type.is(Kind::kString)) arg = call.program.Cast(arg, Kind::kDouble);
  }
  Type type = call.program.UnifiedType(call.args, fmt::format("the operands of `{}`", call.name));
  if (type.is(Kind::kVoid)) type = op == 'd' ? Kind::kBigint : Kind::kDouble;
  for (size_t i = 0; i < 2; ++i) {
    if (type.is(Kind::kString))
      throw Error(kTypeMismatch, fmt::format("`{}` needs numbers, but both sides are strings", call.name))
          .At(call.span)
          .Note(kAnsiNote)
          .Help("CAST one of them");
    if (!type.is_numeric() || (op == 'd' && type.is_floating()))
      call.Mismatch(call.type(0).is_numeric() && !call.type(0).is_floating() ? 1 : 0,
                    op == 'd' ? "an integer or a decimal" : "a number");
    if (op == '/' && !type.is(Kind::kDecimal)) type = Kind::kDouble;
    const bool keeps_own = type.is(Kind::kDecimal) && !call.type(i).is(Kind::kVoid);
    if (!keeps_own) call.args[i] = call.program.Cast(call.args[i], type);
  }
  const bool constant = call.args[0].constant && call.args[1].constant;
  if (!Divides(op) && !type.is(Kind::kDecimal) && !constant && call.name.size() == 1 && !Wraps(call, type)) {
    Typed result = Native(type, fmt::format("$0 {} $1", op), call.args);
    result.fallible |= type.is_integer();
    return result;
  }
  if (type.is_floating()) return RealArithmetic(call, op, call.args);
  if (type.is(Kind::kDecimal))
    type = DecimalResult(op, OperandDecimal(call.args[0]), OperandDecimal(call.args[1]));
  return ExactArithmetic(call, op, op == 'd' ? Kind::kBigint : type, call.args);
}

Typed ScaledInterval(Call& call, char op, const Typed& interval, const Typed& factor) {
  const Type type = interval.type.is(Kind::kYearMonth)
                        ? Type::Interval(IntervalUnit::kYear, IntervalUnit::kMonth)
                        : Type::Interval(IntervalUnit::kDay, IntervalUnit::kSecond);
  if (factor.type.is_integer() || factor.type.is(Kind::kDecimal))
    return ExactArithmetic(call, op, type, {interval, factor});
  if (!CanCastImplicitly(factor.type, Kind::kDouble)) call.Mismatch(1, "a number");
  return ApplyOperator(
      call, type, {interval, call.program.Cast(factor, Kind::kDouble)}, [op, type](Args args) {
        if (op == '/') CheckDivisor(args[1].real() == 0);
        const auto amount = static_cast<double>(args[0].integer());
        return CastOrThrow(std::round(op == '*' ? amount * args[1].real() : amount / args[1].real()),
                           Kind::kDouble, type.is(Kind::kYearMonth) ? Kind::kInt : Kind::kBigint);
      });
}

Typed ShiftedDatetime(Call& call, int sign, Typed moment, const Typed& shift) {
  const bool by_months = shift.type.is(Kind::kYearMonth);
  const bool whole_days =
      by_months || !shift.type.is_interval() || shift.type.last_unit() == IntervalUnit::kDay;
  const bool was_text = moment.type.is(Kind::kString);
  if (!moment.type.is_timestamp() && !(moment.type.is(Kind::kDate) && whole_days))
    moment = call.program.Cast(moment, Kind::kTimestamp);
  const Type type = moment.type;
  const Typed result =
      ApplyOperator(call, type, {moment, shift}, [=, is_interval = shift.type.is_interval()](Args args) {
        const Int128 amount = args[1].number() * sign;
        const int64_t at = args[0].integer();
        if (type.is(Kind::kDate))
          return Value(
              Checked(by_months ? AddMonths(at, amount) : at + amount / (is_interval ? kDayUs : 1), type));
        return by_months ? Value(ToTimestamp(AddMonths(DateOf(at), amount), TimeOfDay(at)))
                         : Value(Checked(at + amount, type));
      });
  return was_text ? call.program.Cast(result, Kind::kString) : result;
}

Typed DatetimeDifference(Call& call) {
  const Typeds moments = call.Unified(call.args);
  const bool dates = moments[0].type.is(Kind::kDate);
  const Type type = Type::Interval(IntervalUnit::kDay, dates ? IntervalUnit::kDay : IntervalUnit::kSecond);
  return ApplyOperator(call, type, moments, [=](Args args) {
    return Value(Checked((args[0].number() - args[1].number()) * (dates ? kDayUs : 1), type));
  });
}

Typed IntervalArithmetic(Call& call, char op) {
  const Typeds intervals = call.Unified(call.args);
  return ExactArithmetic(call, op, op == 'd' ? Kind::kBigint : intervals[0].type, intervals);
}

Typed Arithmetic(Call& call) {
  const char op = OperatorOf(call.name);
  if (op == '+' && call.type(0).is_datetime() && call.type(1).is(Kind::kVoid)) {
    return call.program.Constant(call.type(0).is(Kind::kDate) ? Kind::kTimestamp : call.type(0), {});
  }
  const Type a = call.type(0);
  const Type b = call.type(1);
  const auto shifts = [](const Type& moment, const Type& shift) {
    if (shift.is_interval())
      return moment.is_datetime() || (moment.is(Kind::kString) && shift.is(Kind::kDayTime));
    return moment.is(Kind::kDate) && shift.is_integer() && !shift.is(Kind::kBigint);
  };
  if ((op == '+' || op == '-') && shifts(a, b))
    return ShiftedDatetime(call, op == '+' ? 1 : -1, call.args[0], call.args[1]);
  if (op == '+' && shifts(b, a)) return ShiftedDatetime(call, 1, call.args[1], call.args[0]);
  if (op == '-' && (a.is_datetime() || b.is_datetime())) return DatetimeDifference(call);
  if ((op == '*' || op == '/') && a.is_interval() && !b.is_interval())
    return ScaledInterval(call, op, call.args[0], call.args[1]);
  if (op == '*' && b.is_interval() && !a.is_interval())
    return ScaledInterval(call, op, call.args[1], call.args[0]);
  if ((a.is_interval() || b.is_interval()) && (op == '+' || op == '-' || op == 'd'))
    return IntervalArithmetic(call, op);
  return NumberArithmetic(call, op);
}

Typed Signed(Call& call) {
  if (call.name == "positive") return call.args[0];
  return call.Apply(call.type(0), [type = call.type(0), absolute = call.name == "abs",
                                   wraps = Wraps(call, call.type(0))](Args args) {
    if (type.is_floating()) return Value(absolute ? std::abs(args[0].real()) : -args[0].real());
    const Int128 result = absolute && args[0].number() > 0 ? args[0].number() : -args[0].number();
    return wraps ? Value(Wrapped(result, type)) : Value(Checked(result, type));
  });
}

Typed Bitwise(Call& call) {
  call.args = call.Unified(call.args);
  return call.Apply(call.type(0), [op = call.name[0]](Args args) {
    const int64_t a = args[0].integer();
    const int64_t b = args[1].integer();
    return Value(op == '&' ? a & b : op == '|' ? a | b : a ^ b);
  });
}

Typed BitShift(Call& call) {
  const bool wide = call.type(0).is(Kind::kBigint);
  const bool left = IsOneOf(call.name, "<< shiftleft");
  return call.Apply(
      wide ? Kind::kBigint : Kind::kInt, [wide, left, fill = IsOneOf(call.name, ">> shiftright")](Args args) {
        const int64_t count = args[1].integer() & (wide ? 63 : 31);
        const uint64_t bits = wide ? args[0].integer() : static_cast<uint32_t>(args[0].integer());
        const auto result =
            fill ? args[0].integer() >> count : static_cast<int64_t>(left ? bits << count : bits >> count);
        return Value(wide ? result : static_cast<int32_t>(result));
      });
}

Typed BitAt(Call& call) {
  const int width = 8 << (static_cast<int>(call.type(0).kind()) - static_cast<int>(Kind::kTinyint));
  return call.Apply(Kind::kTinyint, [width](Args args) {
    if (args[1].integer() < 0 || args[1].integer() >= width)
      BadArgument(fmt::format("there is no bit {}", args[1].integer()));
    return Value(args[0].integer() >> args[1].integer() & 1);
  });
}

const Function kArithmetic[] = {
    {"+ - * / % div mod pmod try_add try_subtract try_multiply try_divide try_mod", "any, any", Arithmetic},
    {"negative positive abs", "interval", Signed},
    {"negative positive abs", "number", Signed},
    {"& | ^", "integer, integer", Bitwise},
    {"~", "integer -> $0", [](Args a) -> Value { return ~a[0].integer(); }},
    {"<< >> >>> shiftleft shiftright shiftrightunsigned", "integer, int", BitShift},
    {"bit_get getbit", "integer, int", BitAt},
    {"bit_count", "integer -> int",
     [](Args a) -> Value { return std::popcount(static_cast<uint64_t>(a[0].integer())); }},
};

}  // namespace

Functions ArithmeticFunctions() { return kArithmetic; }

}  // namespace lakefold::sql
