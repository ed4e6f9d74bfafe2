#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lakefold/connect/mysql/binlog/binlog_parser.h"
#include "lakefold/connect/mysql/binlog/row_images.h"
#include "lakefold/connect/mysql/connection.h"
#include "lakefold/connect/reader.h"

namespace lakefold::mysql {

// These are the databases, with commas between them, to which a server limits its log or that it leaves out.
struct BinlogFilters {
  std::string only;
  std::string ignored;
};

// Returns the end of the server's log, without a stamp. Throws kNotReplicable if it keeps none.
BinlogPlace EndOfLog(Connection& session, BinlogFilters* filters = nullptr);
// Returns the stamp of one of the log's files.
std::string StampOfFile(const Address& address, const std::string& file);

// What a decoder must know of the server.
struct ServerFacts {
  static ServerFacts Of(Connection& session);

  bool is_mariadb = false;
  CharacterSets character_sets;
};

// Returns where the cut of `reader` ends, for a stream at `place`. If that is past the end, the stream
// overshoots to where the log ends now.
BinlogPlace EndOfCut(const Address& address, Reader* reader, const BinlogPlace& place);

// Asks for the transactions from `begin` to `end`.
struct BinlogRequest {
  BinlogPlace begin;
  std::optional<BinlogPlace>
      first_prepared;  // Reading starts here, if an XA transaction was undecided at `begin`.
  BinlogPlace end;
  WantedTables wanted;
};

// A stream's part of a stretch of the log.
struct BinlogPart {
  std::shared_ptr<const ReceivedBinlog> log;
  int64_t from = 0;  // What lies before this place has been read already.
};

// Reads the log in one session, or takes it from another stream of `reader`, which may be null. If the server
// does not have the file that `begin` names, as after a failover, it is asked by the GTIDs. The part may end
// early, if the shelves are full. Throws kDataLoss if the log is gone.
BinlogPart ReadBinlog(const Context& context, const Address& address, const BinlogRequest& request,
                      Reader* reader);

}  // namespace lakefold::mysql
