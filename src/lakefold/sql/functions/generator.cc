#include <fmt/core.h>

#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/json.h"

namespace lakefold::sql {
namespace {

Type RowsOf(std::vector<Field> fields) { return Type::Array(Type::Struct(std::move(fields))); }

Typed Explode(Call& call) {
  const bool numbered = call.name.starts_with("pos");
  const bool is_map = call.type(0).is(Kind::kMap);
  std::vector<Field> fields = {
      {"pos", Kind::kInt}, {is_map ? "key" : "col", is_map ? call.type(0).key() : call.type(0).element()}};
  if (is_map) fields.push_back({"value", call.type(0).value()});
  if (!numbered) fields.erase(fields.begin());
  return call.Apply(RowsOf(fields), [numbered, is_map](Args args) {
    ValueList rows;
    for (const Value& item : args[0].items()) {
      ValueList row = is_map ? ValueList(item.items().begin(), item.items().end()) : ValueList(1, item);
      if (numbered) row.insert(row.begin(), rows.size());
      rows.emplace_back(std::move(row));
    }
    return Value(std::move(rows));
  });
}

Typed ExplodeVariant(Call& call) {
  return call.Apply(
      RowsOf({{"pos", Kind::kInt}, {"key", Kind::kString}, {"value", Kind::kVariant}}), [](Args args) {
        const Json json = ParseJson(args[0].text()).value();
        ValueList rows;
        for (const Json& item : json.items)
          rows.emplace_back(ValueList{rows.size(), json.is(Json::Form::kObject) ? Value(item.key) : Value(),
                                      WriteJson(item, true)});
        return Value(std::move(rows));
      });
}

Typed Inline(Call& call) {
  if (!call.type(0).element().is(Kind::kStruct)) call.Mismatch(0, "an array of structs");
  return call.args[0];
}

Typed Stack(Call& call) {
  const int64_t count = call.PositiveConstant(0);
  const size_t width = (call.args.size() - 2) / count + 1;
  std::vector<Field> fields;
  for (size_t i = 1; i < call.args.size(); ++i) {
    if (i <= width) fields.push_back({fmt::format("col{}", i - 1), {}});
    Type& type = fields[(i - 1) % width].type;
    if (type.is(Kind::kVoid)) type = call.type(i);
    if (type != call.type(i) && !call.type(i).is(Kind::kVoid)) call.Mismatch(i, type.Name());
  }
  return call.ApplyToNulls(RowsOf(fields), [count, width](Args args) {
    ValueList rows(CheckedSize(count), ValueList(width));
    for (size_t i = 1; i < args.size(); ++i) rows[(i - 1) / width].SetItems(width)[(i - 1) % width] = args[i];
    return Value(std::move(rows));
  });
}

Typed JsonTuple(Call& call) {
  std::vector<Field> fields;
  while (fields.size() + 1 < call.args.size())
    fields.push_back({fmt::format("c{}", fields.size()), Kind::kString});
  return call.ApplyToNulls(RowsOf(fields), [](Args args) {
    const auto json = args[0].is_null() ? std::nullopt : ParseJson(args[0].text());
    ValueList row;
    for (const Value& key : args.subspan(1)) {
      const Json* const member = json && !key.is_null() ? json->Find(key.text()) : nullptr;
      row.push_back(member == nullptr || member->is(Json::Form::kNull) ? Value() : Value(JsonText(*member)));
    }
    return Value(ValueList(1, std::move(row)));
  });
}

// Lists the sliding windows that hold a time, given the arguments of `window`. The latest of them starts
// where a tumbling window as long as the slide would.
Typed SlidingWindows(Call& call) {
  Typeds by_slide = call.args;
  by_slide[1] = call.args[2];
  const Typed latest = call.Invoke("window", by_slide);
  const Typed whole = call.Invoke("window", {call.args[0], call.args[1]});
  return call.Apply(RowsOf({{"window", latest.type}}),
                    {latest, whole, call.Invoke("unix_micros", {call.args[0]})}, [](Args args) {
                      const auto length = [](const Value& window) {
                        return window.items()[1].number() - window.items()[0].number();
                      };
                      if (length(args[0]) > length(args[1]))
                        BadArgument("a window's slide cannot be longer than its duration");
                      CheckedSize(length(args[1]) / length(args[0]));
                      ValueList rows;
                      for (Int128 start = args[0].items()[0].number();
                           start + length(args[1]) > args[2].number(); start -= length(args[0])) {
                        rows.emplace_back(ValueList(1, Pair(start, start + length(args[1]))));
                      }
                      return Value(std::move(rows));
                    });
}

const Function kGenerators[] = {
    {"sliding-window", "any, string, string, string?", SlidingWindows},
    {"explode explode_outer posexplode posexplode_outer", "map", Explode},
    {"explode explode_outer posexplode posexplode_outer", "array", Explode},
    {"variant_explode variant_explode_outer", "variant", ExplodeVariant},
    {"inline inline_outer", "array", Inline},
    {"stack", "int, any, any...", Stack},
    {"json_tuple", "string, string, string...", JsonTuple},
};

}  // namespace

Functions GeneratorFunctions() { return kGenerators; }

}  // namespace lakefold::sql
