#include "lakefold/mirror/stored_mirror.h"

#include <algorithm>

#include "lakefold/catalog/cut_record.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/catalog/slot_note.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/connect/postgres/postgres_source.h"
#include "lakefold/graph/followed_table.h"
#include "lakefold/table/table.h"

namespace lakefold {

std::optional<Position> CommittedPosition(const Workspace& workspace, const TableName& table) try {
  const Table stored(workspace.context, {table.table, workspace.catalog.TablePath(table)});
  return stored.Progress(kMirrorFlow).OnlyPosition();
} catch (const Error& error) {
  if (error.code() == kIoError || error.code() == kInternal) throw;
  return std::nullopt;
}

// All that is kept by the table's name is there under the new one before the folder moves.
bool MoveMirroredTable(const Workspace& workspace, IdlePositions& idle, const TableName& from,
                       const TableName& to) {
  const Catalog& catalog = workspace.catalog;
  if (!catalog.HasTable(from)) return true;
  if (workspace.storage().Stat(catalog.EntryOf(to))) return false;
  if (const std::optional<Position> committed = CommittedPosition(workspace, from))
    idle.Note(to, *committed, idle.Latest(from, *committed));
  idle.Store();
  for (auto& [slot, note] : ReadSlotNotes(workspace, from)) {
    note.stream.table = to;
    note.Write(workspace, slot);
  }
  CutRecord cuts(workspace);
  cuts.CopyEntry(from, to);
  const bool has_moved = workspace.storage().MoveFolder(catalog.EntryOf(from), catalog.EntryOf(to));
  WithdrawFromSlots(workspace, has_moved ? from : to);
  cuts.Write({{(has_moved ? from : to).ToString(), std::nullopt}});
  if (has_moved) Unpublish(workspace, from, catalog.TablePath(from));
  return has_moved;
}

void RetireMirroredTable(const Workspace& workspace, IdlePositions& idle, SourceDatabase& database,
                         const TableName& table) {
  WithdrawFromSlots(workspace, table);
  const std::optional<Position> committed = CommittedPosition(workspace, table);
  if (const std::optional<Position> abandoned =
          committed ? database.Abandoned(idle.Latest(table, *committed), 0) : std::nullopt)
    idle.Note(table, *committed, *abandoned);
  idle.Store();
}

// A copy of a warehouse has the notes of its original, whose slot must stay.
void DropSlotsOfMirror(const Workspace& workspace, const Namespace& schema, const Roster& roster) {
  std::set<std::string> slots;
  std::set<std::string> shared;
  for (const auto& [slot, note] : ReadSlotNotes(workspace)) {
    const TableName& table = note.stream.table;
    const bool is_own = table.catalog == schema.catalog && table.schema == schema.schema &&
                        roster.tables.contains(table.table);
    if (note.warehouse != RealPath(workspace.catalog.warehouse()) ||
        (!is_own && workspace.catalog.HasTable(table)))
      shared.insert(slot);
    if (is_own) slots.insert(slot);
  }
  const auto function = std::ranges::find(TableFunctions(), roster.function, &TableFunction::name);
  for (const std::string& slot : slots) {
    if (!shared.contains(slot) && function != TableFunctions().end())
      function->database(workspace.context, {{}, {{"connection", roster.connection}}})->DropSlot(slot);
  }
}

}  // namespace lakefold
