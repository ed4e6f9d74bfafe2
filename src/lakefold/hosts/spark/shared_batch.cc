#include "lakefold/hosts/spark/shared_batch.h"

#include <algorithm>

#include "lakefold/base/release.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/hosts/spark/shareable.h"
#include "lakefold/hosts/spark/shipped_flow.h"
#include "lakefold/run/update/flow_batch.h"

namespace lakefold {
namespace {

void NoteOnDriver(const FlowTask& task, const std::string& reason) {
  task.report.cluster.driver_flows[task.flow.name.table] = reason;
}

}  // namespace

std::unique_ptr<RemoteBatch> SharedBatch::Start(Spark& spark, const FlowTask& task, const Sources& sources,
                                                const sql::Session& session) {
  const Shareable found = FindShareable(task, sources, session);
  if (found.input)
    return std::make_unique<SharedBatch>(spark, task, *found.input, *sources.BatchOf(*found.input), session);
  NoteOnDriver(task, found.obstacle);
  return nullptr;
}

SharedBatch::SharedBatch(Spark& spark, const FlowTask& task, const Input& input, const SourceBatch& batch,
                         sql::Session session)
    : spark_(spark), task_(task), input_(input), batch_(batch), session_(std::move(session)) {}

int SharedBatch::slots() const { return spark_.slots(); }

nlohmann::json SharedBatch::ReadShares(const nlohmann::json& job) {
  const FlowPlace place = PlaceOf(task_);
  const nlohmann::json replies =
      RunTasks("read",
               {{"target", job},
                {"flow", ShipFlow(task_.update.workspace, task_.dataset, task_.flow, input_)},
                {"place", {place.id, place.lasting_flows, place.is_only_flow}},
                {"session", {session_.now_us, session_.catalog, session_.schema}}},
               {{"tasks", batch_.share_out(slots())}});
  nlohmann::json results = nlohmann::json::array();
  for (const nlohmann::json& reply : replies) {
    results.push_back(reply.at("target"));
    metrics_ += reply.at("metrics").get<Metrics>();
    for (const std::string message : reply.at("warnings"))
      warnings_.push_back(Error(kIrregularInput, message).At(input_.reference.span));
  }
  return results;
}

nlohmann::json SharedBatch::RunParts(const nlohmann::json& job, const nlohmann::json& tasks,
                                     const nlohmann::json& bounds) {
  return RunTasks("work", {{"target", job}}, {{"tasks", tasks}, {"bounds", bounds}});
}

void SharedBatch::Decline(const std::string& reason) {
  metrics_ = {};
  warnings_.clear();
  NoteOnDriver(task_, reason);
}

// A task has the memory of one of the driver's threads. Jobs and tasks are text, which Python only passes on.
nlohmann::json SharedBatch::RunTasks(const std::string& method, nlohmann::json job, nlohmann::json request) {
  if (task_.update.is_stopping()) throw Error(kStopped, "the run was told to stop");
  const Context& context = task_.update.workspace.context;
  job["memory_limit_bytes"] = context.memory_limit_bytes / context.threads;
  job["release"] = ReleaseVersion();
  request["job"] = job.dump();
  for (nlohmann::json& task : request["tasks"]) task = task.dump();
  const nlohmann::json reply = spark_.Call(method, std::move(request));
  nlohmann::json results = nlohmann::json::array();
  for (const nlohmann::json& ended : reply.at("ended")) {
    results.push_back(nlohmann::json::parse(ended.at("result").get<std::string>()));
    task_.report.cluster.executors.insert(ended.at("executor").get<std::string>());
    ++task_.report.cluster.tasks;
  }
  return results;
}

}  // namespace lakefold
