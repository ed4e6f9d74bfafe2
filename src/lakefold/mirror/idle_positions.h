#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "lakefold/base/io/position.h"
#include "lakefold/catalog/workspace.h"

namespace lakefold {

// A mirror's table gets no commit while only other tables change. How far its stream has passed over those
// changes is kept for the whole mirror in one file, as the difference from the position that the table has
// committed. An entry counts only while the table is at that position. Safe to use from several threads.
class IdlePositions {
 public:
  static constexpr std::string_view kFile = "_positions.json";

  // The workspace must outlive this object.
  explicit IdlePositions(const Workspace& workspace) : workspace_(workspace) {}

  // Returns where the stream goes on, which may not be durable yet.
  Position Latest(const TableName& table, const Position& committed);
  // Returns the durable position beyond `committed`, if there is one.
  std::optional<Position> Stored(const TableName& table, const Position& committed);

  // Notes that the table has no changes between the two positions.
  void Note(const TableName& table, const Position& committed, const Position& reached);
  // Makes all notes durable. The caller holds the lock of the pipeline's cuts.
  void Store();
  // Has the files read anew, since another run may have written them.
  void Forget();

 private:
  struct File {
    nlohmann::json stored;
    nlohmann::json noted = nlohmann::json::object();
  };

  File& FileOf(const TableName& table);

  const Workspace& workspace_;
  std::mutex mutex_;
  std::map<std::string, File> files_;  // By path.
};

}  // namespace lakefold
