#include "lakefold/hosts/spark/task.h"

#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "lakefold/base/io/packed_batch.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/release.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/graph/change_keys.h"
#include "lakefold/hosts/python/places.h"
#include "lakefold/hosts/spark/shared_batch.h"
#include "lakefold/hosts/spark/shipped_flow.h"
#include "lakefold/query/auto_cdc.h"
#include "lakefold/query/binder.h"

namespace lakefold {
namespace {

using FrameSizes = std::array<uint64_t, 2>;

nlohmann::json ReadTaskFrame() {
  FrameSizes sizes{};
  std::cin.read(reinterpret_cast<char*>(sizes.data()), sizeof sizes);
  std::string body(sizes[0], '\0');
  std::cin.read(body.data(), std::ssize(body));
  return nlohmann::json::parse(body);
}

void WriteTaskFrame(const nlohmann::json& body, std::string_view payload = {}) {
  const std::string text = JsonText(body);
  const FrameSizes sizes{text.size(), payload.size()};
  std::cout.write(reinterpret_cast<const char*>(sizes.data()), sizeof sizes) << text << payload << std::flush;
}

// Spark copies a block many times on its way, through Python and its disks, so it is compressed. It starts
// with its size, because a part task gets its blocks end to end.
void WriteBlock(const std::string& first_key, const std::string& last_key, const BatchPtr& rows) {
  const BufferPtr packed = PackBatch(*rows, Packing::kCompressed);
  const int64_t size = packed->size();
  WriteTaskFrame(
      {{"first", first_key}, {"last", last_key}},
      std::string(reinterpret_cast<const char*>(&size), sizeof size).append(std::string_view(*packed)));
}

Stream ReadBlocks(const SchemaPtr& schema) {
  return {schema, [schema]() -> BatchPtr {
            int64_t size = 0;
            if (std::cin.peek() == EOF) return nullptr;
            std::cin.read(reinterpret_cast<char*>(&size), sizeof size);
            const BufferPtr packed = Unwrap(arrow::AllocateBuffer(size));
            if (!std::cin.read(packed->mutable_data_as<char>(), size))
              throw Error(kIoError, "a task's input ends within a block");
            return UnpackBatch(packed, schema, Packing::kCompressed);
          }};
}

// Every task reads the whole of a lookup, and only one may count its rows.
void ForgetLookups(const LinkedQuery& query, Expectations& expectations) {
  for (const Input& input : query.inputs) {
    const auto is_shared = [](const Input* leaf) { return leaf->share.has_value(); };
    if (input.dataset && std::ranges::none_of(input.view.Leaves(), is_shared))
      expectations.Forget(input.name->ToString());
    ForgetLookups(input.view, expectations);
  }
}

nlohmann::json RunReadTask(const Context& context, const nlohmann::json& job, const std::string& share,
                           int number) {
  const ShippedFlow flow(job.at("flow"), share);
  const Dataset& table = flow.datasets.front();
  const Workspace workspace(context, "", flow.mounts);
  InputOpener opener(workspace);
  Sources sources(opener, flow.source);
  sources.Advance();
  const nlohmann::json& session = job.at("session");
  Binder binder(sources, {workspace.engine, {session.at(0), session.at(1), session.at(2)}});
  RescuedValues& rescued = binder.GuardRescuedValues(flow.source, table.syntax, &flow.clauses);
  const BoundQuery source = flow.clauses.from_snapshot
                                ? binder.Bind(flow.source)
                                : binder.BindFlow(flow.source, NeedsOf(flow.clauses), &flow.clauses);
  const FlowPlace place{job.at("place").at(0), job.at("place").at(1), job.at("place").at(2)};
  const BoundCdc bound =
      BindCdc(source.run(), flow.clauses, table.syntax, table.name.ToString(), binder.evaluator(),
              binder.expectations(), rescued,
              binder.follows_changes() ? std::optional(SourceChanges{source.changes, place}) : std::nullopt);
  const nlohmann::json result = ReadShare(context, job.at("target"), number, bound.events, WriteBlock);
  if (number > 0) ForgetLookups(flow.source, binder.expectations());
  Metrics metrics;
  binder.expectations().AddTo(metrics);
  std::vector<std::string> warnings;
  for (const Error& warning : sources.Warnings()) {
    if (warning.code() == kIrregularInput) warnings.push_back(warning.message());
  }
  return {{"target", result}, {"metrics", metrics}, {"warnings", warnings}};
}

nlohmann::json RunTask(Context& context, const nlohmann::json& request) {
  const nlohmann::json job = nlohmann::json::parse(request.at("job").get<std::string>());
  const nlohmann::json task = nlohmann::json::parse(request.at("task").get<std::string>());
  if (job.at("release") != ReleaseVersion()) {
    throw Error(kUnsupported, fmt::format("an executor has lakefold {}, and the driver {}", ReleaseVersion(),
                                          job["release"].get<std::string>()));
  }
  context.memory_limit_bytes = job.at("memory_limit_bytes").get<int64_t>() * context.threads;
  return job.contains("flow")
             ? RunReadTask(context, job, task, request.at("number"))
             : RunPartTask(context, job.at("target"), task, request.at("number"), ReadBlocks);
}

}  // namespace

void RunClusterTask(Context context) {
  try {
    WriteTaskFrame({{"result", JsonText(RunTask(context, ReadTaskFrame()))}});
  } catch (...) {
    const Error error = CurrentError();
    WriteTaskFrame({{"error", python::Places::Describe(error.At({}, error.label()))},
                    {"may_pass", error.code() == kIoError}});
  }
}

}  // namespace lakefold
