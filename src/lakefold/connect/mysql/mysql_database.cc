#include "lakefold/connect/mysql/mysql_database.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/connect/database/kept_session.h"
#include "lakefold/connect/mysql/bookmark.h"
#include "lakefold/connect/mysql/server_setup.h"
#include "lakefold/connect/mysql/table_history.h"

namespace lakefold {
namespace mysql {
namespace {

// MariaDB joins these views slowly, so each is asked by itself.
constexpr const char* kIsUsersDatabase =
    "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')";

SourceTable ListedTable(const TableId& id) {
  const auto quoted = [](const std::string& name) {
    return std::ranges::all_of(name,
                               [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; })
               ? name
               : QuoteName(name);
  };
  return {{id.database, id.name}, id.ToString(), quoted(id.database) + "." + quoted(id.name)};
}

void AddColumn(SourceTable& table, const std::string& name, bool is_key) {
  table.columns.push_back(name);
  if (is_key) table.keys.push_back(name);
}

class MySqlDatabase final : public SourceDatabase {
 public:
  MySqlDatabase(const Context& context, OptionReader options)
      : context_(context), address_(Address::Of(options)) {}

  DatabaseLogin Login() const override {
    return {address_.Url(), address_.database, QuoteName(address_.database) + ".*", address_.password,
            "MYSQL_PWD"};
  }

  std::vector<SourceTable> ListTables(const TableChoice& choice) override {
    std::map<TableId, SourceTable> tables;
    session_.Use([&](Connection& session) {
      tables.clear();
      std::set<std::string> databases;
      for (const Connection::Row& row :
           session.Query(fmt::format("SELECT table_schema, table_name FROM information_schema.tables WHERE "
                                     "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND {}",
                                     kIsUsersDatabase))) {
        if (!choice.Takes(row)) continue;
        tables.emplace(TableId{row[0], row[1]}, ListedTable({row[0], row[1]}));
        databases.insert(row[0]);
      }
      for (const std::string& database : databases) {
        for (const Connection::Row& row : session.Query(
                 fmt::format("SELECT table_name, column_name, column_key FROM information_schema.columns "
                             "WHERE table_schema = {} ORDER BY ordinal_position",
                             QuoteText(database)))) {
          if (const auto table = tables.find({database, row[0]}); table != tables.end())
            AddColumn(table->second, row[1], row[2] == "PRI");
        }
      }
    });
    std::vector<SourceTable> listed;
    for (auto& [id, table] : tables) {
      if (!table.columns.empty())
        listed.push_back(std::move(table));  // Otherwise it has just been dropped or renamed.
    }
    return listed;
  }

  SourceTable FindTable(const std::string& reference) override {
    const DescribedTable described = session_.Use(
        [&](Connection& session) { return DescribeTable(session, ParseTableId(reference, address_)); });
    SourceTable table = ListedTable(described.id);
    for (const Column& column : described.columns) AddColumn(table, column.name, column.is_key);
    return table;
  }

  std::string IdOf(const Position& position) const override {
    return Bookmark::Of(position).table.id.ToString();
  }

  std::string PresentIdOf(const Position& position) override try {
    const Bookmark bookmark = Bookmark::Of(position);
    const BinlogPlace end = EndOfCut(address_, nullptr, bookmark.place);
    const std::vector parts{ReadBinlog(context_, address_, {.begin = bookmark.place, .end = end}, nullptr)};
    return TableHistory(bookmark.table, {}, parts).NameAt({parts.size(), 0}).ToString();
  } catch (const Error& error) {
    if (error.code() != kDataLoss) throw;
    return IdOf(position);
  }

  std::vector<std::string> MissingStatements(const TableChoice& choice,
                                             std::span<const SourceTable> joining) override {
    std::vector<std::string> databases = choice.NamedSchemas();
    for (const SourceTable& table : joining) {
      if (std::ranges::count(databases, table.qualified.front()) == 0)
        databases.push_back(table.qualified.front());
    }
    return MissingSetup(address_, databases);
  }

  std::string Activity() override {
    return session_.Use([](Connection& session) { return EndOfLog(session).ToString(); });
  }

  WaitingInput FindWaiting(const Position& position) override {
    const BinlogPlace reached = Bookmark::Of(position).place;
    WaitingInput waiting;
    for (const Connection::Row& file :
         session_.Use([](Connection& session) { return session.Query("SHOW BINARY LOGS"); })) {
      const uint64_t size = std::stoull(file.at(1));
      if (BinlogPlace::NumberOf(file[0], size) > reached.number())
        waiting.log_bytes += static_cast<int64_t>(size - (file[0] == reached.file ? reached.offset : 0));
    }
    return waiting;
  }

  std::optional<Position> PassIdle(const Position& position, const MirrorCut& mirror) override {
    Bookmark bookmark = Bookmark::Of(position);
    if (bookmark.needs_copy) return std::nullopt;
    const BinlogPlace end = EndOfCut(address_, &mirror.reader, bookmark.place);
    while (bookmark.place.number() != end.number()) {
      const BinlogPart part = ReadBinlog(context_, address_, bookmark.RequestUpTo(end), &mirror.reader);
      if (bookmark.IsTouchedBy(part)) return std::nullopt;
      bookmark.MovePast(part);
    }
    return bookmark.ToPosition();
  }

 private:
  const Context& context_;
  const Address address_;
  KeptSession<Connection, Address> session_{address_};
};

}  // namespace
}  // namespace mysql

std::unique_ptr<SourceDatabase> OpenMySqlDatabase(const Context& context, const FunctionCall& call) {
  return std::make_unique<mysql::MySqlDatabase>(context, OptionReader(call.options));
}

}  // namespace lakefold
