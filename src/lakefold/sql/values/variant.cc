#include "lakefold/sql/values/variant.h"

#include <arrow/builder.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <map>

#include "lakefold/base/error.h"
#include "lakefold/base/text.h"
#include "lakefold/base/variant.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/json_values.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

using variant::AppendNumber;
using variant::HeaderOf;

// Returns the type of a number of a normalised variant, which has an exponent only if it is a double.
Type TypeOfNumber(const std::string& text) {
  if (text.find('E') != std::string::npos) return Kind::kDouble;
  if (ParseInteger(text)) return Kind::kBigint;
  const size_t point = std::min(text.find('.'), text.size() - 1);
  const auto scale = static_cast<int>(text.size() - 1 - point);
  const auto digits = static_cast<int>(std::count_if(
      text.begin() + static_cast<ptrdiff_t>(std::min(text.find_first_of("123456789"), text.size())),
      text.end(), IsDigit));
  return Type::Decimal(std::max({digits, scale, 1}), scale);
}

std::string EncodedNumber(const std::string& text) {
  const Type type = TypeOfNumber(text);
  const Value value = CastOrThrow(text, Kind::kString, type);
  std::string bytes;
  if (type.is(Kind::kDouble)) {
    AppendNumber(std::bit_cast<int64_t>(value.real()), 8,
                 bytes += HeaderOf(variant::kPrimitive, variant::kDouble));
  } else if (type.is(Kind::kDecimal)) {
    const size_t step = type.precision() <= 9 ? 0 : type.precision() <= 18 ? 1 : 2;
    bytes = {HeaderOf(variant::kPrimitive, variant::kDecimal4 + step), static_cast<char>(type.scale())};
    AppendNumber(value.number(), size_t{4} << step, bytes);
  } else {
    size_t step = 0;
    while (!Fits(value.number(), static_cast<Kind>(static_cast<size_t>(Kind::kTinyint) + step))) ++step;
    AppendNumber(value.number(), size_t{1} << step,
                 bytes += HeaderOf(variant::kPrimitive, variant::kInt8 + step));
  }
  return bytes;
}

std::string EncodedString(const std::string& text) {
  constexpr size_t kMostShortBytes = 63;
  if (text.size() <= kMostShortBytes) return HeaderOf(variant::kShortString, text.size()) + text;
  std::string bytes{HeaderOf(variant::kPrimitive, variant::kString)};
  AppendNumber(text.size(), 4, bytes);
  return bytes + text;
}

// Equal variants get equal bytes, since keys are sorted and each number takes the fewest bytes.
class VariantEncoder {
 public:
  std::string Encode(const Json& json) {
    if (json.is(Json::Form::kNumber)) return EncodedNumber(json.text);
    if (json.is(Json::Form::kString)) return EncodedString(json.text);
    if (json.is(Json::Form::kArray) || json.is(Json::Form::kObject)) return EncodeItems(json);
    return {HeaderOf(variant::kPrimitive, json.is(Json::Form::kNull) ? variant::kNull
                                          : json.text == "true"      ? variant::kTrue
                                                                     : variant::kFalse)};
  }

  std::string Metadata() const {
    const size_t size = variant::BytesFor(std::max(keys_.size(), key_ends_.size()));
    std::string bytes{static_cast<char>((size - 1) << 6 | 1)};
    AppendNumber(key_ends_.size(), size, bytes);
    AppendNumber(0, size, bytes);
    for (const size_t end : key_ends_) AppendNumber(end, size, bytes);
    return bytes + keys_;
  }

 private:
  size_t IdOf(const std::string& key) {
    const auto [entry, is_new] = ids_.try_emplace(key, ids_.size());
    if (is_new) key_ends_.push_back((keys_ += key).size());
    return entry->second;
  }

  std::string EncodeItems(const Json& json) {
    const bool is_object = json.is(Json::Form::kObject);
    std::vector<uint64_t> ids;
    std::vector<std::string> values;
    for (const Json& item : json.items) {
      if (is_object) ids.push_back(IdOf(item.key));
      values.push_back(Encode(item));
    }
    return variant::Container(is_object ? variant::kObject : variant::kArray, ids, values);
  }

  std::map<std::string, size_t> ids_;
  std::string keys_;
  std::vector<size_t> key_ends_;
};

void AppendEncoded(const Json& normalised, arrow::ArrayBuilder& builder) {
  VariantEncoder encoder;
  Check(static_cast<arrow::StructBuilder&>(builder).Append());
  Check(static_cast<arrow::BinaryBuilder*>(builder.child(0))->Append(encoder.Encode(normalised)));
  Check(static_cast<arrow::BinaryBuilder*>(builder.child(1))->Append(encoder.Metadata()));
}

// Returns the type that holds all of `values`, which is VARIANT if they have nothing in common.
std::string SchemaOfAll(std::vector<const Json*> values) {
  std::erase_if(values, [](const Json* json) { return json->is(Json::Form::kNull); });
  if (values.empty()) return "VOID";
  const Json::Form form = values.front()->form;
  if (!std::ranges::all_of(values, [&](const Json* json) { return json->is(form); })) return "VARIANT";
  if (form == Json::Form::kString || form == Json::Form::kBoolean)
    return form == Json::Form::kString ? "STRING" : "BOOLEAN";
  Type number;
  std::map<std::string, std::vector<const Json*>> parts;
  for (const Json* json : values) {
    if (form == Json::Form::kNumber) number = *CommonType(number, TypeOfNumber(json->text));
    for (const Json& item : json->items) parts[item.key].push_back(&item);
  }
  if (form == Json::Form::kNumber) return ToUpper(number.Name());
  if (form == Json::Form::kArray) return fmt::format("ARRAY<{}>", SchemaOfAll(parts[""]));
  std::vector<std::string> fields;
  for (const auto& [key, members] : parts)
    fields.push_back(fmt::format("{}: {}", QuoteUnlessPlain(key), SchemaOfAll(members)));
  return fmt::format("OBJECT<{}>", Join(fields));
}

}  // namespace

bool AppendAsVariant(std::string_view json, arrow::ArrayBuilder& builder) {
  std::optional<Json> parsed = ParseJson(json, true);
  if (!parsed || !NormalizeVariant(*parsed)) return false;
  AppendEncoded(*parsed, builder);
  return true;
}

ArrayPtr EncodeVariants(const arrow::Array& texts) {
  const auto builder = Unwrap(arrow::MakeBuilder(VariantType()));
  for (const std::optional<std::string_view> text : static_cast<const arrow::StringArray&>(texts))
    text ? AppendEncoded(ParseJson(*text).value(), *builder) : Check(builder->AppendNull());
  return Unwrap(builder->Finish());
}

std::string SchemaOfVariants(Args variants) {
  std::deque<Json> parsed;
  std::vector<const Json*> all;
  for (const Value& variant : variants) {
    if (!variant.is_null()) all.push_back(&parsed.emplace_back(ParseJson(variant.text()).value()));
  }
  return SchemaOfAll(all);
}

}  // namespace lakefold::sql
