#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small helpers for ASCII and UTF-8 text, which the whole layer uses.
namespace lakefold::sql {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
// Returns the value of a digit in any base up to 36, or 36 for any other character.
constexpr int DigitValue(char c) { return IsDigit(c) ? c - '0' : IsLetter(c) ? (c | 0x20) - 'a' + 10 : 36; }

// Removes `prefix` from `text`, if that starts with it in any letter case.
bool Consume(std::string_view& text, std::string_view prefix);
// Removes and returns the digits that `text` starts with, up to `most`.
std::string_view ConsumeDigits(std::string_view& text, size_t most = std::string_view::npos);
// Whether `word` is, in any letter case, one of `words`, which spaces separate.
bool IsOneOf(std::string_view word, std::string_view words);
std::vector<std::string_view> Split(std::string_view text, std::string_view separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);
// Puts `text` between two of `quote`, and doubles each `quote` inside it.
std::string Quote(std::string_view text, char quote);
// Writes bytes in upper-case hexadecimal.
std::string ToHex(std::string_view bytes);
// Reads hexadecimal. If the number of digits is odd, the first digit alone is the first byte.
std::optional<std::string> FromHex(std::string_view hex);

// Removes and returns the bytes of the first character of `text`, which is not empty.
std::string_view ConsumeCharacter(std::string_view& text);
std::vector<std::string_view> Characters(std::string_view text);
size_t CountCharacters(std::string_view text);
// Returns where the character at `index` starts, or the size of `text` if there is no such character.
size_t OffsetOfCharacter(std::string_view text, size_t index);
// Returns the code point of the first character, or a negative number if that is not UTF-8.
int CodePoint(std::string_view text);
void AppendCodePoint(std::string& text, int code_point);
// Replaces each sequence that is not UTF-8 with U+FFFD.
std::string ToValidUtf8(std::string_view bytes);

// Puts a name in back quotes, unless it is a word that starts with no digit.
std::string QuoteUnlessPlain(std::string_view name);

}  // namespace lakefold::sql
