#include "lakefold/cli/prompt/prompt.h"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "lakefold/base/release.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/cli/output/diagnostic.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/cli/prompt/completion.h"
#include "lakefold/cli/prompt/line_editor.h"
#include "lakefold/sql/syntax/script.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::cli {
namespace {

constexpr std::string_view kPromptHelp =
    "End a statement with a semicolon. Tab completes a name, and Ctrl-C cancels.\n"
    "Try SHOW TABLES, DESCRIBE t, EXPLAIN SELECT ..., or COPY (SELECT ...) TO 'rows.csv'. Leave with Ctrl-D "
    "or `exit`.\n";

std::atomic<bool> has_pressed_ctrl_c = false;

// With `ends_at_second`, a second Ctrl-C ends the process, which is safe, for work that cannot be cancelled.
void CatchCtrlC(bool ends_at_second) {
  has_pressed_ctrl_c = false;
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { has_pressed_ctrl_c = true; };
  action.sa_flags = ends_at_second ? SA_RESTART | SA_RESETHAND : 0;
  sigaction(SIGINT, &action, nullptr);
}

// A signal's handler cannot take the engine's locks, so the result passes Ctrl-C on for as long as it lives.
std::jthread PassOnCtrlC(const sql::Engine& engine) {
  CatchCtrlC(/*ends_at_second=*/true);
  return std::jthread([&engine](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any ended;
    while (!ended.wait_for(lock, stop, std::chrono::milliseconds(20), [&] { return stop.stop_requested(); }))
      engine.Interrupt(has_pressed_ctrl_c);
    engine.Interrupt(false);
  });
}

std::string HistoryFile() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  if (state != nullptr && *state != 0) return JoinPath(state, "lakefold/sql_history");
  return home == nullptr ? "" : JoinPath(home, ".local/state/lakefold/sql_history");
}

// Whether a semicolon follows the last statement. One in a string or a comment does not count.
bool IsEnded(const sql::SourcePtr& typed) {
  const std::vector<Span> statements = sql::SplitScript(sql::MakeSource("", typed->text + "\nx"));
  return statements.back().begin > typed->text.size();
}

bool ShowsCredential(const sql::SourcePtr& typed) {
  return WithoutCredentials(Error(kInvalidStatement, "").At({typed, 0, 1})).span().file->text != typed->text;
}

void RunTimed(Workspace& workspace, const sql::SourcePtr& typed, ScriptState& state, StatementOutput output) {
  output.rows = [print = output.rows](const Stream& rows) {
    print(Transform(rows, rows.schema, [](const BatchPtr& batch) {
      if (has_pressed_ctrl_c) throw Error(kStopped, "the statement was cancelled");
      return batch;
    }));
  };
  const auto start = std::chrono::steady_clock::now();
  try {
    const std::jthread passing = PassOnCtrlC(workspace.engine);
    RunStatements(workspace, typed, state, output);
  } catch (...) {
    return WriteMessage(has_pressed_ctrl_c ? "\nCancelled.\n"
                                           : RenderDiagnostic(CurrentError(), Severity::kError));
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  WriteMessage(fmt::format("Time: {:.3f}s\n", elapsed.count()));
}

}  // namespace

void RunPrompt(Workspace& workspace, ScriptState& state, const StatementOutput& output) {
  std::string text;
  LineEditor editor(HistoryFile(), [&](std::string_view word, std::string_view line) {
    return Completions(workspace, state.names, word, text + std::string(line));
  });
  WriteMessage(fmt::format("lakefold {}, on {}. Type `help` for help.\n", ReleaseVersion(),
                           workspace.catalog.warehouse()));
  while (true) {
    CatchCtrlC(/*ends_at_second=*/false);
    const std::optional<std::string> line = editor.ReadLine(text.empty() ? "lakefold> " : "      ... ");
    if (!line || line->empty()) {
      WriteMessage("\n");
      if (!line) return;
      text.clear();
      continue;
    }
    const std::string word = ToLower(Trim(line->substr(0, line->find(';'))));
    if (text.empty() && sql::IsOneOf(word, "exit quit \\q .quit .exit")) return;
    if (text.empty() && sql::IsOneOf(word, "help \\? .help")) {
      WriteMessage(kPromptHelp);
      continue;
    }
    const sql::SourcePtr typed = sql::MakeSource("statement", text += *line);
    if (!IsEnded(typed)) continue;
    text.clear();
    if (sql::SplitScript(typed).empty()) continue;
    RunTimed(workspace, typed, state, output);
    editor.Remember(std::string(Trim(typed->text)), !ShowsCredential(typed));
  }
}

}  // namespace lakefold::cli
