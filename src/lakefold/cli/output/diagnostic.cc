#include "lakefold/cli/output/diagnostic.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/io/context.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/cli/output/terminal.h"

namespace lakefold::cli {
namespace {

// An Excerpt is the line on which a span starts, cut into the text before, within and after the span.
struct Excerpt {
  size_t line = 0;
  size_t column = 0;
  std::string before;
  std::string marked;
  std::string after;
};

// At most this many bytes of each of an Excerpt's three parts are shown.
constexpr size_t kExcerptPartBytes = 100;

size_t CharacterStart(std::string_view text, size_t offset) {
  while (offset > 0 && IsContinuationByte(text[offset])) --offset;
  return offset;
}

std::string Head(std::string_view text) {
  if (text.size() <= kExcerptPartBytes) return Printable(text);
  return Printable(text.substr(0, CharacterStart(text, kExcerptPartBytes))) + "...";
}

std::string Tail(std::string_view text) {
  if (text.size() <= kExcerptPartBytes) return Printable(text);
  return "..." + Printable(text.substr(CharacterStart(text, text.size() - kExcerptPartBytes)));
}

Excerpt ExcerptOf(const Span& span) {
  std::string text = span.file->text;
  std::ranges::replace(text, '\t', ' ');
  // The end of the input is shown after its last word.
  const size_t begin = std::min(span.begin, text.find_last_not_of(" \r\n") + 1);
  const std::string_view above = std::string_view(text).substr(0, begin);
  const std::string_view before = above.substr(above.rfind('\n') + 1);
  const std::string_view rest =
      std::string_view(text).substr(begin, text.find_first_of("\r\n", begin) - begin);
  const size_t marked = std::min(span.end - span.begin, rest.size());
  return {static_cast<size_t>(std::ranges::count(above, '\n')) + 1, DisplayWidth(before) + 1, Tail(before),
          Head(rest.substr(0, marked)), Head(rest.substr(marked))};
}

std::string RenderExcerpt(const Error& error, const Excerpt& excerpt, std::string_view gutter) {
  const std::string underline = std::string(DisplayWidth(excerpt.before), ' ') +
                                std::string(std::max<size_t>(DisplayWidth(excerpt.marked), 1), '^');
  return fmt::format("{}--> {}:{}:{}\n", gutter, Printable(error.span().file->name), excerpt.line,
                     excerpt.column) +
         fmt::format("{} | {}{}{}\n", excerpt.line, excerpt.before, excerpt.marked, excerpt.after) +
         fmt::format("{} | {}{}{}\n", gutter, underline, error.label().empty() ? "" : " ",
                     Printable(error.label()));
}

std::string_view SeverityName(Severity severity) {
  return severity == Severity::kError ? "error" : "warning";
}

std::string DiagnosticText(const Error& error, Severity severity) {
  std::string text =
      fmt::format("{}[{}]: {}\n", SeverityName(severity), error.code().name, Printable(error.message()));
  std::string gutter = "  ";
  if (error.span().file) {
    const Excerpt excerpt = ExcerptOf(error.span());
    gutter.assign(std::to_string(excerpt.line).size(), ' ');
    text += RenderExcerpt(error, excerpt, gutter);
  } else if (!error.label().empty()) {
    text += fmt::format("{} = note: {}\n", gutter, Printable(error.label()));
  }
  for (const std::string& note : error.notes())
    text += fmt::format("{} = note: {}\n", gutter, Printable(note));
  if (!error.help().empty()) text += fmt::format("{} = help: {}\n", gutter, Printable(error.help()));
  return text;
}

std::string DiagnosticJson(const Error& error, Severity severity) {
  const nlohmann::ordered_json diagnostic = {{"time", LogTime(SystemTimeUs())},
                                             {"severity", SeverityName(severity)},
                                             {"code", error.code().name},
                                             {"message", error.message()},
                                             {"text", DiagnosticText(error, severity)}};
  return diagnostic.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string RenderDiagnostic(const Error& error, Severity severity) {
  const Error shown = WithoutCredentials(error);
  return MessagesGoToProgram() || CurrentLogForm() == LogForm::kJson ? DiagnosticJson(shown, severity)
                                                                     : DiagnosticText(shown, severity);
}

}  // namespace lakefold::cli
