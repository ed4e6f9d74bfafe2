#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lakefold/catalog/publishing.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/table/manifest.h"

namespace lakefold {

// A place outside the pipeline to which flows send their rows.
struct SinkDefinition {
  std::string format;
  OptionMap options;
  // If this is set, it is the sink. It gets the path of a Delta table that holds one batch, and the state
  // that numbers it.
  std::function<void(const std::string& path, const OutboxState&)> function;
};

}  // namespace lakefold
