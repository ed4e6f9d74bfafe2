#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "lakefold/catalog/report.h"
#include "lakefold/catalog/workspace.h"

// Runs leave in the warehouse's `.health` folder what `status` cannot learn from the tables and their
// sources.
namespace lakefold {

struct TableFault {
  std::string code;
  std::string message;
  int64_t since_us = 0;  // When the first of the table's failures in a row happened.
  bool is_over = false;  // Whether an update has succeeded since.
};

// Notes which of a round's tables have begun or ceased to fail. It writes nothing if that is none.
void RecordFaults(const Workspace& workspace, std::span<const TableReport> reports);
// Returns the last fault of the table with this full name, if it has ever failed.
std::optional<TableFault> ReadFault(const Workspace& workspace, const std::string& table);
// Leaves only the code of that fault, as its message may quote a row.
void ForgetFaultMessage(const Workspace& workspace, const std::string& table);

// A database's log does not tell when its unread part began, and input that is read whole leaves no commit if
// it changes nothing. So runs note a time up to which all such tables of a pipeline, unless they are failing,
// had read their input.
void RecordInStep(const Workspace& workspace, const std::string& pipeline, int64_t time_us);
std::optional<int64_t> ReadInStep(const Workspace& workspace, const std::string& pipeline);

}  // namespace lakefold
