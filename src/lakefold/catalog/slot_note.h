#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lakefold/catalog/workspace.h"

namespace lakefold {

// One stream of one flow.
struct StreamIdentity {
  TableName table;
  std::string flow;  // The key of the flow's progress.
  size_t index = 0;  // Its place among the flow's sources.
};

// A small file in the warehouse, which says that a stream is a member of a replication slot.
struct SlotNote {
  // Returns nothing if the file is gone or damaged.
  static std::optional<SlotNote> Read(Storage& storage, const std::string& path);
  // Stores the note durably. Returns its path, or nothing if it was stored already.
  std::optional<std::string> Write(const Workspace& workspace, const std::string& slot) const;

  StreamIdentity stream;
  std::string warehouse;  // The warehouse's path when the note was written.
  // The log must be kept from this place until the stream has committed a position on the slot.
  std::optional<uint64_t> joins_at;
};

// Returns the files of the slot's notes.
std::vector<FileInfo> ListSlotNotes(const Workspace& workspace, const std::string& slot);

// Returns the notes of all slots, or only those of one table, each with the name of its slot's folder.
std::vector<std::pair<std::string, SlotNote>> ReadSlotNotes(const Workspace& workspace,
                                                            const std::optional<TableName>& table = {});

// Lets go of the log that the table's streams hold for copies that they have not committed. Returns whether
// there was any.
bool WithdrawFromSlots(const Workspace& workspace, const TableName& table);

}  // namespace lakefold
