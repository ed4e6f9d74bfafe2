#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/type_traits.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/base64.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/changes/wire_type.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/exact_times.h"
#include "lakefold/formats/values.h"
#include "lakefold/sql/values/datetime.h"
#include "lakefold/sql/values/number.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

// PostgreSQL's infinities become these two times, which are the ends of Spark's calendar.
constexpr int64_t kFirstTimeUs = -62'135'596'800'000'000;
constexpr int64_t kLastTimeUs = 253'402'300'799'999'999;
constexpr int64_t kYearUs = 365 * kDayUs;
// PostgreSQL's largest numeric has 147,455 digits.
constexpr size_t kMostDecimalBytes = 64 << 10;

// Writes a big-endian magnitude in decimal digits.
std::string DecimalDigits(std::string_view bytes) {
  constexpr uint64_t kLimb = 1'000'000'000'000'000;
  std::vector<uint64_t> limbs = {0};
  for (const unsigned char byte : bytes) {
    uint64_t carry = byte;
    for (uint64_t& limb : limbs) {
      carry += limb * 256;
      limb = carry % kLimb;
      carry /= kLimb;
    }
    if (carry > 0) limbs.push_back(carry);
  }
  std::string digits = std::to_string(limbs.back());
  for (size_t i = limbs.size() - 1; i-- > 0;) digits += fmt::format("{:015}", limbs[i]);
  return digits;
}

std::optional<std::string> Base64DecimalText(std::string_view base64, std::optional<int64_t> scale) {
  constexpr auto kLargestScale = static_cast<int64_t>(kMostDecimalBytes) * 2;
  auto bytes = TryFromBase64(base64);
  if (!bytes || bytes->empty() || bytes->size() > kMostDecimalBytes) return std::nullopt;
  if (!scale || *scale < -kLargestScale || *scale > kLargestScale) return std::nullopt;
  const bool negative = (bytes->front() & 0x80) != 0;
  bool carry = true;
  for (auto byte = bytes->rbegin(); negative && byte != bytes->rend(); ++byte) {
    *byte = static_cast<char>(~*byte + (carry ? 1 : 0));
    carry = carry && *byte == 0;
  }
  const std::string digits = DecimalDigits(*bytes);
  return sql::FormatPlain({negative, digits == "0" ? "" : digits, -*scale});
}

