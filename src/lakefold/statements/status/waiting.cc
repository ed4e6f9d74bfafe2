#include "lakefold/statements/status/waiting.h"

#include <algorithm>
#include <set>

#include "lakefold/connect/delta/table_source.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/files/file_stream.h"
#include "lakefold/connect/snapshot_series.h"
#include "lakefold/delta/history.h"
#include "lakefold/query/sources.h"

namespace lakefold {
namespace {

// After so many commits that change rows, the rest are counted without being read.
constexpr int64_t kMostCommitsRead = 20;

WaitingInput CommitsAfter(const delta::Snapshot& table, int64_t reached) {
  WaitingInput waiting;
  int64_t version = reached + 1;
  for (; version <= table.version() && waiting.commits < kMostCommitsRead; ++version) {
    if (!table.context().storage->Stat(table.log().CommitPath(version))) break;
    const delta::LoggedCommit commit = delta::ReadLoggedCommit(table, version);
    if (!delta::ChangesRows(commit.actions) || commit.actions.info.operation == delta::kEraseOperation)
      continue;
    ++waiting.commits;
    waiting.NoteArrival(commit.timestamp_ms * 1000);
  }
  waiting.commits += std::max<int64_t>(table.version() + 1 - version, 0);
  return waiting;
}

// Returns the index of the input among the flow's sources, or their number if the flow has not read it.
size_t SlotOf(const Input& input, const FlowProgress& progress) {
  const std::vector<SourceProgress>& sources = progress.sources;
  if (sources.size() == 1 && GoesOnAs(sources.front(), input)) return 0;
  return std::ranges::find(sources, StreamKey(input), &SourceProgress::key) - sources.begin();
}

// A flow that is new to its table is taken for one that the definition no longer has, under another name.
std::string KeyOfFlow(const Dataset& dataset, const Flow& flow, const Manifest& manifest) {
  if (std::optional<std::string> key = manifest.FindFlow(flow.name.table)) return std::move(*key);
  for (const auto& [key, progress] : manifest.flows) {
    const auto has_key = [&key = key, &manifest](const Flow& other) {
      return manifest.FindFlow(other.name.table) == key;
    };
    if (std::ranges::none_of(dataset.flows, has_key)) return key;
  }
  return flow.name.table;
}

}  // namespace

WaitingInput WaitingFinder::Find(const Dataset& dataset, const TableState& table, int64_t in_step_us) {
  WaitingInput waiting;
  for (const Flow& flow : dataset.flows) {
    const std::string key = KeyOfFlow(dataset, flow, table.manifest());
    const FlowProgress& progress = table.Progress(key);
    if (flow.once && !progress.MayReadOn()) continue;
    waiting.is_partly_unknown |= flow.next_snapshot != nullptr || flow.version.query != nullptr;
    if (flow.version.query) continue;
    const int64_t read_until_us = progress.batches > 0 ? std::max(progress.time_us, in_step_us) : 0;
    std::set<std::string> counted;
    for (const Input* input : flow.source.Leaves()) {
      if (flow.LooksUp(*input) || !counted.insert(StreamKey(*input)).second) continue;
      if (!input->stream && !(flow.is_snapshot() && IsSnapshotSeries(input->options))) {
        waiting += InWholeInput(*input, progress, read_until_us);
        continue;
      }
      const size_t slot = SlotOf(*input, progress);
      waiting += InStream(dataset, *input,
                          {slot < progress.sources.size() ? progress.sources[slot].position : std::nullopt,
                           [&] { return SeenBySlot(table.Seen(key), slot); }});
      if (waiting.log_bytes > 0) waiting.NoteArrival(read_until_us);
    }
  }
  return waiting;
}

WaitingInput WaitingFinder::InStream(const Dataset& dataset, const Input& input, const StreamStart& start) {
  if (input.kind == Input::Kind::kFiles)
    return FindWaitingFiles(opener_.context(), opener_.FilesOf(input), start);
  if (input.kind == Input::Kind::kFunction) {
    const bool may_idle = start.position && dataset.is_mirrored() && dataset.follows_database();
    return AtServer(input, may_idle ? idle_.Latest(dataset.name, *start.position) : start.position);
  }
  if (input.kind != Input::Kind::kTable) return {.is_partly_unknown = true};
  const delta::Snapshot table = opener_.Newest(input);
  const std::optional<ReachedVersion> reached =
      start.position ? VersionReached(*start.position) : std::nullopt;
  return CommitsAfter(table,
                      reached && reached->table_id == table.config().metadata().id ? reached->version : -1);
}

WaitingInput WaitingFinder::InWholeInput(const Input& input, const FlowProgress& progress,
                                         int64_t read_until_us) {
  if (input.kind == Input::Kind::kFiles)
    return FindWaitingFiles(opener_.context(), opener_.FilesOf(input), {}, read_until_us);
  if (input.kind != Input::Kind::kTable) return {.is_partly_unknown = input.kind == Input::Kind::kFunction};
  if (!input.options.empty()) return {.is_partly_unknown = true};
  const delta::Snapshot table = opener_.Newest(input);
  for (const std::string& version : progress.versions) {
    if (const std::optional<int64_t> reached = EarlierVersion(table, version))
      return CommitsAfter(table, *reached);
  }
  int64_t reached = table.version();
  while (reached >= 0 && table.version() - reached < kMostCommitsRead && table.log().HasVersion(reached) &&
         delta::ReadLoggedCommit(table, reached).timestamp_ms * 1000 > read_until_us)
    --reached;
  return CommitsAfter(table, reached);
}

WaitingInput WaitingFinder::AtServer(const Input& input, const std::optional<Position>& position) {
  const TableFunction& function = *input.function;
  if (!function.database && !function.find_waiting) return {.is_partly_unknown = true};
  const FunctionCall call = opener_.CallOf(input);
  Server& server = servers_[function.SharedSourceOf(call)];
  try {
    if (server.fault) throw Error(*server.fault);
    if (function.find_waiting) return function.find_waiting(opener_.context(), call, position);
    if (!server.database) server.database = function.database(opener_.context(), call);
    if (position) return server.database->FindWaiting(*position);
    server.database->Activity();
    return {.is_partly_unknown = true};
  } catch (const Error& error) {
    if (error.code() == kIoError || error.code() == kAccessDenied) server.fault = error;
    throw;
  }
}

}  // namespace lakefold
