#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakefold/connect/mysql/binlog/event_bytes.h"
#include "lakefold/connect/mysql/binlog/gtids.h"
#include "lakefold/connect/mysql/binlog/statements.h"
#include "lakefold/connect/routed_messages.h"

namespace lakefold::mysql {

// A place between two transactions in a server's binary log.
struct BinlogPlace {
  // Joins the number of a file and an offset in it into one number, which grows along one server's log.
  static int64_t NumberOf(std::string_view file, uint64_t offset);
  int64_t number() const { return NumberOf(file, offset); }
  std::string ToString() const;
  bool operator==(const BinlogPlace&) const = default;

  std::string file;
  uint64_t offset = 0;
  std::string
      stamp;  // The server's id and the time at which it began the file, which tell that from its namesakes.
  std::string gtids;  // The transactions before this place. It is empty if the server has no GTIDs.
};

// The tables whose rows to keep. One without a name stands for all of its database.
using WantedTables = std::set<TableId>;
bool IsWanted(const WantedTables& wanted, const TableId& table);

// A stretch of the log. The `place` of each message and statement is where its transaction starts, and the
// `time` is that of its commit.
struct ReceivedBinlog {
  // The key of a message is this, or else a RowsKind.
  static constexpr char kTableMap = 'M';

  static std::string RouteOf(const TableId& table) { return table.database + '\0' + table.name; }
  bool IsRolledBack(int64_t message_number) const;

  RoutedMessages
      rows;  // The headers of each are its route. A table's map is left out where it is the same as before.
  WantedTables wanted;
  std::map<TableId, int64_t> last_change;  // The place of each table's last rows.
  std::vector<LoggedStatement> statements;
  std::map<int64_t, int64_t>
      rolled_back;  // Each entry has the numbers of the first and the last such message.
  std::map<std::string, std::string> stamps;  // By file.
  // The place of the last commit of an XA transaction whose rows lie before this stretch, or -1.
  int64_t last_unknown_commit = -1;

  int64_t begin = 0;
  BinlogPlace end;
  std::optional<BinlogPlace>
      first_prepared;  // The start of the first XA transaction that is undecided at the end.
};

// Sorts the events of a server's log by table. It does no I/O.
class BinlogParser {
 public:
  // The stretch goes from `begin`, of which only the GTIDs need be known, to the place with the number `end`.
  BinlogParser(const BinlogPlace& begin, int64_t end, WantedTables wanted,
               const std::shared_ptr<ShelfRoom>& room);

  // Takes a whole event. Returns false at the stretch's end, or at a transaction's once the shelves are full.
  bool Take(std::string_view event);
  // Returns where the parser stands, without GTIDs. The stamp is empty until the file's first event has come.
  const BinlogPlace& place() const { return log_.end; }
  bool has_stopped_early() const { return has_stopped_early_; }

  ReceivedBinlog Finish() &&;

 private:
  struct MappedTable {
    TableId id;
    std::string map;
    bool is_wanted = false;
  };
  struct HeldRows {
    MappedTable table;
    char kind = 0;
    std::string body;
  };
  // An XA transaction's rows are logged when it is prepared, and count only once it is committed.
  struct Prepared {
    BinlogPlace start;
    std::vector<HeldRows> rows;
  };

  bool BeginTransaction(uint64_t type, EventBytes body, uint64_t server, int64_t time_us, uint64_t start);
  void TakeInner(uint64_t type, EventBytes body, bool may_be_ignored);
  void TakeCompressed(EventBytes body);
  // Returns how many bytes it has taken.
  size_t TakeWholeEvents(std::string_view events);
  void TakeTableMap(EventBytes body);
  void TakeRows(char kind, bool has_extra, bool is_compressed, EventBytes body);
  void TakeQuery(uint64_t type, EventBytes body);
  bool TakeControl(std::string_view text);
  void RollBackTo(int64_t number);
  void Decide(const std::string& xid, bool commits);
  void AddRows(const MappedTable& table, char kind, std::string_view body);

  const int64_t end_;
  ReceivedBinlog log_;
  GtidSet gtids_;
  bool has_checksums_ = false;
  bool has_stopped_early_ = false;
  std::map<uint64_t, MappedTable> tables_;
  std::map<TableId, std::string> sent_maps_;
  std::map<std::string, Prepared> prepared_;

  // These describe the present transaction.
  BinlogPlace start_;
  RoutedMessage latest_;
  int64_t number_at_start_ = 0;
  std::map<std::string, int64_t> savepoints_;
  std::optional<Prepared> held_;
  std::string xid_;
};

}  // namespace lakefold::mysql
