// Translates conditions and expressions over decoded changes, as sql/plan/change_state.h describes.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/binder/relation.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

// Says what one expression reads of the changes.
struct ChangeReads {
  std::map<int32_t, std::vector<std::string>>
      other_cells;  // The cells that are no keys, by the input's number.
  bool has_cell = false;
  bool has_unkept_cell = false;
  bool has_op = false;
  bool has_sent = false;
};

std::vector<ChangeReads> ReadsOf(Program& program, const std::vector<std::string>& expressions) {
  std::vector<ChangeReads> reads(expressions.size());
  for (const Scan& scan : program.plan().scans) {
    if (!scan.table.changes) continue;
    const riders::ChangeInput& input = *scan.table.changes;
    const TableUse use = program.plan().lineage.UseOf(scan, expressions);
    for (size_t i = 0; i < reads.size(); ++i) {
      for (const std::string& column : use.outputs[i].inputs) {
        const std::string name = ToLower(column);
        reads[i].has_op |= name == decoded::kOp;
        reads[i].has_sent |= name == decoded::kSent;
        if (!decoded::IsCell(name)) continue;
        reads[i].has_cell = true;
        reads[i].has_unkept_cell |= !input.kept_cells.contains(name);
        if (!input.key_cells.contains(name)) reads[i].other_cells[input.number].push_back(column);
      }
    }
  }
  return reads;
}

std::string HasAny(const Relation& changes, int32_t bits) {
  return fmt::format("({} & {}) <> 0", changes.riders->state(), bits);
}

std::string With(const Relation& changes, int32_t bits) {
  return fmt::format("({} | {})", changes.riders->state(), bits);
}

// DuckDB's try() takes neither subqueries nor volatile functions, so those are worked out as they are.
std::string Tried(const Typed& value) {
  const auto is_refused = [](std::string_view word) {
    return word == "FROM" || word == "volatile" || word == "random";
  };
  return value.fallible && std::ranges::none_of(WordsOutsideStrings(value.sql), is_refused)
             ? "try(" + value.sql + ")"
             : value.sql;
}

// The lineage does not hear of the state, so that a guarded column does not seem to be made from a filter's
// cells.
void SetState(Program& program, Relation& changes, const std::string& cases) {
  const std::string state = program.NewName();
  changes.sql = fmt::format("SELECT *, CAST(CASE {} END AS int) AS {} FROM ({})", cases, state, changes.sql);
  changes.riders->columns[0] = state;
}

// Returns a condition that holds for an update that sends none of the cells. It fails if only some are sent.
std::string SendsNone(Program& program, const Relation& changes, const ChangeReads& reads, const Span& span) {
  const auto sends_none = [cells = reads.other_cells](Args args) -> Value {
    const auto own = cells.find(static_cast<int32_t>(args[0].integer() >> riders::kInputShift));
    if (own == cells.end()) return false;
    const auto is_sent = [&](const std::string& cell) {
      return std::ranges::any_of(args[1].items(),
                                 [&](const Value& name) { return EqualsIgnoreCase(name.text(), cell); });
    };
    const auto sent = std::ranges::find_if(own->second, is_sent);
    const auto unsent = std::ranges::find_if_not(own->second, is_sent);
    if (sent == own->second.end() || unsent == own->second.end()) return sent == own->second.end();
    throw Error(kUnsentCell,
                fmt::format("this condition reads `{}`, which an update sends, and `{}`, which it leaves out",
                            *sent, *unsent))
        .Help(fmt::format("filter in a view over the target, or {}", decoded::kWholeRowsHelp));
  };
  const Typed state{Kind::kInt, changes.riders->state()};
  const Typed sent{Type::Array(Kind::kString), changes.riders->sent()};
  return fmt::format("(CASE WHEN {} IS NULL THEN false ELSE {} END)", sent.sql,
                     program.Apply("sends none", span, Kind::kBoolean, {state, sent}, sends_none).sql);
}

// A condition on what a change is, or on its key alone, holds for the old row just as for the new one.
std::string CasesOfExactCondition(const Relation& changes, const Typed& condition, const ChangeReads& reads) {
  const int32_t exempt = riders::kDropped | (reads.has_cell ? riders::kWholeTable : 0);
  return fmt::format("WHEN {0} THEN {1} WHEN (CASE WHEN {2} THEN {3} ELSE {4} END) THEN {1} ELSE {5}",
                     HasAny(changes, exempt), changes.riders->state(), HasAny(changes, riders::kNoRow),
                     Tried(condition), condition.sql, With(changes, riders::kDropped));
}

