#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/delta/protocol/table_config.h"
#include "lakefold/fold/counts.h"
#include "lakefold/table/table_state.h"

namespace lakefold {

// A change to a table, whose files are written but not committed. A writer sets `files` and `manifest` to
// what they should become, and a Turn commits the difference. Files created through context() are removed
// with this object, unless a commit may have named them. Do not move it while its context is in use.
class PreparedWrite {
 public:
  // Starts from a table that exists, and keeps its configuration. The Delta log will show `operation`.
  PreparedWrite(const TableState& base, std::string_view operation);
  // Also gives the table its `kind`, its `schema` and all that its definition says. If `replaces_rows`, as in
  // a full refresh, the write starts without files, and the schema may change in any way.
  PreparedWrite(const TableState& base, std::string_view operation, StoredKind kind, const SchemaPtr& schema,
                bool replaces_rows = false);
  // Makes a copy of another process's write, as a cluster's task does.
  PreparedWrite(const TableState& base, delta::TableConfig config, std::vector<delta::AddFile> files,
                Manifest manifest);
  PreparedWrite(PreparedWrite&&) noexcept;
  ~PreparedWrite();

  const Context& context() const { return context_; }
  const TableDefinition& definition() const { return definition_; }
  const std::string& root() const { return definition_.path; }
  std::string state_folder() const { return JoinPath(root(), kStateFolder); }
  const delta::TableConfig& config() const { return config_; }
  bool has_change_feed() const { return !is_draft_ && config_.IsEnabled(delta::kEnableChangeDataFeed); }

  // Changes the configuration. The writer must see to it that the write's files can be read under the new
  // one.
  void Reconfigure(delta::TableConfig config) { config_ = std::move(config); }

  // Returns the paths of the files written so far, which this object will then no longer remove.
  std::vector<std::string> HandOver();
  // Treats a file that was written in another way, or by another process, like one of its own.
  void Adopt(std::string path);

  // Stores a flow's progress in the manifest, after adding the names in `seen` to `progress.seen`.
  void RecordProgress(const std::string& flow, FlowProgress& progress, std::vector<std::string> seen = {});

  // Returns the state that `base`, from which this write started, would have after it.
  TableState Result(const TableState& base) const;

  // Returns the actions that take the files of `base` to those of this write.
  delta::Actions FileActions(const TableState& base) const;

  std::vector<delta::AddFile> files;
  std::vector<delta::CdcFile> change_files;  // The whole change feed, or none if the write only inserts.
  std::optional<delta::Txn> txn;  // By this, another application knows that the write has been made.
  Manifest manifest;
  delta::StringMap parameters;  // The Delta log shows these with the operation.
  fold::Counts counts;          // If no row has changed, the files count as only rearranged.
  // This is false if the writer has left its input out, so that the flow's progress must not move.
  bool holds_input = true;

 private:
  friend class Turn;
  friend class WriteChain;
  class Staging;

  PreparedWrite(const TableState& base, std::string_view operation, delta::TableConfig config,
                bool replaces_rows);

  std::unique_ptr<Staging> staging_;
  Context context_;
  TableDefinition definition_;
  std::string operation_;
  delta::TableConfig config_;
  bool replaces_rows_;
  bool is_draft_;
};

// A series of writes, each of which builds on the result of the one before.
class WriteChain {
 public:
  // `base` must stay as it is until the chain is committed.
  explicit WriteChain(const TableState& base) : base_(&base) {}
  WriteChain(const TableState& base, PreparedWrite write) : WriteChain(base) { Add(std::move(write)); }

  // Returns the state from which the next write must start. It is valid until the next call of Add().
  const TableState& Result();
  void Add(PreparedWrite write);
  // `later` must have started from Result().
  void Add(WriteChain later);
  bool empty() const { return writes_.empty(); }
  PreparedWrite& last() { return writes_.back(); }

  // Returns one write with the result of all, and without change files. It has the first one's operation,
  // unless another is given. The files that only the steps between needed are removed with the chain.
  PreparedWrite Merged(std::string_view operation = {});

 private:
  friend class Turn;

  const TableState* base_;
  std::deque<PreparedWrite> writes_;
  std::optional<TableState> result_;  // It is the state after the first `applied_` writes.
  size_t applied_ = 0;
};

}  // namespace lakefold
