#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/changes/change.h"

// Debezium follows each delete with a tombstone, a message with the same key and no value. Compaction keeps
// only a key's last message, so a late reader gets the tombstone alone. Such an *orphan* is the delete. It
// has no position, and so comes directly after the event before it in its partition.
namespace lakefold {

// The last event of a partition that had been read at some time.
struct PartitionTail {
  int64_t offset = -1;  // It is -1 if there was none.
  LogPoint point;
  std::string table;         // As `_table` gives it.
  uint64_t deleted_key = 0;  // The digest of the message's key, if it was a delete.
  bool is_mixed = false;     // Whether the partition has events of several tables.
};

struct Orphan {
  int64_t offset = 0;
  int64_t time_us = 0;
  std::optional<LogPoint> neighbour;  // The event before it or, if there is none, the one after it.
  bool precedes_neighbour = false;
};

struct PartitionHistory {
  // A survey reads ahead of what is committed, so a stream may resume from the tail that the survey started
  // with.
  PartitionTail start;
  PartitionTail end;
  std::shared_ptr<const std::vector<Orphan>>
      orphans;  // Those of the latest survey, in order. They are not stored.
};

struct Tombstones {
  // Returns the delete that a tombstone stands for, without its key, or nothing if its delete has been read.
  std::optional<Change> DeleteOf(const RawEvent& tombstone, const FeedOrder& order) const;

  std::map<std::string, PartitionHistory> partitions;
};

// Finds the orphans among the messages of one partition.
class TombstoneSurvey {
 public:
  explicit TombstoneSurvey(const Tombstones& known) : known_(known) {}

  // Call one of these two for each message in turn. `table` is null if the event's table is not taken.
  void NoteChange(const RawEvent& message, const Change& change, const std::string* table);
  // `is_own` says whether its key names a table that is taken, if it names one. `takes_any_table` holds if
  // none is chosen.
  void NoteTombstone(const RawEvent& message, std::optional<bool> is_own, bool takes_any_table);

  // Whether a tombstone does not follow its delete. It may be asked before NoteTombstone().
  bool MayBeOrphan(const RawEvent& tombstone) const;
  // Says that messages of other tables have been taken out beforehand.
  void NoteOtherTables() { has_other_tables_ = true; }

  void AddTo(Tombstones& tombstones);

 private:
  // Returns whether the message is the first of this survey.
  bool Start(const RawEvent& message);

  const Tombstones& known_;
  std::string partition_;
  PartitionHistory history_;
  std::vector<Orphan> orphans_;
  bool has_other_tables_ = false;
};

void to_json(nlohmann::json& json, const Tombstones& tombstones);
void from_json(const nlohmann::json& json, Tombstones& tombstones);

}  // namespace lakefold
