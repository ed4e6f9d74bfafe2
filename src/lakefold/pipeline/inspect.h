#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lakefold/pipeline/workspace.h"
#include "lakefold/target/check.h"
#include "lakefold/target/key_history.h"

// Questions about stored tables, asked in a user's words.
namespace lakefold::pipeline {

// `key` has a value for each key column, in order or as `column=value`.
target::KeyHistory HistoryOfKey(const Workspace& workspace, const Namespace& names, const TableName& table,
                                std::span<const std::string> key);

// All tables and stored views, and what is left of tables that have lost their log.
std::vector<TableName> ListStored(const Workspace& workspace);

// Of a table or a stored view. Throws if there is neither.
target::TableCheck CheckStored(const Workspace& workspace, const Namespace& names, const TableName& table);

}  // namespace lakefold::pipeline
