#include "lakefold/sql/values/json_values.h"

#include <algorithm>
#include <cmath>

#include "lakefold/base/base64.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/values/cached.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/datetime.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

using Form = Json::Form;

bool HasShapeOf(const Json& json, const Type& type) {
  return json.is(type.is(Kind::kArray) ? Form::kArray : Form::kObject);
}

// Builds an array, a map or a struct from what `convert(json, type)` gives for each part.
template <typename Convert>
Value ConvertParts(const Json& json, const Type& type, const Convert& convert) {
  ValueList items;
  if (type.is(Kind::kStruct)) {
    for (const Field& field : type.fields()) {
      const Json* const member = json.Find(field.name);
      items.push_back(member != nullptr ? convert(*member, field.type) : Value());
    }
    return items;
  }
  for (const Json& item : json.items) {
    items.push_back(type.is(Kind::kMap) ? Pair(item.key, convert(item, type.value()))
                                        : convert(item, type.element()));
  }
  return items;
}

std::optional<Value> FromJsonString(const std::string& text, const Type& type, const TextOptions& options) {
  if (type.is_datetime()) return ParseDatetime(text, type, options);
  if (type.is(Kind::kDecimal)) return CastValue(ReplaceAll(text, ",", ""), Kind::kString, type);
  if (type.is(Kind::kBinary)) {
    if (const auto bytes = TryFromBase64(text)) return Value(*bytes);
  }
  const bool special = type.is_floating() && IsOneOf(text, "NaN Infinity +Infinity -Infinity +INF -INF");
  return special || type.is_interval() ? CastValue(text, Kind::kString, type) : std::nullopt;
}

std::optional<Value> FromJsonScalar(const Json& json, const Type& type, const TextOptions& options) {
  if (type.is(Kind::kString)) return Value(JsonText(json));
  if (json.is(Form::kString)) return FromJsonString(json.text, type, options);
  if (json.is_whole_number() && type.is(Kind::kTimestamp)) {
    const auto seconds = ParseInteger(json.text);
    return seconds ? CastValue(*seconds, Kind::kBigint, type) : std::nullopt;
  }
  const bool suits =
      json.is(Form::kNumber) ? type.is_numeric() : json.is(Form::kBoolean) && type.is(Kind::kBoolean);
  return suits ? CastValue(json.text, Kind::kString, type) : std::nullopt;
}

std::string DatetimeText(const Value& value, const Type& type, const TextOptions& options) {
  if (type.is(Kind::kDate)) {
    return options.date_format ? options.date_format->Format(ToTimestamp(value.integer()))
                               : FormatDate(value.integer());
  }
  if (type.is(Kind::kTimestampNtz))
    return Cached<DatePattern>("yyyy-MM-dd'T'HH:mm:ss.SSS").Format(value.integer());
  if (options.timestamp_format) return options.timestamp_format->Format(value.integer());
  return Cached<DatePattern>("yyyy-MM-dd'T'HH:mm:ss.SSSXXX").Format(value.integer());
}

std::optional<Value> CastVariantScalar(const Json& json, const Type& type) {
  if (type.is(Kind::kString)) return Value(JsonText(json, true));
  if (json.is(Form::kArray) || json.is(Form::kObject)) return std::nullopt;
  Type own = json.is(Form::kString)    ? Kind::kString
             : json.is(Form::kBoolean) ? Kind::kBoolean
                                       : Kind::kDouble;
  if (json.is(Form::kNumber) && json.text.find('E') == std::string::npos) {
    own = Type::Decimal(kMaxPrecision, -ReadDigits(json.text)->exponent);
  }
  const auto value = CastValue(json.text, Kind::kString, own);
  return value && CanCast(own, type) ? CastValue(*value, own, type) : std::nullopt;
}

}  // namespace

std::optional<Value> ParseDatetime(std::string_view text, const Type& type, const TextOptions& options) {
  const auto& pattern = type.is(Kind::kDate) ? options.date_format : options.timestamp_format;
  if (!pattern || type.is(Kind::kTimestampNtz)) return CastValue(text, Kind::kString, type);
  const auto timestamp = pattern->Parse(text);
  return timestamp ? CastValue(*timestamp, Kind::kTimestamp, type) : std::nullopt;
}

