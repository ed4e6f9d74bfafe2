#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lakefold/changes/change.h"
#include "lakefold/changes/feed_state.h"
#include "lakefold/changes/keys_by_table.h"
#include "lakefold/changes/payload_parser.h"

namespace lakefold {

// Reads from messages the changes of the tables that the option `table` chooses.
class ChangeReader {
 public:
  // A survey gives `tombstones`, which then hears of all messages. Otherwise `state` says which tombstones
  // delete.
  ChangeReader(RawEvents messages, const FeedOptions& options, const FeedState& state,
               TombstoneSurvey* tombstones = nullptr);

  // Gives the next change to `take`, or returns false at the end. Errors from `take` get the message's place.
  bool Read(const std::function<void(const Change&, const RawEvent&)>& take);

  // Implements EventDecoder::TableFinder.
  const std::string* TableOf(const RawEvent& message);

  // These two give the qualified names of the tables whose changes were taken, and were passed over. The
  // latter have the key columns that their first event has named.
  const std::set<std::string>& taken_tables() const { return taken_tables_; }
  const KeysByTable& other_tables() const { return other_tables_; }
  const MalformedEvents& malformed() const { return malformed_; }
  const KeyShifts& shifts() const { return shifts_; }

 private:
  std::optional<Change> ChosenChangeOf(const RawEvent& message);
  std::optional<Change> ChangeOf(const JsonNode& event, const RawEvent& message) const;
  std::optional<Change> OrphanOf(const RawEvent& tombstone);
  std::optional<Change> ChangeOfTombstone(const RawEvent& message);
  void CheckImages(Change& change, const RawEvent& message);
  void NameTable(const Change& change);
  bool IsChosen(const Change& change, const RawEvent& message);
  std::vector<std::string> KeyColumnsOf(const Change& change, const RawEvent& message);

  RawEvents messages_;
  const FeedOptions& options_;
  const FeedState& state_;
  TombstoneSurvey* const tombstones_;
  const bool takes_namesakes_;
  KeyShifts shifts_;
  PayloadParser values_;
  PayloadParser keys_;
  std::string table_;
  std::string shown_table_;  // The table of the latest chosen change, as `_table` gives it.
  uint64_t deleted_key_ =
      0;  // TableOf() keeps the digest of the latest message's key here, if that was a delete.
  std::set<std::string> taken_tables_;
  KeysByTable other_tables_;
  MalformedEvents malformed_;
};

// Throws if `table` and one of `others` are different tables that the same choice, or none, would mix.
void RefuseMixedTables(const std::string& table, const std::set<std::string>& others,
                       const FeedOptions& options);

}  // namespace lakefold
