#include "lakefold/run/mirror_upkeep.h"

#include <algorithm>

#include "lakefold/catalog/errors.h"
#include "lakefold/connect/postgres/postgres_source.h"
#include "lakefold/run/pacing.h"
#include "lakefold/run/update/flow_sources.h"

namespace lakefold {
namespace {

// A table that keeps failing must not fill its server's disk. It is copied again once it works.
constexpr int64_t kMostLogForFailedTable = int64_t{4} << 30;
// A round may find work that it leaves to the next.
constexpr int kRoundsBeforeQuiet = 2;

void AbandonIfFarBehind(Update& update, const Dataset& dataset, const Position& committed) {
  const std::optional<Position> abandoned = dataset.followed->database->Abandoned(
      update.idle.Latest(dataset.name, committed), kMostLogForFailedTable);
  if (abandoned) update.idle.Note(dataset.name, committed, *abandoned);
}

}  // namespace

void AskForResync(Update& update, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    const Namespace& names = update.pipeline.defaults();
    bool is_found = false;
    for (const Dataset* dataset : update.pipeline.datasets()) {
      const TableName& name = dataset->name;
      const bool is_named = names.Parse(text) == name ||
                            (dataset->is_mirrored() &&
                             (EqualsIgnoreCase(text, name.schema) || EqualsIgnoreCase(text, name.table)));
      if (!is_named || !dataset->follows_database()) continue;
      update.StateOf(*dataset).recopy = Recopy::kNow;
      is_found = true;
    }
    if (!is_found) {
      throw Error(kTableNotFound, fmt::format("the pipeline mirrors no table `{}` of a database", text))
          .Help(names.Suggest(names.Parse(text), update.pipeline.Names())
                    .value_or("for a flow with its own KEYS, use --adopt"));
    }
  }
}

void ReleaseLogsOfMirrors(Update& update, std::span<const Job> jobs) try {
  std::map<std::string, const Dataset*> by_slot;
  std::map<std::string, std::map<TableName, const Position*>> positions;  // By slot.
  std::vector<const Dataset*> failed;
  for (const Job& job : jobs) {
    const std::optional<Position>& committed = update.StateOf(*job.dataset).committed_position;
    const std::optional<SlotPlace> place =
        committed && job.dataset->followed->database ? PostgresPlace(*committed) : std::nullopt;
    if (place && job.is_down) failed.push_back(job.dataset);
    if (!place || job.is_down) continue;
    by_slot.emplace(place->slot, job.dataset);
    positions[place->slot][job.dataset->name] = &*committed;
  }
  update.idle.Store();
  if (by_slot.empty()) return;
  for (const Dataset* dataset : failed)
    AbandonIfFarBehind(update, *dataset, *update.StateOf(*dataset).committed_position);
  update.idle.Store();
  for (const auto& [slot, dataset] : by_slot) {
    update.slots.NoteCommitted(slot, positions[slot]);
    dataset->followed->database->ReleaseLog(*update.StateOf(*dataset).committed_position,
                                            SlotMemberFor(update, *dataset, kMirrorFlow, 0));
  }
} catch (const Error& error) {
  if (error.code() == kInternal) throw;
  update.listener.Warn(error.While("releasing the database's log")
                           .Note("the tables are committed, and the next round tries again"));
}

bool MirrorWatch::Look(SourceSurvey& survey, std::span<Job> jobs) {
  const int64_t now_us = SteadyTimeUs();
  std::map<std::pair<std::string, std::string>, std::vector<Job*>> due;
  for (Job& job : jobs) {
    if (job.dataset->is_mirrored() && job.due_us <= now_us)
      due[{job.dataset->name.catalog, job.dataset->name.schema}].push_back(&job);
  }
  for (auto& [schema, members] : due) {
    SourceDatabase* const database = members.front()->dataset->followed->database.get();
    if (database != nullptr && std::ranges::none_of(members, &Job::is_down)) {
      Seen& seen = seen_[database];
      const std::string activity = ActivityOrNothing([&] { return database->Activity(); });
      seen = {activity, !activity.empty() && activity == seen.activity
                            ? std::min(seen.rounds, kRoundsBeforeQuiet) + 1
                            : 1};
      if (seen.rounds > kRoundsBeforeQuiet && std::ranges::none_of(members, &Job::is_compacting)) {
        for (Job* job : members) {
          job->looked_us = now_us;
          job->due_us = now_us + job->interval_us();
        }
        continue;
      }
    }
    if (survey.HasChanged({schema.first, schema.second})) return true;
  }
  return false;
}

}  // namespace lakefold
