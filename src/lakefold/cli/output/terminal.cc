#include "lakefold/cli/output/terminal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "lakefold/base/error.h"
#include "lakefold/base/io/context.h"
#include "lakefold/base/time_text.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::cli {
namespace {

// This is null while messages go to standard error.
std::FILE* messages_for_program = nullptr;

LogForm log_form = LogForm::kNone;

// In a log of text, puts the time before each line, and leaves out empty lines.
std::string Stamped(std::string text) {
  if (log_form != LogForm::kText) return text;
  const std::string time = LogTime(SystemTimeUs());
  std::string stamped;
  for (const std::string_view line : sql::Split(text, "\n")) {
    if (!line.empty()) stamped += fmt::format("{} {}\n", time, line);
  }
  return stamped;
}

bool WriteAll(std::FILE* file, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

void WriteOutput(std::string_view text) {
  if (WriteAll(stdout, text) || log_form != LogForm::kNone) return;
  throw Error(kIoError, "cannot write to standard output: " + std::generic_category().message(errno));
}

constexpr std::string_view kLayoutControls = "\n\t";

// Besides ASCII's and Latin-1's controls, these are the separators of lines and the overrides of direction.
bool IsControl(UChar32 code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// JSON may hold the controls from DEL on as they are, so those get the escape that means the same there.
std::string EscapeOf(UChar32 code) {
  if (code < 0) return "\xEF\xBF\xBD";
  if (code == '\n') return "\\n";
  if (code == '\t') return "\\t";
  return code < 0x20 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

std::string EscapeControls(std::string_view text, std::string_view kept) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string escaped;
  size_t copied = 0;
  for (size_t next = 0; next < text.size();) {
    const size_t start = next;
    UChar32 code = 0;
    U8_NEXT(bytes, next, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
    if (!IsControl(code) || kept.find(text[start]) != std::string_view::npos) continue;
    escaped.append(text.substr(copied, start - copied)).append(EscapeOf(code));
    copied = next;
  }
  return escaped.append(text.substr(copied));
}

}  // namespace

size_t DisplayWidth(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsContinuationByte);
}

std::string Printable(std::string_view text) { return EscapeControls(text, ""); }

void WriteResult(std::string_view text) { WriteOutput(Stamped(EscapeControls(text, kLayoutControls))); }

void WriteData(std::string_view text) { ResultsGoToTerminal() ? WriteResult(text) : WriteOutput(text); }

bool ResultsGoToTerminal() { return isatty(STDOUT_FILENO) != 0; }

void WriteMessage(std::string_view text) {
  WriteAll(MessagesGoToProgram() ? messages_for_program : stderr,
           Stamped(EscapeControls(text, kLayoutControls)));
}

void RedrawMessageLine(std::string_view text) { WriteAll(stderr, "\r\x1b[K" + Printable(text)); }

void SendMessagesToProgram(int descriptor) {
  // A pipeline's Python process does not inherit the file, so nothing but messages can get into it.
  if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0) messages_for_program = fdopen(descriptor, "w");
  if (MessagesGoToProgram()) return;
  const std::string reason = std::generic_category().message(errno);
  throw Error(kIoError, fmt::format("cannot write messages to descriptor {}: {}", descriptor, reason));
}

bool MessagesGoToProgram() { return messages_for_program != nullptr; }

void SetLogForm(LogForm form) { log_form = form; }

LogForm CurrentLogForm() { return log_form; }

std::string LogTime(int64_t time_us) {
  const std::string text = FormatTimestamp(time_us, 'T');
  return text.substr(0, text.find('.') + 4) + 'Z';
}

bool MessagesGoToTerminal() {
  if (MessagesGoToProgram() || log_form != LogForm::kNone) return false;
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace lakefold::cli
