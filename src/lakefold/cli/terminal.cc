#include "lakefold/cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "lakefold/base/error.h"

namespace lakefold::cli {
namespace {

bool WriteAll(std::FILE* file, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

}  // namespace

size_t DisplayWidth(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsContinuationByte);
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char byte : text) {
    if (byte == '\n') {
      printable += "\\n";
    } else if (byte == '\t') {
      printable += "\\t";
    } else if (static_cast<unsigned char>(byte) < 0x20 || byte == 0x7F) {
      printable += fmt::format("\\x{:02x}", static_cast<int>(byte));
    } else {
      printable += byte;
    }
  }
  return printable;
}

void WriteResult(std::string_view text) {
  if (WriteAll(stdout, text)) return;
  throw Error(kIoError, "cannot write to standard output: " + std::generic_category().message(errno));
}

void WriteMessage(std::string_view text) { WriteAll(stderr, text); }

bool MessagesGoToTerminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace lakefold::cli
