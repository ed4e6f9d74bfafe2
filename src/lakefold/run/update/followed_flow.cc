#include "lakefold/run/update/followed_flow.h"

#include "lakefold/connect/errors.h"
#include "lakefold/mirror/renamed_columns.h"
#include "lakefold/run/update/claim.h"
#include "lakefold/run/update/flow_repairs.h"
#include "lakefold/run/update/flow_sources.h"

namespace lakefold {
namespace {

// Where a table's id has parts, all but the last tell its database.
std::string_view DatabaseInId(std::string_view id) { return id.substr(0, id.rfind('/') + 1); }

}  // namespace

std::vector<SourceProgress> LatestSources(const FlowTask& task, const FlowProgress& committed) {
  std::vector<SourceProgress> sources = committed.sources;
  if (const std::optional<Position> position = committed.OnlyPosition();
      position && task.dataset.is_mirrored() && task.dataset.follows_database())
    sources.front().position = task.update.idle.Latest(task.dataset.name, *position);
  return sources;
}

// What a draft has read may never be committed, so it must not replace a note that counts.
void FitStreamsToTable(const FlowTask& task, const FlowProgress& committed, StreamOwner& owner) {
  DatasetState& state = task.update.StateOf(task.dataset);
  FollowingHooks hooks;
  if (task.dataset.is_mirrored()) {
    hooks.passed = [&task, start = committed.OnlyPosition()](const std::optional<Position>& last,
                                                             const Position& reached) {
      if (!task.table.is_in_draft())
        task.update.idle.Note(task.dataset.name, last ? *last : start.value(), reached);
    };
  }
  if (state.recopy == Recopy::kToCompare)
    hooks.compared = [&state](TableDifference difference) { state.difference = std::move(difference); };
  owner.recopy = state.recopy;
  owner.is_mirrored = task.dataset.is_mirrored();
  owner.adapt = [&task, hooks](std::unique_ptr<Source> stream) {
    const Renamings renamed =
        task.update.dry_run ? stream->renamed_columns() : FollowRenamedColumns(task.table, *stream);
    for (const auto& [former, present] : renamed)
      NoteRepair(task, fmt::format("column {} renamed to {}", former, present));
    return FitToTarget(std::move(stream), *task.dataset.followed, task.table, hooks);
  };
}

bool PassIfIdle(const FlowTask& task, const FlowProgress& committed) {
  const std::optional<Position> position = committed.OnlyPosition();
  const FollowedTable& followed = *task.dataset.followed;
  Reader* const reader = task.opener.ReaderOf(*task.flow.source.Leaves().front());
  if (!position || !followed.database || reader == nullptr || task.reads_anew ||
      !followed.source.why_not_logged.empty() ||
      task.update.StateOf(task.dataset).recopy != Recopy::kWhenNeeded ||
      committed.definition != DefinitionOf(task) || Adopts(task.update, task.dataset))
    return false;
  const Position latest = task.update.idle.Latest(task.dataset.name, *position);
  if (followed.database->IdOf(latest) != followed.source.id) return false;
  const std::optional<Position> reached =
      followed.database->PassIdle(latest, {*reader, SlotMemberFor(task.update, task.dataset, task.key, 0)});
  if (reached && reached != latest) task.update.idle.Note(task.dataset.name, *position, *reached);
  return reached.has_value();
}

bool Resyncs(const FlowTask& task, const Error& error) {
  const Recopy recopy = task.update.StateOf(task.dataset).recopy;
  const std::optional<Position> position = task.table.Progress(task.key).OnlyPosition();
  if ((error.code() != kDataLoss && error.code() != kSourceReplaced) || !position ||
      recopy == Recopy::kToCompare)
    return false;
  const FollowedTable& followed = *task.dataset.followed;
  return recopy == Recopy::kNow || (followed.database && DatabaseInId(followed.database->IdOf(*position)) ==
                                                             DatabaseInId(followed.source.id));
}

void NoteCommittedPosition(const FlowTask& task) {
  if (!task.table.is_in_draft())
    task.update.StateOf(task.dataset).committed_position = task.table.Progress(task.key).OnlyPosition();
}

}  // namespace lakefold
