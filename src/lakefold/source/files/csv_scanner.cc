#include "lakefold/source/files/csv_scanner.h"

#include <algorithm>

#include "lakefold/base/text.h"

namespace lakefold::source {
namespace {

bool IsLineBreak(char byte) { return byte == '\n' || byte == '\r'; }

size_t LineEnd(std::string_view text) { return std::min(text.find_first_of("\r\n"), text.size()); }

}  // namespace

CsvScanner::CsvScanner(CsvOptions options, std::string separator)
    : options_(std::move(options)), separator_(std::move(separator)) {}

size_t CsvScanner::Scan(std::string_view text, bool last) {
  size_t end = ScanCells(text, options_.escape);
  if (end == kMore && !last) return 0;
  if (!problem_.empty() && options_.escape == '\0') {
    end = ScanCells(text, '\\');
    if (end == kMore && !last) return 0;
  }
  if (!problem_.empty()) end = LineEnd(text);
  if (end + 1 >= text.size()) return last ? text.size() : 0;  // A CR may have its LF yet to come.
  return end + (text.substr(end, 2) == "\r\n" ? 2 : 1);
}

size_t CsvScanner::width() const {
  size_t width = cells_.size();
  while (width > 0 && Trim(cells_[width - 1].text).empty()) --width;
  return width;
}

size_t CsvScanner::ScanCells(std::string_view text, char escape) {
  cells_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  problem_ = {};
  if (options_.comment != '\0' && text.starts_with(options_.comment)) return LineEnd(text);
  for (size_t at = 0;; at += separator_.size()) {
    const size_t start = SkipSpaces(text, at);
    const bool quoted = options_.quote != '\0' && start < text.size() && text[start] == options_.quote;
    at = quoted ? ScanQuoted(text, start + 1, escape) : ScanPlain(text, options_.trim_start ? start : at);
    if (at == kMore) problem_ = "a quote is never closed";
    if (at >= text.size() || IsLineBreak(text[at])) return at;
    if (quoted && !text.substr(at).starts_with(separator_)) {
      problem_ = "text follows a closing quote";
      return text.size() - at < separator_.size() ? kMore : at;
    }
  }
}

size_t CsvScanner::ScanPlain(std::string_view text, size_t at) {
  const char first = separator_[0];
  size_t end = at;
  while (end < text.size() && !IsLineBreak(text[end]) &&
         (text[end] != first || (separator_.size() > 1 && !text.substr(end).starts_with(separator_)))) {
    ++end;
  }
  const std::string_view cell = text.substr(at, end - at);
  cells_.push_back({options_.trim_end ? cell.substr(0, cell.find_last_not_of(" \t") + 1) : cell});
  return end;
}

size_t CsvScanner::ScanQuoted(std::string_view text, size_t at, char escape) {
  const char quote = options_.quote;
  std::string* unescaped = nullptr;
  for (size_t end = at; end < text.size(); ++end) {
    const char byte = text[end];
    if (byte != quote && (byte != escape || escape == '\0')) continue;
    if (end + 1 < text.size() && (text[end + 1] == quote || text[end + 1] == byte)) {
      if (!unescaped) unescaped = &unescaped_.emplace_back();
      unescaped->append(text.substr(at, end - at));
      at = ++end;
    } else if (byte == quote) {
      const std::string_view rest = text.substr(at, end - at);
      cells_.push_back({unescaped ? std::string_view(unescaped->append(rest)) : rest, true});
      return SkipSpaces(text, end + 1);
    }
  }
  return kMore;
}

size_t CsvScanner::SkipSpaces(std::string_view text, size_t at) const {
  while (at < text.size() && text[at] == ' ' && separator_[0] != ' ') ++at;
  return at;
}

}  // namespace lakefold::source
