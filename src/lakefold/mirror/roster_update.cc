#include "lakefold/mirror/roster_update.h"

#include <algorithm>
#include <map>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/mirror/idle_positions.h"
#include "lakefold/mirror/stored_mirror.h"

namespace lakefold {
namespace {

class RosterUpdate {
 public:
  RosterUpdate(const Workspace& workspace, const Namespace& schema, const MirrorSource& source, bool commits,
               Roster& roster)
      : workspace_(workspace),
        schema_(schema),
        database_(source.database().get()),
        excludes_columns_(source.excludes_columns()),
        commits_(commits),
        roster_(roster),
        idle_(workspace) {}

  void Run(const std::vector<SourceTable>& tables) {
    std::map<std::vector<std::string>, std::string> unmatched;
    for (const auto& [target, entry] : roster_.tables) unmatched[entry.source.qualified] = target;
    const std::map<std::string, Roster::Entry> before = roster_.tables;
    std::map<std::string, const SourceTable*> newcomers;  // By id.
    for (const SourceTable& table : tables) {
      ++namesakes_[ToLower(table.qualified.back())];
      if (const auto same = unmatched.extract(table.qualified)) {
        Enter(same.mapped(), table);
      } else {
        newcomers[table.id] = &table;
      }
    }
    for (const auto& [qualified, target] : unmatched) {
      if (roster_.tables[target].is_retired) continue;
      if (const auto renamed = newcomers.extract(newcomers.empty() ? "" : PresentIdOf(target))) {
        Enter(Rename(target, *renamed.mapped()), *renamed.mapped());
      } else {
        Retire(target);
      }
    }
    for (const auto& [id, table] : newcomers) Enter(FreeNameFor(*table), *table);
    InheritNames(before);
  }

 private:
  TableName NameOf(const std::string& target) const { return {schema_.catalog, schema_.schema, target}; }

  std::string FreeNameFor(const SourceTable& table) {
    return roster_.FreeNameFor(table, namesakes_[ToLower(table.qualified.back())] > 1);
  }

  // The rows of a stored bag have no other key, so it stays a bag when its source gains one.
  void Enter(const std::string& target, const SourceTable& table) {
    Roster::Entry& entry = roster_.tables[target];
    if (!entry.source.qualified.empty() && entry.source.qualified != table.qualified)
      entry.former_names.insert(entry.source.qualified);
    entry.is_bag = database_ != nullptr &&
                   (table.keys.empty() || (entry.is_bag && workspace_.catalog.HasTable(NameOf(target))));
    entry.source = table;
    entry.is_retired = false;
  }

  std::string PresentIdOf(const std::string& target) {
    const std::optional<Position> committed =
        database_ ? CommittedPosition(workspace_, NameOf(target)) : std::nullopt;
    return committed ? database_->PresentIdOf(idle_.Latest(NameOf(target), *committed))
                     : roster_.tables[target].source.id;
  }

  // A table whose name has gone to another, as in a swap, gets a new target. What was left out of it stays
  // out.
  void InheritNames(const std::map<std::string, Roster::Entry>& before) {
    const auto is_as_before = [&](const auto& now) {
      return before.contains(now.first) && before.at(now.first).source.id == now.second.source.id;
    };
    if (!excludes_columns_ || std::ranges::all_of(roster_.tables, is_as_before)) return;
    for (const auto& [target, old] : before) {
      const std::string id = old.is_retired || !roster_.tables.contains(target) ? "" : PresentIdOf(target);
      for (auto& [name, entry] : roster_.tables) {
        if (entry.source.id != id || name == target) continue;
        entry.former_names.insert(old.source.qualified);
        entry.former_names.insert(old.former_names.begin(), old.former_names.end());
      }
    }
  }

  std::string Rename(const std::string& target, const SourceTable& table) {
    auto entry = roster_.tables.extract(target);
    const std::string wanted = FreeNameFor(table);
    if (commits_ && MoveMirroredTable(workspace_, idle_, NameOf(target), NameOf(wanted)))
      entry.key() = wanted;
    return roster_.tables.insert(std::move(entry)).position->first;
  }

  void Retire(const std::string& target) {
    if (commits_ && database_ != nullptr) RetireMirroredTable(workspace_, idle_, *database_, NameOf(target));
    roster_.tables[target].is_retired = true;
    if (!workspace_.catalog.HasTable(NameOf(target))) roster_.tables.erase(target);
  }

  const Workspace& workspace_;
  const Namespace& schema_;
  SourceDatabase* const database_;  // It is null for a feed.
  const bool excludes_columns_;
  const bool commits_;
  Roster& roster_;
  IdlePositions idle_;
  std::map<std::string, int> namesakes_;  // How many of the source's tables have each name, in lower case.
};

}  // namespace

void UpdateRoster(const Workspace& workspace, const Namespace& schema, const MirrorSource& source,
                  const std::vector<SourceTable>& tables, bool commits, Roster& roster) {
  RosterUpdate(workspace, schema, source, commits, roster).Run(tables);
}

}  // namespace lakefold
