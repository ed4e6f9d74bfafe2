#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakefold::source {

// Reads times by one of Java's patterns, such as `dd.MM.yyyy HH:mm[:ss]`.
class TimePattern {
 public:
  // Throws kInvalidOption for a letter other than y, M, d, E, H, h, a, m, s, S, X, x, Z and z.
  explicit TimePattern(std::string_view pattern);

  // Microseconds since 1970, in UTC unless the text has an offset.
  std::optional<int64_t> Parse(std::string_view text) const;

 private:
  // A run of one pattern letter; a bracket; or, under the letter `'`, a character that stands for itself.
  struct Token {
    char letter;
    size_t count = 1;
    char literal = '\0';
  };
  struct Reading;

  // Reads the tokens from `index` up to the bracket that closes them, and moves `index` there.
  bool ReadSection(size_t& index, Reading& reading) const;
  bool ReadToken(size_t index, Reading& reading) const;

  std::vector<Token> tokens_;
};

}  // namespace lakefold::source
