// Damages binary logs of MySQL and MariaDB, and decodes the changes of their table, which has every type.

#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "lakefold/connect/mysql/binlog_decoder.h"
#include "lakefold/connect/mysql/bookmark.h"
#include "tests/fuzz/recordings.h"

namespace lakefold::fuzz {
namespace {

constexpr int kColumns = 40;

mysql::ServerFacts FactsOf(const Recording& events) {
  mysql::ServerFacts server{events.front().find("MariaDB") != std::string::npos,
                            {{8, "latin1"}, {13, "sjis"}, {54, "utf16"}, {63, "binary"}}};
  for (uint64_t collation = 1; collation < 256; ++collation)
    server.character_sets.try_emplace(collation, "utf8mb4");
  return server;
}

void Decode(const Context& context, const mysql::ServerFacts& server, const Recording& events) {
  mysql::Bookmark bookmark{.place = {"binlog.000001", 4}, .table = {{"shop", "t"}, {{"id", "int", true}}}};
  for (int column = 0; column < kColumns; ++column)
    bookmark.table.columns.push_back({fmt::format("c{}", column), "blob"});
  const mysql::DescribedTable table = bookmark.table;
  mysql::BinlogParser parser(bookmark.place, std::numeric_limits<int64_t>::max(), {table.id},
                             std::make_shared<ShelfRoom>(context));
  for (const std::string& event : events) parser.Take(event);

  const std::vector<mysql::BinlogPart> parts{
      {std::make_shared<mysql::ReceivedBinlog>(std::move(parser).Finish())}};
  OptionReader none({});
  const mysql::DecodedBinlog decoded = DecodeBinlog(
      context, {server, mysql::TableHistory(table, {}, parts), table, ColumnOptions(none)}, parts, bookmark);
  const BatchPtr rows = Collect(decoded.rows());
  Require(rows->ValidateFull().ok(), "the decoder gives valid Arrow data");
  if (rows->num_rows() == 0) throw Error(kInvalidData, "no change was reached");
}

}  // namespace
}  // namespace lakefold::fuzz

int main(int argc, char** argv) {
  namespace fuzz = lakefold::fuzz;
  const std::unique_ptr<lakefold::Storage> storage = lakefold::MakeLocalStorage();
  const lakefold::Context context{.storage = storage.get()};
  const std::vector<fuzz::Recording> logs = fuzz::ReadRecordings();
  return fuzz::Run(argc, argv, [&](fuzz::Random& random) {
    return [&] {
      const fuzz::Recording& log = logs[random.Below(logs.size())];
      fuzz::Decode(context, fuzz::FactsOf(log), Damaged(random, log));
    };
  });
}
