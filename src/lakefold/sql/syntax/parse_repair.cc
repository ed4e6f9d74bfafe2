// This file parses the statements that change a table in place: ALTER TABLE, COMMENT ON TABLE and RESTORE.

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/sql/syntax/parser.h"

namespace lakefold::sql {

// Starts after ALTER TABLE.
AlterTable Parser::ReadAlterTable() {
  AlterTable alter{ExpectName()};
  const auto bracketed_or_not = [&](const auto& read) {
    return Is("(") ? Bracketed([&] { return List(read); }) : List(read);
  };
  if (Accept("SET TBLPROPERTIES")) {
    alter.properties = ReadOptions();
  } else if (Accept("UNSET TBLPROPERTIES")) {
    alter.if_exists = Accept("IF EXISTS");
    alter.unset_properties = ReadOptions();
  } else if (Accept("RENAME COLUMN")) {
    Identifier former = ReadAlteredColumn();
    Expect("TO");
    alter.renamed_column = {std::move(former), ExpectIdentifier()};
  } else if (Accept("DROP COLUMN") || Accept("DROP COLUMNS")) {
    alter.if_exists = Accept("IF EXISTS");
    alter.dropped_columns = bracketed_or_not([&] { return ReadAlteredColumn(); });
  } else if (Accept("DROP QUARANTINE")) {
    alter.drops_quarantine = true;
  } else if (Accept("DROP FEATURE")) {
    const size_t start = position();
    alter.dropped_feature = IsString() ? Identifier{ExpectString(), SpanFrom(start)} : ExpectIdentifier();
    if (Is("TRUNCATE HISTORY")) Refuse("DROP FEATURE with TRUNCATE HISTORY, which it does not need,");
  } else if (Accept("ADD COLUMN") || Accept("ADD COLUMNS")) {
    alter.added_columns = bracketed_or_not([&] { return ReadColumnDefinition(); });
  } else if (AcceptAny("ALTER CHANGE")) {
    Accept("COLUMN");
    alter.commented_column = ReadAlteredColumn();
    if (!Accept("COMMENT")) Refuse("ALTER COLUMN without COMMENT");
    alter.comment = ExpectString();
  } else if (IsAny("SET RENAME DROP ADD CLUSTER OWNER REPLACE")) {
    Refuse(fmt::format("ALTER TABLE with {} {}", ToUpper(Peek().text), ToUpper(Peek(1).text)));
  } else {
    Expected("a change, such as RENAME COLUMN or SET TBLPROPERTIES", "SET UNSET RENAME DROP ADD ALTER");
  }
  return alter;
}

Identifier Parser::ReadAlteredColumn() {
  Identifier column = ExpectIdentifier();
  if (Is(".")) Refuse("ALTER TABLE on a field of a struct");
  return column;
}

// Starts after COMMENT ON TABLE.
AlterTable Parser::ReadCommentOn() {
  AlterTable alter{ExpectName()};
  Expect("IS");
  alter.comment = Accept("NULL") ? "" : ExpectString();
  return alter;
}

// Starts after RESTORE.
Restore Parser::ReadRestore() {
  const size_t start = position();
  if (IsName(1) || IsString(1)) Accept("TABLE");
  From from{.name = ReadTableName()};
  Accept("TO");
  if (!Is("VERSION AS OF") && !Is("TIMESTAMP AS OF"))
    Expected("VERSION AS OF or TIMESTAMP AS OF", "VERSION TIMESTAMP");
  ReadTableSuffixes(from);
  from.span = SpanFrom(start);
  return {from.name, SelectAll(std::make_shared<From>(from))};
}

}  // namespace lakefold::sql
