#include "lakefold/connect/mysql/binlog/statements.h"

#include <algorithm>
#include <span>

#include "lakefold/base/text.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

struct Word {
  std::string text;
  bool is_quoted = false;
};

bool IsInWord(char byte) {
  return sql::IsLetter(byte) || sql::IsDigit(byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

void SkipPast(std::string_view& text, std::string_view end) {
  const size_t at = text.find(end);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
}

std::string ConsumeQuoted(std::string_view& text) {
  const char quote = text.front();
  std::string inside;
  for (text.remove_prefix(1); !text.empty(); text.remove_prefix(1)) {
    const bool escapes =
        text.size() > 1 && (text.front() == quote ? text[1] == quote : text.front() == '\\' && quote != '`');
    if (!escapes && sql::Consume(text, {&quote, 1})) break;
    text.remove_prefix(escapes ? 1 : 0);
    inside += text.front();
  }
  return inside;
}

// The server runs what stands in a comment such as /*!50100 ... */. Double quotes may enclose a name.
std::vector<Word> WordsOf(std::string_view text) {
  std::vector<Word> words;
  while (!(text = Trim(text)).empty()) {
    if (sql::Consume(text, "/*!") || sql::Consume(text, "/*M!")) {
      sql::ConsumeDigits(text);
    } else if (sql::Consume(text, "/*")) {
      SkipPast(text, "*/");
    } else if (text.starts_with('#') ||
               (text.starts_with("--") && (text.size() == 2 || sql::IsSpace(text[2])))) {
      SkipPast(text, "\n");
    } else if (text.front() == '`' || text.front() == '"') {
      words.push_back({ConsumeQuoted(text), true});
    } else if (text.front() == '\'') {
      ConsumeQuoted(text);
    } else if (!sql::Consume(text, "*/")) {
      const auto size = static_cast<size_t>(
          std::max<ptrdiff_t>(std::ranges::find_if_not(text, IsInWord) - text.begin(), 1));
      words.push_back({std::string(text.substr(0, size))});
      text.remove_prefix(size);
    }
  }
  return words;
}

class StatementParser {
 public:
  StatementParser(std::span<const Word> words, const std::string& database)
      : rest_(words), database_(database) {}

  std::optional<LoggedStatement> Parse() {
    if (Accept("SET") && Accept("STATEMENT")) {
      while (!rest_.empty() && !Accept("FOR")) Take();
    }
    if (Accept("TRUNCATE")) {
      Accept("TABLE");
      result_ = {LoggedStatement::Kind::kTruncate, {TakeTable()}};
    } else if (Accept("ALTER")) {
      ParseAlter();
    } else if (Accept("RENAME") && Accept("TABLE TABLES")) {
      ParseRenames();
    } else if (Accept("CREATE DROP REPAIR")) {
      ParseMakingOrDropping();
    } else if (Accept("INSERT REPLACE UPDATE DELETE LOAD WITH")) {
      result_.kind = LoggedStatement::Kind::kChangeRows;
      TakeAllAsTables();
    }
    return result_.tables.empty() ? std::nullopt : std::optional(std::move(result_));
  }

 private:
  bool Is(std::string_view words) const {
    return !rest_.empty() && !rest_.front().is_quoted && sql::IsOneOf(rest_.front().text, words);
  }
  bool Accept(std::string_view words) { return Is(words) && !Take().empty(); }
  void Skip(std::string_view words) {
    while (Accept(words)) {
    }
  }
  std::string Take() { return rest_.empty() ? "" : std::exchange(rest_, rest_.subspan(1)).front().text; }

  TableId TakeTable() {
    std::string first = Take();
    return Accept(".") ? TableId{std::move(first), Take()} : TableId{database_, std::move(first)};
  }

  void TakeAllAsTables() {
    while (!rest_.empty()) result_.tables.push_back(TakeTable());
    std::ranges::sort(result_.tables);
    result_.tables.erase(std::ranges::unique(result_.tables).begin(), result_.tables.end());
  }

  void ParseMakingOrDropping() {
    Skip("OR REPLACE NO_WRITE_TO_BINLOG LOCAL");
    const bool is_database = Accept("DATABASE SCHEMA");
    if (!is_database && !Accept("TABLE TABLES")) return;
    Skip("IF NOT EXISTS");
    do {
      result_.tables.push_back(is_database ? TableId{Take()} : TakeTable());
    } while (Accept(","));
  }

  void ParseRenames() {
    result_.kind = LoggedStatement::Kind::kAlter;
    Skip("IF EXISTS");
    do {
      const TableId from = TakeTable();
      while (!rest_.empty() && !Accept("TO")) Take();
      NoteRename(from, TakeTable());
    } while (Accept(","));
  }

  void NoteRename(const TableId& from, const TableId& to) {
    result_.renamed_tables.emplace_back(from, to);
    result_.tables.insert(result_.tables.end(), {from, to});
  }

  void ParseAlter() {
    Skip("ONLINE");
    const bool may_drop_rows = Accept("IGNORE");
    if (!Accept("TABLE")) return;
    Skip("IF EXISTS");
    result_ = {may_drop_rows ? LoggedStatement::Kind::kRewrite : LoggedStatement::Kind::kAlter,
               {TakeTable()}};
    if (Accept("WAIT")) Take();
    Accept("NOWAIT");
    while (!rest_.empty()) {
      const std::span<const Word> later = CutOffClause();
      if (!ParseClause()) result_.kind = LoggedStatement::Kind::kRewrite;
      rest_ = later;
    }
  }

  // Leaves only the words up to the next comma outside brackets, and returns those after it.
  std::span<const Word> CutOffClause() {
    size_t end = 0;
    for (int depth = 0; end < rest_.size() && (depth > 0 || rest_[end].is_quoted || rest_[end].text != ",");
         ++end) {
      if (!rest_[end].is_quoted)
        depth += static_cast<int>(rest_[end].text == "(") - static_cast<int>(rest_[end].text == ")");
    }
    const std::span<const Word> later = rest_.subspan(std::min(end + 1, rest_.size()));
    rest_ = rest_.first(end);
    return later;
  }

  bool HasAny(std::string_view words) const {
    return std::ranges::any_of(
        rest_, [&](const Word& word) { return !word.is_quoted && sql::IsOneOf(word.text, words); });
  }

  // Returns whether the clause is sure to keep all rows and values.
  bool ParseClause() {
    constexpr std::string_view kIndexes =
        "INDEX KEY UNIQUE FULLTEXT SPATIAL CONSTRAINT FOREIGN CHECK PRIMARY";
    if (HasAny("PARTITION TABLESPACE")) {
      if (Is("EXCHANGE CONVERT")) TakeAllAsTables();
      return Accept("ADD REORGANIZE COALESCE REBUILD ANALYZE OPTIMIZE PARTITION");
    }
    if (Accept("ADD"))
      return Is(kIndexes) || !HasAny("DEFAULT NOT AS AUTO_INCREMENT SERIAL PRIMARY TIMESTAMP VERSIONING");
    if (Accept("DROP")) {
      Skip("COLUMN IF EXISTS");
      if (!Is(kIndexes)) result_.dropped_columns.push_back(Take());
      return true;
    }
    const bool changes = Accept("CHANGE");
    if (!changes && !Accept("RENAME"))
      return Is("ALTER ALGORITHM LOCK COMMENT AUTO_INCREMENT ROW_FORMAT FORCE ENABLE DISABLE");
    if (Accept("COLUMN") || changes) {
      Skip("IF EXISTS");
      std::string former = Take();
      Accept("TO");
      result_.renamed_columns.emplace_back(std::move(former), Take());
    } else if (!Is("INDEX KEY")) {
      Accept("TO AS =");
      NoteRename(TableId(result_.tables.front()), TakeTable());
    }
    return !changes;
  }

  std::span<const Word> rest_;
  const std::string& database_;
  LoggedStatement result_;
};

}  // namespace

std::optional<LoggedStatement> LoggedStatement::Parse(std::string_view text, const std::string& database) {
  return StatementParser(WordsOf(text), database).Parse();
}

bool LoggedStatement::Names(const TableId& table) const {
  return std::ranges::any_of(tables, [&](const TableId& named) {
    return EqualsIgnoreCase(named.database, table.database) &&
           (named.name.empty() || EqualsIgnoreCase(named.name, table.name));
  });
}

TableId LoggedStatement::NameAfter(TableId table) const {
  for (const auto& [from, to] : renamed_tables) table = from == table ? to : table;
  return table;
}

}  // namespace lakefold::mysql
