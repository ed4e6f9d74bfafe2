#include "lakefold/cli/prompt/line_editor.h"

#include <fmt/format.h>
#include <histedit.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <filesystem>

#include "lakefold/base/io/late_library.h"
#include "lakefold/base/text.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/sql/syntax/script.h"

namespace lakefold::cli {
namespace edit {

LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_deletestr);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_end);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_get);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_gets);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_init);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_insertstr);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_line);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_resize);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, el_set);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, history);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, history_end);
LAKEFOLD_LATE_FUNCTION(LAKEFOLD_EDIT_LIBRARY, history_init);

}  // namespace edit
namespace {

constexpr int kHistoryEntries = 1'000;
constexpr size_t kMostChoicesShown = 100;

History* LoadHistory(const std::string& file) {
  History* const entries = edit::history_init();
  HistEvent event;
  edit::history(entries, &event, H_SETSIZE, kHistoryEntries);
  edit::history(entries, &event, H_SETUNIQUE, 1);
  edit::history(entries, &event, H_LOAD, file.c_str());
  return entries;
}

// Returns the start that all choices have in any letter case, up to the end of a whole character.
std::string SharedStart(const std::vector<std::string>& choices) {
  const std::string& first = choices.front();
  size_t size = first.size();
  for (const std::string& choice : choices)
    size = std::min<size_t>(
        size, std::ranges::mismatch(first, choice, {}, ::tolower, ::tolower).in1 - first.begin());
  while (size > 0 && size < first.size() && IsContinuationByte(first[size])) --size;
  return first.substr(0, size);
}

}  // namespace

LineEditor::LineEditor(std::string history_file, Completer complete)
    : history_file_(std::move(history_file)), complete_(std::move(complete)) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has work yet.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  editor_ = edit::el_init("lakefold", stdin, stdout, stderr);
  history_ = LoadHistory(history_file_);
  edit::el_set(editor_, EL_CLIENTDATA, this);
  edit::el_set(editor_, EL_EDITOR, "emacs");
  edit::el_set(editor_, EL_HIST, LateAddress<decltype(::history), LAKEFOLD_EDIT_LIBRARY, "history">(),
               history_);
  edit::el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return Of(editor).prompt_.data(); });
  edit::el_set(
      editor_, EL_ADDFN, "complete", "Completes a name",
      +[](EditLine* editor, int /*key*/) { return Of(editor).Complete(); });
  edit::el_set(editor_, EL_BIND, "^I", "complete", nullptr);
  edit::el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  edit::el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  edit::el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
}

LineEditor::~LineEditor() {
  edit::el_end(editor_);
  edit::history_end(history_);
}

LineEditor& LineEditor::Of(EditLine* editor) {
  void* self = nullptr;
  edit::el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

// libedit's own handling of signals is left off, since it crashes if two threads get one at once.
std::optional<std::string> LineEditor::ReadLine(std::string prompt) {
  edit::el_resize(editor_);
  prompt_ = std::move(prompt);
  int size = 0;
  const char* const line = edit::el_gets(editor_, &size);
  if (line != nullptr && size > 0) return line;
  return size < 0 && errno == EINTR ? std::optional("") : std::nullopt;
}

// The file is read anew, so that it keeps what other prompts have added, and gets nothing that is only
// recalled.
void LineEditor::Remember(const std::string& entry, bool may_be_stored) {
  HistEvent event;
  edit::history(history_, &event, H_ENTER, entry.c_str());
  if (!may_be_stored || history_file_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(history_file_).parent_path(), ignored);
  History* const stored = LoadHistory(history_file_);
  edit::history(stored, &event, H_ENTER, entry.c_str());
  edit::history(stored, &event, H_SAVE, history_file_.c_str());
  edit::history_end(stored);
}

// No exception may pass through libedit.
unsigned char LineEditor::Complete() try {
  const LineInfo& line = *edit::el_line(editor_);
  const char* start = line.cursor;
  while (start > line.buffer && (sql::IsNameByte(start[-1]) || start[-1] == '.')) --start;
  const std::string word(start, line.cursor);
  std::vector<std::string> choices = complete_(word, {line.buffer, line.lastchar});
  if (choices.empty()) return CC_ERROR;
  if (const std::string shared = SharedStart(choices); shared.size() > word.size() || choices.size() == 1) {
    edit::el_deletestr(editor_, static_cast<int>(DisplayWidth(word)));
    edit::el_insertstr(editor_, shared.c_str());
    return CC_REFRESH;
  }
  if (choices.size() > kMostChoicesShown) {
    choices.resize(kMostChoicesShown);
    choices.emplace_back("...");
  }
  WriteResult(fmt::format("\n{}\n", fmt::join(choices, "  ")));
  return CC_REDISPLAY;
} catch (const std::exception&) {
  return CC_ERROR;
}

}  // namespace lakefold::cli
