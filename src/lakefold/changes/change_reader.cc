#include "lakefold/changes/change_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lakefold/base/digest.h"
#include "lakefold/base/text.h"
#include "lakefold/changes/key_halves.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/tally.h"
#include "lakefold/formats/text_input.h"

namespace lakefold {
namespace {

// A choice is one value of the option `table`. It may leave out the database and the schema.
bool IsChoiceOf(std::string_view choice, std::string_view table) {
  if (choice.size() > table.size()) return false;
  const size_t start = table.size() - choice.size();
  return EqualsIgnoreCase(table.substr(start), choice) && (start == 0 || table[start - 1] == '.');
}

// A topic's name has no database before a schema, so only the last two parts of a choice can be found in it.
std::string_view LastParts(std::string_view choice) {
  const size_t last = choice.rfind('.');
  return last == std::string_view::npos || last == 0 ? choice
                                                     : choice.substr(choice.rfind('.', last - 1) + 1);
}

bool IsImage(const JsonNode* image) { return image != nullptr && image->kind == JsonNode::Kind::kObject; }

}  // namespace

bool IsChosenTable(const std::vector<std::string>& choices, std::string_view table) {
  return choices.empty() ||
         std::ranges::any_of(choices, [&](const std::string& choice) { return IsChoiceOf(choice, table); });
}

ChangeReader::ChangeReader(RawEvents messages, const FeedOptions& options, const FeedState& state,
                           TombstoneSurvey* tombstones)
    : messages_(std::move(messages)),
      options_(options),
      state_(state),
      tombstones_(options.is_debezium() ? tombstones : nullptr),
      takes_namesakes_(options.takes_namesakes()),
      shifts_(options, state.shifts),
      values_(options.registry.get()),
      keys_(options.registry.get()) {
  for (const std::string& table : messages_.other_tables) other_tables_.try_emplace(table);
  if (tombstones_ != nullptr && messages_.has_other_tables) tombstones_->NoteOtherTables();
}

bool ChangeReader::Read(const std::function<void(const Change&, const RawEvent&)>& take) {
  while (const RawEvent* message = messages_.next()) {
    try {
      std::optional<Change> change = ChosenChangeOf(*message);
      if (!change) continue;
      shifts_.Follow(*change, *message);
      if (const auto half = messages_.note_half ? KeyHalfOf(*change, *message, options_) : std::nullopt)
        messages_.note_half(*half);
      take(*change, *message);
      return true;
    } catch (const Error& error) {
      throw error.While(messages_.place());
    }
  }
  return false;
}

std::optional<Change> ChangeReader::ChosenChangeOf(const RawEvent& message) try {
  if (message.problem != nullptr) throw Error(*message.problem);
  const JsonNode* event = message.payload != nullptr || message.change != nullptr
                              ? message.payload
                              : values_.Parse(message.value);
  std::optional<Change> change = message.change != nullptr ? *message.change
                                 : event != nullptr        ? ChangeOf(*event, message)
                                                           : ChangeOfTombstone(message);
  if (!change) return std::nullopt;
  if (!change->place) {
    const bool is_chosen = IsChosen(*change, message);
    if (is_chosen) change->table = shown_table_ = takes_namesakes_ ? std::string_view(table_) : change->table;
    if (tombstones_ != nullptr && message.offset)
      tombstones_->NoteChange(message, *change, is_chosen ? &shown_table_ : nullptr);
    if (!is_chosen) return std::nullopt;
  }
  CheckImages(*change, message);
  return change;
} catch (const Error& error) {
  if (error.code() != kMalformedRecord) throw;
  if (!options_.passes_malformed)
    throw error.Note("mode => 'PERMISSIVE' leaves such records out, and names them");
  // Working out a place may read the file, so only the first few get one.
  const bool has_room = malformed_.count == std::ssize(malformed_.places);
  malformed_.Add(
      {1, has_room ? std::vector{error.While(messages_.place()).message()} : std::vector<std::string>()});
  return std::nullopt;
}

// A tombstone goes where its delete has gone.
const std::string* ChangeReader::TableOf(const RawEvent& message) {
  const uint64_t deleted_key = std::exchange(deleted_key_, 0);
  try {
    const JsonNode* event = values_.Parse(message.value);
    if (event == nullptr && deleted_key == DigestNumber(message.key)) return &table_;
    table_.clear();
    if (event == nullptr) return &table_;
    const std::optional<Change> change = ChangeOf(*event, message);
    if (change && !change->table.empty()) NameTable(*change);
    if (change && change->kind == Change::Kind::kDelete && message.offset)
      deleted_key_ = DigestNumber(message.key);
    return change ? &table_ : nullptr;
  } catch (const Error& error) {
    if (error.code() == kIoError || error.code() == avro::kRegistryError) throw;
    return &table_.erase();  // Each decoder meets the fault itself, and names its place.
  }
}

std::optional<Change> ChangeReader::ChangeOf(const JsonNode& event, const RawEvent& message) const {
  if (options_.golden_gate) return ReadGoldenGate(event, message, *options_.golden_gate);
  auto change = ReadDebezium(event, message, options_);
  if (change) change->row_type = message.payload != nullptr ? message.row_type : values_.row_type();
  return change;
}

// Debezium's router names the table in a key's last field, as in `prefix.public.orders`.
std::optional<Change> ChangeReader::OrphanOf(const RawEvent& tombstone) {
  if (tombstones_ == nullptr) return state_.tombstones.DeleteOf(tombstone, state_.order);
  std::optional<bool> is_own;
  if (!options_.tables.empty() && tombstones_->MayBeOrphan(tombstone)) {
    const JsonNode* const key = keys_.Parse(tombstone.key);
    const std::string_view named = key != nullptr ? key->TextOf("__dbz__physicalTableIdentifier") : "";
    const auto is_named = [&](std::string_view name) {
      return std::ranges::any_of(
          options_.tables, [&](const std::string& choice) { return IsChoiceOf(LastParts(choice), name); });
    };
    if (!named.empty() || is_named(tombstone.topic))
      is_own = is_named(named.empty() ? tombstone.topic : named);
  }
  tombstones_->NoteTombstone(tombstone, is_own, options_.tables.empty());
  return std::nullopt;
}

std::optional<Change> ChangeReader::ChangeOfTombstone(const RawEvent& message) {
  if (options_.lists_tables) return std::nullopt;
  if (!state_.tombstones_delete) return message.offset ? OrphanOf(message) : std::nullopt;
  if (message.offset)
    return Change{.kind = Change::Kind::kDelete, .table = message.topic, .point = {{*message.offset}}};
  throw Error(kMalformedRecord, "among flattened events a null is a delete, but it names no row")
      .Help("set Debezium's delete.tombstone.handling.mode to rewrite");
}

void ChangeReader::CheckImages(Change& change, const RawEvent& message) {
  if (!IsImage(change.before)) change.before = nullptr;
  if (change.kind == Change::Kind::kTruncate) {
    change.before = change.after = nullptr;
  } else if (change.kind != Change::Kind::kDelete) {
    if (!IsImage(change.after)) throw Error(kMalformedRecord, "the event has no row in `after`");
  } else {
    change.after = nullptr;
    if (change.before != nullptr && change.before->size > 1) return;
    change.before = options_.is_debezium() ? keys_.Parse(message.key) : nullptr;
    change.is_key_only = true;
    change.row_type = keys_.row_type();
    if (change.before != nullptr) return;
    const Error error(kMalformedRecord, "the delete has no row in `before`, so it names no key");
    throw change.is_postgres() ? error.Help("give the source table a primary key, or REPLICA IDENTITY FULL")
                               : error;
  }
}

void ChangeReader::NameTable(const Change& change) {
  table_.clear();
  for (const std::string_view part : {change.database, change.schema}) {
    if (!part.empty()) table_.append(part).push_back('.');
  }
  table_ += change.table;
}

// GoldenGate lists the key's columns, and Debezium has them in the key of each message.
std::vector<std::string> ChangeReader::KeyColumnsOf(const Change& change, const RawEvent& message) {
  std::vector<std::string> names;
  const JsonNode* const key = options_.is_debezium() ? keys_.Parse(message.key) : change.primary_keys;
  if (key == nullptr) return names;
  for (const JsonNode& part : *key) {
    if (!part.key.starts_with("__dbz__")) names.emplace_back(options_.is_debezium() ? part.key : part.text);
  }
  return names;
}

bool ChangeReader::IsChosen(const Change& change, const RawEvent& message) {
  NameTable(change);
  if (taken_tables_.contains(table_)) return true;
  if (options_.lists_tables || !IsChosenTable(options_.tables, table_)) {
    if (change.table.empty() && !options_.lists_tables)
      throw Error(kMalformedRecord, "the option table is given, but the event names none");
    std::vector<std::string>& keys = other_tables_[table_];
    if (keys.empty() && options_.lists_tables) keys = KeyColumnsOf(change, message);
    return false;
  }
  RefuseMixedTables(table_, state_.tables, options_);
  RefuseMixedTables(table_, taken_tables_, options_);
  taken_tables_.insert(table_);
  return true;
}

void RefuseMixedTables(const std::string& table, const std::set<std::string>& others,
                       const FeedOptions& options) {
  for (const std::string& other : others) {
    const auto is_of_both = [&](const std::string& choice) {
      return IsChoiceOf(choice, table) && IsChoiceOf(choice, other);
    };
    if (other == table || (!options.tables.empty() && std::ranges::none_of(options.tables, is_of_both)))
      continue;
    throw Error(kMixedTables, fmt::format("the feed has changes of both {} and {}", other, table))
        .Help(
            fmt::format("pick one, as in table => '{0}', or say that they are one table: table => '{0}, {1}'",
                        other, table));
  }
}

}  // namespace lakefold
