#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/base/xml/xml_rows.h"
#include "lakefold/sql/functions/json_path.h"
#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/json_values.h"
#include "lakefold/sql/values/strings.h"
#include "lakefold/sql/values/variant.h"

// JSON, variants, XML and CSV.
namespace lakefold::sql {
namespace {

Type TypeArgument(const Call& call, size_t index) {
  try {
    return ParseTypeOrSchema(MakeSource(call.name, call.Constant(index).text()));
  } catch (const Error& error) {
    throw error.At(call.args[index].span);
  }
}

TextOptions OptionsArgument(const Call& call, size_t index) {
  TextOptions options;
  for (const Value& entry : index < call.args.size() ? call.Constant(index).items() : Args()) {
    const std::string key = ToLower(entry.items()[0].text());
    const std::string& value = entry.items()[1].text();
    if (key == "dateformat") {
      options.date_format.emplace(value);
    } else if (key == "timestampformat") {
      options.timestamp_format.emplace(value);
    } else if (key == "mode" && IsOneOf(value, "permissive failfast")) {
      options.fail_fast = EqualsIgnoreCase(value, "failfast");
    } else if (key == "ignorenullfields" && IsOneOf(value, "true false")) {
      options.ignore_null_fields = EqualsIgnoreCase(value, "true");
    } else if (IsOneOf(key, "schemalocationkey schemahints") && call.name == "from_json" &&
               call.args[1].is_null()) {
      continue;
    } else if (IsOneOf(key, "sep delimiter") && !value.empty()) {
      options.separator = value;
    } else {
      call.Refuse(fmt::format("the option {} = '{}'", entry.items()[0].text(), value));
    }
  }
  return options;
}

// Returns what could be read of a malformed record, with its text in any field called `_corrupt_record`.
Value Malformed(Value partial, const Value& text, const Type& type, const TextOptions& options) {
  if (options.fail_fast) BadArgument(fmt::format("a record is malformed, or does not fit {}", type.Name()));
  for (size_t i = 0; type.is(Kind::kStruct) && i < type.fields().size(); ++i) {
    Value& cell = partial.SetItems(type.fields().size())[i];
    if (type.fields()[i].name == "_corrupt_record" && type.fields()[i].type.is(Kind::kString)) cell = text;
  }
  return partial;
}

// Returns the value of an option, whose name may be in any letter case.
std::optional<std::string> OptionOf(const Call& call, size_t index, std::string_view name) {
  for (const Value& entry : index < call.args.size() ? call.Constant(index).items() : Args()) {
    if (EqualsIgnoreCase(entry.items()[0].text(), name)) return entry.items()[1].text();
  }
  return std::nullopt;
}

Type InferredArgument(const Call& call) {
  const std::map<std::string, TypePtr>& known = call.program.session().json_types;
  const auto found = known.find(OptionOf(call, 2, "schemaLocationKey").value_or(""));
  if (found != known.end()) return FromArrow(*found->second);
  throw Error(kInvalidQuery, "from_json needs a schema")
      .At(call.span)
      .Help(
          "in a pipeline's query, it infers one under a key of your choice: from_json(text, NULL, "
          "map('schemaLocationKey', 'events'))");
}

Typed ReadXml(Call& call) {
  const Type type = TypeArgument(call, 1);
  if (!type.is(Kind::kStruct) && !type.is(Kind::kVariant)) call.Mismatch(1, "the schema of a struct");
  std::set<std::string> known = {"mode"};
  XmlOptions options = XmlOptions::From(
      [&](std::string_view name) { return OptionOf(call, 2, *known.insert(ToLower(name)).first); });
  options.row_tag.clear();
  for (const Value& entry : call.args.size() > 2 ? call.Constant(2).items() : Args()) {
    if (!known.contains(ToLower(entry.items()[0].text())))
      call.Refuse("the option " + entry.items()[0].text());
  }
  const TextOptions handling{.fail_fast =
                                 EqualsIgnoreCase(OptionOf(call, 2, "mode").value_or(""), "failfast")};
  return call.Apply(type, {call.args[0]}, [type, shape = ToArrow(type), options, handling](Args args) {
    std::string text;
    try {
      XmlRows rows(options, true);
      rows.Feed(Trim(args[0].text()), true);
      AppendXmlAsJson(rows.Take().value(), shape, options, text);
    } catch (const Error&) {
      return Malformed({}, args[0], type, handling);
    }
    const Json json = ParseJson(text).value();
    const std::optional<Value> value = CastVariant(json, type, false);
    return value ? *value
                 : Malformed(CastVariant(json, type, true).value_or(Value()), args[0], type, handling);
  });
}

Typed ReadJson(Call& call) {
  const Type type = call.args[1].is_null() ? InferredArgument(call) : TypeArgument(call, 1);
  if (!type.is_nested() && !type.is(Kind::kVariant))
    call.Mismatch(1, "the schema of a struct, an array or a map");
  if (type.is(Kind::kMap) && !type.key().is(Kind::kString)) call.Refuse("a map whose keys are not strings");
  return call.Apply(type, {call.args[0]}, [type, options = OptionsArgument(call, 2)](Args args) {
    if (Trim(args[0].text()).empty()) return Value();
    auto json = ParseJson(args[0].text());
    const bool one_of_many =
        json && json->is(Json::Form::kObject) && type.is(Kind::kArray) && type.element().is(Kind::kStruct);
    if (one_of_many) json = Json{Json::Form::kArray, {}, {}, {std::move(*json)}};
    bool fits = json && !json->is(Json::Form::kNull);
    Value value = fits ? FromJson(*json, type, options, fits) : Value();
    return fits ? value : Malformed(std::move(value), args[0], type, options);
  });
}

Typed WriteAsJson(Call& call) {
  if (!call.type(0).is_nested() && !call.type(0).is(Kind::kVariant))
    call.Mismatch(0, "a struct, an array, a map or a variant");
  return call.Apply(Kind::kString, {call.args[0]},
                    [type = call.type(0), options = OptionsArgument(call, 1)](Args args) {
                      return Value(WriteJson(ToJson(args[0], type, options), true));
                    });
}

// Infers one type that holds all of `values`, as Spark's DDL. A struct's fields are sorted by name.
std::string InferredType(std::vector<const Json*> values) {
  std::erase_if(values, [](const Json* json) { return json->is(Json::Form::kNull); });
  const auto all_are = [&](Json::Form form) {
    return !values.empty() && std::ranges::all_of(values, [&](const Json* json) { return json->is(form); });
  };
  std::map<std::string, std::vector<const Json*>> parts;
  for (const Json* json : values) {
    for (const Json& item : json->items) parts[item.key].push_back(&item);
  }
  if (all_are(Json::Form::kArray)) return fmt::format("ARRAY<{}>", InferredType(parts[""]));
  if (all_are(Json::Form::kNumber)) {
    size_t digits = 0;
    for (const Json* json : values) {
      if (!json->is_whole_number()) return "DOUBLE";
      if (!ParseInteger(json->text))
        digits = std::max(digits, json->text.size() - (json->text[0] == '-' ? 1 : 0));
    }
    return digits == 0 ? "BIGINT" : digits > kMaxPrecision ? "DOUBLE" : fmt::format("DECIMAL({},0)", digits);
  }
  if (!all_are(Json::Form::kObject)) return all_are(Json::Form::kBoolean) ? "BOOLEAN" : "STRING";
  std::vector<std::string> fields;
  for (const auto& [key, members] : parts) {
    fields.push_back(fmt::format("{}: {}", QuoteUnlessPlain(key), InferredType(members)));
  }
  return fmt::format("STRUCT<{}>", Join(fields));
}

Value SchemaOfJson(Args args) {
  const auto json = ParseJson(args[0].text());
  if (!json) BadArgument("the text is not valid JSON");
  return InferredType({&*json});
}

Value KeysOfJson(Args args) {
  const auto json = ParseJson(args[0].text());
  if (!json || !json->is(Json::Form::kObject)) return {};
  ValueList keys;
  for (const Json& item : json->items) keys.emplace_back(item.key);
  return keys;
}

Value MakeVariant(Args args, bool lenient) {
  auto json = ParseJson(args[0].text(), true);
  const auto variant = json ? ToVariant(std::move(*json)) : std::nullopt;
  if (variant || lenient) return variant;
  throw Error(kInvalidArgument, "the text is not valid JSON, or has a key twice")
      .Help("`try_parse_json` gives NULL instead");
}

Typed VariantGet(Call& call) {
  const auto steps = ParseJsonPath(call.Constant(1).text());
  if (!steps || std::ranges::count(*steps, JsonStep::Form::kEach, &JsonStep::form) > 0)
    call.Mismatch(1, "a path such as '$.a[0]'");
  const Typed found = ExtractPath(call.program, call.args[0], *steps, call.span);
  const Type type = call.args.size() > 2 ? TypeArgument(call, 2) : found.type;
  if (!CanCast(found.type, type)) call.Refuse("the type " + type.Name());
  return call.name == "variant_get" ? call.program.Cast(found, type) : call.program.TryCast(found, type);
}

// In quotes, a backslash escapes a quote. Quotes that do not enclose the whole field are kept.
std::string ConsumeCsvField(std::string_view& line, std::string_view separator) {
  std::string field;
  for (bool quoted = Consume(line, "\""); !line.empty() && (quoted || !line.starts_with(separator));) {
    if (quoted && Consume(line, "\\\"")) {
      field += '"';
    } else if (quoted && Consume(line, "\"")) {
      quoted = false;
      if (!line.empty() && !line.starts_with(separator)) field = '"' + field + '"';
    } else {
      field += ConsumeCharacter(line);
    }
  }
  return field;
}

Typed ReadCsv(Call& call) {
  const Type type = TypeArgument(call, 1);
  if (!type.is(Kind::kStruct) || std::ranges::any_of(type.fields(), &Type::is_nested, &Field::type))
    call.Mismatch(1, "a schema of plain columns");
  return call.Apply(type, {call.args[0]}, [type, options = OptionsArgument(call, 2)](Args args) {
    std::string_view line = args[0].text();
    ValueList row;
    bool fits = true;
    for (const Field& field : type.fields()) {
      fits = (row.empty() || Consume(line, options.separator)) && fits;
      const std::string text = ConsumeCsvField(line, options.separator);
      const bool strict = field.type.is(Kind::kBoolean) ? !IsOneOf(text, "true false")
                                                        : field.type.is_integer() && Trim(text) != text;
      const auto value = text.empty() || strict     ? std::nullopt
                         : field.type.is_datetime() ? ParseDatetime(text, field.type, options)
                                                    : CastValue(text, Kind::kString, field.type);
      fits = fits && (value || text.empty());
      row.push_back(value.value_or(Value()));
    }
    return fits && line.empty() ? Value(std::move(row)) : Malformed(std::move(row), args[0], type, options);
  });
}

Typed WriteCsv(Call& call) {
  const Type& type = call.type(0);
  if (!type.is(Kind::kStruct) || std::ranges::any_of(type.fields(), &Type::is_nested, &Field::type) ||
      type.Contains(Kind::kBinary)) {
    call.Mismatch(0, "a struct of plain columns");
  }
  return call.Apply(Kind::kString, {call.args[0]}, [type, options = OptionsArgument(call, 1)](Args args) {
    std::vector<std::string> fields;
    for (const Value& item : args[0].items()) {
      const std::string text(
          item.is_null() ? "" : Trim(ToJson(item, type.fields()[fields.size()].type, options).text));
      const bool quoted = text.empty() || text.find_first_of("\"\r\n") != std::string::npos ||
                          text.find(options.separator) != std::string::npos;
      fields.push_back(quoted && !item.is_null() ? '"' + ReplaceAll(text, "\"", "\\\"") + '"' : text);
    }
    return Value(Join(fields, options.separator));
  });
}

const Function kJson[] = {
    {"from_json", "string, string, map<string,string>?", ReadJson},
    {"from_xml", "string, string, map<string,string>?", ReadXml},
    {"to_json", "any, map<string,string>?", WriteAsJson},
    {"get_json_object", "string, string -> string",
     [](Args a) { return GetJsonObject(a[0].text(), a[1].text()); }},
    {"schema_of_json", "string -> string", SchemaOfJson},
    {"json_object_keys", "string -> array<string>", KeysOfJson},
    {"json_array_length", "string -> int",
     [](Args a) {
       const auto json = ParseJson(a[0].text());
       return json && json->is(Json::Form::kArray) ? Value(json->items.size()) : Value();
     }},
    {"parse_json", "string -> variant", [](Args a) { return MakeVariant(a, false); }},
    {"try_parse_json", "string -> variant", [](Args a) { return MakeVariant(a, true); }},
    {"variant_get try_variant_get", "variant, string, string?", VariantGet},
    {"schema_of_variant", "variant -> string", [](Args a) -> Value { return SchemaOfVariants(a); }},
    {"is_variant_null", "variant -> boolean", "$0 IS NOT DISTINCT FROM 'null'"},
    {"to_csv", "any, map<string,string>?", WriteCsv},
    {"from_csv", "string, string, map<string,string>?", ReadCsv},
};

}  // namespace

Functions JsonFunctions() { return kJson; }

}  // namespace lakefold::sql
