#pragma once

#include <vector>

#include "lakefold/pipeline/pipeline.h"

namespace lakefold::pipeline {

// A flow as written, before its target is looked up.
struct WrittenFlow {
  Flow flow;
  sql::Name target;
};

// The statements of a project's files, in order. SET and USE hold to the end of their file.
struct Definitions {
  std::vector<Dataset> datasets;  // Without flows.
  std::vector<WrittenFlow> flows;
};

Definitions ReadDefinitions(const Project& project);

}  // namespace lakefold::pipeline
