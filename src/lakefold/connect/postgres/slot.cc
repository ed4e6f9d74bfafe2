#include "lakefold/connect/postgres/slot.h"

#include <fmt/core.h>

#include <chrono>
#include <map>
#include <thread>

#include "lakefold/connect/errors.h"
#include "lakefold/connect/postgres/server_role.h"

namespace lakefold::postgres {
namespace {

constexpr auto kTimeToFreeSlot = std::chrono::seconds(30);

// A slot stays in use for a moment after its reader has hung up or been killed.
template <typename Action>
auto OnceSlotIsFree(const Action& action) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeToFreeSlot;
  for (std::chrono::milliseconds pause(2);; pause = std::min(pause * 2, std::chrono::milliseconds(500))) {
    try {
      return action();
    } catch (const Error& error) {
      if (error.code() != kInUse) throw;
      if (std::chrono::steady_clock::now() > deadline)
        throw Error(kIoError, error.message())
            .Help("another run is reading it; two pipelines should not name the same slot");
    }
    std::this_thread::sleep_for(pause);
  }
}

// A standby can start a slot only at a certain record of the log, which an idle primary does not write.
Connection::Row CreateSlot(Connection& holder, const std::string& name, bool is_lasting) {
  constexpr int kWaitForPrimaryMs = 30'000;
  const bool is_standby = IsStandby(holder);
  const bool fails_over = is_lasting && !is_standby && holder.server_version() >= kVersionWithFailoverSlots;
  const std::string statement = fmt::format("CREATE_REPLICATION_SLOT {} LOGICAL pgoutput {}", name,
                                            fails_over ? "(SNAPSHOT 'export', FAILOVER)" : "EXPORT_SNAPSHOT");
  if (!is_standby) return holder.QueryRow(statement);
  if (std::optional<Connection::Row> made = holder.QueryRowWithin(statement, kWaitForPrimaryMs))
    return std::move(*made);
  throw Error(kNotReplicable, "the standby has waited 30 seconds to make a replication slot")
      .Note("it needs a record of the primary's running transactions, and then the end of all of those")
      .Help("run again, and meanwhile run on the primary: SELECT pg_log_standby_snapshot()");
}

// Without a name, the slot is temporary.
ExportedSnapshot SnapshotOfNewSlot(const Address& address, const std::string& name) {
  const auto holder = std::make_shared<Connection>(address, Connection::Kind::kReplication);
  Connection session(address);
  const Connection::Row made = CreateSlot(
      *holder,
      name.empty() ? holder->QueryRow("SELECT 'lakefold_copy_' || pg_backend_pid()").front() + " TEMPORARY"
                   : QuoteName(name),
      !name.empty());
  return {holder, made[2], ParseLsn(made[1]),
          std::stoll(session.QueryRow(fmt::format("SELECT {}", kServerTimeUs)).front())};
}

std::string_view DescribeLoss(std::string_view reason) {
  if (reason == "idle_timeout") return "has been idle for longer than idle_replication_slot_timeout";
  if (reason == "rows_removed") return "has lost rows of the catalog to a vacuum on the primary";
  if (reason == "wal_level_insufficient")
    return "has been lost as the primary's wal_level fell below logical";
  return "has lost its log to max_slot_wal_keep_size";
}

}  // namespace

std::optional<Slot::State> Slot::Look(Connection& session) const {
  const std::vector<Connection::Row> rows = session.Query(
      "SELECT plugin = 'pgoutput' AND database = current_database(), "
      "wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL OR to_jsonb(s) ->> "
      "'conflicting' = 'true', "
      "confirmed_flush_lsn, to_jsonb(s) ->> 'invalidation_reason', "
      "to_jsonb(s) ->> 'failover' = 'false' AND NOT pg_is_in_recovery() "
      "FROM pg_replication_slots s WHERE slot_name = " +
      QuoteText(name_));
  if (rows.empty()) return std::nullopt;
  const Connection::Row& row = rows.front();
  if (row[0] != "t") {
    throw Error(kNotReplicable, fmt::format("the slot {} is not one of pgoutput for this database", name_))
        .Help("choose another name with the option `slot`");
  }
  return State{row[1] == "t", row[2].empty() ? std::nullopt : std::optional(ParseLsn(row[2])), row[3],
               row[4] == "t"};
}