Value FromJson(const Json& json, const Type& type, const TextOptions& options, bool& fits) {
  if (json.is(Form::kNull) && !type.is(Kind::kVariant)) return {};
  std::optional<Value> value;
  if (type.is(Kind::kVariant)) {
    if (auto text = ToVariant(json)) value.emplace(std::move(*text));
  } else if (!type.is_nested()) {
    value = FromJsonScalar(json, type, options);
  } else if (HasShapeOf(json, type)) {
    // A struct keeps the fields that fit, while one bad item spoils a whole array or map.
    bool spoilt = false;
    value = ConvertParts(json, type, [&](const Json& part, const Type& part_type) {
      bool part_fits = true;
      Value converted = FromJson(part, part_type, options, part_fits);
      fits = fits && part_fits;
      spoilt = spoilt || (!part_fits && converted.is_null());
      return converted;
    });
    if (spoilt && !type.is(Kind::kStruct)) value.reset();
  }
  fits = fits && value.has_value();
  return value ? std::move(*value) : Value();
}

Json ToJson(const Value& value, const Type& type, const TextOptions& options) {
  if (value.is_null()) return {};
  if (type.is(Kind::kVariant)) return *ParseJson(value.text());
  if (type.is(Kind::kBinary)) return {Form::kString, ToBase64(value.text())};
  if (type.is_datetime()) return {Form::kString, DatetimeText(value, type, options)};
  if (!type.is_nested()) {
    const bool number = type.is_numeric() && (!type.is_floating() || std::isfinite(value.real()));
    return {number                    ? Form::kNumber
            : type.is(Kind::kBoolean) ? Form::kBoolean
                                      : Form::kString,
            ToText(value, type)};
  }
  Json json{type.is(Kind::kArray) ? Form::kArray : Form::kObject};
  for (size_t i = 0; i < value.items().size(); ++i) {
    const Value& item = value.items()[i];
    if (type.is(Kind::kArray)) {
      json.items.push_back(ToJson(item, type.element(), options));
    } else if (type.is(Kind::kMap)) {
      json.items.emplace_back(ToJson(item.items()[1], type.value(), options)).key =
          ToText(item.items()[0], type.key());
    } else if (!item.is_null() || !options.ignore_null_fields) {
      json.items.emplace_back(ToJson(item, type.fields()[i].type, options)).key = type.fields()[i].name;
    }
  }
  return json;
}

bool NormalizeVariant(Json& json) {
  if (json.is(Form::kNumber)) {
    auto number = json.text.find_first_of("eEIN") == std::string::npos ? ReadDigits(json.text) : std::nullopt;
    if (number && std::ssize(number->digits) <= kMaxPrecision && number->exponent >= -kMaxPrecision) {
      json.text = FormatPlain(*number);
      if (number->exponent < 0) json.text.erase(json.text.find_last_not_of('0') + 1);
      if (json.text.ends_with('.')) json.text.pop_back();
    } else {
      const double real = *ParseDouble(json.text);
      json = {std::isfinite(real) ? Form::kNumber : Form::kString, FormatDouble(real), json.key};
    }
  }
  if (json.is(Form::kObject)) {
    std::ranges::sort(json.items, {}, &Json::key);
    if (std::ranges::adjacent_find(json.items, {}, &Json::key) != json.items.end()) return false;
  }
  return std::ranges::all_of(json.items, NormalizeVariant);
}

std::optional<std::string> ToVariant(Json json) {
  return NormalizeVariant(json) ? std::optional(WriteJson(json, true)) : std::nullopt;
}

std::optional<Value> CastVariant(const Json& json, const Type& type, bool lenient) {
  if (type.is(Kind::kVariant)) return Value(WriteJson(json, true));
  if (json.is(Form::kNull)) return Value();
  if (!type.is_nested()) return CastVariantScalar(json, type);
  if (!HasShapeOf(json, type)) return std::nullopt;
  bool fits = true;
  Value value = ConvertParts(json, type, [&](const Json& part, const Type& part_type) {
    const auto converted = CastVariant(part, part_type, lenient);
    fits = fits && converted.has_value();
    return converted.value_or(Value());
  });
  if (!fits && !lenient) return std::nullopt;
  return value;
}

}  // namespace lakefold::sql
