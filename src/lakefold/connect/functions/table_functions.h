#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/io/context.h"
#include "lakefold/connect/database/database.h"
#include "lakefold/connect/function_call.h"
#include "lakefold/connect/lost_input.h"
#include "lakefold/connect/source.h"
#include "lakefold/connect/waiting_input.h"

namespace lakefold {

// A TableFunction describes a source in another system, such as read_kafka.
struct TableFunction {
  // Gives `shared_source` in a form that differs between functions.
  std::string SharedSourceOf(const FunctionCall& call) const {
    return std::string(name) + shared_source(call);
  }

  std::string_view name;
  std::string_view usage;  // As in "read_kafka(name => value, ...)".
  size_t least_arguments = 0;
  size_t most_arguments = 0;
  // Names what a call reads, briefly, with no secret and without I/O. A stream's position is kept under this.
  std::string (*label)(const FunctionCall&) = nullptr;
  // Opens the source, as a stream if there is a StreamStart. The context must outlive it and its batches.
  std::unique_ptr<Source> (*open)(const Context&, const FunctionCall&,
                                  const std::optional<StreamStart>&) = nullptr;
  // Names what a new stream from this call would lack of `past`, if anything.
  std::optional<LostInput> (*find_lost)(const Context&, const FunctionCall&,
                                        const PastReading& past) = nullptr;
  // Whether a flow's only stream keeps its position when its label changes.
  bool outlives_label = false;
  // Streams for which this gives the same text share a Reader. It is null if the source cannot share.
  std::string (*shared_source)(const FunctionCall&) = nullptr;
  bool starts_with_copy = false;  // Whether a new stream begins with all the rows that its source has.
  // This is set if the function follows the tables of a database through its log.
  std::unique_ptr<SourceDatabase> (*database)(const Context&, const FunctionCall&) = nullptr;
  // These two are set if the source is no database, and can tell what has arrived without reading it.
  ActivityProbe (*probe)(const Context&, const FunctionCall&) = nullptr;
  WaitingInput (*find_waiting)(const Context&, const FunctionCall&,
                               const std::optional<Position>& committed) = nullptr;
};

std::span<const TableFunction> TableFunctions();

}  // namespace lakefold