// A delete passes a condition on other cells, unless that names `_op` and so has a say of its own about
// deletes.
std::string CasesOfCellCondition(Program& program, const Relation& changes, const Typed& condition,
                                 const ChangeReads& reads) {
  std::string cases;
  if (reads.has_op) {
    cases = fmt::format("WHEN {} AND {} IS NOT TRUE THEN {} ", HasAny(changes, riders::kDelete),
                        Tried(condition), With(changes, riders::kDropped));
  }
  cases += fmt::format("WHEN {} THEN {} ", HasAny(changes, riders::kNoRow), changes.riders->state());
  if (!reads.has_sent && !reads.other_cells.empty()) {
    cases += fmt::format("WHEN {} THEN {} ", SendsNone(program, changes, reads, condition.span),
                         With(changes, riders::kUndecided));
  }
  return cases + fmt::format("WHEN {} THEN {} ELSE {}", condition.sql, With(changes, riders::kPassed),
                             With(changes, riders::kDeparted));
}

// One change may have become several rows with one key. Those that fail must not undo one that passes.
void PutDeparturesFirst(Program& program, Relation& changes) {
  const size_t shared = changes.riders->change_order;
  if (changes.order.size() <= shared) return;
  const std::string column = program.NewName();
  changes.sql = fmt::format("SELECT *, -({} & {}) AS {} FROM ({})", changes.riders->state(),
                            riders::kDeparted, column, changes.sql);
  changes.order.insert(changes.order.begin() + static_cast<ptrdiff_t>(shared), column);
  program.reorders = true;
}

}  // namespace

// A lookup may give another answer for the same key later, so beside one no condition on a key is exact.
void Judge(Program& program, Relation& changes, const Typed& condition) {
  const ChangeReads reads = ReadsOf(program, {condition.sql}).front();
  const bool has_lookup =
      std::ranges::any_of(program.plan().scans, [](const Scan& scan) { return !scan.table.stream; });
  if (reads.other_cells.empty() && !(reads.has_cell && has_lookup))
    return SetState(program, changes, CasesOfExactCondition(changes, condition, reads));
  SetState(program, changes, CasesOfCellCondition(program, changes, condition, reads));
  PutDeparturesFirst(program, changes);
  program.plan().judges_cells = true;
}

std::vector<std::string> GuardedSql(Program& program, const Relation& changes, const Typeds& values) {
  std::vector<std::string> texts = SqlOf(values);
  if (!changes.riders || std::ranges::none_of(values, &Typed::fallible)) return texts;
  const std::vector<ChangeReads> reads = ReadsOf(program, texts);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].fallible) continue;
    const int32_t skipped = reads[i].has_unkept_cell ? riders::kNoRow & ~riders::kDelete : riders::kDropped;
    const std::string tried = Tried(values[i]);
    const bool skips_deletes = reads[i].has_unkept_cell && tried == values[i].sql;
    texts[i] = fmt::format("(CASE WHEN {} THEN NULL WHEN {} THEN {} ELSE {} END)",
                           HasAny(changes, skips_deletes ? riders::kNoRow : skipped),
                           HasAny(changes, riders::kNoRow), tried, values[i].sql);
  }
  return texts;
}

// Each column is guarded by itself, so that DuckDB still finds the join's keys.
std::string GuardedJoinCondition(Program& program, const Relation& changes, std::string_view condition) {
  std::set<std::string_view> own;
  for (const Column& column : changes.columns) own.insert(column.value.sql);
  std::vector<std::string_view> words = WordsOutsideStrings(condition);
  std::erase_if(words, [&](std::string_view word) { return !own.contains(word); });
  const std::vector<ChangeReads> reads = ReadsOf(program, {words.begin(), words.end()});

  std::string guarded;
  const char* copied = condition.data();
  for (size_t i = 0; i < words.size(); ++i) {
    const int32_t blanked = reads[i].has_unkept_cell ? riders::kNoRow : riders::kDropped;
    guarded.append(copied, words[i].data());
    guarded += fmt::format("(CASE WHEN {} THEN NULL ELSE {} END)", HasAny(changes, blanked), words[i]);
    copied = words[i].data() + words[i].size();
  }
  return guarded.append(copied, condition.data() + condition.size());
}

void NoteEmptyDeletes(Program& program, Relation& changes, const std::string& list) {
  SetState(
      program, changes,
      fmt::format("WHEN {} AND coalesce(len({}), 0) = 0 THEN {} ELSE {}", HasAny(changes, riders::kDelete),
                  list, With(changes, riders::kDeparted), changes.riders->state()));
}

}  // namespace lakefold::sql
