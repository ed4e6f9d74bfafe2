#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lakefold/formats/option_reader.h"
#include "lakefold/table/manifest.h"

namespace lakefold {

// A sink's flows fill a table of the warehouse, its outbox, from which each batch is then delivered. That
// table has the sink's name and this ending.
inline constexpr std::string_view kOutboxSuffix = "$outbox";

// A place outside the pipeline to which flows send their rows.
struct SinkDefinition {
  std::string format;
  OptionMap options;
  // If this is set, it is the sink. It gets the path of a Delta table that holds one batch, and the state
  // that numbers it.
  std::function<void(const std::string& path, const OutboxState&)> function;
};

}  // namespace lakefold
