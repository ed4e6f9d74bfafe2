#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/functions/tables.h"

// Structs and maps.
namespace lakefold::sql {
namespace {

Typed MakeStruct(Call& call) {
  Typeds fields = call.args;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].named) fields[i].name = fmt::format("col{}", i + 1);
  }
  return StructOf(fields);
}

void CheckPairs(const Call& call) {
  if (call.args.size() % 2 == 0) return;
  throw Error(kWrongArgumentCount, fmt::format("`{}` takes its arguments in pairs", call.name)).At(call.span);
}

Typed NamedStruct(Call& call) {
  CheckPairs(call);
  Typeds fields;
  for (size_t i = 0; i < call.args.size(); i += 2) {
    if (!call.type(i).is(Kind::kString)) call.Mismatch(i, "a string");
    fields.push_back(call.args[i + 1]);
    fields.back().name = call.Constant(i).text();
  }
  return StructOf(fields);
}

// Sets a field of `whole` to `value`, or without one drops it. The arguments from `step` on are its path.
Typed WithEditedField(const Call& call, const Typed& whole, size_t step, const std::optional<Typed>& value) {
  const std::string& name = call.Constant(step).text();
  const auto fail = [&](std::string_view problem) {
    return Error(kTypeMismatch, fmt::format("the field `{}` cannot be changed: {}", name, problem))
        .At(call.span);
  };
  if (!whole.type.is(Kind::kStruct)) throw fail(whole.type.Name() + " is not a struct");
  Typeds fields;
  for (size_t i = 0; i < whole.type.fields().size(); ++i) fields.push_back(FieldOf(whole, i));
  auto field = std::ranges::find_if(fields, [&](const Typed& f) { return EqualsIgnoreCase(f.name, name); });
  const bool is_last = step + 1 == call.args.size();
  if (is_last && !value) {
    if (field != fields.end()) fields.erase(field);
    if (fields.empty()) throw fail("a struct must keep one field");
  } else {
    if (field == fields.end() && !is_last) throw fail(whole.type.Name() + " does not have it");
    if (field == fields.end()) field = fields.emplace(field);
    *field = is_last ? *value : WithEditedField(call, *field, step + 1, value);
    field->name = name;
  }
  return Choice({call.Invoke("isnotnull", {whole}), StructOf(fields)});
}

Typed MapOfPairs(Call& call) {
  CheckPairs(call);
  Type sides[2];
  for (size_t side = 0; side < 2; ++side) {
    Typeds values;
    for (size_t i = side; i < call.args.size(); i += 2) values.push_back(call.args[i]);
    sides[side] = call.program.UnifiedType(values, side == 0 ? "the keys of `map`" : "the values of `map`");
  }
  for (size_t i = 0; i < call.args.size(); ++i) call.args[i] = call.program.Cast(call.args[i], sides[i % 2]);
  return call.ApplyToNulls(Type::Map(sides[0], sides[1]), [](Args args) {
    ValueList entries;
    for (size_t i = 0; i < args.size(); i += 2) entries.push_back(Pair(args[i], args[i + 1]));
    return MakeMap(std::move(entries));
  });
}

Typed MapFromArrays(Call& call) {
  return call.Apply(Type::Map(call.type(0).element(), call.type(1).element()), [](Args args) {
    if (args[0].items().size() != args[1].items().size()) BadArgument("a map needs as many keys as values");
    ValueList entries;
    for (const Value& key : args[0].items()) entries.push_back(Pair(key, args[1].items()[entries.size()]));
    return MakeMap(std::move(entries));
  });
}

Typed MapFromEntries(Call& call) {
  const Type& entry = call.type(0).element();
  if (!entry.is(Kind::kStruct) || entry.fields().size() != 2)
    call.Mismatch(0, "an array of structs with two fields");
  return call.Apply(Type::Map(entry.fields()[0].type, entry.fields()[1].type), [](Args args) {
    const Args entries = args[0].items();
    return std::ranges::any_of(entries, &Value::is_null) ? Value()
                                                         : MakeMap({entries.begin(), entries.end()});
  });
}

Typed MapConcat(Call& call) {
  call.args = call.Unified(call.args);
  return call.Apply(call.type(0), [](Args maps) {
    ValueList entries;
    for (const Value& map : maps) entries.insert(entries.end(), map.items().begin(), map.items().end());
    return MakeMap(std::move(entries));
  });
}

Typed MapSide(Call& call) {
  const size_t side = call.name == "map_keys" ? 0 : 1;
  return call.Apply(Type::Array(call.type(0).element().fields()[side].type), [side](Args args) {
    ValueList items;
    for (const Value& entry : args[0].items()) items.push_back(entry.items()[side]);
    return Value(std::move(items));
  });
}

const Value* FindEntry(Args args) {
  const Args entries = args[0].items();
  const auto found = std::ranges::find_if(
      entries, [&](const Value& entry) { return Compare(entry.items()[0], args[1]) == 0; });
  return found == entries.end() ? nullptr : &found->items()[1];
}

Typed MapLookup(Call& call) {
  return call.Apply(call.type(0).value(),
                    [](Args args) { return FindEntry(args) != nullptr ? *FindEntry(args) : Value(); });
}

const Function kMaps[] = {
    {"struct", "any, any...", MakeStruct},
    {"named_struct", "any, any...", NamedStruct},
    {"with_field", "any, any, string, string...",
     [](Call& c) { return WithEditedField(c, c.args[0], 2, c.args[1]); }},
    {"drop_field", "any, string, string...",
     [](Call& c) { return WithEditedField(c, c.args[0], 1, std::nullopt); }},
    {"map", "any...", MapOfPairs},
    {"map_from_arrays", "array, array", MapFromArrays},
    {"map_from_entries", "array", MapFromEntries},
    {"map_concat", "map, map...", MapConcat},
    {"map_keys map_values", "map", MapSide},
    {"map_entries", "map", [](Call& c) { return Native(Type::Array(c.type(0).element()), "$0", c.args); }},
    {"map_contains_key", "{T}, T -> boolean", [](Args a) -> Value { return FindEntry(a) != nullptr; }},
    {"[] element_at try_element_at", "{T}, T", MapLookup},
    {"size cardinality", "map", SizeOf},
};

}  // namespace

Value MakeMap(ValueList entries) {
  std::vector<const Value*> keys;
  for (const Value& entry : entries) keys.push_back(entry.items().data());
  std::ranges::sort(keys, [](const Value* a, const Value* b) { return Less(*a, *b); });
  if (!keys.empty() && keys[0]->is_null()) BadArgument("a map's key cannot be NULL");
  const auto twice =
      std::ranges::adjacent_find(keys, [](const Value* a, const Value* b) { return Compare(*a, *b) == 0; });
  if (twice == keys.end()) return entries;
  BadArgument((*twice)->form() == Value::Form::kText
                  ? fmt::format("a map has the key '{}' twice", (*twice)->text())
                  : "a map has a key twice");
}

Functions MapFunctions() { return kMaps; }

}  // namespace lakefold::sql
