#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/copy.h"

namespace lakefold::postgres {

// A logical replication slot: the server keeps its log from the slot's position on. Each operation has a
// session of its own, so none depends on one that has outlived a long commit or a restart of the server.
class Slot {
 public:
  Slot(Address address, std::string name) : address_(std::move(address)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  bool Exists(Connection& session) const { return Look(session).has_value(); }
  // Returns the place from which the slot has the log, or nothing if it is missing, unfinished or lost.
  std::optional<Lsn> Released(Connection& session) const;

  // Makes this slot as a copy of `other`. Returns false if the server cannot, as when it has no free slot.
  bool CopyFrom(Connection& session, const Slot& other) const;
  // Does nothing if there is no such slot.
  void Drop() const;

  // Returns a snapshot from which the slot's log goes on. It makes the slot if need be, but never replaces
  // one that works: other streams may depend on that, and so does this one if its full refresh fails.
  ExportedSnapshot TakeSnapshot() const;
  // Throws kDataLoss unless the slot still has all that follows `lsn`. Returns the slot's own position.
  Lsn CheckKeeps(Connection& session, Lsn lsn) const;
  // Returns a session that has the slot to itself and receives the transactions that committed from `lsn` on.
  Connection StartReading(Lsn lsn, const std::set<std::string>& publications) const;
  // The server lets one session at a time use a slot, so a thread holds this lock while it uses the slot.
  [[nodiscard]] std::unique_lock<std::mutex> TakeTurn() const;

  // Lets the server drop the log before `lsn`. The caller holds the turn.
  void Release(Lsn lsn) const;

 private:
  struct State {
    bool is_lost;
    std::optional<Lsn> confirmed;  // Nothing while the slot is being made.
    std::string lost_by;           // The server's word for why, from version 17 on.
    bool may_become_failover;      // Whether standbys could keep a copy of it, but have not been asked to.
  };

  std::optional<State> Look(Connection& session) const;

  Address address_;
  std::string name_;
};

// Returns a snapshot with its place in the log, by way of a slot that lasts only as long as the snapshot.
ExportedSnapshot TakePassingSnapshot(const Address& address);

// This SQL expression gives the server's clock in microseconds since 1970.
inline constexpr std::string_view kServerTimeUs = "(extract(epoch FROM clock_timestamp()) * 1e6)::bigint";

}  // namespace lakefold::postgres
