#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "lakefold/catalog/slot_note.h"
#include "lakefold/connect/slot_member.h"
#include "lakefold/mirror/idle_positions.h"

namespace lakefold {

// The members of a warehouse's replication slots. Each has a small note in `.slots/<slot>/`, which names its
// stream. How far that stream has got is always read from its table, so a note need not change with each
// commit. Safe to use from several threads.
class SlotLedger {
 public:
  // Both arguments must outlive the ledger, and the ledger its members.
  SlotLedger(const Workspace& workspace, IdlePositions& idle) : workspace_(workspace), idle_(idle) {}

  // `label` is what the user calls the table. If it `takes_over`, the stream may use any slot.
  std::shared_ptr<SlotMember> MemberFor(StreamIdentity stream, std::string fellowship, std::string label,
                                        bool takes_over);

  // Tells the ledger what a mirror's tables have committed on `slot`, which spares it reading their logs.
  void NoteCommitted(const std::string& slot, const std::map<TableName, const Position*>& by_table);

 private:
  class Member;

  // A note, and what its table said when it was last read.
  struct Entry {
    FileInfo file;
    std::optional<SlotNote> note;      // There is none if the file is damaged.
    std::optional<Position> position;  // There is none unless the stream stands on this slot.
    std::optional<Position>
        committed;            // The table itself has this, which in a mirror may lie before `position`.
    bool is_unknown = false;  // Whether the note or the table could not be read.
  };

  // The caller of these two holds the mutex.
  std::map<std::string, Entry>& EntriesOf(const std::string& slot);
  void ReadPosition(const std::string& slot, Entry& entry) const;

  const Workspace& workspace_;
  IdlePositions& idle_;
  std::mutex mutex_;
  std::map<std::string, std::map<std::string, Entry>> entries_;  // By slot, and then by the path of the note.
};

}  // namespace lakefold
