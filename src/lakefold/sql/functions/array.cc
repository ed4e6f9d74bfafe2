#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/datetime.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

using ValueSet = std::set<Value, decltype(&Less)>;

ValueSet SetOf(Args items) { return {items.begin(), items.end(), Less}; }
bool HasNull(Args items) { return std::ranges::any_of(items, &Value::is_null); }

template <typename Keep>
ValueList Kept(Args items, Keep keep) {
  ValueList kept;
  std::ranges::copy_if(items, std::back_inserter(kept), keep);
  return kept;
}

ValueList WithoutNulls(Args items) {
  return Kept(items, [](const Value& item) { return !item.is_null(); });
}

Value DistinctItems(Args items) {
  ValueSet seen(Less);
  return Kept(items, [&](const Value& item) { return seen.insert(item).second; });
}

// Returns the distinct items of the first array that are in the second, or, unless `present`, that are not.
Value ItemsAgainst(Args args, bool present) {
  const ValueSet others = SetOf(args[1].items());
  return DistinctItems(
      Kept(args[0].items(), [&](const Value& item) { return others.contains(item) == present; }));
}

Value Flatten(Args arrays) {
  if (HasNull(arrays)) return {};
  ValueList items;
  for (const Value& array : arrays) items.insert(items.end(), array.items().begin(), array.items().end());
  return items;
}

int64_t ItemPosition(Args args) {
  const Args items = args[0].items();
  const auto found =
      std::ranges::find_if(items, [&](const Value& item) { return Compare(item, args[1]) == 0; });
  return found == items.end() ? 0 : found - items.begin() + 1;
}

// Turns a position that counts from 1, or from -1 at the end, into an index from 0.
int64_t IndexOf(int64_t position, size_t size) {
  if (position == 0) BadArgument("positions in an array are counted from 1, or from -1 at the end");
  return position > 0 ? position - 1 : position + static_cast<int64_t>(size);
}

Typed ItemAt(Call& call) {
  const bool from_one = call.name.ends_with("element_at");
  const bool lenient = IsOneOf(call.name, "get try_element_at") || !call.program.is_ansi();
  return call.Apply(call.type(0).element(), [from_one, lenient](Args args) {
    const Args items = args[0].items();
    const int64_t index = from_one ? IndexOf(args[1].integer(), items.size()) : args[1].integer();
    if (index >= 0 && index < std::ssize(items)) return items[index];
    if (lenient) return Value();
    throw Error(kInvalidArgument, fmt::format("the index {} is out of bounds: the array has {}",
                                              args[1].integer(), CountOf(items.size(), "element")))
        .Note(kAnsiNote)
        .Help(fmt::format("`{}` gives NULL instead", from_one ? "try_element_at" : "get"));
  });
}

Value SortedItems(Args items, bool ascending, bool nulls_last) {
  ValueList sorted(items.begin(), items.end());
  std::ranges::stable_sort(sorted, Less);
  if (!ascending) std::ranges::reverse(sorted);
  if (nulls_last) std::ranges::stable_partition(sorted, [](const Value& item) { return !item.is_null(); });
  return sorted;
}

Value ExtremeItem(Args args, bool highest) {
  const ValueList items = WithoutNulls(args[0].items());
  return items.empty() ? Value() : highest ? std::ranges::max(items, Less) : std::ranges::min(items, Less);
}

Value Slice(Args args) {
  const Args items = args[0].items();
  const int64_t start = IndexOf(args[1].integer(), items.size());
  if (args[2].integer() < 0) BadArgument("the length of a slice cannot be negative");
  if (start < 0 || start > std::ssize(items)) return ValueList();
  return ArrayOf(items.subspan(start, std::min(args[2].integer(), std::ssize(items) - start)));
}

// Inserts `item` at `position`. If that is outside the array, the gap is filled with NULLs.
Value Inserted(const Value& array, int64_t position, const Value& item) {
  if (array.is_null()) return {};
  ValueList items(array.items().begin(), array.items().end());
  const int64_t index = IndexOf(position, items.size() + 1);
  items.insert(items.begin(), CheckedSize(-index), Value());
  items.resize(std::max(items.size(), CheckedSize(index)));
  items.insert(items.begin() + std::max<int64_t>(index, 0), item);
  return items;
}

Value JoinItems(Args args) {
  std::vector<std::string> parts;
  for (const Value& item : args[0].items()) {
    if (!item.is_null() || args.size() > 2) parts.push_back(item.is_null() ? args[2].text() : item.text());
  }
  return Join(parts, args[1].text());
}

Value Overlap(Args args) {
  if (!WithoutNulls(ItemsAgainst(args, true).items()).empty()) return true;
  const bool unknown = !args[0].items().empty() && !args[1].items().empty() &&
                       (HasNull(args[0].items()) || HasNull(args[1].items()));
  return unknown ? Value() : Value(false);
}

Typed Zip(Call& call) {
  std::vector<Field> fields;
  for (const Typed& array : call.args)
    fields.push_back({array.named ? array.name : std::to_string(fields.size()), array.type.element()});
  return call.Apply(Type::Array(Type::Struct(fields)), [](Args arrays) {
    ValueList rows;
    for (size_t field = 0; field < arrays.size(); ++field) {
      rows.resize(std::max(rows.size(), arrays[field].items().size()), ValueList(arrays.size()));
      for (size_t row = 0; row < arrays[field].items().size(); ++row)
        rows[row].SetItems(arrays.size())[field] = arrays[field].items()[row];
    }
    return Value(std::move(rows));
  });
}

