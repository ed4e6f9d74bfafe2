#pragma once

#include <cstdint>
#include <string_view>

#include "lakefold/connect/postgres/connection.h"

// A stream may read a primary or a standby, and after a failover the server that has taken over.
namespace lakefold::postgres {

// This SQL expression gives the place up to which the server can decode its log.
inline constexpr std::string_view kEndOfLog =
    "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END";

// From this version on, a standby can keep copies of the primary's slots.
inline constexpr int kVersionWithFailoverSlots = 170000;

bool IsStandby(Connection& session);

// Throws kNotReplicable if the server is a standby that cannot decode its log, or could lose its slot at any
// time.
void CheckStandbySettings(Connection& session);

// A log that is flushed up to the end of a page may end within a record, which the server cannot decode
// before the next commit. If `end` is such a place, this commits a transaction that changes nothing.
void FlushLastRecord(Connection& session, Lsn end);
inline bool MayEndWithinRecord(Lsn end) { return end % 8192 == 0; }

// Returns the number of the server's timeline, which grows with each promotion.
int64_t TimelineOf(Connection& session, const Address& address);

// Throws kSourceReplaced unless the server, now on the timeline `present`, has all of the log that a stream
// has read up to `lsn` on the timeline `earlier`.
void CheckDescends(const Address& address, int64_t present, int64_t earlier, Lsn lsn);

}  // namespace lakefold::postgres
