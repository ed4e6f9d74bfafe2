#include "lakefold/query/changes/change_effects.h"

#include <arrow/api.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/bitmap.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/fold/layout.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/changes/sent_lists.h"
#include "lakefold/sql/plan/change_state.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {
namespace {

bool IsFlagged(const ArrayPtr& flags, int64_t row) {
  return flags && static_cast<const arrow::BooleanArray&>(*flags)[row].value_or(false);
}

template <typename ArrowArray, typename Number>
ArrayPtr ArrayFrom(std::vector<Number> numbers) {
  const int64_t length = std::ssize(numbers);
  return std::make_shared<ArrowArray>(length, arrow::Buffer::FromVector(std::move(numbers)));
}

ArrayPtr FlagsFrom(const std::vector<bool>& flags) {
  return std::make_shared<arrow::BooleanArray>(
      std::ssize(flags), BitmapWhere(std::ssize(flags), [&](int64_t row) { return flags[row]; }));
}

std::set<std::string> FeedsOf(const FeedFacts& feed) {
  std::set<std::string> places;
  for (const auto& [place, table] : feed.tables) places.insert(place);
  return places;
}

class EffectWriter {
 public:
  EffectWriter(const SchemaPtr& events, ChangeEffects effects)
      : effects_(std::move(effects)),
        shares_target_(effects_.place.lasting_flows.size() > 1 || FeedsOf(effects_.feed).size() > 1) {
    arrow::FieldVector fields = SchemaWithoutRiders(events)->fields();
    std::erase_if(fields, [](const FieldPtr& field) {
      return field->name() == kIsDeleteColumn || field->name() == kIsTruncateColumn;
    });
    for (const FieldPtr& field : fields) passed_.push_back(events->GetFieldIndex(field->name()));
    for (const std::string& name : effects_.blanked) blanked_.push_back(events->GetFieldIndex(name));
    fields.push_back(arrow::field(std::string(kIsDeleteColumn), arrow::boolean()));
    if (!effects_.is_bitemporal) {
      fields.insert(fields.end(), {arrow::field(std::string(kIsTruncateColumn), arrow::boolean()),
                                   arrow::field(std::string(kFilteredColumn), arrow::int8()),
                                   arrow::field(std::string(kOriginColumn), arrow::int64()),
                                   arrow::field(std::string(kRenewsColumn), arrow::int8())});
    }
    schema_ = arrow::schema(fields);
  }

  const SchemaPtr& schema() const { return schema_; }

  BatchPtr Apply(const BatchPtr& events) const {
    CheckUnsentCells(*events);
    const Verdicts verdicts = Judge(*events);
    arrow::ArrayVector columns =
        Unwrap(Blanked(events, blanked_, sql::riders::kNoRow)->SelectColumns(passed_))->columns();
    columns.insert(columns.end(), {FlagsFrom(verdicts.deletes), FlagsFrom(verdicts.truncates),
                                   ArrayFrom<arrow::Int8Array>(verdicts.filtered), Origins(*events),
                                   ArrayFrom<arrow::Int8Array>(verdicts.renews)});
    columns.resize(schema_->num_fields());
    const BatchPtr all = arrow::RecordBatch::Make(schema_, events->num_rows(), std::move(columns));
    return std::ranges::count(verdicts.counts, false) == 0 ? all : Filter(all, FlagsFrom(verdicts.counts));
  }

 private:
  struct Verdicts {
    explicit Verdicts(size_t rows)
        : counts(rows, true), deletes(rows), truncates(rows), filtered(rows), renews(rows) {}

    std::vector<bool>
        counts;  // False for a truncate or the end of a snapshot that the flow's clauses pass over.
    std::vector<bool> deletes;
    std::vector<bool> truncates;
    std::vector<int8_t> filtered;
    std::vector<int8_t> renews;
  };

  Verdicts Judge(const arrow::RecordBatch& events) const {
    const ArrayPtr deletes = events.GetColumnByName(std::string(kIsDeleteColumn));
    const ArrayPtr truncates = events.GetColumnByName(std::string(kIsTruncateColumn));
    const ArrayPtr sequence = events.GetColumnByName(std::string(kSequenceColumn));
    const int32_t deleting =
        sql::riders::kDeparted | (effects_.deletes ? sql::riders::kDelete | sql::riders::kSnapshotEnd : 0);
    Verdicts verdicts(events.num_rows());
    for (int64_t row = 0; const int32_t state : StatesOf(events)) {
      verdicts.deletes[row] = IsFlagged(deletes, row) || (state & deleting) != 0;
      verdicts.truncates[row] =
          IsFlagged(truncates, row) || (effects_.truncates && (state & sql::riders::kTruncate) != 0);
      if ((state & sql::riders::kWholeTable) != 0) {
        JudgeWholeTable(state, row, verdicts);
      } else if ((state & sql::riders::kDeparted) != 0 ||
                 (verdicts.deletes[row] && (state & sql::riders::kDelete) == 0 && !shares_target_)) {
        verdicts.filtered[row] = static_cast<int8_t>(fold::Filtered::kDeparture);
      } else if (IsConditional(state) && !verdicts.deletes[row]) {
        verdicts.filtered[row] = static_cast<int8_t>(fold::Filtered::kIfPresent);
      }
      if ((state & sql::riders::kNoRow) != 0 && verdicts.counts[row] && sequence->IsNull(row))
        throw Unordered(state);
      ++row;
    }
    return verdicts;
  }

