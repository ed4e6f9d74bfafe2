#include "lakefold/graph/cdc_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/fold/errors.h"
#include "lakefold/graph/column_trail.h"
#include "lakefold/graph/short_form.h"
#include "lakefold/sql/syntax/walk.h"
#include "lakefold/table/errors.h"

namespace lakefold {
namespace {

void RefuseIf(bool condition, const Span& span, std::string message, std::string help) {
  if (condition) throw Error(kInvalidCdcClause, std::move(message)).At(span).Help(std::move(help));
}

void CheckSnapshotClauses(const sql::AutoCdc& clauses, const Span& flow) {
  const auto refuse = [&](bool is_given, std::string_view clause) {
    RefuseIf(is_given, flow, fmt::format("{} cannot be used with FROM SNAPSHOT", clause),
             "a snapshot takes KEYS, COLUMNS, STORED AS SCD TYPE 1 or 2, and TRACK HISTORY ON");
  };
  refuse(clauses.sequence_by || clauses.system_sequence_by, "SEQUENCE BY");
  refuse(clauses.delete_when || clauses.truncate_when, "APPLY AS");
  refuse(clauses.ignore_null_updates.has_value(), "IGNORE NULL UPDATES");
  refuse(clauses.columns_to_update.has_value(), "COLUMNS TO UPDATE");
  refuse(clauses.stored_as == sql::Storing::kBitemporal, "STORED AS BITEMPORAL");
}

// Returns `span` if it points anywhere, and else `otherwise`.
Span FirstSpan(const Span& span, const Span& otherwise) { return span.file ? span : otherwise; }

Error AtNullSequence(const Error& error, const sql::Expr& sequence) {
  return error.At(sequence.span, error.label())
      .Help(fmt::format("to leave such events out, add `WHERE {} IS NOT NULL` to the flow's source",
                        sequence.sql));
}

Error AtMisorderedText(const Error& error, const sql::AutoCdc& clauses) {
  std::vector<std::string> columns = sql::ColumnsIn(*clauses.sequence_by);
  if (clauses.system_sequence_by)
    std::ranges::move(sql::ColumnsIn(*clauses.system_sequence_by), std::back_inserter(columns));
  const std::string cause =
      fmt::format("{}`{}`", columns.size() == 1 ? "" : "the column x that has this text, among ",
                  fmt::join(columns, "`, `"));
  return error.At(clauses.sequence_by->span, "nobody has declared its type")
      .Note(
          "a table with rows keeps its type of sequence, so give the cast to a new table, or rebuild this "
          "one with --full-refresh")
      .Help(fmt::format("cast {0}, as in CAST({1} AS BIGINT), CAST({1} AS TIMESTAMP) or to_timestamp({1}, "
                        "'dd.MM.yyyy') with your pattern; CAST({1} AS STRING) keeps the order of text",
                        cause, columns.size() == 1 ? columns.front() : "x"));
}

}  // namespace

void CheckClauses(const sql::AutoCdc& clauses, const Span& flow) {
  if (clauses.from_snapshot) CheckSnapshotClauses(clauses, flow);
  const bool is_scd1 = clauses.stored_as == sql::Storing::kScd1;
  const bool is_bitemporal = clauses.stored_as == sql::Storing::kBitemporal;
  RefuseIf(KeyNames(clauses).size() < clauses.keys.size(), clauses.keys_span, "KEYS names a column twice",
           "list each once");
  RefuseIf(IsShortForm(clauses) && (is_bitemporal || clauses.columns_to_update), flow,
           "the flow has no SEQUENCE BY", "name what orders the events of a key: SEQUENCE BY updated_at");
  RefuseIf(is_bitemporal && !clauses.system_sequence_by, clauses.stored_as_span,
           "STORED AS BITEMPORAL needs SYSTEM SEQUENCE BY", "name when each event became known");
  if (clauses.system_sequence_by) {
    RefuseIf(!is_bitemporal, clauses.system_sequence_by->span,
             "SYSTEM SEQUENCE BY needs STORED AS BITEMPORAL", "store the target so, or leave the clause out");
  }
  if (clauses.truncate_when) {
    RefuseIf(!is_scd1, clauses.truncate_when->span, "APPLY AS TRUNCATE WHEN works only with SCD TYPE 1",
             "a history needs a delete for each key");
  }
  if (clauses.track_history) {
    RefuseIf(is_scd1, clauses.track_history->span, "TRACK HISTORY ON does not work with SCD TYPE 1",
             "add STORED AS SCD TYPE 2, or leave the clause out");
  }
  if (clauses.columns_to_update) {
    RefuseIf(clauses.ignore_null_updates.has_value(), clauses.columns_to_update->span,
             "COLUMNS TO UPDATE cannot be used with IGNORE NULL UPDATES",
             "each says which cells were sent: keep one");
    RefuseIf(is_bitemporal, clauses.columns_to_update->span,
             "COLUMNS TO UPDATE cannot be used with STORED AS BITEMPORAL", "send whole rows");
  }
}

void CheckSameTarget(const sql::AutoCdc& first, const sql::AutoCdc& second, const std::string& table) {
  if (!first.keys.empty() && !second.keys.empty() && KeyNames(first) != KeyNames(second)) {
    throw Error(kKeySchemaDrift, fmt::format("the flows into `{}` have different KEYS", table))
        .At(second.keys_span);
  }
  if (first.stored_as != second.stored_as) {
    throw Error(kStoredAsChanged, fmt::format("the flows into `{}` differ in STORED AS", table))
        .At(FirstSpan(second.stored_as_span, first.stored_as_span));
  }
}

Error AtClause(const Error& error, const sql::AutoCdc& clauses) {
  const ErrorCode code = error.code();
  if (code == kNullSequence && clauses.sequence_by) return AtNullSequence(error, *clauses.sequence_by);
  if (code == kNullSystemSequence) return AtNullSequence(error, *clauses.system_sequence_by);
  if (code == fold::kMisorderedText && clauses.sequence_by) return AtMisorderedText(error, clauses);
  if (code == kKeySchemaDrift) return error.At(clauses.keys_span, error.label());
  if (code == kStoredAsChanged) return error.At(clauses.stored_as_span, error.label());
  if (code == fold::kDuplicateKey || code == fold::kUnknownMovedValues)
    return error.At(clauses.keys_span, error.label());
  if (code == kSequenceTypeChanged && clauses.sequence_by)
    return error.At(clauses.sequence_by->span, error.label());
  if (code == kTrackedColumnsChanged && clauses.track_history) {
    return error.At(clauses.track_history->span, error.label());
  }
  return error;
}

void CheckListedColumns(const fold::Counts& counts, const sql::AutoCdc& clauses, const std::string& table) {
  if (counts.unknown_sent_names == 0 || !clauses.columns_to_update) return;
  throw Error(
      kUnknownSentColumn,
      fmt::format("an event lists '{}' in COLUMNS TO UPDATE, and the flow into `{}` has no such column",
                  counts.first_unknown_sent_name, table))
      .At(clauses.columns_to_update->span, "a column that is misspelt or renamed here would miss its update")
      .Help(
          "correct the list in the flow's query; if the target does not need that column, take the name out "
          "with array_remove()");
}

std::vector<Error> CdcWarnings(const fold::Counts& counts, const sql::AutoCdc& clauses,
                               const std::string& table) {
  std::vector<Error> warnings;
  // The short form gets no warning: a change of a source's key that is not the flow's makes a harmless tie.
  if (counts.tied_events > 0 && clauses.sequence_by) {
    warnings.push_back(
        Error(kTiedEvents, fmt::format("{} for `{}` tied with a different event of the same key",
                                       CountOf(counts.tied_events, "event"), table))
            .At(clauses.sequence_by->span, "the same value in both; the later arrival counts as later")
            .Help("to decide ties yourself, sequence by several columns: SEQUENCE BY struct(a, b)"));
  }
  if (counts.has_numbers_as_text && clauses.sequence_by) {
    warnings.push_back(
        Error(kSequenceIsText, fmt::format("`{}` is sequenced by numbers that are text", table))
            .At(clauses.sequence_by->span, "as text, '9' is later than '10'")
            .Help("if they are meant as numbers, declare them BIGINT for a new table, or rebuild this one "
                  "with --full-refresh"));
  }
  if (counts.null_key_events > 0) {
    warnings.push_back(Error(kNullKey, fmt::format("{} for `{}` had a NULL key",
                                                   CountOf(counts.null_key_events, "event"), table))
                           .At(clauses.keys_span, "NULL matches NULL, so such events change the same row"));
  }
  if (counts.unknown_sent_names > 0 && IsShortForm(clauses)) {
    warnings.push_back(
        Error(kUnknownSentColumn,
              fmt::format("_sent names `{}`, which the flow's source has dropped or renamed",
                          counts.first_unknown_sent_name))
            .At(clauses.source->span, "under another name, a partial update cannot set it to NULL")
            .Help("leave columns out with COLUMNS, and rename them in a view over the target"));
  }
  return warnings;
}

}  // namespace lakefold
