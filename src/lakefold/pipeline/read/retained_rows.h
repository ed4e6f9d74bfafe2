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
  using Merge = std::function<Stream(const sql::Table&)>;

  // Unless this is the flow's first batch, `files` must have each stream that is asked for.
  RetainedRows(const Context& context, std::string folder, RetainedFiles files, bool is_first_batch);
  ~RetainedRows();
  RetainedRows(const RetainedRows&) = delete;
  RetainedRows& operator=(const RetainedRows&) = delete;

  // In place of `batch`, the stream's earlier rows; if `with_batch`, followed by those of the batch.
  sql::Table Substitute(const std::string& stream, const sql::Table& batch, bool with_batch);

  // The same with the batch, and with that as its change. `merge` may say what the files' rows can be reduced
  // to.
  sql::Table Changing(const std::string& stream, const sql::Table& batch, Merge merge = nullptr);
  // The earlier rows of a stream that has no batch.
  sql::Table Unchanged(const std::string& stream, const SchemaPtr& schema);

  // Writes the batches that it has not yet, in the order of their names. Call it before reading any
  // substitute.
  void Store();
  // The files to commit. Call it in the writer's turn; from then on they are kept, whatever happens.
  RetainedFiles Record();
  // After the commit, so that the files that it leaves behind are removed.
  void Release() { garbage_ = std::move(superseded_); }

 private:
  struct Arrival {
    sql::Table rows;
    Merge merge;
    std::vector<std::string> files;  // One, once it is stored.
  };

  // The rows that `files` have when they are read.
  sql::Table Over(const std::vector<std::string>& files, sql::Table table) const;
  std::string Write(const Stream& rows);

  const Context& context_;
  const std::string folder_;
  RetainedFiles earlier_;
  const bool is_first_batch_;
  RetainedFiles files_;
  std::map<std::string, Arrival> arrivals_;
  std::vector<std::string> superseded_;
  std::vector<std::string> garbage_;
};

}  // namespace lakefold::pipeline
