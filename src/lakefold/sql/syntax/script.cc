#include "lakefold/sql/syntax/script.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

constexpr size_t kMostUnbound = 100;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsRawString(std::string_view text, size_t quote) {
  return quote > 0 && (text[quote - 1] | 0x20) == 'r' && (quote == 1 || !IsNameByte(text[quote - 2]));
}

void CheckSize(size_t bytes, const Span& span) {
  if (bytes <= kMaxStatementBytes) return;
  throw Error(kLimitExceeded, fmt::format("a statement may have at most {} MiB", kMaxStatementBytes >> 20))
      .At({span.file, span.begin, span.begin + 1});
}

Error Unbound(std::string_view name, const Span& span, const Parameters& parameters) {
  std::vector<std::string> known;
  for (const auto& [key, value] : parameters) known.push_back(key);
  const auto closest = ClosestName(name, known);
  return Error(kUnboundParameter, fmt::format("the parameter `{}` has no value", name))
      .At(span)
      .Help(closest ? fmt::format("did you mean `{}`?", *closest)
                    : fmt::format("give it one with `--conf {}=VALUE`", name));
}

}  // namespace

bool IsNameByte(char c) { return IsLetter(c) || IsDigit(c) || c == '_' || (c & 0x80) != 0; }

size_t EndOfComment(std::string_view text, size_t at) {
  if (text.substr(at, 2) == "--") return std::min(text.find_first_of("\r\n", at), text.size());
  if (text.substr(at, 2) != "/*") return at;
  for (int depth = 0; at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    const int change = pair == "/*" ? 1 : pair == "*/" ? -1 : 0;
    at += change != 0 ? 2 : 1;
    depth += change;
    if (depth == 0) return at;
  }
  return std::string_view::npos;
}

size_t EndOfQuoted(std::string_view text, size_t at) {
  const char quote = text[at];
  if (quote != '\'' && quote != '"' && quote != '`') return at;
  const bool raw = quote != '`' && IsRawString(text, at);
  for (size_t i = at + 1; i < text.size(); ++i) {
    const bool doubled = text[i] == quote && i + 1 < text.size() && text[i + 1] == quote;
    if (!raw && (doubled || (text[i] == '\\' && quote != '`'))) {
      ++i;
    } else if (text[i] == quote) {
      return i + 1;
    }
  }
  return std::string_view::npos;
}

std::vector<Span> SplitScript(const SourcePtr& source) {
  const std::string_view text = source->text;
  std::vector<Span> statements;
  bool inside = false;
  for (size_t at = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const size_t comment_end = EndOfComment(text, at);
    if (text[at] == ';' || rest.starts_with("-- COMMAND ---")) inside = false;
    if (!inside && rest.starts_with("%sql")) {
      at += 4;
    } else if (IsSpace(text[at]) || text[at] == ';' || (comment_end != at && comment_end <= text.size())) {
      at = std::max(comment_end, at + 1);
    } else {
      if (!inside) statements.push_back({source, at, at});
      inside = true;
      at = std::min(std::max({EndOfQuoted(text, at), comment_end, at + 1}), text.size());
      statements.back().end = at;
    }
  }
  return statements;
}

ExpandedText::ExpandedText(Span span, const Parameters* parameters) : span_(std::move(span)) {
  CheckSize(span_.end - span_.begin, span_);
  const std::string_view source = std::string_view(span_.file->text).substr(0, span_.end);
  size_t copied = span_.begin;
  for (size_t at = copied; parameters != nullptr && at < source.size();) {
    const size_t comment_end = std::min(EndOfComment(source, at), source.size());
    if (comment_end == at) {
      at = std::max(EndOfQuoted(source, at), at + 1);
      continue;
    }
    Expand(copied, at, *parameters);
    text_ += source.substr(at, comment_end - at);
    copied = at = comment_end;
  }
  if (parameters != nullptr) {
    Expand(copied, span_.end, *parameters);
  } else {
    text_ = source.substr(copied);
  }
}

void ExpandedText::Expand(size_t begin, size_t end, const Parameters& parameters) {
  const std::string_view source = std::string_view(span_.file->text).substr(0, end);
  for (size_t open = 0; (open = source.find("${", begin)) != std::string_view::npos;) {
    const size_t close = source.find('}', open);
    if (close == std::string_view::npos) break;
    const std::string_view name = Trim(source.substr(open + 2, close - open - 2));
    const auto found = parameters.find(name);
    if (found == parameters.end())
      unbound_.push_back(Unbound(name, {span_.file, open, close + 1}, parameters));
    if (unbound_.size() > kMostUnbound) throw Error(unbound_.front());
    const std::string_view value = found == parameters.end() ? std::string_view() : found->second;
    text_ += source.substr(begin, open - begin);
    substitutions_.push_back({text_.size(), text_.size() + value.size(), open, close + 1});
    text_ += value;
    CheckSize(text_.size(), span_);
    begin = close + 1;
  }
  text_ += source.substr(begin);
}

size_t ExpandedText::SourceOffset(size_t offset, bool is_end) const {
  const auto after = std::ranges::partition_point(
      substitutions_, [&](const Substitution& s) { return is_end ? s.begin < offset : s.begin <= offset; });
  if (after == substitutions_.begin()) return span_.begin + offset;
  const Substitution& last = *std::prev(after);
  if (offset >= last.end) return last.source_end + (offset - last.end);
  return is_end ? last.source_end : last.source_begin;
}

Span ExpandedText::SpanOf(size_t begin, size_t end) const {
  const size_t source_begin = SourceOffset(begin, false);
  return {span_.file, source_begin, std::max(source_begin, SourceOffset(end, true))};
}

}  // namespace lakefold::sql
