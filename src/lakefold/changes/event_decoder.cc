#include "lakefold/changes/event_decoder.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/changes/change_reader.h"
#include "lakefold/changes/change_rows.h"
#include "lakefold/changes/survey.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/inference.h"

namespace lakefold {
namespace {

struct ChangeDecoding {
  ChangeDecoding(RawEvents messages, const SchemaPtr& schema, std::shared_ptr<const FeedOptions> feed_options,
                 std::shared_ptr<const FeedState> feed_state)
      : options(std::move(feed_options)),
        state(std::move(feed_state)),
        reader(std::move(messages), *options, *state),
        rows(schema, *options, *state) {}

  BatchPtr NextBatch() {
    const std::function add = [&](const Change& change, const RawEvent& message) {
      rows.Add(change, message);
    };
    while (!ended && !rows.full()) ended = !reader.Read(add);
    return rows.Finish();
  }

  const std::shared_ptr<const FeedOptions> options;
  const std::shared_ptr<const FeedState> state;
  ChangeReader reader;
  ChangeRows rows;
  bool ended = false;
};

std::vector<size_t> DueEnds(const FeedOptions& options, const FeedState& state) {
  const FeedOrder& order = state.order;
  return options.has_partial_snapshots ? std::vector<size_t>()
                                       : order.snapshots.DueEnds(order.epochs, order.has_unknown_past);
}

std::string OtherTablesOf(const FeedState& state) {
  std::string names;
  for (const auto& [table, keys] : state.other_tables) names += (names.empty() ? "" : ", ") + table;
  return names;
}

Error NoChangeToInferFrom(std::string_view origin, const FeedOptions& options, const FeedState& state) {
  if (state.other_tables.empty()) {
    return Error(kCannotInferSchema,
                 fmt::format("{} has no change of a row from which to infer a schema", origin))
        .Help("wait for one, or give the option schema");
  }
  return Error(kCannotInferSchema,
               fmt::format("{} has no change of the table {}", origin, fmt::join(options.tables, " or ")))
      .Help(fmt::format("it has changes of {}", OtherTablesOf(state)));
}

}  // namespace

bool EventDecoder::IsFormat(std::string_view format) {
  return EqualsIgnoreCase(format, "debezium") || EqualsIgnoreCase(format, "goldengate") ||
         EqualsIgnoreCase(format, "dms");
}

EventDecoder::EventDecoder(std::string_view format, OptionReader& options)
    : options_(std::make_shared<const FeedOptions>(format, options)),
      state_(std::make_shared<const FeedState>()) {}

bool EventDecoder::declares_schema() const { return options_->schema != nullptr; }

const std::vector<std::string>& EventDecoder::tables() const { return options_->tables; }

EventDecoder::TableFinder EventDecoder::NewTableFinder() const {
  return [options = options_, state = state_,
          reader = std::make_shared<ChangeReader>(RawEvents(), *options_, *state_)](const RawEvent& event) {
    return reader->TableOf(event);
  };
}

std::string EventDecoder::DescribeEventLayout() const {
  const std::optional<GoldenGateNames>& names = options_->golden_gate;
  if (!names)
    return (options_->flattened ? "flattened " : "enveloped ") +
           (options_->registry ? options_->registry->address() : "");
  return nlohmann::json{names->table, names->op_type, names->op_ts, names->pos, names->operations}.dump();
}

nlohmann::json EventDecoder::state() const { return state_->ToJson(); }

void EventDecoder::Resume(const nlohmann::json& state) {
  state_ = std::make_shared<const FeedState>(FeedState::FromJson(state));
}

void EventDecoder::Survey(std::span<const std::function<RawEvents()>> parts, const Context& context) {
  state_ = std::make_shared<const FeedState>(SurveyChanges(parts, *options_, *state_, context));
}

bool EventDecoder::needs_recall() const { return state_->lacks_order; }

void EventDecoder::Recall(std::span<const std::function<RawEvents()>> parts, const Context& context) {
  FeedState state = *state_;
  state.lacks_order = false;
  FeedOptions lenient = *options_;
  lenient.passes_malformed = true;
  lenient.evolution = Evolution::kNone;
  try {
    const FeedState past = SurveyChanges(parts, lenient, *state_, context);
    state.order = past.order;
    state.logged = past.logged;
    state.tombstones = past.tombstones;
  } catch (const Error& error) {
    if (error.code() == kIoError || error.code() == kInternal) throw;
  }
  for (TableSnapshot& snapshot : state.order.snapshots.list)
    snapshot.is_announced = snapshot.is_stored = snapshot.has_ended;
  state.logged.changed_in_place.clear();
  state_ = std::make_shared<const FeedState>(std::move(state));
}

int64_t EventDecoder::RowsOfJustEndedSnapshots() const {
  int64_t rows = 0;
  for (const size_t index : DueEnds(*options_, *state_)) {
    const TableSnapshot& snapshot = state_->order.snapshots.list[index];
    if (snapshot.has_just_ended) rows += snapshot.rows;
  }
  return rows;
}

// A snapshot that is passed over as partial is never announced, even if the option is taken away later.
BatchPtr EventDecoder::TakeSnapshotEnds() {
  const std::vector<size_t> due =
      state_->order.snapshots.DueEnds(state_->order.epochs, state_->order.has_unknown_past);
  if (due.empty()) return nullptr;
  FeedState state = *state_;
  ChangeRows rows(Schema("the feed"), *options_, *state_);
  for (const size_t index : due) {
    if (!options_->has_partial_snapshots) rows.AddSnapshotEnd(state.order.snapshots.list[index]);
    state.order.snapshots.list[index].is_announced = true;
  }
  BatchPtr ends = rows.Finish();
  state_ = std::make_shared<const FeedState>(std::move(state));
  return ends;
}

const KeysByTable& EventDecoder::other_tables() const { return state_->other_tables; }

FeedFacts EventDecoder::Facts() const {
  const LoggedColumns& logged = state_->logged;
  FeedFacts facts{.changed_in_place = logged.changed_in_place};
  for (const FieldPtr& column : options_->schema ? options_->schema->fields() : state_->columns->fields()) {
    const std::string name = ToLower(column->name());
    if (logged.has_deletes && !logged.logged.contains(name) && !options_->logs_whole_rows &&
        !ContainsIgnoreCase(options_->keys, name))
      facts.unlogged.insert(name);
  }
  for (const std::string& table : state_->tables)
    facts.tables.emplace_back("", options_->takes_namesakes() ? table : table.substr(table.rfind('.') + 1));
  return facts;
}

std::vector<std::string> EventDecoder::Warnings() const {
  std::vector<std::string> warnings;
  if (state_->tables.empty() && !state_->other_tables.empty()) {
    warnings.push_back(fmt::format("the feed has had no change of the table {}, but some of {}",
                                   fmt::join(options_->tables, " or "), OtherTablesOf(*state_)));
  }
  if (const MalformedEvents& malformed = state_->malformed; malformed.count > 0) {
    warnings.push_back(fmt::format("left out {} that could not be read: {}",
                                   CountOf(malformed.count, "record"), fmt::join(malformed.places, "; ")));
  }
  return warnings;
}

SchemaPtr EventDecoder::Schema(std::string_view origin) const {
  if (!options_->schema && state_->columns->num_fields() == 0)
    throw NoChangeToInferFrom(origin, *options_, *state_);
  arrow::FieldVector fields =
      options_->schema ? options_->schema->fields() : WithHints(state_->columns, options_->hints)->fields();
  std::erase_if(fields,
                [&](const FieldPtr& field) { return MatchesAny(options_->excluded_columns, field->name()); });
  for (const FieldPtr& added : DecodedColumns()) {
    if (FindField(fields, added->name())) {
      throw Error(kUnsupported,
                  fmt::format("the source table's column `{}` has a name that decoding adds", added->name()))
          .Help("give the option schema, without it");
    }
    fields.push_back(added);
  }
  return arrow::schema(fields);
}

Stream EventDecoder::Decode(RawEvents messages) const {
  const SchemaPtr schema = Schema("the feed");
  const auto decoding = std::make_shared<ChangeDecoding>(std::move(messages), schema, options_, state_);
  return {schema, [decoding] { return decoding->NextBatch(); }};
}

}  // namespace lakefold
