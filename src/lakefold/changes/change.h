#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lakefold/changes/event_decoder.h"
#include "lakefold/changes/feed_options.h"
#include "lakefold/changes/order/feed_order.h"
#include "lakefold/sql/values/value.h"

// A Change is one event of any format, before its values are converted. It points into the parsed message.
namespace lakefold {

struct Change {
  enum class Kind { kInsert, kUpdate, kDelete, kTruncate };

  // Whether a member of an image is a column, and not something that was added beside them.
  bool IsColumn(std::string_view name) const { return !flattened || !name.starts_with("__"); }
  // Whether the options or the event itself say that a column is part of the key.
  bool IsKey(std::string_view column, const FeedOptions& options) const;
  // Whether both images have a column of the key, with different values.
  bool ChangesKey(const FeedOptions& options) const;
  bool is_postgres() const { return point.connector == Connector::kPostgres; }

  Kind kind = Kind::kUpdate;
  const JsonNode* before = nullptr;
  const JsonNode* after = nullptr;
  std::shared_ptr<const WireType> row_type;  // This is null if the event has no schema.
  const JsonNode* primary_keys = nullptr;    // The array of the key's names, if the event has one.

  std::string_view database;
  std::string_view schema;
  std::string_view table;
  LogPoint point;
  SnapshotMarker marker = SnapshotMarker::kNone;
  std::optional<FinalPlace> place;  // A tombstone has this in place of `point`.

  bool flattened = false;
  bool tombstones_delete = false;      // Whether tombstones are the only deletes among such events.
  bool numbers_halves = false;         // Whether the two halves of a change of key differ in `serial`.
  bool may_lack_cells = false;         // Whether a cell that `after` leaves out is unchanged.
  bool has_null_for_unlogged = false;  // Whether `before` has NULL, or padding, for what was not logged.
  bool is_key_only = false;            // Whether `before` is the key of a message.
  bool keeps_old_key = false;  // Whether another row has taken the key that this one leaves (key_shifts.h).
};

// ReadDebezium() returns nothing for an event that changes no row, such as a heartbeat. Both readers throw
// errors that name no place.
std::optional<Change> ReadDebezium(const JsonNode& event, const RawEvent& message,
                                   const FeedOptions& options);
Change ReadGoldenGate(const JsonNode& event, const RawEvent& message, const GoldenGateNames& names);

// Returns a digest of an image or a key, or 0 for none.
uint64_t DigestOfImage(const JsonNode* image);
bool IsSameValue(const JsonNode& a, const JsonNode& b);

// Gives Debezium's `source`, or the fields that flattening has taken from it.
struct DebeziumSource {
  const JsonNode* Find(std::string_view name) const;
  std::string_view TextOf(std::string_view name) const;
  // Whether the field is there, even if it is null.
  bool Has(std::string_view name) const;

  const JsonNode& fields;
  bool flattened = false;
};

// Sets the point, and whatever else depends on the connector. Returns false if the fields tell none.
bool ReadDebeziumPosition(const DebeziumSource& source, bool is_read, Change& change);

// Reads a number in `base` that has up to 37 decimal digits, and skips any of `separators`. For other text it
// throws an error that names `field`.
sql::Int128 PositionNumber(std::string_view field, std::string_view text, int base = 10,
                           std::string_view separators = {});

}  // namespace lakefold
