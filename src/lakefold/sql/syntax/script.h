#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/sql/syntax/parse.h"

namespace lakefold::sql {

// A part of a source with its parameters filled in, which knows where each of its bytes came from.
class ExpandedText {
 public:
  // If `parameters` is null, `${name}` is ordinary text. Inside a comment it always is.
  ExpandedText(Span span, const Parameters* parameters);

  const std::string& text() const { return text_; }
  // Each `${name}` without a value has become empty text, and has an error here that the caller may throw.
  const std::vector<Error>& unbound() const { return unbound_; }
  // Maps a range of text() back to the source. Any part of a parameter's value maps to the whole `${name}`.
  Span SpanOf(size_t begin, size_t end) const;

 private:
  struct Substitution {
    size_t begin, end;
    size_t source_begin, source_end;
  };

  void Expand(size_t begin, size_t end, const Parameters& parameters);
  size_t SourceOffset(size_t offset, bool is_end) const;

  Span span_;
  std::string text_;
  std::vector<Substitution> substitutions_;
  std::vector<Error> unbound_;
};

// Finds the statements of a script, without the comments and white space around them.
std::vector<Span> SplitScript(const SourcePtr& source);

// These return the end of the comment, or of the quoted text, that starts at `at`. They return `at` if none
// starts there, and npos if it never ends.
size_t EndOfComment(std::string_view text, size_t at);
size_t EndOfQuoted(std::string_view text, size_t at);

// Whether a byte may be in a name without back quotes.
bool IsNameByte(char c);

}  // namespace lakefold::sql
