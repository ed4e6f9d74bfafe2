#include "lakefold/run/sinks/sink.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"

namespace lakefold {
namespace {

class FunctionSink final : public Sink {
 public:
  explicit FunctionSink(const SinkDefinition& definition) : definition_(definition) {}

  void Deliver(const TableState& outbox) override {
    definition_.function(WholePath(outbox.definition().path), *outbox.manifest().outbox);
  }

 private:
  const SinkDefinition& definition_;
};

}  // namespace

std::unique_ptr<Sink> OpenSink(Workspace& workspace, const Pipeline& pipeline, const Dataset& dataset) try {
  const SinkDefinition& sink = *dataset.sink;
  if (sink.function) return std::make_unique<FunctionSink>(sink);
  // The longer names are those that Databricks' Lakeflow Framework passes.
  if (sink.format == "delta" || sink.format == "delta_sink")
    return OpenDeltaSink(workspace, pipeline, dataset);
  if (sink.format == "kafka" || sink.format == "kafka_sink") return OpenKafkaSink(workspace, dataset);
  throw Error(kUnsupported, fmt::format("a sink of the format '{}' is not supported", sink.format))
      .Help("there are 'delta' and 'kafka'; for any other place, write a foreach_batch_sink");
} catch (const Error& error) {
  throw error.span().file ? error : error.At(dataset.span());
}

}  // namespace lakefold
