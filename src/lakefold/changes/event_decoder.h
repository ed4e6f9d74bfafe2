#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/io/context.h"
#include "lakefold/base/stream.h"
#include "lakefold/changes/keys_by_table.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/option_reader.h"

namespace lakefold {

struct Change;
struct JsonNode;
struct WireType;

// A record of a file, or a message of a topic.
struct RawEvent {
  std::string_view value;  // Empty for a tombstone.

  // These fields are set only for a message of a topic.
  std::string_view key;
  std::vector<std::string_view> header_names;
  std::string_view topic;
  int32_t partition = 0;
  std::optional<int64_t> offset;
  int64_t time_ms = 0;

  // A file that is no JSON gives one of these in place of `value`: the parsed event with the type of its
  // rows, the change itself, or why the record cannot be read.
  const JsonNode* payload = nullptr;
  std::shared_ptr<const WireType> row_type;
  const Change* change = nullptr;
  const Error* problem = nullptr;
};

struct KeyHalf;

// RawEvents gives messages in order. Only one thread may use it.
struct RawEvents {
  std::function<const RawEvent*()> next;  // Null at the end. An event is valid until the next call.
  std::function<std::string()> place;     // Says where the latest event is, as in "in/1.json, line 7".
  // If this is set, it is called when the latest event may be half of a change of key.
  std::function<void(const KeyHalf&)> note_half;
  // If the events were picked by table beforehand and no chosen table had any, this names those that did.
  std::vector<std::string> other_tables;
  bool has_other_tables = false;  // Whether such picking has left out any event.
};

// Whether the option `table`, which has these `choices`, takes the events of a table. A choice may leave out
// the database and the schema, and without any choice every table is taken.
bool IsChosenTable(const std::vector<std::string>& choices, std::string_view table);

struct FeedOptions;
struct FeedState;

// Decodes a database's change events into the columns of base/decoded_changes.h. Messages are read twice:
// Survey() learns their columns, and then Decode() makes rows. Copies are cheap and independent.
class EventDecoder {
 public:
  // With this option, no event is taken, and a survey only finds the feed's tables and their keys.
  static constexpr const char* kListingOption = "listsTables";

  static bool IsFormat(std::string_view format);

  // Takes its options from `options`: `schema`, `schemaHints`, `table`, `keys` and those of the format.
  EventDecoder(std::string_view format, OptionReader& options);

  bool declares_schema() const;

  const std::vector<std::string>& tables() const;
  const FeedOptions& options() const { return *options_; }

  // Gives the qualified name of an event's table, valid until the next call, or null if the event changes no
  // row. The name is empty if the table cannot be told, as for a tombstone or a malformed event.
  using TableFinder = std::function<const std::string*(const RawEvent&)>;
  // The result is for one thread, and may outlive this object.
  TableFinder NewTableFinder() const;
  // Decoders for which this text is the same find the same table for every event.
  std::string DescribeEventLayout() const;

  // Returns what the surveys have learnt. A stream keeps that in its position, and passes it to Resume().
  nlohmann::json state() const;
  void Resume(const nlohmann::json& state);

  // Learns from the events of `parts`, each of which is opened and read on one of the context's threads.
  void Survey(std::span<const std::function<RawEvents()>> parts, const Context& context);

  // Earlier releases stored too little to order a feed across a failover. If this holds after Resume(), have
  // Recall() learn that from events that have been read before. It passes over those that it cannot read.
  bool needs_recall() const;
  void Recall(std::span<const std::function<RawEvents()>> parts, const Context& context);

  // Counts the rows of snapshots whose end the last survey has met, and that TakeSnapshotEnds() would
  // announce.
  int64_t RowsOfJustEndedSnapshots() const;
  // Returns a row for each snapshot whose end has not been announced yet, or null if there is none. Those
  // rows must come after all that has been surveyed.
  BatchPtr TakeSnapshotEnds();

  FeedFacts Facts() const;
  // Returns the tables whose events the surveys have passed over, each with the key columns that are known of
  // it.
  const KeysByTable& other_tables() const;

  // Returns what the surveys have found that the user should hear of.
  std::vector<std::string> Warnings() const;

  // Throws kCannotInferSchema if no column is known; `origin` is the path or topic, for that error.
  SchemaPtr Schema(std::string_view origin) const;
  // Makes rows of messages, which must have been surveyed. The stream may outlive the decoder.
  Stream Decode(RawEvents messages) const;

 private:
  std::shared_ptr<const FeedOptions> options_;
  std::shared_ptr<const FeedState> state_;
};

}  // namespace lakefold
