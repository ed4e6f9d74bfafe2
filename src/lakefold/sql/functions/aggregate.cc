#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"
#include "lakefold/sql/values/variant.h"

// An aggregate that DuckDB has no equal of is computed by a kernel, from the list of a group's values.
namespace lakefold::sql {
namespace {

std::string NotNull(const Typed& value) { return value.sql + " IS NOT NULL"; }

// Collects a group's values other than NULL in a list. The list is NULL if there are none.
Typed ListOf(const Call& call, const Typed& value) {
  return call.Aggregate(Type::Array(value.type), "list($0)", {value}, NotNull(value));
}

ValueList Sorted(Args items) {
  ValueList sorted(items.begin(), items.end());
  std::ranges::sort(sorted, Less);
  return sorted;
}

Typed Count(Call& call) {
  if (call.args.size() == 1) return call.Aggregate(Kind::kBigint, "count($0)", call.args);
  return call.Aggregate(Kind::kBigint, "count($0)", {StructOf(call.args)},
                        Join(SqlOf(call.args), " IS NOT NULL AND ") + " IS NOT NULL");
}

// Sums exactly, into a decimal of the greatest precision, which the caller narrows to Spark's type. DuckDB
// fails if even that overflows, so a `try_` function of long decimals adds them up itself, and then gives
// NULL.
Typed WideSum(Call& call) {
  constexpr int kDigitsOfRowCount = 10;
  const Type type = Type::Decimal(kMaxPrecision, AsDecimal(call.type(0)).scale());
  const bool may_overflow =
      call.type(0).is(Kind::kDecimal) && call.type(0).precision() + kDigitsOfRowCount > kMaxPrecision;
  if (!may_overflow || !call.name.starts_with("try_")) return call.Aggregate(type, "sum($0)", call.args);
  return call.Apply(type, {ListOf(call, call.args[0])}, [type](Args args) {
    Int128 sum = 0;
    for (const Value& item : args[0].items()) {
      if (__builtin_add_overflow(sum, item.number(), &sum) || !Fits(sum, type)) return Value();
    }
    return Value(sum);
  });
}

Value Narrowed(std::optional<Int128> number, const Type& type, bool is_lenient) {
  return is_lenient && !(number && Fits(*number, type)) ? Value() : Value(Checked(number, type));
}

Typed Sum(Call& call) {
  const Type& input = call.type(0);
  if (input.is_floating()) return call.Aggregate(Kind::kDouble, "sum($0)", call.args);
  const Type type = input.is(Kind::kDecimal)
                        ? Type::Decimal(std::min(input.precision() + 10, kMaxPrecision), input.scale())
                    : input.is_interval() ? input
                                          : Kind::kBigint;
  return call.Apply(type, {WideSum(call)}, [type, is_lenient = call.name == "try_sum"](Args args) {
    return Narrowed(args[0].number(), type, is_lenient);
  });
}

Typed Average(Call& call) {
  const Type& input = call.type(0);
  if (input.is_interval()) return call.Invoke("/", {Sum(call), Count(call)});
  if (!input.is(Kind::kDecimal))
    return call.Aggregate(Kind::kDouble, "avg($0)", {call.program.Cast(call.args[0], Kind::kDouble)});
  const Type type = Type::Decimal(std::min(input.precision() + 4, kMaxPrecision),
                                  std::min(input.scale() + 4, kMaxPrecision));
  return call.Apply(type, {WideSum(call), Count(call)},
                    [type, scale = input.scale(), is_lenient = call.name == "try_avg"](Args args) {
                      return Narrowed(
                          Calculate('/', {args[0].number(), scale}, {args[1].number(), 0}, type.scale()),
                          type, is_lenient);
                    });
}

Typed MinOrMax(Call& call) {
  const Typed key = call.program.Orderable(call.args.back());
  const bool plain = call.args.size() == 1 && !key.type.is(Kind::kBinary);
  return call.Aggregate(
      call.type(0), plain ? call.name + "($0)" : fmt::format("arg_{}_null($0, $1)", call.name.substr(0, 3)),
      {call.args[0], key});
}

Typed FirstOrLast(Call& call) {
  const bool skips_nulls = call.site.ignore_nulls || (call.args.size() > 1 && call.Constant(1).is_true());
  const std::string name = call.name.starts_with("last") ? "last" : "first";
  if (call.site.is_window)
    return call.Aggregate(call.type(0), name + (skips_nulls ? "_value($0 IGNORE NULLS)" : "_value($0)"),
                          call.args);
  return call.Aggregate(call.type(0), name + "($0)", call.args, skips_nulls ? NotNull(call.args[0]) : "");
}

Typed Collected(Call& call) {
  const Typed list = ListOf(call, call.args[0]);
  const Typed all = Native(list.type, "coalesce($0, [])", {list});
  return call.name == "collect_set" ? call.Invoke("sort_array", {call.Invoke("array_distinct", {all})}) : all;
}

Typed ListAgg(Call& call) {
  const std::string order =
      call.site.within_group.empty() ? "" : " ORDER BY " + Join(call.site.within_group_sql);
  const Typed list = call.Aggregate(Type::Array(Kind::kString), "list($0$1)", {call.args[0], {.sql = order}},
                                    NotNull(call.args[0]));
  const Typed separator = call.args.size() > 1 && !call.args[1].is_null()
                              ? call.args[1]
                              : call.program.Constant(Kind::kString, "");
  return call.Invoke("array_join", {list, separator});
}

// Of equally common values, `mode` gives the lowest, or with WITHIN GROUP the first in that order.
Typed Mode(Call& call) {
  if (call.args.empty() == call.site.within_group.empty())
    call.Refuse("both or neither of an argument and WITHIN GROUP");
  const Typed value = call.args.empty() ? call.site.within_group[0] : call.args[0];
  const bool highest = call.args.empty() && call.site.descending[0];
  return call.Apply(value.type, {ListOf(call, value)}, [highest](Args args) {
    const ValueList sorted = Sorted(args[0].items());
    auto best = std::ranges::equal_range(sorted, sorted[0], Less);
    for (auto at = best.end(); at != sorted.end();) {
      const auto run = std::ranges::equal_range(sorted, *at, Less);
      if (run.size() + (highest ? 1 : 0) > best.size()) best = run;
      at = run.end();
    }
    return best.front();
  });
}

Value Interpolated(const ValueList& sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const double low = sorted[static_cast<size_t>(position)].real();
  const double high = sorted[static_cast<size_t>(std::ceil(position))].real();
  return low == high ? low
                     : (std::ceil(position) - position) * low + (position - std::floor(position)) * high;
}

Value NearestRank(const ValueList& sorted, double fraction) {
  return sorted[static_cast<size_t>(std::max(std::ceil(fraction * static_cast<double>(sorted.size())), 1.0)) -
                1];
}

// `fractions` is one number or an array of them.
Typed Percentile(Call& call, const Typed& value, const Typed& fractions, decltype(Interpolated) pick) {
  const bool several = fractions.type.is(Kind::kArray);
  const Typed wanted = call.program.Cast(fractions, several ? Type::Array(Kind::kDouble) : Kind::kDouble);
  const auto is_fraction = [](const Value& v) { return !v.is_null() && v.real() >= 0 && v.real() <= 1; };
  if (!wanted.constant || wanted.is_null() ||
      !std::ranges::all_of(several ? wanted.constant->items() : Args(&*wanted.constant, 1), is_fraction)) {
    throw Error(kTypeMismatch, "a percentile must be a constant from 0 to 1").At(call.span);
  }
  const bool descending = !call.site.descending.empty() && call.site.descending[0];
  return call.Apply(several ? Type::Array(value.type) : value.type, {ListOf(call, value), wanted},
                    [=](Args args) {
                      ValueList sorted = Sorted(args[0].items());
                      if (descending) std::ranges::reverse(sorted);
                      if (!several) return pick(sorted, args[1].real());
                      ValueList results;
                      for (const Value& fraction : args[1].items())
                        results.push_back(pick(sorted, fraction.real()));
                      return Value(std::move(results));
                    });
}

Typed OrderedPercentile(Call& call) {
  const Typeds& order = call.site.within_group;
  if (order.size() != 1 || !order[0].type.is_numeric())
    call.Refuse("anything but WITHIN GROUP (ORDER BY a number)");
  return Percentile(call, call.program.Cast(order[0], Kind::kDouble), call.args[0],
                    call.name.ends_with("cont") ? Interpolated : NearestRank);
}

Typed Grouping(Call& call) {
  const Typeds& keys = call.site.grouping_keys;
  for (size_t i = 0; i < call.args.size(); ++i) {
    if (std::ranges::find(keys, call.args[i].sql, &Typed::sql) == keys.end())
      call.Mismatch(i, "a key of GROUP BY");
  }
  if (keys.empty()) call.Refuse("no GROUP BY");
  return Native(call.name == "grouping" ? Kind::kTinyint : Kind::kBigint, "grouping($*)",
                call.args.empty() ? keys : call.args);
}

Typed Correlation(Call& call) {
  const std::string both = NotNull(call.args[0]) + " AND " + NotNull(call.args[1]);
  const auto spread = [&](const char* pattern) {
    return call.Aggregate(Kind::kDouble, pattern, call.args, both);
  };
  return call.Invoke(
      "/", {spread("covar_samp($0, $1)"),
            Native(Kind::kDouble, "sqrt($0 * $1)", {spread("var_samp($0)"), spread("var_samp($1)")})});
}

// A regression uses the rows that have both y and x. Where DuckDB would divide by zero, Spark gives NULL.
Typed Regression(Call& call) {
  const Typed value = call.Aggregate(Kind::kDouble, call.name + "($*)", call.args);
  return Native(Kind::kDouble, "CASE WHEN $1 != 0 THEN $0 END",
                {value, call.Aggregate(Kind::kDouble, "regr_sxx($*)", call.args)});
}

// Computes skewness or excess kurtosis, from the third or the fourth moment about the mean.
Typed Shape(Call& call) {
  return call.Apply(
      Kind::kDouble, {ListOf(call, call.args[0])}, [power = call.name == "skewness" ? 3 : 4](Args args) {
        const auto moment = [items = args[0].items()](double centre, int degree) {
          double sum = 0;
          for (const Value& item : items) sum += std::pow(item.real() - centre, degree);
          return sum / static_cast<double>(items.size());
        };
        const double mean = moment(0, 1);
        if (moment(mean, 2) == 0) return Value();
        return Value(moment(mean, power) / std::pow(moment(mean, 2), power / 2.0) - (power == 4 ? 3 : 0));
      });
}

Typed Offset(Call& call) {
  const Typed otherwise = call.args.size() > 2 ? call.args[2] : call.program.Constant(call.type(0), {});
  if (!CanCastImplicitly(otherwise.type, call.type(0))) call.Mismatch(2, call.type(0).Name());
  return call.Aggregate(call.type(0),
                        fmt::format("{}($0, {}, $1{})", call.name, call.Constant(1).integer(),
                                    call.site.ignore_nulls ? " IGNORE NULLS" : ""),
                        {call.args[0], call.program.Cast(otherwise, call.type(0))});
}

Typed Counted(Call& call) {
  const size_t last = call.args.size() - 1;
  call.PositiveConstant(last);
  return call.Aggregate(call.type(0),
                        fmt::format("{}($*{})", call.name, call.site.ignore_nulls ? " IGNORE NULLS" : ""),
                        call.args);
}

Typed SchemaOfVariantGroup(Call& call) {
  const Typed all = call.Aggregate(Type::Array(Kind::kVariant), "list($0)", call.args);
  return call.Apply(Kind::kString, {all}, [](Args args) { return Value(SchemaOfVariants(args[0].items())); },
                    {.sees_nulls = true});
}

const Function kAggregates[] = {
    {"schema_of_variant_agg", "variant", SchemaOfVariantGroup},
    {"count", "any, any...", Count},
    {"count_if", "boolean",
     [](Call& c) { return c.Aggregate(Kind::kBigint, "count($0)", c.args, c.args[0].sql); }},
    {"approx_count_distinct", "any, double? -> bigint", "count(DISTINCT $0)"},
    {"sum try_sum", "interval", Sum},
    {"sum try_sum", "number", Sum},
    {"avg mean try_avg", "interval", Average},
    {"avg mean try_avg", "number", Average},
    {"min max", "any", MinOrMax},
    {"min_by max_by", "any, any", MinOrMax},
    {"first first_value last last_value any_value", "any, boolean?", FirstOrLast},
    {"bool_and every", "boolean -> boolean", "bool_and($0)"},
    {"bool_or any some", "boolean -> boolean", "bool_or($0)"},
    {"bit_and", "integer -> $0", "bit_and($0)"},
    {"bit_or", "integer -> $0", "bit_or($0)"},
    {"bit_xor", "integer -> $0", "bit_xor($0)"},
    {"stddev stddev_samp std", "double -> double", "stddev_samp($0)"},
    {"stddev_pop", "double -> double", "stddev_pop($0)"},
    {"variance var_samp", "double -> double", "var_samp($0)"},
    {"var_pop", "double -> double", "var_pop($0)"},
    {"covar_samp", "double, double -> double", "covar_samp($*)"},
    {"covar_pop", "double, double -> double", "covar_pop($*)"},
    {"skewness kurtosis", "double", Shape},
    {"corr", "double, double", Correlation},
    {"product", "double -> double", "product($0)"},
    {"regr_count", "double, double", Count},
    {"regr_avgx regr_avgy regr_sxx regr_sxy regr_syy", "double, double",
     [](Call& c) { return c.Aggregate(Kind::kDouble, c.name + "($*)", c.args); }},
    {"regr_intercept regr_r2 regr_slope", "double, double", Regression},
    {"collect_list collect_set array_agg", "any", Collected},
    {"listagg string_agg", "string, string?", ListAgg},
    {"mode", "any?, boolean?", Mode},
    {"median", "double",
     [](Call& c) { return Percentile(c, c.args[0], c.program.Constant(Kind::kDouble, 0.5), Interpolated); }},
    {"percentile", "double, any, bigint=1",
     [](Call& c) {
       if (c.Constant(2).integer() != 1) c.Refuse("a frequency other than 1");
       return Percentile(c, c.args[0], c.args[1], Interpolated);
     }},
    {"percentile_cont percentile_disc", "any", OrderedPercentile},
    {"percentile_approx approx_percentile", "any, any, int=10000",
     [](Call& c) {
       const Typed value = c.type(0).is(Kind::kString) ? c.program.Cast(c.args[0], Kind::kDouble) : c.args[0];
       return Percentile(c, value, c.args[1], NearestRank);
     }},
    {"grouping", "any", Grouping},
    {"grouping_id", "any...", Grouping},
};

const Function kWindows[] = {
    {"row_number", "-> int", "row_number()"},  {"rank", "-> int", "rank()"},
    {"dense_rank", "-> int", "dense_rank()"},  {"percent_rank", "-> double", "percent_rank()"},
    {"cume_dist", "-> double", "cume_dist()"}, {"ntile", "int=1", Counted},
    {"nth_value", "any, int", Counted},        {"lag lead", "any, int=1, any?", Offset},
};

}  // namespace

Functions AggregateFunctions() { return kAggregates; }
Functions WindowFunctions() { return kWindows; }

}  // namespace lakefold::sql
