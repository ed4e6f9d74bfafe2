#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lakefold/base/io/context.h"
#include "lakefold/connect/function_call.h"
#include "lakefold/connect/source.h"

namespace lakefold {

// read_mysql reads a table of MySQL or MariaDB, and as a stream its changes, as base/decoded_changes.h
// describes.

std::string MySqlLabel(const FunctionCall& call);

// A stream's first batch is a copy of the table, and the later ones are whole transactions from the binary
// log. Outside a stream there is only the copy, in which the decoded columns are hidden.
std::unique_ptr<Source> OpenMySql(const Context& context, const FunctionCall& call,
                                  const std::optional<StreamStart>& start);

// Returns a text that is the same for calls that connect to one server alike. It may hold a password.
std::string DescribeMySqlServer(const FunctionCall& call);

}  // namespace lakefold
