#include "lakefold/connect/postgres/log_reader.h"

#include <fmt/core.h>

#include "lakefold/connect/postgres/pgoutput.h"

namespace lakefold::postgres {

// A stream needs a session of its own after most faults, which may be due to another table, as when that
// one's publication has been dropped.
std::shared_ptr<const ReceivedLog> SharedLog(const Slot& slot, uint32_t oid, const std::string& publication,
                                             const LogRange& range, const LogSharing& sharing) {
  if (sharing.reader == nullptr || sharing.reader->room()->is_full()) return nullptr;
  const std::string question =
      fmt::format("log {} {} {} {}", slot.name(), range.begin, range.end, range.enough_changes);
  try {
    const auto log = sharing.reader->Once(question, [&] {
      PublishedTables tables = sharing.fellows();
      tables[oid].insert(publication);
      return ReceiveLog(slot, tables, range, sharing.reader->room());
    });
    const auto own = log->tables.find(oid);
    return own != log->tables.end() && own->second.contains(publication) ? log : nullptr;
  } catch (const Error& error) {
    if (error.code() == kIoError) throw;
    return nullptr;
  }
}

LogStretch ReadLog(const Context& context, const Slot& slot, const LogRequest& request) {
  const TableDescription& table = request.table;
  const auto room = std::make_shared<ShelfRoom>(context);
  std::shared_ptr<const ReceivedLog> log =
      SharedLog(slot, table.oid, request.publication, request.range, request.sharing);
  if (!log)
    log = std::make_shared<ReceivedLog>(
        ReceiveLog(slot, {{table.oid, {request.publication}}}, request.range, room));

  const auto batches = std::make_shared<Shelf>(room, table.Layout().Schema());
  LoggedRows rows(table.Layout());
  ChangeDecoder decoder(table, request.earlier_columns, rows);
  const RoutedMessages::Cursor next = log->MessagesOf(table.oid);
  for (std::optional<int64_t> commit; const RoutedMessage* message = next();) {
    if (std::exchange(commit, message->place) != message->place)
      decoder.Begin(message->place + request.bias, message->time);
    decoder.Decode(message->value.front(), Fields(message->value.substr(1)));
    if (rows.is_full()) batches->Put(rows.Flush());
  }
  batches->Put(rows.Flush());
  return {log->end,
          decoder.changes(),
          decoder.met_unknown_column(),
          decoder.met_truncate(),
          decoder.partitions(),
          std::bind_front(Shelf::Rows, batches)};
}

}  // namespace lakefold::postgres