  // The end of a snapshot counts if a delete would. A truncate spares the rows that other feeds have brought.
  void JudgeWholeTable(int32_t state, int64_t row, Verdicts& verdicts) const {
    const bool ends_snapshot = (state & sql::riders::kSnapshotEnd) != 0;
    verdicts.counts[row] = verdicts.truncates[row] =
        ends_snapshot ? verdicts.deletes[row] : verdicts.truncates[row];
    if (!verdicts.counts[row]) return;
    if (effects_.is_bitemporal) {
      throw Error(kChangesLost,
                  fmt::format("a bitemporal table cannot take {}",
                              ends_snapshot ? "a connector's new snapshot as its whole state" : "a truncate"))
          .At(effects_.span)
          .Help(ends_snapshot ? "to keep the keys that it lacks, give the source partialSnapshots => true"
                              : "to keep the rows, add WHERE _op <> 'truncate'");
    }
    if (effects_.feed.has_namesakes && (ends_snapshot || !effects_.asks_for_truncates))
      throw MixedWithNamesake(ends_snapshot);
    if (ends_snapshot || (shares_target_ && !effects_.feed.has_namesakes))
      verdicts.renews[row] = static_cast<int8_t>(ends_snapshot ? Renews::kBySnapshot : Renews::kByTruncate);
  }

  Error MixedWithNamesake(bool ends_snapshot) const {
    return Error(kChangesLost,
                 fmt::format(
                     "a source table has {}, and a streaming table has mixed its rows with those of another "
                     "feed's table of the same name",
                     ends_snapshot ? "a new snapshot" : "been truncated"))
        .At(effects_.span)
        .Help(fmt::format(
            "give each feed a table and an AUTO CDC flow of its own; or, to keep the rows, {}",
            ends_snapshot
                ? "give the source partialSnapshots => true and the streaming table a --full-refresh"
                : "add WHERE _op <> 'truncate'"));
  }

  Error Unordered(int32_t state) const {
    const char* const change = (state & sql::riders::kSnapshotEnd) != 0 ? "the end of a snapshot"
                               : (state & sql::riders::kTruncate) != 0  ? "a truncate"
                                                                        : "a delete";
    return Error(kNullSequence, fmt::format("{} has no sequence value", change))
        .At(effects_.span, "such a change need not have a row's cells")
        .Help("leave out SEQUENCE BY, so that the source's log gives the order");
  }

  // The cells of a row's old key are found by the `_position` that both halves of the change have.
  void CheckUnsentCells(const arrow::RecordBatch& events) const {
    const ArrayPtr sent = events.column(*SentLists::Find(*events.schema()));
    if (sent->null_count() == sent->length()) return;
    const std::optional<int> position = FindField(events.schema()->fields(), decoded::kPosition);
    const auto positions =
        position ? std::dynamic_pointer_cast<arrow::StructArray>(events.column(*position)) : nullptr;
    const bool pairs_halves =
        fold::TypeAt(events.schema()->fields(),
                     {std::string(kSequenceColumn), std::string(decoded::kNewKey)}) != nullptr;
    const ArrayPtr has_new_key =
        positions && !pairs_halves ? positions->GetFieldByName(std::string(decoded::kNewKey)) : nullptr;
    for (int64_t row = 0; const int32_t state : StatesOf(events)) {
      const bool is_partial = sent->IsValid(row) && (state & sql::riders::kNoRow) == 0;
      if (is_partial && (effects_.needs_whole_rows || IsFlagged(has_new_key, row))) {
        throw Error(
            kUnsentCell,
            effects_.needs_whole_rows
                ? "an update leaves cells out, and a bitemporal table or a generated column needs all"
                : "an update changes a key and leaves cells out, which only SEQUENCE BY _position can follow")
            .At(effects_.span)
            .Help(decoded::kWholeRowsHelp);
      }
      ++row;
    }
  }

  ArrayPtr Origins(const arrow::RecordBatch& events) const {
    const auto feeds =
        std::static_pointer_cast<arrow::StringArray>(events.GetColumnByName(std::string(sql::riders::kFeed)));
    std::vector<fold::EventOrigin> origins(events.num_rows());
    for (int64_t row = 0; row < events.num_rows(); ++row) {
      const bool is_same = row > 0 && feeds->GetView(row) == feeds->GetView(row - 1);
      origins[row] = is_same ? origins[row - 1] : fold::OriginOf(effects_.place.id, feeds->GetView(row));
    }
    return ArrayFrom<arrow::Int64Array>(std::move(origins));
  }

  const ChangeEffects effects_;
  const bool shares_target_;
  SchemaPtr schema_;
  std::vector<int> passed_;
  std::vector<int> blanked_;
};

}  // namespace

Stream WithChangeEffects(Stream events, const ChangeEffects& effects) {
  const auto writer = std::make_shared<const EffectWriter>(events.schema, effects);
  return Transform(std::move(events), writer->schema(),
                   [writer](const BatchPtr& batch) { return writer->Apply(batch); });
}

bool ReadsFeedTwice(const FeedFacts& feed) {
  return std::set(feed.tables.begin(), feed.tables.end()).size() < feed.tables.size();
}

}  // namespace lakefold
