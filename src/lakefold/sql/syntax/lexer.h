#pragma once

#include <string>
#include <vector>

#include "lakefold/sql/syntax/script.h"

namespace lakefold::sql {

enum class TokenKind { kWord, kQuotedName, kString, kNumber, kSymbol, kEnd };

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string text;  // Without quotes, and with escapes worked out.
  size_t begin = 0;  // In the expanded text.
  size_t end = 0;
  size_t partner = 0;  // Of `(`: the position of its `)`, or else of the last token.
};

// The last token is kEnd. `>>` is two tokens, as it may close two types.
std::vector<Token> Tokenize(const ExpandedText& source);

}  // namespace lakefold::sql
