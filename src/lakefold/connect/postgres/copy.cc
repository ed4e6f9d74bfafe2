#include "lakefold/connect/postgres/copy.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/connect/database/logged_rows.h"

namespace lakefold::postgres {
namespace {

char UnescapedCopyByte(char letter) {
  constexpr std::string_view kLetters = "bfnrtv";
  const size_t found = kLetters.find(letter);
  return found == std::string_view::npos ? letter : "\b\f\n\r\t\v"[found];
}

// It is std::find at the speed of memchr.
char* Find(char* begin, const char* end, char wanted) {
  const std::string_view bytes(begin, end - begin);
  return begin + std::min(bytes.find(wanted), bytes.size());
}

// Reads a cell in COPY's text format, and unescapes it in place.
WireCell CopiedCell(char* begin, char* end) {
  if (std::string_view(begin, end) == "\\N") return {};
  char* written = Find(begin, end, '\\');
  for (const char* read = written; read < end; ++read)
    *written++ = *read == '\\' ? UnescapedCopyByte(*++read) : *read;
  return {WireCell::Kind::kText, {begin, written}};
}

class TableCopy {
 public:
  TableCopy(const Address& address, std::shared_ptr<const TableDescription> table,
            const ExportedSnapshot& snapshot, bool truncates)
      : table_(std::move(table)),
        connection_(address),
        rows_(table_->Layout()),
        cells_(table_->columns.size()),
        position_{.place = static_cast<int64_t>(snapshot.lsn + snapshot.bias),
                  .changed_at_us = snapshot.time_us} {
    if (truncates) rows_.Add(decoded::kTruncate, cells_, position_);
    std::string names;
    for (const Column& column : table_->columns)
      names += (names.empty() ? "" : ", ") + QuoteName(column.name);
    snapshot.Enter(connection_);
    const std::string select = fmt::format("SELECT {} FROM {}", names, table_->Target());
    if (IsRewritten(select)) LeaveSnapshot(snapshot, select);
    connection_.Query(fmt::format("COPY ({}) TO STDOUT", select));
  }

  BatchPtr Next() {
    if (has_ended_) return nullptr;
    while (!has_ended_ && !rows_.is_full()) {
      const std::optional<std::span<char>> line = connection_.Receive();
      has_ended_ = !line;
      if (line) AddLine(line->data(), &line->back());
    }
    return rows_.Flush();
  }

 private:
  // A table that TRUNCATE or ALTER TABLE has rewritten looks empty to earlier snapshots. This locks what
  // `select` reads, and compares the snapshot's files with today's.
  bool IsRewritten(const std::string& select) {
    connection_.Query(select + " LIMIT 0");
    const std::string count_rewritten = R"(
        SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
        WHERE pid = pg_backend_pid() AND relkind IN ('r', 'm')
          AND relfilenode NOT IN (0, pg_relation_filenode(c.oid)))";
    return connection_.QueryRow(count_rewritten).front() != "0";
  }

  // Leaves the snapshot but locks the table again, so that the next statement can take a snapshot of its own.
  void LeaveSnapshot(const ExportedSnapshot& snapshot, const std::string& select) {
    if (snapshot.lsn != 0)
      throw Error(kIoError, fmt::format("{} was rewritten as its copy began", table_->name))
          .Help("run again");
    connection_.Query("ROLLBACK; BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; " + select + " LIMIT 0");
  }

  void AddLine(char* begin, char* line_end) {
    const bool has_escapes = Find(begin, line_end, '\\') != line_end;
    for (WireCell& cell : cells_) {
      Require(begin <= line_end, "a copied row has a cell for each column");
      char* end = Find(begin, line_end, '\t');
      cell = has_escapes ? CopiedCell(begin, end) : WireCell{WireCell::Kind::kText, {begin, end}};
      begin = end + 1;
    }
    rows_.Add(decoded::kUpsert, cells_, position_);
  }

  const std::shared_ptr<const TableDescription> table_;
  Connection connection_;
  LoggedRows rows_;
  std::vector<WireCell> cells_;
  const ChangePosition position_;
  bool has_ended_ = false;
};

}  // namespace

void ExportedSnapshot::Enter(Connection& session) const {
  session.Query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
                QuoteText(name));
}

Stream CopyTable(const Address& address, std::shared_ptr<const TableDescription> table,
                 const ExportedSnapshot& snapshot, bool truncates) {
  SchemaPtr schema = table->Layout().Schema();
  return {std::move(schema), [copy = std::make_shared<TableCopy>(address, std::move(table), snapshot,
                                                                 truncates)] { return copy->Next(); }};
}

}  // namespace lakefold::postgres
