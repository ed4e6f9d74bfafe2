#include "lakefold/catalog/slot_note.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, catalog, schema, table)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamIdentity, table, flow, index)

namespace {

std::string AsFileName(std::string text) {
  constexpr size_t kMostBytes = 100;
  std::ranges::replace_if(text, [](unsigned char byte) { return std::isalnum(byte) == 0; }, '_');
  return text.substr(0, kMostBytes);
}

std::string SlotsFolder(const Workspace& workspace) {
  return JoinPath(workspace.catalog.warehouse(), ".slots");
}

}  // namespace

std::optional<SlotNote> SlotNote::Read(Storage& storage, const std::string& path) try {
  const nlohmann::json json = nlohmann::json::parse(ReadIfPresent(storage, path).value_or(""));
  SlotNote note{json.at("stream"), json.at("warehouse")};
  if (json.contains("joins_at")) note.joins_at = json["joins_at"].get<uint64_t>();
  return note;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

std::optional<std::string> SlotNote::Write(const Workspace& workspace, const std::string& slot) const {
  nlohmann::json json = {{"stream", stream}, {"warehouse", warehouse}};
  if (joins_at) json["joins_at"] = *joins_at;
  std::string path = fmt::format("{}/{}/{}-{}.json", SlotsFolder(workspace), AsFileName(slot),
                                 AsFileName(stream.table.table), Digest(JsonText(json["stream"])));
  if (!WriteIfChanged(workspace.storage(), path, JsonText(json))) return std::nullopt;
  return path;
}

std::vector<FileInfo> ListSlotNotes(const Workspace& workspace, const std::string& slot) {
  std::vector<FileInfo> files = workspace.storage().List(JoinPath(SlotsFolder(workspace), AsFileName(slot)));
  std::erase_if(files, [](const FileInfo& file) { return !file.path.ends_with(".json"); });
  return files;
}

std::vector<std::pair<std::string, SlotNote>> ReadSlotNotes(const Workspace& workspace,
                                                            const std::optional<TableName>& table) {
  std::vector<std::pair<std::string, SlotNote>> notes;
  for (const FileInfo& folder : workspace.storage().List(SlotsFolder(workspace))) {
    if (!folder.is_folder) continue;
    const std::string slot(FileName(folder.path));
    for (const FileInfo& file : ListSlotNotes(workspace, slot)) {
      if (table && !FileName(file.path).starts_with(AsFileName(table->table) + "-")) continue;
      std::optional<SlotNote> note = SlotNote::Read(workspace.storage(), file.path);
      if (note && (!table || note->stream.table == *table)) notes.emplace_back(slot, std::move(*note));
    }
  }
  return notes;
}

// The notes stay, as they also tell that this warehouse made the slot.
bool WithdrawFromSlots(const Workspace& workspace, const TableName& table) {
  bool has_held = false;
  for (auto& [slot, note] : ReadSlotNotes(workspace, table)) {
    if (!std::exchange(note.joins_at, std::nullopt)) continue;
    note.Write(workspace, slot);
    has_held = true;
  }
  return has_held;
}

}  // namespace lakefold
