#include "lakefold/connect/mysql/table_snapshot.h"

#include <fmt/core.h>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/connect/database/row_changes.h"
#include "lakefold/connect/mysql/binlog_session.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

// The table's writers queue up behind a lock that is waiting, so it must not wait long.
constexpr int kLockWaitS = 5;

// A query rounds floating-point numbers and pads those with ZEROFILL, unless it works them out.
std::string SelectOf(const DescribedTable& table) {
  std::vector<std::string> items;
  for (const Column& column : table.KeptColumns()) {
    const std::string base = column.base_type();
    const bool is_padded = column.declared_type.find("zerofill") != std::string::npos && base != "year";
    items.push_back(QuoteName(column.name) + (base == "float" || base == "double" ? " + 0e0"
                                              : is_padded                         ? " + 0"
                                                                                  : ""));
  }
  return fmt::format("SELECT {} FROM {}", sql::Join(items), table.QuotedName());
}

BinlogPlace PlaceOfSnapshot(Connection& session) {
  BinlogPlace place;
  for (const Connection::Row& row : session.Query("SHOW STATUS LIKE 'binlog_snapshot_%'")) {
    if (sql::IsOneOf(row[0], "binlog_snapshot_file")) place.file = row[1].substr(row[1].rfind('/') + 1);
    if (sql::IsOneOf(row[0], "binlog_snapshot_position")) place.offset = std::stoull(row[1]);
  }
  if (place.file.empty()) return EndOfLog(session);
  // Looking the GTIDs up reads the file, which is not needed if nothing has been logged since.
  BinlogPlace end = EndOfLog(session);
  if (end.number() == place.number() && end == EndOfLog(session)) return end;
  place.gtids =
      session.QueryRow(fmt::format("SELECT BINLOG_GTID_POS({}, {})", QuoteText(place.file), place.offset))[0];
  return place;
}

}  // namespace

// MariaDB tells where a snapshot stands. MySQL does not, so the table's writers are held up while it is
// begun. A table without transactions stays locked.
FrozenTable::FrozenTable(const Address& address, const TableId& id, bool needs_place) : session_(address) {
  table_ = DescribeTable(session_, id);
  if (!needs_place) {
    Begin(id);
    return;
  }
  if (!session_.is_mariadb() || !table_.has_transactions) {
    lock_.emplace(address).Query(fmt::format("SET lock_wait_timeout = {}", kLockWaitS));
    lock_->Query(fmt::format("LOCK TABLES {} READ", table_.QuotedName()));
    place_ = EndOfLog(*lock_);
    session_.Query(fmt::format("SET lock_wait_timeout = {}", kLockWaitS));
  }
  Begin(id);
  if (!lock_) place_ = PlaceOfSnapshot(session_);
  if (table_.has_transactions) lock_.reset();
  place_.stamp = StampOfFile(address, place_.file);
}

// Reading the table keeps others from altering it.
void FrozenTable::Begin(const TableId& id) {
  session_.Query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  session_.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  time_us_ = std::stoll(session_.QueryRow("SELECT ROUND(UNIX_TIMESTAMP(NOW(6)) * 1000000)")[0]);
  session_.Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table_.QuotedName()));
  const DescribedTable before = std::exchange(table_, DescribeTable(session_, id));
  if (before.columns != table_.columns)
    throw Error(kIoError, fmt::format("{} was altered as its copy began", id.ToString())).Help("run again");
}

Stream FrozenTable::Rows(const std::shared_ptr<FrozenTable>& frozen, const DescribedTable& chosen,
                         const RowLayout& layout, const ChangePosition& position, bool truncates) {
  const auto rows = std::make_shared<LoggedRows>(layout);
  if (truncates) rows->Add(decoded::kTruncate, WireRow(layout.columns.size()), position);
  frozen->session_.StartRows(SelectOf(chosen));
  return {layout.Schema(), [frozen, rows, position, has_ended = false]() mutable -> BatchPtr {
            if (has_ended) return nullptr;
            std::vector<std::string_view> texts(rows->layout().columns.size());
            WireRow cells(texts.size());
            while (!rows->is_full() && !(has_ended = !frozen->session_.NextRow(texts))) {
              for (size_t i = 0; i < texts.size(); ++i)
                cells[i] = {texts[i].data() == nullptr ? WireCell::Kind::kNull : WireCell::Kind::kText,
                            texts[i]};
              rows->Add(decoded::kUpsert, cells, position);
            }
            return rows->Flush();
          }};
}

}  // namespace lakefold::mysql
