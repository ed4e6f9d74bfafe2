#pragma once

#include <string>

namespace CLI {  // NOLINT(readability-identifier-naming): it is the library's name.
class App;
}

namespace lakefold::cli {

// Returns a script with which bash, zsh or fish completes the commands and options that `app` shows in its
// help.
std::string CompletionScript(const CLI::App& app, const std::string& shell);

}  // namespace lakefold::cli
