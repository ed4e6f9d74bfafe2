#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "lakefold/source/kafka/client.h"

namespace lakefold::source::kafka {

// Debezium sends a change of key as a delete and an insert, as a rule to two partitions. The insert may need
// cells of the deleted row, so no batch may end between the two.
class KeyChanges {
 public:
  // For every unread message, from any thread.
  void Note(const Partition& partition, const Message& message);

  // Shortens `unread` to leave out each half whose partner may still come, and all that would go with it.
  // Returns a warning for the first.
  std::vector<std::string> HoldBack(Ranges& unread) const;
  // Lengthens the next batch until it has both halves or neither.
  void Complete(Ranges& batch);

 private:
  struct Half {
    Partition partition;
    int64_t offset;
  };

  // Delivery is at least once, so a half may be there several times.
  struct Pair {
    std::vector<Half> halves;
    bool has_delete = false;
    bool has_insert = false;
    int64_t time_ms = 0;
  };

  bool Waits(const Pair& pair) const;

  std::mutex mutex_;
  std::map<std::string, Pair> pairs_;         // By topic and the event's place in the database's log.
  std::map<std::string, int64_t> newest_ms_;  // By topic.
};

}  // namespace lakefold::source::kafka