std::optional<Lsn> Slot::Released(Connection& session) const {
  const std::optional<State> state = Look(session);
  return state && !state->is_lost ? state->confirmed : std::nullopt;
}

bool Slot::CopyFrom(Connection& session, const Slot& other) const try {
  session.Query(fmt::format("SELECT pg_copy_logical_replication_slot({}, {})", QuoteText(other.name_),
                            QuoteText(name_)));
  return true;
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
  return false;
}

void Slot::Drop() const {
  Connection session(address_);
  OnceSlotIsFree([&] {
    return session.Query(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = " +
        QuoteText(name_));
  });
}

std::unique_lock<std::mutex> Slot::TakeTurn() const {
  static std::mutex all_mutex;
  static std::map<std::string, std::mutex> by_name;
  std::unique_lock all(all_mutex);
  std::mutex& own = by_name[name_];
  all.unlock();
  return std::unique_lock(own);
}

ExportedSnapshot Slot::TakeSnapshot() const {
  const std::unique_lock turn = TakeTurn();
  Connection session(address_);
  return OnceSlotIsFree([&] {
    const std::optional<State> state = Look(session);
    if (state && state->is_lost)
      session.Query(fmt::format("SELECT pg_drop_replication_slot({})", QuoteText(name_)));
    if (!state || state->is_lost) return SnapshotOfNewSlot(address_, name_);
    if (!state->confirmed) throw Error(kInUse, fmt::format("the slot {} is still being made", name_));
    return TakePassingSnapshot(address_);
  });
}

ExportedSnapshot TakePassingSnapshot(const Address& address) { return SnapshotOfNewSlot(address, ""); }

Lsn Slot::CheckKeeps(Connection& session, Lsn lsn) const {
  const std::optional<State> state = Look(session);
  if (state && !state->is_lost && state->confirmed && *state->confirmed <= lsn) return *state->confirmed;
  const std::string_view fate = !state           ? "has been dropped, or left behind by a failover"
                                : state->is_lost ? DescribeLoss(state->lost_by)
                                                 : "has been moved on by someone else, or made anew";
  throw Error(kDataLoss, fmt::format("the replication slot {} {}, so the changes after LSN {} are gone",
                                     name_, fate, FormatLsn(lsn)));
}

// The server silently starts at the slot's position if that is later, so we check it once we hold the slot.
Connection Slot::StartReading(Lsn lsn, const std::set<std::string>& publications) const {
  std::string names;
  for (const std::string& publication : publications)
    names += (names.empty() ? "" : ",") + QuoteName(publication);
  Connection session(address_);
  Connection reader(address_, Connection::Kind::kReplication);
  const std::optional<State> state = Look(session);
  OnceSlotIsFree([&] {
    if (state && !state->is_lost && state->may_become_failover)
      reader.Query(fmt::format("ALTER_REPLICATION_SLOT {} (FAILOVER)", QuoteName(name_)));
    return reader.Query(
        fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})",
                    QuoteName(name_), FormatLsn(lsn), QuoteText(names)));
  });
  CheckKeeps(session, lsn);
  return reader;
}

void Slot::Release(Lsn lsn) const {
  Connection session(address_);
  OnceSlotIsFree([&] {
    return session.Query(
        fmt::format("SELECT pg_replication_slot_advance(slot_name, '{1}') FROM pg_replication_slots "
                    "WHERE slot_name = {0} AND confirmed_flush_lsn < '{1}'",
                    QuoteText(name_), FormatLsn(lsn)));
  });
}

}  // namespace lakefold::postgres
