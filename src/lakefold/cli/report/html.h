#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace lakefold::cli {

// Text that is safe as HTML. Only a pattern in the program can hold markup: whatever fills it in is escaped.
class Html {
 public:
  Html() = default;

  template <size_t kSize>
  explicit Html(const char (&markup)[kSize]) : text_(markup) {}

  template <size_t kSize, typename... Arguments>
  explicit Html(const char (&pattern)[kSize], const Arguments&... arguments)
      : text_(fmt::format(fmt::runtime(pattern), Filling(arguments)...)) {}

  Html& operator+=(const Html& more) {
    text_ += more.text_;
    return *this;
  }

  const std::string& text() const { return text_; }

 private:
  static std::string Filling(std::string_view text);
  static const std::string& Filling(const Html& html) { return html.text_; }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Number Filling(Number number) {
    return number;
  }

  std::string text_;
};

// At most `length` characters of `text`, the last of them an ellipsis if it has more.
std::string Abridged(std::string_view text, size_t length);

}  // namespace lakefold::cli
