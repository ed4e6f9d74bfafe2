#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct editline;
struct history;

namespace lakefold::cli {

// Reads lines from the terminal with libedit. The arrow keys and Ctrl-R recall earlier entries, and Tab
// completes.
class LineEditor {
 public:
  // Returns the words that may stand where `word` has been begun. `line` is the whole line.
  using Completer = std::function<std::vector<std::string>(std::string_view word, std::string_view line)>;

  // `history_file` may be empty, and is made readable by its owner alone.
  LineEditor(std::string history_file, Completer complete);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // Returns a line with its line feed, an empty text if a signal came first, or nothing at the end of input.
  std::optional<std::string> ReadLine(std::string prompt);
  // Adds an entry to the history, and to its file if it `may_be_stored`.
  void Remember(const std::string& entry, bool may_be_stored);

 private:
  static LineEditor& Of(::editline* editor);
  unsigned char Complete();

  const std::string history_file_;
  const Completer complete_;
  std::string prompt_;
  ::editline* editor_ = nullptr;
  struct ::history* history_ = nullptr;
};

}  // namespace lakefold::cli
