#include "lakefold/query/changes/partial_updates.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/describe_row.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/query/changes/sent_lists.h"
#include "lakefold/sql/plan/change_state.h"

namespace lakefold {
namespace {

using Names = std::vector<std::string>;

using decoded::IsCell;

bool Reads(const std::set<std::string>& inputs, std::string_view column) {
  return std::ranges::any_of(inputs,
                             [&](const std::string& input) { return EqualsIgnoreCase(input, column); });
}

// An expression that reads `_sent` is taken to handle unsent cells itself.
bool ReadsSent(const std::set<std::string>& inputs) { return Reads(inputs, decoded::kSent); }

// Two of the cells that a column is made from: one that an update sends, and one that it does not.
struct Evidence {
  std::string sent;
  std::string unsent;
};

// Rows of a union may be from any of its tables, but only from one that has the cells that they list.
std::vector<const sql::TableUse*> PossibleSources(const std::vector<sql::TableUse>& uses, const Names& list) {
  std::multimap<int64_t, const sql::TableUse*> by_lack;
  for (const sql::TableUse& use : uses) {
    const auto is_lacking = [&](const std::string& name) { return !FindField(use.table->fields(), name); };
    by_lack.emplace(std::ranges::count_if(list, is_lacking), &use);
  }
  std::vector<const sql::TableUse*> sources;
  for (const auto& [lack, use] : by_lack) {
    if (lack == by_lack.begin()->first) sources.push_back(use);
  }
  return sources;
}

// Returns nothing if the column reads `_sent`, and so handles unsent cells itself.
std::optional<Evidence> EvidenceFor(int column, const std::vector<const sql::TableUse*>& sources,
                                    const Names& list) {
  Evidence evidence;
  for (const sql::TableUse* source : sources) {
    const std::set<std::string>& inputs = source->outputs[column].inputs;
    if (ReadsSent(inputs)) return std::nullopt;
    for (const std::string& input : inputs) {
      if (IsCell(input)) (ContainsIgnoreCase(list, input) ? evidence.sent : evidence.unsent) = input;
    }
  }
  return evidence;
}

Error Unknowable(const arrow::RecordBatch& result, int column, int64_t row, const Evidence& evidence,
                 const Span& span) {
  std::vector<int> shown;
  for (int i = 0; i < result.num_columns(); ++i) {
    if (i != column && result.column(i)->IsValid(row) &&
        std::ranges::count(sql::riders::kColumns, result.column_name(i)) == 0)
      shown.push_back(i);
  }
  return Error(kUnsentCell,
               fmt::format("`{}` is made from `{}`, which an update sends, and `{}`, which it leaves out",
                           result.column_name(column), evidence.sent, evidence.unsent))
      .At(span, "where " + DescribeRow(*Unwrap(result.SelectColumns(shown)), row))
      .Help("work it out in a view over the target, or have the source log whole rows");
}

}  // namespace

void PartialUpdates::Learn(const sql::CompiledQuery& query, const Span& span) {
  span_ = span;
  const std::optional<int> lists = SentLists::Find(*query.schema());
  if (!lists) return;
  const auto add_operands = [&](const std::set<std::string>& inputs) {
    if (!ReadsSent(inputs)) std::ranges::copy_if(inputs, std::inserter(operands_, operands_.end()), IsCell);
  };
  const bool is_rider = query.schema()->field(*lists)->name() == sql::riders::kSent;
  std::vector<sql::TableUse> uses = query.UsesOfTablesWith(decoded::kSent);
  for (sql::TableUse& use : query.UsesOfTablesWith(sql::riders::kSent)) {
    if (!FindField(use.table->fields(), decoded::kSent)) uses.push_back(std::move(use));
  }
  for (sql::TableUse& use : uses) {
    if (!is_rider && (use.outputs[*lists].is_computed || !ReadsSent(use.outputs[*lists].inputs))) continue;
    for (const sql::TableUse::Filter& filter : use.filters) add_operands(filter.inputs);
    for (const sql::TableUse::Output& output : use.outputs) {
      if (output.is_computed) add_operands(output.inputs);
    }
    uses_.push_back(std::move(use));
  }
}

// A table of stored changes may have added columns that no `_sent` lists. They count as sent unless NULL.
BatchPtr PartialUpdates::Inspect(const BatchPtr& changes) const {
  std::optional<SentLists> sent = operands_.empty() ? std::nullopt : SentLists::Of(*changes);
  if (!sent) return changes;
  for (const std::string& operand : operands_) {
    const ArrayPtr cells = changes->GetColumnByName(operand);
    if (cells) sent->ListValues(operand, *cells);
  }
  return sent->In(changes);
}

BatchPtr PartialUpdates::Align(BatchPtr result) const {
  const std::optional<SentLists> given = uses_.empty() ? std::nullopt : SentLists::Of(*result);
  if (!given) return result;
  const arrow::FieldVector fields = result->schema()->fields();
  SentLists aligned{.of_row = given->of_row};
  std::map<int, std::set<int32_t>> cleared_lists;  // By computed column, the lists that make it NULL.
  for (const Names& list : given->lists) {
    const auto position = static_cast<int32_t>(aligned.lists.size());
    const std::vector<const sql::TableUse*> sources = PossibleSources(uses_, list);
    Names& names = aligned.lists.emplace_back();
    if (list.empty() && FindField(fields, decoded::kOp)) continue;  // This marks a departure.
    // The target warns of names that were lost before this query.
    std::ranges::copy_if(list, std::back_inserter(names), [&](const std::string& name) {
      return !FindField(sources.front()->table->fields(), name) && !FindField(fields, name);
    });
    for (int column = 0; column < std::ssize(fields); ++column) {
      const std::string& name = fields[column]->name();
      if (std::ranges::count(sql::riders::kColumns, name) > 0) continue;
      const std::optional<Evidence> evidence = EvidenceFor(column, sources, list);
      if (evidence ? evidence->unsent.empty() : ContainsIgnoreCase(list, name)) {
        if (IsCell(name)) names.push_back(name);
      } else if (evidence && !evidence->sent.empty()) {
        const int64_t row = std::ranges::find(given->of_row, position) - given->of_row.begin();
        throw Unknowable(*result, column, row, *evidence, span_);
      } else if (evidence && sources.front()->outputs[column].is_computed) {
        cleared_lists[column].insert(position);
      }
    }
  }
  for (const auto& [column, lists] : cleared_lists)
    result = Unwrap(result->SetColumn(column, fields[column], given->Cleared(result->column(column), lists)));
  return aligned.In(result);
}

}  // namespace lakefold
