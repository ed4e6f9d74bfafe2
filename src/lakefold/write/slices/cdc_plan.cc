#include "lakefold/write/slices/cdc_plan.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/prepared_write.h"
#include "lakefold/table/schema_plan.h"

namespace lakefold {
namespace {

std::string_view StoredAsName(fold::StoredAs stored_as) {
  if (stored_as == fold::StoredAs::kBitemporal) return "BITEMPORAL";
  return stored_as == fold::StoredAs::kScd1 ? "SCD TYPE 1" : "SCD TYPE 2";
}

arrow::FieldVector IntervalsOf(const CdcState& state) {
  return fold::IntervalFields(state.stored_as, state.sequence_type, state.system_sequence_type);
}

// Checks one flow against one table.
class Planner {
 public:
  Planner(const TableState& table, const CdcFlow& flow, const arrow::Schema& events)
      : table_(table), flow_(flow), events_(events), name_(table.definition().name) {}

  CdcPlan Plan() const {
    CheckKind(table_, StoredKind::kAutoCdc);
    CdcState state{.stored_as = flow_.stored_as,
                   .keys = flow_.keys,
                   .sequence_type = SequenceType(kSequenceColumn, fold::kStartAt),
                   .system_sequence_type = SequenceType(kSystemSequenceColumn, fold::kSystemStartAt)};
    if (const auto& stored = table_.manifest().cdc) {
      CdcState kept = *stored;
      WidenSequence(kept, state);
      CheckSameDefinition(kept, state);
      state = std::move(kept);
    } else {
      CheckAdoptable(state);
    }
    const std::optional<Identity> identity = PlanIdentity(table_, table_.manifest().identity);
    if (identity && FindField(events_.fields(), identity->column)) RefuseGivenNumbers(*identity);
    state.identity_column = identity ? identity->column : "";
    if (state.stored_as != fold::StoredAs::kScd1) NoteTrackedColumns(state);
    return {Columns(state), std::move(state)};
  }

 private:
  Error Changed(ErrorCode code, std::string_view what, std::string_view stored, std::string_view now) const {
    return Error(code, fmt::format("`{}` has {} {}, but the flow now has {}", name_, what, stored, now))
        .Help(kFullRefreshHelp);
  }

  // A declared or adopted interval column may be wider than the flow's expression, and so may a snapshot's
  // version.
  TypePtr SequenceType(std::string_view column, std::string_view interval) const {
    const TypePtr type = fold::TypeAt(events_.fields(), {std::string(column)});
    if (!type) return nullptr;
    const SchemaPtr& declared = table_.definition().declared_schema;
    TypePtr wanted = declared ? fold::TypeAt(declared->fields(), {std::string(interval)}) : nullptr;
    if (const auto& stored = table_.manifest().cdc; stored && stored->whole.snapshot_version)
      wanted = stored->sequence_type;
    if (!wanted && !table_.manifest().cdc && table_.schema())
      wanted = fold::TypeAt(table_.schema()->fields(), {std::string(interval)});
    const TypePtr wider = wanted ? WiderType(wanted, type) : nullptr;
    return wider ? wider : type;
  }

  // Whole numbers may outgrow their first type. Truncates and snapshots are stored encoded, in that type.
  static void WidenSequence(CdcState& stored, CdcState& now) {
    if (!stored.whole.floor_key.empty() || stored.whole.history_truncates || stored.whole.snapshot_version ||
        stored.whole.renewals.places)
      return;
    for (const auto type : {&CdcState::sequence_type, &CdcState::system_sequence_type}) {
      if (stored.*type && now.*type && arrow::is_integer((stored.*type)->id()) &&
          arrow::is_integer((now.*type)->id()))
        stored.*type = now.*type = WiderType(stored.*type, now.*type);
    }
  }

  void CheckSameDefinition(const CdcState& stored, const CdcState& now) const {
    if (stored.stored_as != now.stored_as) {
      throw Changed(kStoredAsChanged, "the storage type", StoredAsName(stored.stored_as),
                    StoredAsName(now.stored_as));
    }
    if (!std::ranges::is_permutation(stored.keys, now.keys, EqualsIgnoreCase)) {
      const auto list = [](const CdcState& state) {
        return fmt::format("({})", fmt::join(state.keys, ", "));
      };
      throw Changed(kKeySchemaDrift, "the keys", list(stored), list(now));
    }
    for (const auto type : {&CdcState::sequence_type, &CdcState::system_sequence_type}) {
      if (stored.*type && !EqualsIgnoreCase(TypeName(*(stored.*type)), TypeName(*(now.*type)))) {
        throw Changed(kSequenceTypeChanged, "sequence values of type", TypeName(*(stored.*type)),
                      TypeName(*(now.*type)));
      }
    }
  }

  // Rows that were there before the first flow count as written by hand.
  void CheckAdoptable(const CdcState& state) const {
    if (!table_.schema() || table_.snapshot()->files().empty()) return;
    const auto refuse = [&](std::string_view reason, std::string help) {
      throw Error(kTableKindChanged,
                  fmt::format("the existing table `{}` cannot become an AUTO CDC target: {}", name_, reason))
          .Help(std::move(help));
    };
    if (!table_.snapshot()->config().metadata().partition_columns.empty())
      refuse("it is partitioned", "a run with --adopt writes it anew without partitions");
    if (state.stored_as == fold::StoredAs::kBitemporal)
      refuse("a bitemporal table must start empty",
             "choose another name, and feed it this table's rows with a ONCE flow");
    std::vector<std::string> needed = state.keys;
    for (const FieldPtr& interval : IntervalsOf(state)) needed.push_back(interval->name());
    for (const std::string& column : needed) {
      if (FindField(table_.schema()->fields(), column)) continue;
      refuse(
          fmt::format("it has no column `{}`", column),
          fmt::format("if that has another name, run ALTER TABLE {} RENAME COLUMN ... TO {}", name_, column));
    }
  }

