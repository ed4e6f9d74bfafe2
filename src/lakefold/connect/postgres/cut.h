#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lakefold/connect/postgres/slot.h"
#include "lakefold/connect/reader.h"

namespace lakefold::postgres {

// By a table's object id, its *stamp*: a digest of all in the catalog that bears on how its changes are read.
using CatalogStamps = std::map<uint32_t, std::string>;

// Where the server stood when the first stream of a cut looked.
struct CutEnd {
  // Whether the log has anything that a stream at `lsn`, which has seen these `transactions` end, should
  // commit.
  bool HasNewsFor(Lsn from, const std::string& seen_transactions) const;

  Lsn lsn = 0;
  std::string transactions;  // The server's txid_current_snapshot().
  std::optional<ExportedSnapshot>
      snapshot;  // It is there if some stream is sure to need a copy at this place.
};

// Answers what the streams of one database ask of their cut. Without a reader, the cut is one stream's own.
class ServerCut {
 public:
  // `session` gives a connection, and is called only if the answer is not known yet.
  ServerCut(Reader* reader, Address address, std::function<Connection&()> session)
      : reader_(reader), address_(std::move(address)), session_(std::move(session)) {}

  // Returns where the server stands now.
  CutEnd Present() const;
  // The first stream to ask decides whether the end has a snapshot. It has one if that stream `needs_copy`,
  // or if tables are followed by comparing copies and transactions have ended since its `seen_transactions`.
  CutEnd End(const std::string& seen_transactions, bool needs_copy = false) const;

  // Returns a table's stamp as of some time after End(), or an empty text if there is no such table.
  std::string StampOf(uint32_t oid) const;

  // Returns the snapshot that all of the cut's copies on this slot should share. It makes the slot if need
  // be.
  ExportedSnapshot SharedSnapshot(const Slot& slot) const;
  // Whether the catalog says the same of the table now as it does in the snapshot.
  bool IsUnaltered(uint32_t oid, const ExportedSnapshot& snapshot) const;

 private:
  Reader* reader_;
  Address address_;
  std::function<Connection&()> session_;
};

}  // namespace lakefold::postgres
