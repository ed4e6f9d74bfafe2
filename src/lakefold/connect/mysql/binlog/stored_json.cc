#include "lakefold/connect/mysql/binlog/stored_json.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "lakefold/base/base64.h"
#include "lakefold/base/json_text.h"
#include "lakefold/connect/mysql/binlog/stored_values.h"

namespace lakefold::mysql {
namespace {

enum JsonType : uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kReal,
  kText,
  kOpaque = 15
};

// The server allows a depth of 100. Parts are found by their offsets, so damaged ones could repeat a part for
// ever.
constexpr int kMostJsonDepth = 150;
constexpr size_t kMostJsonTextPerByte = 64;

std::string_view ReadVaryingText(EventBytes& bytes) {
  uint64_t length = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint64_t byte = bytes.Number(1);
    length |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return bytes.Bytes(length);
}

// The server writes the shortest digits, and an exponent only if that spares many zeros.
std::string JsonRealText(double number) {
  constexpr int kMostZeros = 15;
  if (!std::isfinite(number)) Malformed("a number in JSON that is not finite");
  std::array<char, 32> buffer{};
  const std::string shortest(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), std::abs(number), std::chars_format::scientific).ptr);
  const std::string sign = std::signbit(number) ? "-" : "";
  const std::string mantissa = shortest.substr(0, shortest.find('e'));
  const std::string digits = mantissa.substr(0, 1) + mantissa.substr(std::min<size_t>(2, mantissa.size()));
  const int point = std::stoi(shortest.substr(mantissa.size() + 1)) + 1;
  if (point <= -kMostZeros || (point > kMostZeros && point >= std::ssize(digits)))
    return fmt::format("{}{}e{}", sign, mantissa, point - 1);
  if (point <= 0) return sign + "0." + std::string(-point, '0') + digits;
  if (point >= std::ssize(digits)) return sign + digits + std::string(point - digits.size(), '0') + ".0";
  return sign + digits.substr(0, point) + "." + digits.substr(point);
}

class JsonWriter {
 public:
  JsonWriter(std::string& text, size_t stored_bytes)
      : text_(text), most_bytes_(text.size() + kMostJsonTextPerByte * stored_bytes) {}

  void Append(uint64_t type, EventBytes bytes, int depth) {
    if (depth > kMostJsonDepth || text_.size() > most_bytes_) Malformed("JSON that is damaged");
    switch (type) {
      case kSmallObject:
      case kLargeObject:
      case kSmallArray:
      case kLargeArray:
        return AppendParts(type, bytes.rest(), depth);
      case kLiteral: {
        const uint64_t literal = bytes.Number(1);
        text_ += literal == 0 ? "null" : literal == 1 ? "true" : "false";
        return;
      }
      case kInt16:
        text_ += std::to_string(static_cast<int16_t>(bytes.Number(2)));
        return;
      case kInt32:
        text_ += std::to_string(static_cast<int32_t>(bytes.Number(4)));
        return;
      case kInt64:
        text_ += std::to_string(static_cast<int64_t>(bytes.Number(8)));
        return;
      case kUint16:
      case kUint32:
      case kUint64:
        text_ += std::to_string(bytes.Number(type == kUint16 ? 2 : type == kUint32 ? 4 : 8));
        return;
      case kReal:
        text_ += JsonRealText(std::bit_cast<double>(bytes.Number(8)));
        return;
      case kText:
        text_ += JsonString(ReadVaryingText(bytes));
        return;
      case kOpaque: {
        const uint64_t inner = bytes.Number(1);
        return AppendOpaque(inner, EventBytes(ReadVaryingText(bytes)));
      }
      default:
        Malformed("JSON of an unknown type");
    }
  }

 private:
  // After the count and the size come the entries of all keys, and then those of all values. A value that is
  // as short as an offset stands in its entry.
  void AppendParts(uint64_t type, std::string_view whole, int depth) {
    const bool is_object = type <= kLargeObject;
    const size_t width = type == kLargeObject || type == kLargeArray ? 4 : 2;
    const auto at = [&](uint64_t offset) {
      return EventBytes(whole.substr(std::min<uint64_t>(offset, whole.size())));
    };
    EventBytes entries(whole);
    const uint64_t count = entries.Number(width);
    entries.Bytes(width);
    EventBytes keys(entries.Bytes(is_object ? count * (width + 2) : 0));
    text_ += is_object ? '{' : '[';
    for (uint64_t part = 0; part < count; ++part) {
      if (part > 0) text_ += ", ";
      if (is_object) {
        EventBytes key = at(keys.Number(width));
        text_.append(JsonString(key.Bytes(keys.Number(2)))).append(": ");
      }
      const uint64_t inner = entries.Number(1);
      const bool is_in_entry = inner >= kLiteral && inner <= (width == 4 ? kUint32 : kUint16);
      Append(inner, is_in_entry ? EventBytes(entries.Bytes(width)) : at(entries.Number(width)), depth + 1);
    }
    text_ += is_object ? '}' : ']';
  }

  void AppendOpaque(uint64_t type_number, EventBytes bytes) {
    using enum StoredType;
    constexpr size_t kDateCharacters = 10;
    constexpr size_t kBase64LineCharacters = 76;
    const auto type = static_cast<StoredType>(type_number);
    if (type == kDecimal) {
      const uint64_t digits = bytes.Number(1);
      const uint64_t scale = bytes.Number(1);
      return AppendStoredDecimal(bytes, digits, scale, text_);
    }
    text_ += '"';
    if (const size_t start = text_.size(); type == kDate || type == kOldDateTime || type == kOldTimestamp) {
      AppendPackedDateTime(static_cast<int64_t>(bytes.Number(8)), 6, text_);
      if (type == kDate) text_.resize(start + kDateCharacters);
    } else if (type == kOldTime) {
      AppendPackedTime(static_cast<int64_t>(bytes.Number(8)), 6, text_);
    } else {
      text_ += fmt::format("base64:type{}:", type_number);
      const std::string digits = ToBase64(bytes.rest());
      for (size_t line = 0; line < digits.size(); line += kBase64LineCharacters)
        text_.append(line > 0 ? "\n" : "").append(digits, line, kBase64LineCharacters);
    }
    text_ += '"';
  }

  std::string& text_;
  const size_t most_bytes_;
};

}  // namespace

void AppendStoredJson(std::string_view stored, std::string& text) {
  EventBytes bytes(stored.empty() ? std::string_view("\4\0", 2) : stored);  // No bytes at all stand for null.
  const uint64_t type = bytes.Number(1);
  JsonWriter(text, stored.size() + 1).Append(type, bytes, 0);
}

}  // namespace lakefold::mysql
