#include "lakefold/run/update/claim.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/run/update/slots.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/properties.h"

namespace lakefold {
namespace {

// Before owners were recorded, a streaming table without flows left only a first commit with its columns.
bool BeganWithoutFlows(const Dataset& dataset, const Table& table) {
  const SchemaPtr& declared = table.definition().declared_schema;
  if (dataset.is_materialized_view() || !declared || declared->field_names() != table.schema()->field_names())
    return false;
  const std::optional<delta::Actions> first = table.snapshot()->log().ReadCommit(0);
  return first && first->info.engine == "lakefold" && first->info.operation == "STREAMING UPDATE" &&
         first->adds.empty();
}

}  // namespace

const AdoptedTable* AdoptionOf(const Update& update, const Dataset& dataset) {
  if (update.states.at(&dataset).has_been_adopted) return nullptr;
  const auto found = std::ranges::find_if(update.adoption.tables, [&](const AdoptedTable& table) {
    return update.pipeline.defaults().Parse(table.name) == dataset.PublicName();
  });
  return found == update.adoption.tables.end() ? nullptr : &*found;
}

Claim::Claim(Update& update, const Dataset& dataset)
    : update_(update),
      dataset_(dataset),
      catalog_(update.workspace.catalog),
      label_(update.ShortName(dataset)),
      adopts_(Adopts(update, dataset)) {
  if (adopts_) return;
  const std::optional<std::string> original = OriginalEntry(update.workspace, dataset.name);
  if (!original) return;
  const auto& location = dataset.syntax.location;
  leaves_original_ = location && !update.workspace.storage().Stat(
                                     update.workspace.LocalPath(location->text, location->span));
  if (!leaves_original_) throw Refusal(OwnedElsewhere(update.workspace, label_, *original));
}

void Claim::Stake(Table& table, bool is_full_refresh) {
  if (update_.adoption.ignores_owners) return;
  // Events may be applied again, so a target can do without its progress. Appended rows would be doubled.
  if (adopts_ && !is_full_refresh && !dataset_.flows.empty() && dataset_.flows.front().auto_cdc)
    table.ForgetUnusableState();
  const Manifest* manifest = ManifestIfSound(table);
  Owner owner = manifest && manifest->owner ? *manifest->owner : Owner();
  if (!table.snapshot()) CheckApartFromInputs(table);
  if (!table.snapshot() && !is_full_refresh && !adopts_) CheckNotAway(table);
  if (adopts_ && dataset_.is_materialized_view()) RefuseIfProtected(table, "replaced by a materialized view");
  if (manifest && !adopts_) {
    if (const auto keeper = OtherKeeper(update_.workspace, dataset_.name, table))
      throw Refusal(OwnedElsewhere(update_.workspace, label_, *keeper));
    CheckMadeByDataset(table);
    CheckPipeline(owner);
    if (CheckSlots(table, is_full_refresh)) return;
  }
  if (is_full_refresh && !update_.dry_run) KeepSlots(table);
  const bool adopts_rows =
      adopts_ && manifest && manifest->flows.empty() && !table.snapshot()->files().empty();
  owner.has_adopted_rows =
      (owner.has_adopted_rows || adopts_rows) && !is_full_refresh && !dataset_.is_materialized_view();
  owner.entry = catalog_.EntryOf(dataset_.name);
  if (!update_.pipeline.folder().empty()) {
    owner.pipeline = update_.pipeline.name();
    owner.project = RealPath(update_.pipeline.folder());
  }
  table.Claim(owner_.emplace(std::move(owner)));
}

// A table inside its warehouse is copied with it, so only one that lies elsewhere or has a slot is shared.
void Claim::Settle(Table& table) {
  if (!owner_ || update_.dry_run || !table.schema() || !ManifestIfSound(table)) return;
  const bool has_location = catalog_.HasLocation(dataset_.name);
  if (has_location) update_.workspace.catalog.SetLocation(dataset_.name, table.definition().path);
  if (table.manifest().owner != owner_ && (adopts_ || has_location || !StoredSlots(table).empty()))
    RepeatUntilWon(table, [&](Turn& turn) { return turn.Commit(PreparedWrite(table, "MERGE")); });
  update_.StateOf(dataset_).has_been_adopted = true;
}

void Claim::CheckView(const StoredView& stored) const {
  if (stored.is_from_statement && !adopts_) throw MadeByAnother();
}

Error Claim::Refusal(const Error& error) const {
  return error.Help(fmt::format("choose another name or LOCATION, or take it over with --adopt {}", label_));
}

Error Claim::MadeByAnother() const {
  return Refusal({kNotOwned, fmt::format("`{}` already exists, and this pipeline did not make it", label_)});
}

// The table is the dataset's if one of its flows wrote it, or a dataset of its name. A table from before
// owners were recorded tells only that some dataset did, so the warehouse must know it by this name.
void Claim::CheckMadeByDataset(const Table& table) const {
  const Manifest& manifest = table.manifest();
  const std::string& path = table.definition().path;
  const auto wrote_it = [&](const Flow& flow) { return manifest.FindFlow(flow.name.table).has_value(); };
  if (std::ranges::any_of(dataset_.flows, wrote_it)) return;
  if (manifest.owner && EqualsIgnoreCase(FileName(manifest.owner->entry), dataset_.name.table)) return;
  if (IsSamePlace(catalog_.TablePath(dataset_.name), path) &&
      (manifest.kind != StoredKind::kUnknown || BeganWithoutFlows(dataset_, table)))
    return;
  throw MadeByAnother().Note(fmt::format("the table at {} is unchanged", path));
}

// A full refresh goes on with the table's slots, as an abandoned slot would keep the server's log for ever.
void Claim::KeepSlots(const Table& table) const {
  const SlotNames slots = StoredSlots(table);
  if (slots.empty() || !SlotsOfOriginal(update_.workspace, dataset_.name, table).slots.empty()) return;
  for (const auto& [key, progress] : table.manifest().flows)
    update_.StateOf(dataset_).former_sources[progress.name.empty() ? key : progress.name] = progress.sources;
}

// A table that was made anew on the mount point of a missing disk would take the real one's place in its
// slot.
void Claim::CheckNotAway(const Table& table) const {
  const std::string& path = table.definition().path;
  if (!catalog_.HasBeenMadeAtLocation(dataset_.name) || !IsSamePlace(catalog_.TablePath(dataset_.name), path))
    return;
  throw Error(kTableNotFound, fmt::format("`{}` is kept at {}, which has no table now", label_, path))
      .Help(fmt::format("put it back, as by mounting its disk; or, to make it anew, run --full-refresh {}",
                        label_));
}

void Claim::CheckApartFromInputs(const Table& table) const {
  for (const Flow& flow : dataset_.flows) {
    for (const Input* input : flow.Leaves()) {
      const Span& span = input->reference.span;
      if (input->kind != Input::Kind::kFiles ||
          !IsSamePlace(update_.workspace.LocalPath(input->path, span), table.definition().path))
        continue;
      throw Error(kNotOwned, fmt::format("the LOCATION of `{}` is the folder that it reads", label_))
          .At(span)
          .Help("give the table a folder of its own");
    }
  }
}

// A pipeline may be renamed, and its project copied or moved. It is another only if name and folder differ.
void Claim::CheckPipeline(const Owner& stored) const {
  const Pipeline& pipeline = update_.pipeline;
  if (stored.project.empty() || stored.entry != catalog_.EntryOf(dataset_.name) ||
      !update_.workspace.storage().Stat(stored.project))
    return;
  // Files that are run without a spec belong to the project in whose folder the run or the file is.
  const auto lies_in_project = [&](const std::string& path) {
    return (RealPath(path) + "/").starts_with(stored.project + "/");
  };
  if (pipeline.folder().empty()
          ? lies_in_project(".") || lies_in_project(dataset_.span().file->name)
          : stored.pipeline == pipeline.name() || IsSamePlace(stored.project, pipeline.folder()))
    return;
  throw Refusal({kNotOwned, fmt::format("`{}` is kept by the pipeline {}, in {}", label_, stored.pipeline,
                                        stored.project)});
}

// Returns whether the table goes on remembering a slot of its original, and so must stay known as a copy.
bool Claim::CheckSlots(const Table& table, bool is_full_refresh) const {
  const OriginalSlots original = SlotsOfOriginal(update_.workspace, dataset_.name, table);
  if (original.slots.empty()) return false;
  for (const std::string& slot : SlotsToMove(dataset_, table, is_full_refresh)) {
    if (!original.slots.contains(slot)) continue;
    throw Error(kNotOwned, fmt::format("`{}` is a copy of {}, which reads the replication slot {}", label_,
                                       original.entry, slot))
        .Note("moving the slot would lose the original its changes, so nothing was read")
        .Help(fmt::format("--full-refresh {0}, for a history with --discard-history, gives the copy a slot "
                          "of its own, unless the option `slot` names "
                          "this one; --adopt {0} takes the slot from the original",
                          label_));
  }
  const auto is_shared = [&](const std::string& slot) { return original.slots.contains(slot); };
  return !is_full_refresh && std::ranges::any_of(StoredSlots(table), is_shared);
}

}  // namespace lakefold
