#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/text.h"
#include "lakefold/changes/change.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/tally.h"
#include "lakefold/sql/values/strings.h"

// Turns each connector's position into three numbers that sort in the order of its log. A snapshot's rows
// come before any event at their place in the log.
namespace lakefold {
namespace {

using sql::Int128;

std::optional<Int128> SourceNumber(const DebeziumSource& source, std::string_view field, int base = 10) {
  std::string_view text = source.TextOf(field);
  if (text.empty() || text == "NULL") return std::nullopt;
  if (base == 16) sql::Consume(text = Trim(text), "0x");
  return PositionNumber(field, text, base, base == 16 ? ":." : "");
}

// An LSN is unsigned, and Java writes the upper half of them as negative numbers.
Int128 LsnOf(std::string_view field, std::string_view text) {
  const Int128 number = PositionNumber(field, text, 10, "[]\", -");
  return text.find('-') == std::string_view::npos ? number : (Int128{1} << 64) - number;
}

// `sequence` is as in `["24023128","24023184"]`: the latest commit before the event, and the event itself.
std::pair<std::optional<Int128>, std::optional<Int128>> ReadLsnPair(const DebeziumSource& source) {
  const std::string_view text = source.TextOf("sequence");
  const size_t comma = std::min(text.find(','), text.size());
  const auto read = [](std::string_view side) -> std::optional<Int128> {
    if (side.empty() || side.find("null") != std::string_view::npos) return std::nullopt;
    return LsnOf("sequence", side);
  };
  return {read(text.substr(0, comma)), read(text.substr(comma))};
}

// An LSN alone does not say when its transaction committed.
std::optional<LogPosition> PostgresPosition(const DebeziumSource& source, LogPoint& point) {
  const auto [commit, own] = ReadLsnPair(source);
  const std::string_view plain = source.TextOf("lsn");
  const auto lsn = own || plain.empty() ? own : LsnOf("lsn", plain);
  if (!lsn && !commit) return std::nullopt;
  const Int128 minor = lsn.value_or(commit.value_or(0));
  if (point.role == PointRole::kSnapshotRow) return LogPosition{minor};
  point.may_lag = !commit;
  return LogPosition{commit.value_or(minor), minor};
}

// A GTID is `uuid:n` or `uuid:tag:n` in MySQL, and `domain-server-n` in MariaDB. A snapshot may give a whole
// set.
void ReadGtid(std::string_view gtid, LogPoint& point) {
  const bool is_mariadb = gtid.find(':') == std::string_view::npos;
  const size_t last = gtid.rfind(is_mariadb ? '-' : ':');
  const std::optional<int64_t> number =
      last == std::string_view::npos ? std::nullopt : ParseInteger(gtid.substr(last + 1));
  if (!number || gtid.find(',') != std::string_view::npos) return;
  point.gtid_source = DigestNumber(gtid.substr(0, is_mariadb ? gtid.find('-') : last));
  point.gtid_number = *number;
  if (is_mariadb) point.connector = Connector::kMariaDb;
}

// Since MariaDB 11.4 a transaction has one `pos`, and `row` starts again with each statement.
std::optional<LogPosition> BinlogPosition(const DebeziumSource& source, LogPoint& point) {
  const auto pos = SourceNumber(source, "pos");
  if (!pos || source.Find("file") == nullptr) return std::nullopt;
  const std::string_view file = source.TextOf("file");
  LogPosition position{file.empty() ? 0 : PositionNumber("file", file.substr(file.rfind('.') + 1)), *pos, -1};
  if (point.role == PointRole::kSnapshotRow) return position;
  point.server = ParseInteger(source.TextOf("server_id")).value_or(0);
  ReadGtid(source.TextOf("gtid"), point);
  point.is_ordered_by_row = point.connector == Connector::kMySql;
  position.serial = point.is_ordered_by_row ? SourceNumber(source, "row").value_or(0) : kSerialByDelivery;
  return position;
}

// `change_lsn` is no order, even within a commit. The commit's own LSN takes its place, and is above any of
// those.
std::optional<LogPosition> SqlServerPosition(const DebeziumSource& source, const LogPoint& point) {
  const auto commit = SourceNumber(source, "commit_lsn", 16);
  if (!commit) return std::nullopt;
  return LogPosition{*commit, point.role == PointRole::kSnapshotRow ? 0 : *commit};
}

// XStream's position is too long for one number. It starts with the commit's SCN, of 8 bytes or, in its older
// form, 6.
LogPosition XStreamPosition(std::string_view hex) {
  constexpr size_t kOlderFormDigits = 58;
  const size_t part_digits = hex.size() == kOlderFormDigits ? 23 : 25;
  const auto take_last = [&](size_t count) -> Int128 {
    const std::string_view part = hex.substr(hex.size() - std::min(count, hex.size()));
    hex.remove_suffix(part.size());
    return part.empty() ? 0 : PositionNumber("lcr_position", part, 16);
  };
  const Int128 serial = take_last(part_digits);
  const Int128 minor = take_last(part_digits);
  return {take_last(hex.size()), minor, serial};
}

// Without `txSeq`, the events at one SCN share a `serial`. Earlier releases stored redo addresses there, and
// all of those are lower.
std::optional<LogPosition> OraclePosition(const DebeziumSource& source, const LogPoint& point) {
  constexpr Int128 kAboveRedoAddresses = Int128{2'000'000'000'000'000'000} * 1'000'000'000'000'000'000;
  const auto scn = SourceNumber(source, "scn");
  const auto commit = SourceNumber(source, "commit_scn");
  if (point.role == PointRole::kSnapshotRow && (scn || commit))
    return LogPosition{commit.value_or(scn.value_or(0)), -1};
  if (const std::string_view lcr = source.TextOf("lcr_position"); !lcr.empty()) return XStreamPosition(lcr);
  if (!scn && !commit) return std::nullopt;
  const Int128 major = commit.value_or(scn.value_or(0));
  const auto in_transaction = SourceNumber(source, "txSeq");
  return in_transaction ? LogPosition{major, *in_transaction}
                        : LogPosition{major, scn.value_or(0), kAboveRedoAddresses};
}

Connector ConnectorOf(const DebeziumSource& source) {
  const std::string_view name = source.TextOf("connector");
  if (name == "postgresql") return Connector::kPostgres;
  if (name == "mariadb") return Connector::kMariaDb;
  if (name == "mysql" || (name.empty() && source.Has("pos"))) return Connector::kMySql;
  if (name == "sqlserver" || (name.empty() && source.Has("commit_lsn"))) return Connector::kSqlServer;
  if (name == "oracle" ||
      (name.empty() && (source.Has("scn") || source.Has("commit_scn") || source.Has("lcr_position"))))
    return Connector::kOracle;
  if (name.empty()) return Connector::kPostgres;
  throw Error(kUnsupported, fmt::format("Debezium's connector '{}' is not supported", Excerpt(name)))
      .Help(
          "lakefold orders the events of postgresql, mysql, mariadb, sqlserver and oracle; read others "
          "with format => 'json' and a SEQUENCE BY");
}

std::optional<LogPosition> PositionOf(const DebeziumSource& source, LogPoint& point) {
  if (point.connector == Connector::kPostgres) return PostgresPosition(source, point);
  if (point.connector == Connector::kSqlServer) return SqlServerPosition(source, point);
  return point.connector == Connector::kOracle ? OraclePosition(source, point)
                                               : BinlogPosition(source, point);
}

}  // namespace

sql::Int128 PositionNumber(std::string_view field, std::string_view text, int base,
                           std::string_view separators) {
  constexpr Int128 kLimit = Int128{1'000'000'000'000'000'000} * 1'000'000'000'000'000'000;
  Int128 number = 0;
  bool valid = false;
  for (const char byte : text) {
    const int digit = sql::DigitValue(byte);
    if (digit >= base && std::ranges::find(separators, byte) != separators.end()) continue;
    valid = digit < base && number < kLimit;
    if (!valid) break;
    number = number * base + digit;
  }
  if (valid) return number;
  throw Error(kMalformedRecord,
              fmt::format("`{}` is '{}', which is no position in a log", field, Excerpt(text)));
}

// Flattening need not keep `snapshot`. But only an incremental snapshot reads rows whose position is null.
bool ReadDebeziumPosition(const DebeziumSource& source, bool is_read, Change& change) {
  LogPoint& point = change.point;
  const std::string_view snapshot = source.TextOf("snapshot");
  point.connector = ConnectorOf(source);
  if (snapshot == "incremental") {
    point.role = PointRole::kIncrementalRow;
  } else if (is_read || (!snapshot.empty() && snapshot != "false")) {
    point.role = PointRole::kSnapshotRow;
    if (snapshot.starts_with("first")) change.marker = SnapshotMarker::kFirst;
    if (snapshot.starts_with("last")) change.marker = SnapshotMarker::kLast;
  }
  change.has_null_for_unlogged = change.is_postgres();
  if (const std::optional<LogPosition> position = PositionOf(source, point)) {
    point.position = *position;
    return true;
  }
  const bool has_null_position = source.Has("lsn") || source.Has("commit_lsn") || source.Has("scn");
  if (point.role != PointRole::kIncrementalRow && !(is_read && snapshot.empty() && has_null_position))
    return false;
  point.role = PointRole::kUnplaced;
  return true;
}

}  // namespace lakefold
