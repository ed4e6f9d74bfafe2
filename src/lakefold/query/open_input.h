#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lakefold/catalog/workspace.h"
#include "lakefold/connect/source.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/graph/input.h"

namespace lakefold {

// An input that is not a view, ready to be read.
struct OpenedInput {
  std::unique_ptr<Source> source;
  std::string version;  // Together with the position at its batch's end, it changes when the rows may.
  std::optional<delta::Snapshot> whole_table;  // It is set if the input is a Delta table, read whole.
  std::optional<FeedFacts> feed;               // It is set if the input is a Delta table of decoded changes.
};

// Returns the version of `table` that an OpenedInput's `version` names, or nothing if it names none.
std::optional<int64_t> EarlierVersion(const delta::Snapshot& table, std::string_view version);

// The readers of a run, by the streams that subscribe to them.
using ReadersByInput = std::map<const Input*, std::shared_ptr<Reader>>;

// Opens inputs. It reads each table's log only once, and shows all tables as of one cut record. Safe to use
// from several threads.
class InputOpener {
 public:
  // `defined` are the pipeline's names, which an error may suggest beside the catalog's.
  explicit InputOpener(const Workspace& workspace, std::vector<TableName> defined = {},
                       ReadersByInput readers = {});
  // Shares all that `other` knows, and opens sources within the limits of `context`.
  InputOpener(const InputOpener& other, const Context& context)
      : workspace_(other.workspace_), context_(context), known_(other.known_) {}
  virtual ~InputOpener() = default;

  const Context& context() const { return context_; }

  // Opens a stream at `start`, or any other input whole. A named table is shown without an unfinished cut.
  virtual OpenedInput Open(const Input& input, const std::optional<StreamStart>& start);

  // Returns null unless the input shares a reader with other streams.
  Reader* ReaderOf(const Input& input) const;
  // Returns what a new reading of `input` would lack of `past`, if anything.
  std::optional<LostInput> FindLost(const Input& input, const PastReading& past);

  // Notes a table that the caller writes, to save loading its log. That table is shown with all its commits.
  void Remember(const delta::Snapshot& snapshot);
  // Shows the table at `path` with all its commits, as the caller has written it.
  void ShowWhole(const std::string& path);
  // Returns the newest version of the table at `path`, or nothing if there is none.
  std::optional<delta::Snapshot> Newest(const std::string& path);

  // These three say what an input stands for: files, the call of a function, or a table's newest version.
  FileRead FilesOf(const Input& input) const;
  FunctionCall CallOf(const Input& input) const;
  delta::Snapshot Newest(const Input& input);

  // In a dry run, gives the table these columns and no rows from now on.
  void Plan(const TableName& name, SchemaPtr schema);
  // Returns null unless the table has been planned.
  SchemaPtr PlannedColumns(const TableName& name) const;

 private:
  struct Known;

  std::string PathOf(const Input& input) const;
  int64_t VisibleVersion(const Input& input, const delta::Snapshot& newest,
                         const std::optional<StreamStart>& start);
  OpenedInput OpenDeltaTable(const Input& input, const std::optional<StreamStart>& start);
  // Opens a table's quarantine or its hidden events.
  OpenedInput OpenHiddenState(const Input& input);
  OpenedInput OpenEventLog(const Input& input);
  OpenedInput OpenFileList(const Input& input) const;

  const Workspace& workspace_;
  const Context& context_;
  const std::shared_ptr<Known> known_;
};

}  // namespace lakefold
