#include "lakefold/cli/shell_completion.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace lakefold::cli {
namespace {

// Where nothing matches, the shell falls back on the names of files.
constexpr std::string_view kBashCompletion = R"(_lakefold() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} options= verb
  for verb in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $verb in
{}    esac
  done
  if [[ -z $options ]]; then
    COMPREPLY=($(compgen -W '{} --help --version' -- "$word"))
  elif [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$options" -- "$word"))
  fi
}}
complete -o default -F _lakefold lakefold
)";

template <typename Part>
bool IsInHelp(const Part* part) {
  return !part->get_group().empty();
}

std::vector<std::string> LongOptionsOf(const CLI::App& verb) {
  std::vector<std::string> names;
  for (const CLI::Option* option : verb.get_options(IsInHelp<CLI::Option>))
    std::ranges::copy(option->get_lnames(), std::back_inserter(names));
  return names;
}

}  // namespace

std::string CompletionScript(const CLI::App& app, const std::string& shell) {
  std::vector<std::string> verbs;
  std::string fish;
  std::string cases;
  for (const CLI::App* verb : app.get_subcommands(IsInHelp<CLI::App>)) {
    const std::string& name = verbs.emplace_back(verb->get_name());
    const std::vector<std::string> options = LongOptionsOf(*verb);
    cases += fmt::format("      {}) options='--{}'; break;;\n", name, fmt::join(options, " --"));
    fish += fmt::format(
        "complete -c lakefold -n __fish_use_subcommand -f -a {0} -d \"{1}\"\n"
        "complete -c lakefold -n '__fish_seen_subcommand_from {0}' -l {2}\n",
        name, verb->get_description(), fmt::join(options, " -l "));
  }
  if (shell == "fish") return fish;
  return (shell == "zsh" ? "autoload -Uz compinit bashcompinit && compinit && bashcompinit\n" : "") +
         fmt::format(kBashCompletion, cases, fmt::join(verbs, " "));
}

}  // namespace lakefold::cli
