#include <csignal>

#include "lakefold/base/context.h"
#include "lakefold/cli/commands.h"

int main(int argc, char** argv) {
  using lakefold::cli::Arguments;
  using lakefold::cli::ExitStatus;
  lakefold::KeepFreedMemory();
  // A write past the limit on file sizes then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto parsed = lakefold::cli::ParseArguments(argc, argv, LAKEFOLD_VERSION);
  const Arguments* arguments = std::get_if<Arguments>(&parsed);
  return static_cast<int>(arguments ? lakefold::cli::RunCommand(*arguments) : std::get<ExitStatus>(parsed));
}
