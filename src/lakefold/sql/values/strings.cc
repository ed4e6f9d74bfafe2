#include "lakefold/sql/values/strings.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "lakefold/base/text.h"

namespace lakefold::sql {
namespace {

constexpr int kReplacementCharacter = 0xFFFD;

// Returns the first code point, which is negative if it is malformed, and its length in bytes.
std::pair<int, size_t> DecodeFirst(std::string_view text) {
  int32_t length = 0;
  UChar32 code_point = 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto available = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  U8_NEXT(bytes, length, available, code_point);  // NOLINT(bugprone-*)
  return {code_point, length};
}

}  // namespace

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!EqualsIgnoreCase(text.substr(0, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view ConsumeDigits(std::string_view& text, size_t most) {
  size_t count = 0;
  while (count < text.size() && count < most && IsDigit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool IsOneOf(std::string_view word, std::string_view words) {
  for (size_t begin = 0; begin < words.size();) {
    const size_t end = std::min(words.find(' ', begin), words.size());
    if (end - begin == word.size() && EqualsIgnoreCase(word, words.substr(begin, end - begin))) return true;
    begin = end + 1;
  }
  return false;
}

std::vector<std::string_view> Split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t at = 0; !separator.empty() && (at = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  parts.push_back(text);
  return parts;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i > 0 ? separator : "").append(parts[i]);
  return text;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  const auto parts = Split(text, from);
  std::string result(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) result.append(to).append(parts[i]);
  return result;
}

std::string Quote(std::string_view text, char quote) {
  const std::string mark(1, quote);
  return mark + ReplaceAll(text, mark, mark + mark) + mark;
}

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return hex;
}

std::optional<std::string> FromHex(std::string_view hex) {
  std::string bytes(hex.size() % 2, '\0');
  for (size_t i = 0; i < hex.size(); ++i) {
    if (DigitValue(hex[i]) >= 16) return std::nullopt;
    if ((hex.size() - i) % 2 == 0) bytes += '\0';
    bytes.back() = static_cast<char>(bytes.back() << 4 | DigitValue(hex[i]));
  }
  return bytes;
}

std::string_view ConsumeCharacter(std::string_view& text) {
  const std::string_view character = text.substr(0, DecodeFirst(text).second);
  text.remove_prefix(character.size());
  return character;
}

std::vector<std::string_view> Characters(std::string_view text) {
  std::vector<std::string_view> characters;
  while (!text.empty()) characters.push_back(ConsumeCharacter(text));
  return characters;
}

size_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return !U8_IS_TRAIL(byte); });
}

size_t OffsetOfCharacter(std::string_view text, size_t index) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (!U8_IS_TRAIL(text[offset]) && index-- == 0) return offset;
  }
  return text.size();
}

int CodePoint(std::string_view text) { return DecodeFirst(text).first; }

void AppendCodePoint(std::string& text, int code_point) {
  if (code_point < 0 || code_point > 0x10FFFF || U_IS_SURROGATE(code_point))
    code_point = kReplacementCharacter;
  std::array<uint8_t, U8_MAX_LENGTH> bytes{};
  size_t length = 0;
  U8_APPEND_UNSAFE(bytes, length, code_point);  // NOLINT(bugprone-*)
  text.append(bytes.begin(), bytes.begin() + length);
}

std::string ToValidUtf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) AppendCodePoint(text, CodePoint(ConsumeCharacter(bytes)));
  return text;
}

std::string QuoteUnlessPlain(std::string_view name) {
  const bool is_plain = !name.empty() && !IsDigit(name[0]) && std::ranges::all_of(name, [](char c) {
    return IsLetter(c) || IsDigit(c) || c == '_';
  });
  return is_plain ? std::string(name) : Quote(name, '`');
}

}  // namespace lakefold::sql
