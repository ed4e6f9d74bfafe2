#include "lakefold/graph/change_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/changes/event_decoder.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/graph/column_trail.h"
#include "lakefold/graph/mirror_statement.h"
#include "lakefold/graph/short_form.h"

namespace lakefold {
namespace {

// Returns the input whose rows are those of the query as they are, or null.
Input* PlainlyRead(LinkedQuery& query) {
  if (!IsPlainRead(*query.query) || query.inputs.size() != 1) return nullptr;
  Input& input = query.inputs.front();
  if (input.kind != Input::Kind::kView) return &input;
  const bool has_clauses =
      !input.view_columns.empty() || (input.dataset && (!input.dataset->syntax.columns.empty() ||
                                                        !input.dataset->syntax.expectations.empty()));
  return has_clauses ? nullptr : PlainlyRead(input.view);
}

bool KeepsSourcesRows(const Dataset& dataset, const Flow& flow) {
  const sql::AutoCdc& clauses = *flow.auto_cdc;
  return dataset.flows.size() == 1 && !flow.once && dataset.syntax.columns.empty() &&
         dataset.syntax.expectations.empty() && IsShortForm(clauses) && !clauses.columns &&
         !clauses.delete_when && !clauses.ignore_null_updates;
}

NameSet GivenKeys(const Input& input) {
  NameSet keys;
  for (const std::string& key : OptionReader(input.options).List(decoded::kKeysOption))
    keys.insert(ToLower(key));
  return keys;
}

// All decoders of a query get the same keys, so that two references to one feed still share its rows.
void AddKeys(LinkedQuery& query, const NameSet& keys) {
  for (Input& input : query.inputs) {
    AddKeys(input.view, keys);
    if (!IsDecoder(input) || keys.empty()) continue;
    NameSet all = GivenKeys(input);
    all.insert(keys.begin(), keys.end());
    SetOption(input.options, decoded::kKeysOption, fmt::format("{}", fmt::join(all, ",")));
  }
}

// Returns, for each input that the flow's rows come from, the columns that the result's `columns` are made
// from.
std::map<const Input*, NameSet> SourcesOf(const Flow& flow, const NameSet& columns) {
  std::map<const Input*, NameSet> sources;
  const bool has_stream = flow.source.ReadsStream();
  const ColumnTrail trail{.enters_tables = false, .arrives = [&](const Input& input, const NameSet& names) {
                            if (input.stream || !has_stream)
                              sources[&input].insert(names.begin(), names.end());
                          }};
  trail.Follow(flow.source, columns);
  return sources;
}

class KeySupply {
 public:
  explicit KeySupply(std::vector<Dataset>& datasets) : datasets_(datasets) {}

  // Goes on to the flows upstream whenever `more` adds to what `flow` must keep.
  void Require(Flow& flow, const ChangeNeeds& more) {
    ChangeNeeds& needs = flow.change_needs;
    const ChangeNeeds before = needs;
    needs.keys.insert(more.keys.begin(), more.keys.end());
    needs.sequence.insert(more.sequence.begin(), more.sequence.end());
    needs.needs_sent = needs.needs_sent || more.needs_sent;
    if (!visited_.insert(&flow).second && needs == before) return;

    std::map<const Input*, NameSet> sequences = SourcesOf(flow, needs.sequence);
    NameSet of_decoders;
    for (const auto& [input, keys] : SourcesOf(flow, needs.keys)) {
      if (IsDecoder(*input)) of_decoders.insert(keys.begin(), keys.end());
      if (input->dataset == nullptr || input->dataset->kind() != UpdateKind::kAppend) continue;
      for (Flow& upstream : datasets_[input->dataset - datasets_.data()].flows)
        Require(upstream, {keys, sequences[input], needs.needs_sent});
    }
    AddKeys(flow.source, of_decoders);
  }

 private:
  std::vector<Dataset>& datasets_;
  std::set<const Flow*> visited_;
};

}  // namespace

bool IsDecoder(const Input& input) {
  return EventDecoder::IsFormat(OptionReader(input.options).Text("format").value_or("")) ||
         (input.function != nullptr && input.function->database != nullptr);
}

void TakeKeysFromSource(Dataset& dataset, Flow& flow, SourceCatalog* sources) {
  const Error no_keys = Error(kInvalidCdcClause, "the flow has no KEYS")
                            .At(flow.span)
                            .Help("name the columns that identify a row: KEYS (id)");
  Input* const input = PlainlyRead(flow.source);
  if (sources == nullptr || input == nullptr || !input->stream || !IsDecoder(*input))
    throw no_keys.Note("only a flow that reads a database or a feed as it is can take them from there");
  FollowedTable table = sources->TableOf(*input, dataset);
  const bool is_followed = input->function && input->function->database && KeepsSourcesRows(dataset, flow);
  if (table.is_bag ? !is_followed : table.source.keys.empty())
    throw no_keys.Note("its source names none either");
  flow.auto_cdc->keys_span = input->reference.span;
  flow.auto_cdc->keys = table.KeyNames(input->reference.span);
  if (!is_followed) return;
  input->options = table.options;
  dataset.followed = std::move(table);
}

ChangeNeeds NeedsOf(const sql::AutoCdc& clauses) {
  ChangeNeeds needs{.keys = KeyNames(clauses), .needs_sent = !clauses.ignore_null_updates};
  for (const sql::ExprPtr& sequence : {clauses.sequence_by, clauses.system_sequence_by})
    needs.sequence.merge(ColumnTrail().NamesIn(sequence));
  return needs;
}

// The option `keys` asks a streaming table to keep changes right for a flow that the pipeline does not know
// of.
void SupplyChangeKeys(std::vector<Dataset>& datasets) {
  KeySupply supply(datasets);
  for (Dataset& dataset : datasets) {
    for (Flow& flow : dataset.flows) {
      for (const Input* leaf : flow.source.Leaves()) {
        if (dataset.kind() == UpdateKind::kAppend && IsDecoder(*leaf))
          flow.change_needs.keys.merge(GivenKeys(*leaf));
      }
    }
  }
  for (Dataset& dataset : datasets) {
    for (Flow& flow : dataset.flows) {
      if (flow.auto_cdc && !flow.is_snapshot()) supply.Require(flow, NeedsOf(*flow.auto_cdc));
    }
  }
}

}  // namespace lakefold
