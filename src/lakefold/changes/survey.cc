#include "lakefold/changes/survey.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/changes/change_reader.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/inference.h"
#include "lakefold/formats/json/json_shape.h"

namespace lakefold {
namespace {

// Only a row that is sent again needs what an earlier survey has found for a row without a position.
constexpr size_t kMostKeptUnplaced = 100;

using EncodingVotes = std::map<std::string, std::map<Encoding, int64_t>>;

// Returns the type that holds both without loss, if a stored column can widen to it, or else null.
TypePtr WidenedColumn(const TypePtr& a, const TypePtr& b) {
  if (a->id() != arrow::Type::DECIMAL128 || b->id() != a->id()) return WiderType(a, b);
  const auto& x = static_cast<const arrow::DecimalType&>(*a);
  const auto& y = static_cast<const arrow::DecimalType&>(*b);
  const int scale = std::max(x.scale(), y.scale());
  const int precision = std::max(x.precision() - x.scale(), y.precision() - y.scale()) + scale;
  return precision <= arrow::Decimal128Type::kMaxPrecision ? arrow::decimal128(precision, scale) : nullptr;
}

// Where neither type widens to the other, a stored column keeps its own, and values that do not fit it fail.
TypePtr MergedColumns(const TypePtr& earlier, const TypePtr& later, bool earlier_are_stored) {
  arrow::FieldVector fields = earlier->fields();
  for (const FieldPtr& field : later->fields()) {
    const auto index = FindField(fields, field->name());
    if (!index) {
      fields.push_back(earlier_are_stored ? field->WithType(Settled(field->type(), false)) : field);
      continue;
    }
    const TypePtr& type = fields[*index]->type();
    TypePtr merged = WidenedColumn(type, field->type());
    if (!merged) merged = earlier_are_stored ? type : CommonType(type, field->type());
    fields[*index] = fields[*index]->WithType(earlier_are_stored ? Settled(merged, false) : merged);
  }
  return arrow::struct_(fields);
}

// Learns the columns, tables and encodings that one part's messages show.
class PartSurvey {
 public:
  PartSurvey(const FeedOptions& options, const FeedState& known)
      : logged(options), tombstones(known.tombstones), options_(options), known_(known) {}

  void Read(RawEvents messages) {
    ChangeReader reader(std::move(messages), options_, known_, &tombstones);
    const std::function take = [&](const Change& change, const RawEvent&) { Take(change); };
    while (reader.Read(take)) {
    }
    found.columns = MergedColumns(found.columns, shape_.StructType(), false);
    found.tables = reader.taken_tables();
    found.other_tables = reader.other_tables();
    found.malformed = reader.malformed();
    if (std::optional<ShiftTail> tail = reader.shifts().tail()) found.shifts.push_back(std::move(*tail));
  }

  FeedState found;
  EncodingVotes votes;
  OrderSurvey order;
  LoggedColumnSurvey logged;
  TombstoneSurvey tombstones;

 private:
  void Take(const Change& change) {
    const bool is_insert = change.kind == Change::Kind::kInsert;
    order.Note(change.point, change.table, change.marker, is_insert);
    if (change.point.is_ordered_by_row && change.point.role == PointRole::kChange &&
        !known_.order.counts_rows_anew)
      order.NoteRow({change.point, is_insert, DigestOfImage(change.before), DigestOfImage(change.after)});
    logged.Note(change);
    found.tombstones_delete = found.tombstones_delete || change.tombstones_delete;
    if (change.row_type) return TakeSchema(change);
    for (const JsonNode* image : {change.after, change.before}) {
      if (image == nullptr) continue;
      for (const JsonNode& member : *image) {
        if (change.IsColumn(member.key)) TakeValue(member);
      }
    }
  }

  void TakeSchema(const Change& change) {
    if (std::exchange(row_type_, change.row_type) == change.row_type) return;
    arrow::FieldVector fields = change.row_type->type->fields();
    std::erase_if(fields, [&](const FieldPtr& field) { return !change.IsColumn(field->name()); });
    for (const FieldPtr& field : fields) CheckKnown(field->name());
    found.columns = MergedColumns(found.columns, arrow::struct_(fields), false);
  }

  void TakeValue(const JsonNode& value) {
    static const TimePatterns no_patterns;
    static const JsonNode text{JsonNode::Kind::kString};
    CheckKnown(value.key);
    JsonShape& column = shape_.Member(value.key);
    if (options_.IsUnavailable(value)) return;
    column.Observe(IsVariableDecimal(value) ? text : value, no_patterns);
    const arrow::DataType* declared = options_.is_debezium() ? options_.DeclaredType(value.key) : nullptr;
    if (const auto encoding = declared ? GuessEncoding(value, *declared) : std::nullopt)
      ++votes[ToLower(value.key)][*encoding];
  }

  void CheckKnown(std::string_view name) const {
    if (options_.evolution != Evolution::kFailOnNewColumns || options_.DeclaredType(name)) return;
    if (!options_.schema && (known_.columns->num_fields() == 0 || FindField(known_.columns->fields(), name)))
      return;
    throw Error(kNewColumn, fmt::format("the event has the new column `{}`", name))
        .Help("schemaEvolutionMode is failOnNewColumns: add the column to the schema or to schemaHints");
  }

  const FeedOptions& options_;
  const FeedState& known_;
  JsonShape shape_;
  std::shared_ptr<const WireType> row_type_;
};

void AddFindings(PartSurvey& survey, const FeedOptions& options, FeedState& state) {
  const FeedState& found = survey.found;
  for (const std::string& table : found.tables) RefuseMixedTables(table, state.tables, options);
  state.tables.insert(found.tables.begin(), found.tables.end());
  AddTables(state.other_tables, found.other_tables);
  survey.order.AddTo(state.order);
  survey.logged.AddTo(state.logged);
  survey.tombstones.AddTo(state.tombstones);
  state.shifts.insert(state.shifts.end(), found.shifts.begin(), found.shifts.end());
  state.malformed.Add(found.malformed);
  state.tombstones_delete = state.tombstones_delete || found.tombstones_delete;
}

}  // namespace

FeedState SurveyChanges(std::span<const std::function<RawEvents()>> parts, const FeedOptions& options,
                        const FeedState& known, const Context& context) {
  std::vector<PartSurvey> surveys(parts.size(), {options, known});
  context.ParallelFor(parts.size(), [&](size_t index) { surveys[index].Read(parts[index]()); });
  FeedState state = known;
  auto& unplaced = state.order.before_unplaced;
  while (!parts.empty() && unplaced.size() > kMostKeptUnplaced) unplaced.erase(unplaced.begin());
  TypePtr columns = FeedState().columns;
  EncodingVotes votes;
  for (PartSurvey& survey : surveys) {
    AddFindings(survey, options, state);
    columns = MergedColumns(columns, survey.found.columns, false);
    for (const auto& [column, counts] : survey.votes) {
      for (const auto& [encoding, count] : counts) votes[column][encoding] += count;
    }
  }
  state.order.epochs.Number();
  if (known.columns->num_fields() == 0 || options.evolution != Evolution::kNone)
    state.columns = MergedColumns(known.columns, columns, true);
  for (const auto& [column, counts] : votes)
    state.encodings.emplace(
        column, std::ranges::max_element(counts, {}, [](auto vote) { return vote.second; })->first);
  return state;
}

}  // namespace lakefold
