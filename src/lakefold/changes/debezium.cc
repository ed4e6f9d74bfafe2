#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/changes/change.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/tally.h"

namespace lakefold {
namespace {

// Whether the event is a heartbeat, the start or end of a transaction, or a change of a table's definition.
bool IsDebeziumNotice(const JsonNode& event) {
  const std::string_view status = event.TextOf("status");
  const bool changes_definition = event.Find("ddl") != nullptr || event.Find("tableChanges") != nullptr;
  return (event.size == 2 && event.Find("ts_ms") != nullptr) ||
         ((status == "BEGIN" || status == "END") && event.Find("id") != nullptr &&
          event.Has("event_count")) ||
         (changes_definition && event.Find("source") != nullptr);
}

Change::Kind DebeziumKind(std::string_view op) {
  if (op == "c") return Change::Kind::kInsert;
  if (op == "u" || op == "r") return Change::Kind::kUpdate;
  if (op == "d") return Change::Kind::kDelete;
  if (op == "t") return Change::Kind::kTruncate;
  throw Error(kMalformedRecord, fmt::format("the event has the unknown `op` '{}'", Excerpt(op)));
}

int64_t TimeUs(std::string_view milliseconds) {
  constexpr int64_t kLatestMs = 253'402'300'799'999;
  const int64_t time_ms = ParseInteger(milliseconds).value_or(0);
  return time_ms > 0 && time_ms <= kLatestMs ? time_ms * 1000 : 0;
}

void ReadOrigin(const DebeziumSource& source, std::string_view emitted_ms, Change& change) {
  change.database = source.TextOf("db");
  change.schema = source.TextOf("schema");
  change.table = source.TextOf("table");
  change.point.time_us = TimeUs(source.TextOf("ts_ms"));
  change.point.emitted_us = TimeUs(emitted_ms);
}

// With provide.transaction.metadata, these connectors number a transaction's events, which their logs need
// not do.
void PreferOrderInTransaction(std::string_view total_order, Change& change) {
  const Connector connector = change.point.connector;
  if (total_order.empty() || change.point.role != PointRole::kChange ||
      (connector != Connector::kMySql && connector != Connector::kMariaDb &&
       connector != Connector::kSqlServer))
    return;
  change.point.position.serial = PositionNumber("total_order", total_order);
  change.point.is_ordered_by_row = false;
  change.numbers_halves = true;
}

Change ReadEnvelope(const JsonNode& event, const JsonNode& fields) {
  const std::string_view op = event.TextOf("op");
  Change change{.kind = DebeziumKind(op), .before = event.Find("before"), .after = event.Find("after")};
  const DebeziumSource source{fields};
  ReadOrigin(source, event.TextOf("ts_ms"), change);
  if (!ReadDebeziumPosition(source, op == "r", change))
    throw Error(kMalformedRecord, "the event's `source` has no position in the log");
  if (const JsonNode* transaction = event.Find("transaction"))
    PreferOrderInTransaction(transaction->TextOf("total_order"), change);
  return change;
}

// A tombstone has no position but its offset. So where tombstones are the deletes, offsets order all events.
Change ReadFlattened(const JsonNode& row, const RawEvent& message) {
  const std::string_view op = row.TextOf("__op");
  Change change{.flattened = true, .tombstones_delete = !row.Has("__deleted")};
  if (!op.empty()) change.kind = DebeziumKind(op);
  if (row.TextOf("__deleted") == "true") change.kind = Change::Kind::kDelete;
  (change.kind == Change::Kind::kDelete ? change.before : change.after) = &row;
  const DebeziumSource source{row, true};
  ReadOrigin(source, row.TextOf("__ts_ms"), change);
  const bool by_offset = message.offset && change.tombstones_delete;
  if (by_offset || change.table.empty()) {
    change.database = change.schema = {};
    change.table = message.topic;
  }
  if (!by_offset && ReadDebeziumPosition(source, op == "r", change)) {
    PreferOrderInTransaction(row.TextOf("__transaction_total_order"), change);
    return change;
  }
  if (!message.offset) {
    throw Error(kMalformedRecord, "the flattened event has no position in the log")
        .Help(
            "have Debezium add it: set add.fields to op,table,source.ts_ms and PostgreSQL's lsn, MySQL's "
            "file,pos,row, SQL Server's commit_lsn or Oracle's commit_scn,scn");
  }
  change.point = {.position = {*message.offset}, .time_us = change.point.time_us};
  return change;
}

}  // namespace

// `__ts_ms` is the connector's time, and not the source's.
const JsonNode* DebeziumSource::Find(std::string_view name) const {
  if (!flattened) return fields.Find(name);
  const JsonNode* qualified = fields.Find(fmt::format("__source_{}", name));
  return qualified != nullptr || name == "ts_ms" ? qualified : fields.Find(fmt::format("__{}", name));
}

bool DebeziumSource::Has(std::string_view name) const {
  return flattened ? fields.Has(fmt::format("__source_{}", name)) || fields.Has(fmt::format("__{}", name))
                   : fields.Has(name);
}

std::string_view DebeziumSource::TextOf(std::string_view name) const {
  const JsonNode* field = Find(name);
  return field == nullptr ? std::string_view() : field->text;
}

std::optional<Change> ReadDebezium(const JsonNode& event, const RawEvent& message,
                                   const FeedOptions& options) {
  const JsonNode* source = event.Find("source");
  if (source != nullptr && source->kind == JsonNode::Kind::kObject && event.Find("op") != nullptr) {
    return event.TextOf("op") == "m" ? std::nullopt : std::optional(ReadEnvelope(event, *source));
  }
  if (event.Has("__op") || event.Has("__deleted")) return ReadFlattened(event, message);
  if (IsDebeziumNotice(event)) return std::nullopt;
  if (options.flattened) return ReadFlattened(event, message);
  throw Error(kMalformedRecord,
              fmt::format("the record is no change event of Debezium's, with `op` and `source`: {}",
                          Excerpt(event.ToJson())))
      .Help(
          "read the messages' values, not their keys; if they are rows from ExtractNewRecordState, give "
          "flattened => true");
}

}  // namespace lakefold
