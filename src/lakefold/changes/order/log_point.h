#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>

#include "lakefold/sql/values/value.h"

namespace lakefold {

// These three numbers sort in the order of a database's log.
struct LogPosition {
  sql::Int128 major = 0;
  sql::Int128 minor = 0;
  sql::Int128 serial = 0;

  auto operator<=>(const LogPosition&) const = default;
};

// The numbers of both enums are stored in streams' positions, so they must not change.
enum class Connector : uint8_t {
  kOther = 0,
  kPostgres = 1,
  kMySql = 2,
  kMariaDb = 3,
  kSqlServer = 4,
  kOracle = 5,
  kGoldenGate = 6
};

enum class PointRole : uint8_t {
  kChange = 0,
  kSnapshotRow = 1,     // All rows of a snapshot have one position.
  kIncrementalRow = 2,  // Its time is the connector's.
  kUnplaced = 3,        // A row of an incremental snapshot that has no position.
};

// Holds what an event says of its own place in the log. Its final position also depends on other events.
struct LogPoint {
  LogPosition position;
  Connector connector = Connector::kOther;
  PointRole role = PointRole::kChange;
  int64_t time_us = 0;       // The database's time of the change, or 0.
  int64_t emitted_us = 0;    // When the connector emitted the event, by its own clock, or 0.
  int64_t server = 0;        // The id of the server at which the transaction began, or 0.
  uint64_t gtid_source = 0;  // A digest of MySQL's UUID or of MariaDB's domain, or 0.
  int64_t gtid_number = 0;
  bool may_lag = false;  // Whether the position may lie before those of transactions that committed earlier.
  bool is_ordered_by_row = false;  // Whether the position's `serial` is MySQL's `row`.
};

void to_json(nlohmann::json& json, const LogPosition& position);
void from_json(const nlohmann::json& json, LogPosition& position);
void to_json(nlohmann::json& json, const LogPoint& point);
void from_json(const nlohmann::json& json, LogPoint& point);

}  // namespace lakefold
