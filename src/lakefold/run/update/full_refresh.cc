#include "lakefold/run/update/full_refresh.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/connect/snapshot_series.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/query/sources.h"
#include "lakefold/query/table_definition.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/run/update/lost_snapshots.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/manifest.h"
#include "lakefold/table/properties.h"
#include "lakefold/write/cdc/apply_snapshot.h"

namespace lakefold {
namespace {

// A definition that forbids a reset never gets here. Dropping the property does not lift the stored one.
void CheckUnprotected(const Dataset& dataset, const Table& table) {
  if (dataset.Property(kResetAllowed) || !IsProtected(table)) return;
  throw Error(kResetNotAllowed, fmt::format("`{}` may not be fully refreshed", table.definition().name))
      .At(dataset.span(), fmt::format("the stored table's {} is false", kResetAllowed))
      .Help("to allow that, give it the value true in the table's TBLPROPERTIES");
}

// Finds what a table's flows have read and could not read again. It goes by the stored progress, as flows may
// have been renamed, edited or removed since.
class LossFinder {
 public:
  LossFinder(Update& update, InputOpener& opener, const Dataset& dataset, Table& table)
      : update_(update), opener_(opener), dataset_(dataset), table_(table) {}

  std::vector<LostInput> Find() {
    try {
      for (const auto& [flow, progress] : table_.manifest().flows) AddOfFlow(flow, progress);
      if (const auto& owner = table_.manifest().owner; owner && owner->has_adopted_rows)
        Add(LostInput{"it had rows when it was adopted"});
    } catch (const Error& error) {
      if (error.code() != kDamagedState) throw;
      return {{"its hidden state is damaged, so nothing tells what it has read"}};
    }
    if (LastSnapshotVersion(table_) && !has_series_)
      Add(FindLostSnapshots(update_, opener_, dataset_, table_));
    return losses_;
  }

 private:
  void Add(std::optional<LostInput> loss) {
    if (loss && std::ranges::count(losses_, loss->what, &LostInput::what) == 0)
      losses_.push_back(std::move(*loss));
  }

  std::vector<std::string> SeenBy(const std::string& flow) const try {
    return table_.Seen(flow);
  } catch (const Error& error) {
    if (error.code() != kFileNotFound) throw;
    throw Error(kDamagedState, error.message());
  }

  void AddOfFlow(const std::string& flow, const FlowProgress& progress) {
    const std::vector<std::string> seen = SeenBy(flow);
    for (size_t slot = 0; slot < progress.sources.size(); ++slot) {
      if (!progress.sources[slot].position) continue;
      std::string_view key = progress.sources[slot].key;
      const bool is_stream = !key.starts_with(kWholeReadPrefix);
      if (!is_stream) key.remove_prefix(kWholeReadPrefix.size());
      AddOfSource(flow, key, {*progress.sources[slot].position, SeenBySlot(seen, slot), is_stream});
    }
  }

  void AddOfSource(const std::string& flow, std::string_view key, const PastReading& past) {
    const std::string kind(key.substr(0, key.find(' ') + 1));
    const std::string label(key.substr(kind.size()));
    const std::string& name = table_.Progress(flow).name;
    if (const Input* input = Successor(name.empty() ? flow : name, key, kind)) {
      has_series_ = has_series_ || IsSnapshotSeries(input->options);
      return Add(opener_.FindLost(*input, past));
    }
    if (kind != "files " && kind != "table ")
      return Add(LostInput{fmt::format("no flow reads {} any more, which may not have it all", label)});
    Input former{.names = dataset_.names, .path = label};
    if (kind == "files ") {
      former.kind = Input::Kind::kFiles;
    } else if (label.find('/') == std::string::npos && std::ranges::count(label, '.') == 2) {
      former.name = dataset_.names.Parse(label);
    }
    Add(opener_.FindLost(former, past));
  }

  // Returns the input that has taken a source's place in the definition, or null. It has the same key, and is
  // in the same flow if possible. Within that flow, files and topics may also have a new path or list.
  const Input* Successor(const std::string& flow_name, std::string_view key, const std::string& kind) const {
    const Input* best = nullptr;
    int best_rank = 0;
    for (const Flow& flow : dataset_.flows) {
      for (const Input* input : flow.source.Leaves()) {
        const std::string own = StreamKey(*input);
        const bool is_same = key == own || key.starts_with(own + " #");
        const bool is_source =
            input->kind == Input::Kind::kTable || OutlivesItsKey(*input) || input->function;
        const bool has_moved =
            flow.name.table == flow_name && OutlivesItsKey(*input) && own.starts_with(kind);
        if (!is_source || (!is_same && !has_moved)) continue;
        const int rank =
            1 + (is_same ? 4 : 0) + (flow.name.table == flow_name ? 2 : 0) + (input->stream ? 1 : 0);
        if (rank > best_rank) std::tie(best, best_rank) = std::pair(input, rank);
      }
    }
    return best;
  }

  Update& update_;
  InputOpener& opener_;
  const Dataset& dataset_;
  Table& table_;
  bool has_series_ = false;
  std::vector<LostInput> losses_;
};

// It is the stored table that counts: a history that becomes type 1 is lost all the same.
bool KeepsOnlyPresent(const Table& table) {
  const std::optional<CdcState>& cdc = table.manifest().cdc;
  return cdc && cdc->stored_as == fold::StoredAs::kScd1;
}

void RefuseLosses(const Dataset& dataset, const Table& table, std::vector<LostInput> losses) {
  std::erase_if(losses,
                [&](const LostInput& loss) { return loss.has_whole_state && KeepsOnlyPresent(table); });
  if (losses.empty()) return;
  Error error(kInputGone,
              fmt::format("a full refresh of `{}` would lose what it has read and cannot read again: {}",
                          table.definition().name, losses.front().what));
  for (size_t i = 1; i < losses.size(); ++i) error = error.Note("also, " + losses[i].what);
  throw error.At(dataset.span())
      .Help(
          "put that input back if you can, or add --discard-history to rebuild the table from what is left");
}

}  // namespace

bool CheckFullRefresh(Update& update, InputOpener& opener, const Dataset& dataset) {
  std::optional<bool>& has_all_input = update.StateOf(dataset).has_all_input;
  if (has_all_input) return *has_all_input;
  if (dataset.sink || !dataset.faults.empty()) return false;
  Table table(update.workspace.context,
              DefineTable(update.workspace, dataset.name, update.ShortName(dataset), dataset.syntax,
                          /*may_relocate=*/true));
  CheckUnprotected(dataset, table);
  if (update.discards_history || !table.snapshot()) return false;
  table.OverlookRestore();
  const std::vector<LostInput> losses = LossFinder(update, opener, dataset, table).Find();
  RefuseLosses(dataset, table, losses);
  // A view or a table of type 1 shows its inputs as they are now, which may be with fewer rows than before.
  has_all_input = losses.empty() && !dataset.is_materialized_view() && dataset.kind() != UpdateKind::kScd1;
  return *has_all_input;
}

}  // namespace lakefold
