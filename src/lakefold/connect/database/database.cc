#include "lakefold/connect/database/database.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"

namespace lakefold {

Error SetupMissing(const std::vector<std::string>& statements) {
  Error error(kSetupMissing, fmt::format("the database is not ready to be followed, and needs {}",
                                         CountOf(std::ssize(statements), "statement")));
  for (const std::string& statement : statements) error = error.Note(statement);
  return error.Help("have its administrator run them, and run again");
}

}  // namespace lakefold
