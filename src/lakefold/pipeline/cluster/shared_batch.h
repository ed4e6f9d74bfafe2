#pragma once

#include <nlohmann/json.hpp>

#include <memory>
#include <string>
#include <vector>

#include "lakefold/pipeline/flow/flow_run.h"
#include "lakefold/pipeline/read/sources.h"
#include "lakefold/sql/engine.h"
#include "lakefold/target/cluster/cluster.h"

namespace lakefold::pipeline {

// One batch of a flow on Spark. Its table uses the cluster for as long as this lives.
class SharedBatch final : public target::Cluster {
 public:
  // Null if the run has no cluster, or if the batch must stay on the driver, which the report then says.
  static std::unique_ptr<SharedBatch> Start(const FlowTask& task, const Sources& sources,
                                            const sql::Session& session);

  SharedBatch(const FlowTask& task, const Input& input, const source::Batch& batch, sql::Session session);
  ~SharedBatch() override;
  SharedBatch(const SharedBatch&) = delete;
  SharedBatch& operator=(const SharedBatch&) = delete;

  int slots() const override;
  nlohmann::json ReadShares(const nlohmann::json& job) override;
  nlohmann::json RunParts(const nlohmann::json& job, const nlohmann::json& tasks,
                          const nlohmann::json& bounds) override;
  void Decline(const std::string& reason) override;

  // What the read tasks counted, and what they warn of.
  const Metrics& metrics() const { return metrics_; }
  const std::vector<Error>& warnings() const { return warnings_; }

 private:
  nlohmann::json RunTasks(const std::string& method, nlohmann::json job, nlohmann::json request);

  const FlowTask& task_;
  const Input& input_;
  const source::Batch& batch_;
  const sql::Session session_;
  Metrics metrics_;
  std::vector<Error> warnings_;
};

// For the messages of read tasks.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExpectationCount, name, dataset, action, passed, failed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metrics, dropped_rows, expectations)

}  // namespace lakefold::pipeline
