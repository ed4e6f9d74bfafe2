#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "lakefold/connect/postgres/slot.h"
#include "lakefold/connect/routed_messages.h"

namespace lakefold::postgres {

// Asks for the whole transactions that committed from `begin` to before `end`.
struct LogRange {
  static constexpr int64_t kUsualChanges = 5'000'000;

  Lsn begin = 0;
  Lsn end = 0;
  int64_t enough_changes =
      kUsualChanges;  // The range ends early, with the transaction in which any table has this many.
};

// The tables to read, by their object ids, each with the publications through which its streams read it.
using PublishedTables = std::map<uint32_t, std::set<std::string>>;

// Messages of pgoutput, without those that begin and end transactions. The `place` and `time` of each are
// those of its transaction's commit.
struct ReceivedLog {
  // Gives the messages that a table's decoder needs.
  RoutedMessages::Cursor MessagesOf(uint32_t oid) const { return messages.Read({std::to_string(oid)}); }

  PublishedTables tables;
  RoutedMessages messages;
  Lsn end = 0;                 // All transactions that committed before this place have been received.
  std::set<uint32_t> changed;  // The tables that any message is about.
};

// Reads the log of all `tables` in one session, which is closed before any message is decoded. If the
// connection is lost, it starts again a few times. If there is only one table, the messages about other
// relations are kept for it too, since they tell which of its partitions had changes.
ReceivedLog ReceiveLog(const Slot& slot, const PublishedTables& tables, const LogRange& range,
                       const std::shared_ptr<ShelfRoom>& room);

}  // namespace lakefold::postgres
