#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lakefold/connect/database/table_choice.h"
#include "lakefold/connect/source.h"
#include "lakefold/connect/waiting_input.h"

namespace lakefold {

// A table of a database or of a feed, as a mirror must know it.
struct SourceTable {
  std::vector<std::string> qualified;  // Its name, after its schema and whatever else is known.
  std::string id;                      // It stays through a rename, if the source has such an id.
  std::string reference;               // The text that names it in a call of its source.
  std::vector<std::string> keys;       // It is empty if the table has none.
  std::vector<std::string> columns;    // It is empty for a feed.
  std::string why_not_logged;          // If the log cannot carry the table's changes, this says why.
  bool logs_whole_rows = true;         // Whether the log has the whole old row of each update and delete.
};

// Says how to reach a database, with the password set apart.
struct DatabaseLogin {
  std::string connection;   // A value of the option `connection`, without any secret.
  std::string database;     // It is empty if the connection names none.
  std::string every_table;  // The pattern that stands for all tables of the database.
  std::optional<std::string> password;
  std::string password_variable;  // The environment variable that gives the password.
};

// Says what a stream of a mirror shares with the others.
struct MirrorCut {
  Reader& reader;
  std::shared_ptr<SlotMember> slots;
};

// What a mirror asks of a database as a whole. It connects when it first needs to, and again after a fault.
// Only PassIdle() may be called from several threads at once.
class SourceDatabase {
 public:
  virtual ~SourceDatabase() = default;

  virtual DatabaseLogin Login() const = 0;
  // Returns the options that the streams of a mirror have unless the user gives others.
  virtual OptionMap OptionsOfMirror() const { return {}; }

  virtual std::vector<SourceTable> ListTables(const TableChoice& choice) = 0;
  // Throws kPathNotFound if there is no such table.
  virtual SourceTable FindTable(const std::string& reference) = 0;
  // Returns the id of the table that a stream at `position` has been reading.
  virtual std::string IdOf(const Position& position) const = 0;
  // Returns the id that the table has now. Where ids are names, this may read the log.
  virtual std::string PresentIdOf(const Position& position) { return IdOf(position); }

  // Returns the statements that an administrator must run before the `joining` tables can be mirrored.
  virtual std::vector<std::string> MissingStatements(const TableChoice& choice,
                                                     std::span<const SourceTable> joining) = 0;
  // Readies the server to log a table that joins a mirror, or has it stop for one that the log can no longer
  // carry.
  virtual void Prepare(const SourceTable& /*table*/) {}

  // Returns a text that stays the same for as long as nothing in the database changes.
  virtual std::string Activity() = 0;
  // Measures the log after `position`. It changes nothing on the server.
  virtual WaitingInput FindWaiting(const Position& position) = 0;
  // Returns where a stream stands at the end of the cut, if it is sure that its table has no changes until
  // then.
  virtual std::optional<Position> PassIdle(const Position& position, const MirrorCut& cut) = 0;

  // The rest serves a server that keeps its log for its readers.
  // Returns a position from which a stream no longer holds the log, if it holds over `most_bytes` of it.
  virtual std::optional<Position> Abandoned(const Position& /*position*/, int64_t /*most_bytes*/) {
    return std::nullopt;
  }
  // Lets go of the log that no member of the stream's slot needs.
  virtual void ReleaseLog(const Position& /*position*/, const std::shared_ptr<SlotMember>& /*slots*/) {}
  // Removes what has kept the log for streams that are about to be dropped, and that are the last on their
  // slot.
  virtual void DropSlot(const std::string& /*slot*/) {}
};

inline constexpr ErrorCode kSetupMissing{"SOURCE_SETUP_MISSING"};

// Returns the error that lists such statements.
Error SetupMissing(const std::vector<std::string>& statements);

}  // namespace lakefold