// Lists the values from `start` to `stop`, where `at(n)` is the value after n steps.
Value SteppedItems(Int128 start, Int128 stop, Int128 step, const std::function<Int128(int64_t)>& at) {
  if (start == stop) return ValueList{start};
  if (step == 0 || (step > 0) != (stop > start))
    BadArgument("the step of a sequence must lead from its start to its end");
  ValueList items;
  for (int64_t count = 0; step > 0 ? at(count) <= stop : at(count) >= stop; ++count) {
    CheckedSize(count);
    items.emplace_back(at(count));
  }
  return items;
}

Typed Sequence(Call& call) {
  const Type step_type = call.args.size() > 2 ? call.type(2) : Type();
  Typeds inputs = call.Unified({call.args.begin(), call.args.end() - (step_type.is_interval() ? 1 : 0)});
  const Type type = inputs[0].type;
  if (step_type.is_interval()) inputs.push_back(call.args[2]);
  if (type.is_datetime() ? inputs.size() > 2 && !step_type.is_interval()
                         : !type.is_integer() || step_type.is_interval())
    call.Mismatch(0, "an integer, or a date or a timestamp with an interval as the step");
  if (type.is(Kind::kDate) && step_type.is(Kind::kDayTime) && step_type.last_unit() != IntervalUnit::kDay)
    call.Refuse("dates and a step of less than days");
  return call.Apply(Type::Array(type), inputs, [=](Args args) {
    const int64_t unit = type.is(Kind::kDate) ? kDayUs : 1;
    const int64_t start = args[0].integer();
    const int64_t step = args.size() > 2
                             ? args[2].integer()
                             : (type.is_datetime() ? kDayUs : 1) * (start <= args[1].integer() ? 1 : -1);
    return SteppedItems(start, args[1].number(), step, [&](int64_t count) -> Int128 {
      if (!step_type.is(Kind::kYearMonth)) return start + Int128{step / unit} * count;
      return unit == kDayUs ? AddMonths(start, step * count)
                            : ToTimestamp(AddMonths(DateOf(start), step * count), TimeOfDay(start));
    });
  });
}

const Function kArrays[] = {
    {"array", "T... ~> [T]", ArrayOf},
    {"size cardinality array_size", "array", SizeOf},
    {"[] get element_at try_element_at", "array, int", ItemAt},
    {"array_contains", "[T], T -> boolean",
     [](Args a) {
       return ItemPosition(a) > 0 ? Value(true) : HasNull(a[0].items()) ? Value() : Value(false);
     }},
    {"array_position", "[T], T -> bigint", [](Args a) -> Value { return ItemPosition(a); }},
    {"sort_array", "array, boolean=true -> $0",
     [](Args a) { return SortedItems(a[0].items(), a[1].is_true(), false); }},
    {"array_sort", "array -> $0", [](Args a) { return SortedItems(a[0].items(), true, true); }},
    {"array_max", "[T] -> T", [](Args a) { return ExtremeItem(a, true); }},
    {"array_min", "[T] -> T", [](Args a) { return ExtremeItem(a, false); }},
    {"array_distinct", "array -> $0", [](Args a) { return DistinctItems(a[0].items()); }},
    {"array_compact", "array -> $0", [](Args a) -> Value { return WithoutNulls(a[0].items()); }},
    {"array_remove", "[T], T -> [T]",
     [](Args a) -> Value {
       return Kept(a[0].items(), [&](const Value& item) { return Compare(item, a[1]) != 0; });
     }},
    {"array_union", "[T], [T] -> [T]", [](Args a) { return DistinctItems(Flatten(a).items()); }},
    {"array_intersect", "[T], [T] -> [T]", [](Args a) { return ItemsAgainst(a, true); }},
    {"array_except", "[T], [T] -> [T]", [](Args a) { return ItemsAgainst(a, false); }},
    {"arrays_overlap", "[T], [T] -> boolean", Overlap},
    {"array_append", "[T], T ~> [T]", [](Args a) { return Inserted(a[0], -1, a[1]); }},
    {"array_prepend", "[T], T ~> [T]", [](Args a) { return Inserted(a[0], 1, a[1]); }},
    {"array_insert", "[T], int, T ~> [T]",
     [](Args a) { return a[1].is_null() ? Value() : Inserted(a[0], a[1].integer(), a[2]); }},
    {"array_repeat", "T, int ~> [T]",
     [](Args a) { return a[1].is_null() ? Value() : Value(ValueList(CheckedSize(a[1].number()), a[0])); }},
    {"array_join", "array<string>, string, string? -> string", JoinItems},
    {"slice", "array, int, int -> $0", Slice},
    {"reverse", "array! -> $0",
     [](Args a) -> Value { return ValueList(a[0].items().rbegin(), a[0].items().rend()); }},
    {"concat ||", "array!, array...",
     [](Call& c) {
       const Typeds arrays = c.Unified(c.args);
       return c.Apply(arrays[0].type, arrays, Flatten);
     }},
    {"flatten", "array",
     [](Call& c) {
       if (!c.type(0).element().is(Kind::kArray)) c.Mismatch(0, "an array of arrays");
       return c.Apply(c.type(0).element(), [](Args a) { return Flatten(a[0].items()); });
     }},
    {"arrays_zip", "array, array...", Zip},
    {"sequence", "any, any, any?", Sequence},
};

}  // namespace

Functions ArrayFunctions() { return kArrays; }

Typed SizeOf(Call& call) {
  return Native(Kind::kInt,
                call.program.is_ansi() || call.name == "array_size" ? "len($0)" : "coalesce(len($0), -1)",
                call.args);
}

}  // namespace lakefold::sql
