#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakefold/catalog/workspace.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/query/columns.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// The place to which an outbox's batches go.
class Sink {
 public:
  virtual ~Sink() = default;

  // Throws unless the sink can take rows with these columns.
  virtual void Check(const SchemaPtr& /*columns*/) const {}
  // Returns once the sink has all rows of `outbox`, as the batch that its OutboxState numbers. After a
  // failure or a kill the same rows come again under the same number.
  virtual void Deliver(const TableState& outbox) = 0;

  std::vector<std::string> warnings;  // These are about its options.
};

// These check the options of the dataset's sink, and connect to nothing. All arguments must outlive the sink.
std::unique_ptr<Sink> OpenSink(Workspace& workspace, const Pipeline& pipeline, const Dataset& dataset);
std::unique_ptr<Sink> OpenDeltaSink(Workspace& workspace, const Pipeline& pipeline, const Dataset& dataset);
std::unique_ptr<Sink> OpenKafkaSink(const Workspace& workspace, const Dataset& dataset);

}  // namespace lakefold
