#include "lakefold/connect/postgres/server_role.h"

#include <fmt/core.h>

#include <optional>
#include <sstream>

#include "lakefold/connect/errors.h"

namespace lakefold::postgres {
namespace {

constexpr int kVersionThatDecodesOnStandby = 160000;

// Each line of a timeline's history names an ancestor, and the place at which the next timeline left it.
std::optional<Lsn> EndOfAncestor(const Address& address, int64_t present, int64_t ancestor) {
  if (present <= ancestor) return std::nullopt;
  std::istringstream history(Connection(address, Connection::Kind::kReplication)
                                 .QueryRow(fmt::format("TIMELINE_HISTORY {}", present))
                                 .at(1));
  for (std::string line; std::getline(history, line);) {
    std::istringstream words(line);
    int64_t timeline = 0;
    std::string end;
    if (words >> timeline >> end && timeline == ancestor) return ParseLsn(end);
  }
  return std::nullopt;
}

}  // namespace

bool IsStandby(Connection& session) { return session.QueryRow("SELECT pg_is_in_recovery()").front() == "t"; }

void CheckStandbySettings(Connection& session) {
  if (session.server_version() < kVersionThatDecodesOnStandby) {
    throw Error(kNotReplicable,
                "the server is a standby, and before version 16 only a primary can decode its log")
        .Help("connect to the primary; with several hosts, add target_session_attrs=primary");
  }
  if (session.QueryRow("SHOW hot_standby_feedback").front() == "on") return;
  throw Error(
      kNotReplicable,
      "the server is a standby without hot_standby_feedback, so the primary's vacuum would break its slots")
      .Help("run on the standby: ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf()");
}

void FlushLastRecord(Connection& session, Lsn end) {
  if (MayEndWithinRecord(end)) session.Query("SELECT txid_current()");
}

// The name of a file of the log starts with its timeline. A standby does not tell that name.
int64_t TimelineOf(Connection& session, const Address& address) {
  const std::string file = session
                               .QueryRow(
                                   "SELECT CASE WHEN NOT pg_is_in_recovery() THEN "
                                   "left(pg_walfile_name(pg_current_wal_flush_lsn()), 8) END")
                               .front();
  if (!file.empty()) return std::stoll(file, nullptr, 16);
  return std::stoll(Connection(address, Connection::Kind::kReplication).QueryRow("IDENTIFY_SYSTEM").at(1));
}

void CheckDescends(const Address& address, int64_t present, int64_t earlier, Lsn lsn) {
  if (earlier == 0 || present == earlier || EndOfAncestor(address, present, earlier) >= lsn) return;
  throw Error(
      kSourceReplaced,
      fmt::format("the server has left timeline {} before LSN {}, up to which this flow has read it, so the "
                  "target may have changes that the database has lost",
                  earlier, FormatLsn(lsn)))
      .Note("synchronized_standby_slots on the primary keeps a reader from getting ahead of a standby");
}

}  // namespace lakefold::postgres
