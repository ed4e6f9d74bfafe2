#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "lakefold/catalog/workspace.h"
#include "lakefold/delta/snapshot.h"

// A *cut* is what the tables that share a source read up to one place. Delta commits one table at a time, so
// each marks its commits as part of a cut, and then the run records their versions in the warehouse. Until it
// has, queries pass over those commits, and so see all of the tables before the cut or all of them after it,
// wherever the run is killed.
namespace lakefold {

// A table as of the last cut that it took part in.
struct CutEntry {
  static constexpr int64_t kNoVersion = -1;

  // `snapshot` is null for a table that has not been made.
  static CutEntry Of(const delta::Snapshot* snapshot, bool is_behind = false);

  std::string id;
  int64_t version = kNoVersion;
  bool is_behind = false;  // The table failed or was skipped, and so lacks some of the cut.

  bool operator==(const CutEntry&) const = default;
};

// The entries of all of a warehouse's tables that take part in cuts.
class CutRecord {
 public:
  // This maps full table names to their new entries. A name that maps to nothing leaves the record.
  using Changes = std::map<std::string, std::optional<CutEntry>>;

  // Reads the newest record, which is empty if there is none. The workspace must outlive it.
  explicit CutRecord(const Workspace& workspace);

  bool Has(const TableName& name) const { return tables_.contains(name.ToString()); }
  bool HasVersionOf(const TableName& name) const {
    return Has(name) && tables_.at(name.ToString()).version != CutEntry::kNoVersion;
  }

  // Returns the table's newest version that is not part of a later cut than this record's, or kNoVersion.
  int64_t VisibleVersion(const TableName& name, const delta::Snapshot& newest) const;

  // Makes the changes durable at once, unless the record has them already.
  void Write(const Changes& changes);
  // Gives the name `to` the entry of `from`, for a table that is about to move.
  void CopyEntry(const TableName& from, const TableName& to);

 private:
  void ReadNewest();

  const Workspace* workspace_;
  int64_t number_ = -1;
  std::map<std::string, CutEntry> tables_;
  std::string written_by_;  // The NameForCuts() that the warehouse had when the record was written.
};

// Returns the rows of cuts(): each table's version in each record that is still kept, oldest first.
BatchPtr ListCuts(const Workspace& workspace);

// Returns the name by which a commit in a cut refers to this warehouse. A copy of it has another name.
std::string NameForCuts(const Workspace& workspace);

// Waits until no other run of the pipeline on this machine is making a cut, and keeps others waiting for as
// long as the result lives.
[[nodiscard]] std::shared_ptr<void> LockCuts(const Workspace& workspace, const std::string& pipeline);

}  // namespace lakefold
