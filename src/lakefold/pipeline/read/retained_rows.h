#pragma once

#include <map>
#include <string>
#include <vector>

#include "lakefold/pipeline/flow/flow_state.h"
#include "lakefold/sql/engine.h"

namespace lakefold::pipeline {

// All rows that the streams of a stateful query have brought, so that it can be run over them again when the
// sources have lost them. They are Parquet files in `folder`, and live once the flow's state names them.
// One object serves one batch.
class RetainedRows {
 public:
  // Unless this is the flow's first batch, `files` must have each stream that is asked for.
  RetainedRows(const Context& context, std::string folder, RetainedFiles files, bool is_first_batch);
  ~RetainedRows();
  RetainedRows(const RetainedRows&) = delete;
  RetainedRows& operator=(const RetainedRows&) = delete;

  // In place of `batch`, the stream's earlier rows; if `with_batch`, followed by those of the batch.
  sql::Table Substitute(const std::string& stream, const sql::Table& batch, bool with_batch);

  // Writes the batch's rows. Call it before reading any substitute.
  void Store();
  // The files to commit. Call it in the writer's turn; from then on they are kept, whatever happens.
  RetainedFiles Record();
  // After the commit, so that the files that it leaves behind are removed.
  void Release() { garbage_ = std::move(superseded_); }

 private:
  Stream Read(const std::vector<std::string>& files, const SchemaPtr& schema) const;
  std::string Write(const std::vector<Stream>& parts);

  const Context& context_;
  const std::string folder_;
  const RetainedFiles earlier_;
  const bool is_first_batch_;
  RetainedFiles files_;
  std::map<std::string, sql::Table> batches_;
  std::vector<std::string> superseded_;
  std::vector<std::string> garbage_;
};

}  // namespace lakefold::pipeline
