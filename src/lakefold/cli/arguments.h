#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lakefold/cli/output/rows.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/graph/project/project.h"

namespace lakefold::cli {

enum class ExitStatus { kDone = 0, kFailed = 1, kWrongArguments = 2 };

enum class Verb {
  kRun,
  kDryRun,
  kStatus,
  kSql,
  kHistory,
  kErase,
  kCheck,
  kReport,
  kInit,
  kMirror,
  kVerify,
  kTask
};

// Holds the parsed command line. A field that is empty or zero was not given.
struct Arguments {
  Verb verb = Verb::kRun;
  std::string warehouse;
  int64_t memory_limit_bytes = 0;
  int threads = 0;
  OutputFormat format = OutputFormat::kTable;
  std::optional<int> messages_descriptor;  // Errors and warnings go to this open file, as JSON.
  ProjectOptions project;
  Configuration mounts;

  std::optional<bool> continuous;
  std::vector<std::string> refresh;
  std::vector<std::string> full_refresh;
  bool full_refresh_all = false;
  bool discard_history = false;
  std::vector<std::string> adopt;
  std::vector<std::string> resync;
  std::vector<std::string> requeue;
  std::string listen_address;
  std::optional<LogForm> log_form;
  std::optional<int64_t> max_lag_us;
  bool ignore_owners = false;
  bool repeat_once = false;
  std::string spark_master;
  std::optional<int> spark_socket;

  std::optional<std::string> statement;
  std::string new_project;
  std::string database_url;
  bool keeps_history = false;
  std::vector<std::string> tables;
  std::vector<std::string> key;
  std::vector<std::vector<std::string>> histories;  // Each is a table's name followed by a key's values.
  std::string output;
};

// Returns an exit status in place of arguments if it has printed help, the version, a shell's script, or what
// is wrong.
std::variant<Arguments, ExitStatus> ParseArguments(int argc, const char* const* argv,
                                                   const std::string& version);

}  // namespace lakefold::cli
