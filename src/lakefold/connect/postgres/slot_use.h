#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lakefold/connect/postgres/log_session.h"
#include "lakefold/connect/postgres/offset.h"
#include "lakefold/connect/slot_member.h"

namespace lakefold::postgres {

// Returns the name of the slot that streams of one SlotMember::Fellowship() share in this table's database.
std::string SharedSlotName(const std::string& table_id, const std::string& fellowship);

// Whether lakefold gave this name: to a shared slot, to a publication, or in format 1 to one stream's slot.
bool IsNamedByLakefold(const std::string& name);

// Whether the slot of `offset` was made in format 1 for the stream that `stream` describes.
bool IsSlotOfStream(const Offset& offset, const std::string& stream);

// Manages one committing stream's use of its replication slot, which it shares with the slot's other members.
class SlotUse {
 public:
  // Unless the stream `releases` the log as it commits, its mirror calls Release() once for all streams.
  SlotUse(Address address, const std::string& name, std::shared_ptr<SlotMember> member, bool releases)
      : address_(std::move(address)),
        slot_(address_, name),
        member_(std::move(member)),
        releases_(releases) {}

  // Call this before a stream's first snapshot. It throws kNotOwned if the slot exists and may be another
  // reader's, unless the stream `had_it` before a full refresh.
  void Join(Connection& session, bool had_it);

  // Has the slot keep the log from `lsn` on for a stream that has joined. Returns false if it is too late for
  // that.
  bool JoinsAt(Connection& session, Lsn lsn);

  // Call this when a stream goes on from its committed `offset`, with the slot at `released`. It finishes
  // what a killed run left undone, and returns a warning if another member holds much of the log before its
  // `end`.
  std::optional<std::string> Resume(const Offset& offset, Lsn released, Lsn end);

  // Moves a stream from its own slot of format 1 to the shared slot, if that has all the log after `offset`.
  // The old slot is dropped once the changed `offset` has been committed.
  void MoveToSharedSlot(Connection& session, Offset& offset, std::vector<std::string>& warnings);

  // Returns the tables of the members that stand at or before `lsn`. Their publications existed at that
  // place, so a session that starts there may name them.
  PublishedTables Fellows(Lsn lsn) const;

  // Lets the server drop the log that no member needs, now that `offset` is durable. Returns the earliest
  // need that any member still has. If there is none, a slot that lakefold named is dropped.
  std::optional<SlotMember::Need> NoteCommitted(const Offset& offset);
  std::optional<SlotMember::Need> Release();
  // Learns how far the slot has been released, which Join() and Resume() otherwise do.
  void LookAtSlot(Connection& session);

 private:
  const Address address_;
  Slot slot_;
  const std::shared_ptr<SlotMember> member_;
  const bool releases_;
  Lsn released_ = 0;
};

}  // namespace lakefold::postgres
