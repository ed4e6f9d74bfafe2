#include "lakefold/run/update/flow_keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/query/sources.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/errors.h"
#include "lakefold/table/commit.h"

namespace lakefold {
namespace {

// A flow whose snapshots come from a function has no query.
std::string QueryDigest(const Flow& flow) {
  return flow.source.query ? Digest(TextWithViews(flow.source)) : "";
}

std::string NameInProgress(const Flow& flow, const std::string& key) {
  return flow.name.table == key ? "" : flow.name.table;
}

bool HasSameQuery(const Flow& flow, const FlowProgress& progress) {
  return !progress.query.empty() && progress.query == QueryDigest(flow);
}

// A backfill with another query is a new one, and a snapshot that is read again changes nothing.
bool MayRepeat(const Flow& flow, const FlowProgress& progress) {
  if (flow.is_snapshot()) return false;
  if (flow.once || progress.finished) return flow.once && HasSameQuery(flow, progress);
  return std::ranges::any_of(flow.source.Leaves(), [&](const Input* input) {
    return input->stream && std::ranges::count(progress.sources, StreamKey(*input), &SourceProgress::key) > 0;
  });
}

Error UnclearRename(const Flow& flow, const std::string& former, const std::string& table) {
  return Error(kFlowRenamed, fmt::format("the new flow `{}` would read again what `{}` has written to `{}`",
                                         flow.name.table, former, table))
      .At(flow.span)
      .Note("nothing was read")
      .Help(fmt::format(
          "to go on from there, name it `{}` until it has taken a batch, and then change only its "
          "name; to read from the start, run --adopt {}",
          former, table));
}

}  // namespace

std::string TextWithViews(const LinkedQuery& query) {
  std::string text = query.query->sql;
  for (const Input& input : query.inputs) {
    if (input.kind != Input::Kind::kView) continue;
    text += (input.dataset ? input.dataset->text : "") + TextWithViews(input.view);
    for (const std::string& column : input.view_columns) text += column + ',';
  }
  return text;
}

FlowKeys FindFlowKeys(const Update& update, const Dataset& dataset, const TableState& table) {
  const Manifest& manifest = table.manifest();
  FlowKeys keys;
  std::map<std::string, const FlowProgress*> gone;
  std::vector<const Flow*> unknown;
  // Each call that writes to a table by its path has only its own flow, so no other flow counts as gone.
  for (const auto& [key, progress] : manifest.flows) {
    if (!update.adoption.ignores_owners && !dataset.is_materialized_view()) gone[key] = &progress;
  }
  for (const Flow& flow : dataset.flows) {
    if (const std::optional<std::string> key = manifest.FindFlow(flow.name.table)) {
      gone.erase(keys[&flow] = *key);
    } else {
      unknown.push_back(&flow);
    }
  }

  std::erase_if(gone, [&, all = gone](const auto& former) {
    const auto is_heir = [&](const Flow* flow) { return !flow->once && HasSameQuery(*flow, *former.second); };
    const auto is_twin = [&](const auto& other) { return other.second->query == former.second->query; };
    if (former.second->finished || std::ranges::count_if(unknown, is_heir) != 1 ||
        std::ranges::count_if(all, is_twin) != 1)
      return false;
    keys[*std::ranges::find_if(unknown, is_heir)] = former.first;
    return true;
  });

  for (const Flow* flow : unknown) {
    if (keys.contains(flow)) continue;
    for (const auto& [key, progress] : gone) {
      if (MayRepeat(*flow, *progress) && !Adopts(update, dataset))
        throw UnclearRename(*flow, progress->name.empty() ? key : progress->name, table.definition().name);
    }
    std::string& key = keys[flow] = flow->name.table;
    while (manifest.flows.contains(key)) key += '+';
  }
  return keys;
}

void StoreFlowNames(Table& table, const FlowKeys& keys) {
  const auto is_renamed = [&](const FlowKeys::value_type& entry) {
    const auto& [flow, key] = entry;
    return table.manifest().flows.contains(key) && table.Progress(key).name != NameInProgress(*flow, key);
  };
  if (std::ranges::none_of(keys, is_renamed)) return;
  RepeatUntilWon(table, [&](Turn& turn) {
    PreparedWrite write(table, "MERGE");
    for (const auto& entry : keys) {
      if (is_renamed(entry))
        write.manifest.flows[entry.second].name = NameInProgress(*entry.first, entry.second);
    }
    return turn.Commit(std::move(write));
  });
}

void NameProgress(const Flow& flow, const std::string& key, FlowProgress& progress) {
  progress.name = NameInProgress(flow, key);
  progress.query = QueryDigest(flow);
}

void CheckSinkNotRenamed(const Update& update, const Dataset& sink, const TableState& outbox) {
  if (outbox.snapshot() || Adopts(update, sink)) return;
  const Catalog& catalog = update.workspace.catalog;
  for (const TableName& name : catalog.ListFolders()) {
    if (!name.table.ends_with(kOutboxSuffix) || name.catalog != sink.name.catalog ||
        name.schema != sink.name.schema || update.pipeline.FindStored(name))
      continue;
    const Table former(outbox.context(), {name.table, catalog.TablePath(name)});
    for (const Flow& flow : sink.flows) {
      const auto key = ManifestIfSound(former) ? former.manifest().FindFlow(flow.name.table) : std::nullopt;
      if (!key || !MayRepeat(flow, former.Progress(*key))) continue;
      const std::string other = name.table.substr(0, name.table.size() - kOutboxSuffix.size());
      throw Error(kFlowRenamed,
                  fmt::format("the flow `{}` would send again what it has sent to the sink `{}`",
                              flow.name.table, other))
          .At(flow.span)
          .Help(fmt::format("to go on from there, name the sink `{}`; to send all rows, run --adopt {}",
                            other, update.ShortName(sink)));
    }
  }
}

}  // namespace lakefold