  void NoteTrackedColumns(CdcState& state) const {
    for (const auto& [column, tracked] : TrackedColumns(flow_, events_)) {
      if (state.is_tracked.emplace(column, tracked).first->second == tracked) continue;
      throw Error(kTrackedColumnsChanged,
                  fmt::format("`{}` {} the history of `{}`, but the flow now {}", name_,
                              tracked ? "does not track" : "tracks", column, tracked ? "does" : "does not"))
          .Help(
              "give all flows into the table the same TRACK HISTORY ON, and its history is worked out again");
    }
  }

  // The intervals come last, after any new column.
  SchemaPtr Columns(const CdcState& state) const {
    arrow::FieldVector fields = EvolveColumns(table_, KeptFields(events_));
    const bool is_declared = table_.definition().declared_schema != nullptr;
    for (const FieldPtr& interval : IntervalsOf(state)) {
      const auto index = FindField(fields, interval->name());
      FieldPtr field = index ? fields[*index] : interval;
      if (arrow::is_integer(field->type()->id()) && arrow::is_integer(interval->type()->id()) && !is_declared)
        field = field->WithType(WiderType(field->type(), interval->type()));
      if (!field->type()->Equals(interval->type())) {
        throw Changed(kSequenceTypeChanged, fmt::format("`{}` of type", field->name()),
                      TypeName(*field->type()), "sequence values of type " + TypeName(*interval->type()));
      }
      if (index) fields.erase(fields.begin() + *index);
      fields.push_back(field);
    }
    return arrow::schema(fields);
  }

  const TableState& table_;
  const CdcFlow& flow_;
  const arrow::Schema& events_;
  const std::string& name_;
};

}  // namespace

CdcPlan PlanFlow(const TableState& table, const CdcFlow& flow, const arrow::Schema& events) {
  return Planner(table, flow, events).Plan();
}

std::map<std::string, bool> TrackedColumns(const CdcFlow& flow, const arrow::Schema& events) {
  const FieldIndex listed(flow.tracked);
  std::map<std::string, bool> is_tracked;
  for (const FieldPtr& field : KeptFields(events)) {
    if (!ContainsIgnoreCase(flow.keys, field->name()))
      is_tracked[ToLower(field->name())] = listed.Find(field->name()).has_value() != flow.tracks_all_except;
  }
  return is_tracked;
}

arrow::FieldVector KeptFields(const arrow::Schema& events) {
  arrow::FieldVector fields = events.fields();
  std::erase_if(fields, [](const FieldPtr& field) {
    const std::string& name = field->name();
    return name == kSequenceColumn || name == kSystemSequenceColumn || name == kIsDeleteColumn ||
           name == kIsTruncateColumn || name == kSentColumn || name == kIsSkippedColumn ||
           name == kFilteredColumn || name == kOriginColumn || name == kRenewsColumn;
  });
  return fields;
}

fold::Layout LayoutOf(const arrow::Schema& schema, const CdcState& state) {
  const arrow::FieldVector intervals = IntervalsOf(state);
  arrow::FieldVector kept;
  for (const FieldPtr& field : schema.fields()) {
    if (!FindField(intervals, field->name()) && !EqualsIgnoreCase(field->name(), state.identity_column))
      kept.push_back(arrow::field(field->name(), field->type()));
  }
  for (const std::string& key : state.keys) {
    if (!FindField(kept, key))
      throw Error(kKeySchemaDrift, fmt::format("the key `{}` is no longer a column", key))
          .Help(kFullRefreshHelp);
  }
  std::vector<std::string> untracked;
  for (const auto& [column, is_tracked] : state.is_tracked) {
    if (!is_tracked) untracked.push_back(column);
  }
  return fold::Layout({state.stored_as, arrow::schema(kept), state.keys, untracked, state.sequence_type,
                       state.system_sequence_type, state.cells, state.identity_column});
}

fold::Sending SendingOf(const fold::Layout& layout, const CdcFlow& flow, const arrow::Schema& events) {
  fold::Sending sending{
      .always_sends_values = flow.is_decoded, .dropped = flow.dropped, .renamed = flow.renamed};
  const FieldIndex sent(events.fields());
  const FieldIndex ignoring_null(flow.ignore_nulls);
  for (const fold::Cell& cell : layout.cells()) {
    const std::string& column = cell.path.front();
    const std::optional<int> given = sent.Find(column);
    const bool is_given = given && fold::TypeAt({events.field(*given)}, cell.path);
    const bool is_key = ContainsIgnoreCase(flow.keys, column);
    sending.is_absent.push_back(cell.column < 0 || (!is_key && !is_given));
    sending.ignores_null.push_back(!is_key && ignoring_null.Find(column));
    sending.is_always_sent.push_back(is_key || ContainsIgnoreCase(flow.always_sent, column));
  }
  return sending;
}

}  // namespace lakefold