// Debezium writes an infinite time as a count near the end of its range. An infinite date has overflowed: in
// the log to one day, and in a snapshot to another, which depends on the connector's time zone.
std::optional<int64_t> InfinityUs(int64_t count, Encoding unit) {
  constexpr int64_t kInfinite = 9'223'372'036'825'200'000;
  const auto is_day = [&](int64_t logged, int64_t read) {
    return unit == Encoding::kDays && (count == logged || (count >= read - 1 && count <= read + 1));
  };
  if (count >= kInfinite || is_day(-2'147'472'692, -622'191'234)) return kLastTimeUs;
  if (count <= -kInfinite || is_day(-2'147'472'691, -625'821'272)) return kFirstTimeUs;
  return std::nullopt;
}

std::optional<int64_t> EpochTimeUs(int64_t count, Encoding unit) {
  if (const auto infinity = InfinityUs(count, unit)) return infinity;
  if (unit == Encoding::kNanos) return sql::FloorDivide(count, 1000);
  const int64_t factor = unit == Encoding::kDays ? kDayUs : unit == Encoding::kMillis ? 1000 : 1;
  int64_t time_us = 0;
  return __builtin_mul_overflow(count, factor, &time_us) ? std::nullopt : std::optional(time_us);
}

// Debezium ends a date with `Z`, and GoldenGate has a colon before the hour.
std::optional<int64_t> WireTimeUs(std::string_view written) {
  constexpr size_t kDateBytes = 10;
  if (written.size() <= kDateBytes || written[kDateBytes] == 'T') return ParseTimestamp(written);
  std::string text(written);
  if (text[kDateBytes] == ':') text[kDateBytes] = ' ';
  if (text.substr(kDateBytes) == "Z") text.pop_back();
  return ParseTimestamp(text);
}

// With time.precision.mode=structured, a time is an object of its fields.
std::optional<int64_t> StructuredTimeUs(const JsonNode& fields) {
  if (const std::string_view special = fields.TextOf("specialValue"); !special.empty()) {
    if (special != "POSITIVE_INFINITY" && special != "NEGATIVE_INFINITY") return std::nullopt;
    return special == "POSITIVE_INFINITY" ? kLastTimeUs : kFirstTimeUs;
  }
  const auto field = [&](std::string_view name) { return ParseInteger(fields.TextOf(name)).value_or(0); };
  const std::optional<int64_t> time_us =
      ParseTimestamp(fmt::format("{:04}-{}-{} {}:{}:{}.{:09}", field("year"), field("month"), field("day"),
                                 field("hour"), field("minute"), field("second"), field("nanos")));
  const int64_t offset_s = std::clamp<int64_t>(field("offsetSeconds"), INT32_MIN, INT32_MAX);
  return time_us ? std::optional(*time_us - offset_s * 1'000'000) : std::nullopt;
}

// With decimal.handling.mode=string, Debezium has its own words for these three.
std::string_view UsualSpelling(std::string_view number) {
  if (number == "POSITIVE_INFINITY") return "Infinity";
  return number == "NEGATIVE_INFINITY" ? "-Infinity" : number == "NAN" ? "NaN" : number;
}

bool LosesDigits(std::string_view text, const arrow::DataType& type) {
  constexpr size_t kDigitsOfDouble = 15;
  if (type.id() == arrow::Type::DOUBLE && text.size() > kDigitsOfDouble) {
    const std::optional<int64_t> whole = ParseInteger(text);
    return whole && static_cast<sql::Int128>(static_cast<double>(*whole)) != *whole;
  }
  if (type.id() != arrow::Type::DECIMAL128) return false;
  const size_t end = std::min(text.find_first_of("eE"), text.size());
  const std::string_view digits = text.substr(0, end);
  const size_t last = digits.find_last_of("123456789");
  if (last == std::string_view::npos) return false;
  const auto point = static_cast<int64_t>(std::min(digits.find('.'), end));
  const int64_t places = static_cast<int64_t>(last) - point + (static_cast<int64_t>(last) < point ? 1 : 0);
  const std::string_view exponent = end < text.size() ? text.substr(end + 1) : "0";
  return places - static_cast<const arrow::DecimalType&>(type).scale() > ParseInteger(exponent).value_or(0);
}

class WireAppender {
 public:
  WireAppender(const WireType& wire, const arrow::DataType& type, bool rounds, arrow::ArrayBuilder& builder)
      : wire_(wire), type_(type), id_(type.id()), rounds_(rounds), builder_(builder) {}

  bool Append(const JsonNode& value) {
    if (value.kind == JsonNode::Kind::kNull) return Check(builder_.AppendNull()), true;
    if (value.kind == JsonNode::Kind::kNumber) return Number(value.text);
    if (value.kind == JsonNode::Kind::kObject && id_ == arrow::Type::STRUCT) return Struct(value);
    if (value.kind == JsonNode::Kind::kObject && id_ == arrow::Type::MAP) return Map(value);
    if (value.kind == JsonNode::Kind::kArray && id_ == arrow::Type::LIST) return List(value);
    if (value.kind == JsonNode::Kind::kObject && arrow::is_temporal(id_))
      return Time(StructuredTimeUs(value));
    if (IsVariableDecimal(value))
      return Text(Base64DecimalText(value.TextOf("value"), ParseInteger(value.TextOf("scale"))));
    if (value.kind == JsonNode::Kind::kObject || value.kind == JsonNode::Kind::kArray)
      return id_ == arrow::Type::STRING && Text(value.ToJson());
    return String(value.text);
  }

 private:
  bool Number(std::string_view text) {
    const Encoding unit =
        wire_.encoding == Encoding::kPlain && id_ == arrow::Type::DATE32 ? Encoding::kDays : wire_.encoding;
    // Zero is the one time that needs no unit.
    if (unit < Encoding::kMillis && id_ == arrow::Type::TIMESTAMP) return text == "0" && Time(0);
    if (unit < Encoding::kMillis || arrow::is_integer(id_)) return Text(text);
    const auto count = ParseInteger(text);
    if (!count) return false;
    if (unit == Encoding::kMillisOfDay) return Text(FormatTimeOfDay(*count, 1'000'000));
    if (unit == Encoding::kMicrosOfDay) return Text(FormatTimeOfDay(*count, 1'000));
    if (unit == Encoding::kNanosOfDay) return Text(FormatTimeOfDay(*count, 1));
    const std::optional<int64_t> time_us = EpochTimeUs(*count, unit);
    if (unit == Encoding::kNanos && id_ == arrow::Type::STRING && *count % 1000 != 0)
      return Text(fmt::format("{}{:03}", FormatTimestamp(*time_us), sql::FloorModulo(*count, 1000)));
    // Milliseconds that give such a year are in truth a finer unit.
    const bool is_absurd = time_us && (*time_us < kFirstTimeUs - kYearUs || *time_us > kLastTimeUs + kYearUs);
    return !(unit == Encoding::kMillis && is_absurd) && Time(time_us);
  }

  bool String(std::string_view text) {
    if (wire_.encoding == Encoding::kUndecidedDecimal) {
      throw Error(kMalformedRecord,
                  fmt::format("\"{}\" in `{}` may be a decimal's digits or their base64", text, wire_.name))
          .Help("give the connector's setting, as in decimalHandlingMode => 'precise' or 'string'");
    }
    if (wire_.encoding == Encoding::kBase64Decimal) {
      const int scale = wire_.scale ? *wire_.scale : static_cast<const arrow::DecimalType&>(type_).scale();
      return Text(Base64DecimalText(text, scale));
    }
    if (arrow::is_floating(id_)) return Text(UsualSpelling(text));
    if (id_ == arrow::Type::BINARY) return Text(TryFromBase64(text));
    const auto time_us = arrow::is_temporal(id_) ? WireTimeUs(text) : std::nullopt;
    return time_us ? Time(time_us) : Text(text);
  }

  bool Time(std::optional<int64_t> time_us) {
    if (!time_us) return false;
    const int64_t days = sql::FloorDivide(*time_us, kDayUs);
    if (id_ == arrow::Type::TIMESTAMP) {
      Check(static_cast<arrow::TimestampBuilder&>(builder_).Append(*time_us));
    } else if (id_ == arrow::Type::DATE32) {
      if (*time_us % kDayUs != 0 && *time_us != kLastTimeUs) return false;
      Check(static_cast<arrow::Date32Builder&>(builder_).Append(static_cast<int32_t>(days)));
    } else {
      return Text(wire_.encoding == Encoding::kDays ? FormatDate(days) : FormatTimestamp(*time_us));
    }
    return true;
  }

  bool Text(std::optional<std::string_view> text) {
    static const TimePatterns no_patterns;
    return text && (rounds_ || !LosesDigits(*text, type_)) && AppendText(*text, type_, no_patterns, builder_);
  }

  bool Struct(const JsonNode& object) {
    static const WireType plain;
    static const JsonNode null;
    Check(static_cast<arrow::StructBuilder&>(builder_).Append());
    for (int index = 0; index < type_.num_fields(); ++index) {
      const arrow::Field& field = *type_.field(index);
      const JsonNode* value = &null;
      for (const JsonNode& member : object)
        value = EqualsIgnoreCase(member.key, field.name()) ? &member : value;
      const auto part = std::ranges::find(wire_.parts, value->key, &WireType::name);
      const WireType& wire = part == wire_.parts.end() ? plain : *part;
      if (!AppendWireValue(*value, wire, *field.type(), rounds_, *builder_.child(index))) return false;
    }
    return true;
  }

  bool List(const JsonNode& array) {
    auto& list = static_cast<arrow::ListBuilder&>(builder_);
    Check(list.Append());
    for (const JsonNode& item : array) {
      if (!AppendWireValue(item, Inner(), *type_.field(0)->type(), rounds_, *list.value_builder()))
        return false;
    }
    return true;
  }

  bool Map(const JsonNode& object) {
    const auto& type = static_cast<const arrow::MapType&>(type_);
    auto& map = static_cast<arrow::MapBuilder&>(builder_);
    Check(map.Append());
    for (const JsonNode& member : object) {
      if (!AppendText(member.key, *type.key_type(), {}, *map.key_builder())) return false;
      if (!AppendWireValue(member, Inner(), *type.item_type(), rounds_, *map.item_builder())) return false;
    }
    return map.key_builder()->null_count() == 0;
  }

  // Without a schema, a column's encoding is that of its items.
  const WireType& Inner() const { return wire_.parts.empty() ? wire_ : wire_.parts[0]; }

  const WireType& wire_;
  const arrow::DataType& type_;
  const arrow::Type::type id_;
  const bool rounds_;
  arrow::ArrayBuilder& builder_;
};

// Chooses the finest unit in which the time is after April 1970. A coarser unit wins if it gives a time near
// the year 1 or 9999.
Encoding GuessTimeUnit(int64_t count) {
  const auto is_sentinel = [&](int64_t per_count) {
    const auto is_near = [&](int64_t time_us) {
      return count >= (time_us - kYearUs) / per_count && count <= (time_us + kYearUs) / per_count;
    };
    return is_near(kFirstTimeUs) || is_near(kLastTimeUs);
  };
  const auto is_within = [&](int64_t bound) { return count > -bound && count < bound; };
  if (is_within(10'000'000'000'000) || is_sentinel(1000)) return Encoding::kMillis;
  return is_within(10'000'000'000'000'000) || is_sentinel(1) ? Encoding::kMicros : Encoding::kNanos;
}

}  // namespace

bool HasNanoseconds(const JsonNode& value, const WireType& wire) {
  if (value.kind != JsonNode::Kind::kNumber) return ExactTimeOf(value.text).has_value();
  return wire.encoding == Encoding::kNanos && ParseInteger(value.text).value_or(0) % 1000 != 0;
}

bool IsVariableDecimal(const JsonNode& value) {
  return value.kind == JsonNode::Kind::kObject && value.size == 3 && value.Find("scale") != nullptr &&
         value.Find("value") != nullptr && value.Find("value")->kind == JsonNode::Kind::kString;
}

std::optional<Encoding> GuessEncoding(const JsonNode& value, const arrow::DataType& type) {
  if (type.id() == arrow::Type::LIST && value.kind == JsonNode::Kind::kArray) {
    for (const JsonNode& item : value) {
      if (const auto encoding = GuessEncoding(item, *type.field(0)->type())) return encoding;
    }
  } else if (type.id() == arrow::Type::TIMESTAMP && value.kind == JsonNode::Kind::kNumber) {
    if (const int64_t count = ParseInteger(value.text).value_or(0); count != 0) return GuessTimeUnit(count);
  } else if (type.id() == arrow::Type::DECIMAL128 && value.kind == JsonNode::Kind::kString) {
    if (!TryFromBase64(value.text)) return Encoding::kPlain;
    if (!std::ranges::all_of(value.text, sql::IsDigit)) return Encoding::kBase64Decimal;
  }
  return std::nullopt;
}

bool AppendWireValue(const JsonNode& value, const WireType& wire, const arrow::DataType& type, bool rounds,
                     arrow::ArrayBuilder& builder) {
  return WireAppender(wire, type, rounds, builder).Append(value);
}

}  // namespace lakefold
