#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakefold/graph/followed_table.h"
#include "lakefold/graph/input.h"
#include "lakefold/mirror/roster.h"

namespace lakefold {

// The database or the feed that a call of a source stands for, as a whole.
class MirrorSource {
 public:
  // `call` is a decoder. The workspace must outlive this object.
  MirrorSource(const Workspace& workspace, Input call);

  const Input& call() const { return call_; }
  // It is null for a feed.
  const std::shared_ptr<SourceDatabase>& database() const { return database_; }
  const TableChoice& choice() const { return choice_; }
  bool excludes_columns() const;

  // Lists the tables that the call's pattern names, also those that an option leaves out. For a feed, it
  // reads the events after `feed`, and moves that on.
  std::vector<SourceTable> List(FeedListing& feed) const;

  // Throws if an option names a table or a column that is not among `tables` and has never been, as a
  // misspelt name would let through what should be left out. Adds the other names to `matched`.
  void CheckPatterns(const std::vector<SourceTable>& tables, std::set<std::string>& matched) const;

  // Says how a stream reads one table of the database, or of the feed.
  FollowedTable Follow(SourceTable table, bool is_bag) const;
  // Does the same with the mirror's options, which name their tables.
  FollowedTable FollowInMirror(const Roster::Entry& entry) const;

 private:
  std::string Pattern() const;
  void ReadOn(FeedListing& feed) const;

  const Workspace& workspace_;
  const Input call_;
  const std::shared_ptr<SourceDatabase> database_;
  const TableChoice choice_;
};

}  // namespace lakefold
