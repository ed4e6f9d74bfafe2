#pragma once

#include <cstdint>
#include <vector>

#include "lakefold/base/change_types.h"
#include "lakefold/base/stream.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/scan.h"
#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {

// `table_schema` and then kChangeTypeColumn, kCommitVersionColumn and kCommitTimestampColumn.
SchemaPtr ChangeFeedSchema(const arrow::Schema& table_schema);

inline bool IsRemoval(std::string_view change_type) {
  return change_type == kDeleteChange || change_type == kPreimageChange;
}

// The changes that a range of a table's commits made.
class ChangeFeed {
 public:
  // The versions from `first` up to that of `last`, in its schema. Throws kChangeFeedMissing if the feed was
  // off in any of them.
  ChangeFeed(const Snapshot& last, int64_t first);

  // Of commits that did not come from a log, in order.
  ChangeFeed(const Context& context, std::string root, TableConfig config, std::vector<LoggedCommit> commits);

  // The same whether or not the feed was on. Where it was not, a row that was only moved to another file
  // shows as a delete and an insert.
  static ChangeFeed OfAnyTable(const Snapshot& last, int64_t first);

  // The rows of `table`, as if its version had inserted them.
  static ChangeFeed OfRows(const Snapshot& table);

  // The chosen columns of the table and then the feed's, by commit, with each commit's deletes and
  // preimages first. A file that is gone throws kChangeFeedMissing.
  Stream Read(const ScanOptions& options = {}) const;

  const std::vector<LoggedCommit>& commits() const { return commits_; }

 private:
  explicit ChangeFeed(const Snapshot& last);

  const Context* context_;
  std::string root_;
  TableConfig config_;
  std::vector<LoggedCommit> commits_;
};

}  // namespace lakefold::delta
