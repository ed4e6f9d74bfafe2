#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/sql/syntax/parser.h"
#include "lakefold/sql/values/number.h"

namespace lakefold::sql {

Statement Parser::ReadStatement() {
  const size_t start = position();
  return {ReadStatementNode(), SpanFrom(start)};
}

decltype(Statement::node) Parser::ReadStatementNode() {
  if (Is("CREATE FLOW") || Is("CREATE OR REFRESH FLOW") || Is("CREATE OR REPLACE FLOW")) {
    while (!Is("FLOW")) Advance();
    return ReadCreateFlow();
  }
  if ((Is("CREATE") && (IsAny("SCHEMA DATABASE CATALOG VOLUME", 1) || Is("EXTERNAL VOLUME", 1))) ||
      (Is("DROP") && IsAny("SCHEMA DATABASE VOLUME", 1)))
    return ReadSetUp();
  if (Accept("CREATE")) return ReadDataset();
  if (Is("APPLY CHANGES") || Is("AUTO CDC")) return ReadFlowBody(std::nullopt);
  if (Accept("USE") || (Is("SET CATALOG") && Accept("SET"))) {
    const bool catalog = Is("CATALOG") && !Is(".", 1);
    if (IsAny("CATALOG SCHEMA DATABASE NAMESPACE") && (IsName(1) || IsString(1))) Advance();
    const size_t start = position();
    return Use{catalog, IsString() ? Name{{ExpectString()}, SpanFrom(start)} : ExpectName()};
  }
  if (IsAny("INSERT UPDATE DELETE TRUNCATE MERGE") || IsModifyAfterWith()) return ReadModify();
  if (IsAny("SELECT FROM WITH VALUES TABLE (")) return SelectStatement{ReadWholeQuery()};
  if (Accept("EXPLAIN")) {
    AcceptAny("EXTENDED FORMATTED COST");
    if (Is("ANALYZE")) Refuse("EXPLAIN ANALYZE");
    if (!IsAny("SELECT FROM WITH VALUES TABLE (") || IsModifyAfterWith())
      Refuse("EXPLAIN of anything but a query");
    return SelectStatement{ReadWholeQuery(), true};
  }
  if (Is("COPY")) {
    if (!Is("(", 1)) Refuse("COPY in any form but COPY (query) TO 'file'");
    Advance();
    SelectStatement copy{Bracketed([&] { return ReadWholeQuery(); })};
    Expect("TO");
    copy.file = ExpectString();
    return copy;
  }
  if (Accept("DROP")) return ReadDrop();
  if (Accept("ALTER TABLE") || Accept("ALTER STREAMING TABLE")) return ReadAlterTable();
  if (Accept("COMMENT ON TABLE")) return ReadCommentOn();
  if (Accept("RESTORE")) return ReadRestore();
  if (Accept("SHOW TABLES")) return ReadShowTables();
  if (Accept("SHOW SCHEMAS") || Accept("SHOW DATABASES")) return ReadShowSchemas();
  if (Accept("SHOW TBLPROPERTIES")) return ReadShowProperties();
  if (AcceptAny("DESCRIBE DESC")) return ReadDescribe();
  if (Accept("OPTIMIZE")) return ReadOptimize();
  if (Accept("VACUUM")) return ReadVacuum();
  if (Is("SHOW")) Refuse(fmt::format("SHOW {}", ToUpper(Peek(1).text)));
  if (IsAny("ALTER GRANT REVOKE DECLARE REFRESH ANALYZE CACHE COMMENT REORG")) {
    Refuse(fmt::format("the statement {}", ToUpper(Peek().text)));
  }
  Expected("a statement",
           "CREATE SELECT INSERT UPDATE DELETE MERGE DROP SHOW DESCRIBE OPTIMIZE VACUUM APPLY ALTER RESTORE");
}

decltype(Statement::node) Parser::ReadSetUp() {
  ChangeSchema change{.drops = Is("DROP")};
  Advance();
  Accept("EXTERNAL");
  const bool is_schema = IsAny("SCHEMA DATABASE");
  Advance();
  change.if_exists = Accept(change.drops ? "IF EXISTS" : "IF NOT EXISTS");
  change.name = ExpectName();
  change.cascade = change.drops && !Accept("RESTRICT") && Accept("CASCADE");
  while (!change.drops && IsAny("COMMENT LOCATION MANAGED WITH")) {
    if (Accept("WITH DBPROPERTIES") || Accept("WITH PROPERTIES")) {
      ReadOptions();
      continue;
    }
    if (!AcceptAny("COMMENT LOCATION")) Expect("MANAGED LOCATION");
    ExpectString();
  }
  if (is_schema) return change;
  return Set{};
}

ShowSchemas Parser::ReadShowSchemas() {
  ShowSchemas show;
  if (AcceptAny("IN FROM")) show.catalog = ExpectIdentifier();
  if (Accept("LIKE") || IsString()) show.like = ExpectString();
  return show;
}

// The tables of a WITH end at the first closing bracket that neither AS nor a comma follows.
bool Parser::IsModifyAfterWith() const {
  size_t ahead = 0;
  while (Is("WITH") && Peek(ahead).kind != TokenKind::kEnd) {
    const bool has_brackets = Is("(", ahead) && AfterBrackets(ahead) > ahead;
    ahead = has_brackets ? AfterBrackets(ahead) : ahead + 1;
    if (has_brackets && !IsAny("AS ,", ahead)) return IsAny("INSERT UPDATE DELETE MERGE", ahead);
  }
  return false;
}

Modify Parser::ReadModify() {
  std::vector<CommonTable> with;
  if (Accept("WITH")) with = List([&] { return ReadCommonTable(); });
  Modify modify = Is("INSERT") ? ReadInsert() : Is("MERGE") ? ReadMerge() : ReadUpdateOrDelete();
  modify.with = std::move(with);
  return modify;
}

Name Parser::ReadTableName() {
  const size_t start = position();
  return IsString() ? Name{{"delta", ExpectString()}, SpanFrom(start)} : ExpectName();
}

Modify Parser::ReadModifyTarget(Modify::Verb verb) {
  Modify modify{.verb = verb, .table = ExpectName()};
  if (Accept("AS") || IsAlias()) modify.alias = ExpectIdentifier();
  return modify;
}

Modify Parser::ReadInsert() {
  Expect("INSERT");
  Modify insert{.overwrite = Accept("OVERWRITE")};
  if (!insert.overwrite) Expect("INTO");
  if (Is("TABLE") && IsName(1) && !IsQuery(1)) Advance();
  insert.table = ExpectName();
  if (IsAny("PARTITION REPLACE")) Refuse(fmt::format("INSERT with {}", ToUpper(Peek().text)));
  insert.by_name = Accept("BY NAME");
  if (!insert.by_name && Is("(") && !IsQuery(1)) insert.columns = ReadIdentifiers();
  insert.query = ReadWholeQuery();
  return insert;
}

Modify Parser::ReadUpdateOrDelete() {
  const bool updates = Accept("UPDATE");
  const bool truncates = !updates && Is("TRUNCATE");
  if (!updates) Expect(truncates ? "TRUNCATE TABLE" : "DELETE FROM");
  if (truncates) return {.verb = Modify::Verb::kDelete, .table = ExpectName()};
  Modify modify = ReadModifyTarget(updates ? Modify::Verb::kUpdate : Modify::Verb::kDelete);
  if (updates) modify.assignments = ReadAssignments();
  if (Accept("WHERE")) modify.condition = ReadWholeExpr();
  return modify;
}

Modify Parser::ReadMerge() {
  Expect("MERGE");
  if (Is("WITH SCHEMA EVOLUTION")) Refuse("MERGE WITH SCHEMA EVOLUTION");
  Expect("INTO");
  Modify merge = ReadModifyTarget(Modify::Verb::kMerge);
  Expect("USING");
  merge.source = ReadRelation();
  Expect("ON");
  merge.condition = ReadWholeExpr();
  do {
    merge.clauses.push_back(ReadMergeClause());
  } while (Is("WHEN"));
  return merge;
}

MergeClause Parser::ReadMergeClause() {
  const size_t start = position();
  MergeClause clause;
  Expect("WHEN");
  const bool unmatched = Accept("NOT");
  Expect("MATCHED");
  if (unmatched) {
    const bool by_source = !Accept("BY TARGET") && Accept("BY SOURCE");
    clause.when = by_source ? MergeClause::When::kNotMatchedBySource : MergeClause::When::kNotMatched;
  }
  if (Accept("AND")) clause.condition = ReadWholeExpr();
  Expect("THEN");
  if (clause.when == MergeClause::When::kNotMatched) {
    ReadMergeInsert(clause);
  } else if (Accept("DELETE")) {
    clause.action = MergeClause::Action::kDelete;
  } else {
    if (!Accept("UPDATE")) Expected("UPDATE or DELETE", "UPDATE DELETE");
    clause.star = !unmatched && Accept("SET *");
    if (!clause.star) clause.assignments = ReadAssignments();
  }
  clause.span = SpanFrom(start);
  return clause;
}

void Parser::ReadMergeInsert(MergeClause& clause) {
  const size_t start = position();
  Expect("INSERT");
  clause.action = MergeClause::Action::kInsert;
  clause.star = Accept("*");
  if (clause.star) return;
  const std::vector<Name> columns = Bracketed([&] { return ReadNames(); });
  Expect("VALUES");
  const std::vector<ExprPtr> values = Bracketed([&] { return ReadExprs(); });
  if (columns.size() != values.size()) {
    Invalid(start, fmt::format("this names {} and gives {}", CountOf(columns.size(), "column"),
                               CountOf(values.size(), "value")));
  }
  for (size_t i = 0; i < columns.size(); ++i) clause.assignments.push_back({columns[i], values[i]});
}

std::vector<Assignment> Parser::ReadAssignments() {
  Expect("SET");
  return List([&] {
    Name column = ExpectName();
    Expect("=");
    return Assignment{std::move(column), ReadWholeExpr()};
  });
}

Drop Parser::ReadDrop() {
  Drop drop;
  if (Accept("MATERIALIZED VIEW")) {
    drop.kind = DatasetKind::kMaterializedView;
  } else if (Accept("STREAMING TABLE")) {
    drop.kind = DatasetKind::kStreamingTable;
  } else if (Accept("STREAMING SCHEMA")) {
    drop.kind = DatasetKind::kStreamingSchema;
  } else if (Accept("VIEW")) {
    drop.kind = DatasetKind::kView;
  } else if (!Accept("TABLE")) {
    Expected("TABLE, VIEW, MATERIALIZED VIEW or STREAMING SCHEMA", "TABLE VIEW MATERIALIZED");
  }
  drop.if_exists = Accept("IF EXISTS");
  drop.name = ExpectName();
  Accept("PURGE");
  return drop;
}

ShowTables Parser::ReadShowTables() {
  ShowTables show;
  if (AcceptAny("IN FROM")) show.schema = ExpectName();
  if (Accept("LIKE") || IsString()) show.like = ExpectString();
  return show;
}

ShowProperties Parser::ReadShowProperties() {
  ShowProperties show{ExpectName()};
  if (Is("(")) show.key = Bracketed([&] { return IsString() ? ExpectString() : ExpectName().ToString(); });
  return show;
}

Describe Parser::ReadDescribe() {
  const auto accept_before_name = [&](std::string_view words) {
    return (IsName(1) || IsString(1)) && AcceptAny(words);
  };
  Describe describe;
  if (accept_before_name("DETAIL")) {
    describe.what = Describe::What::kDetail;
  } else if (accept_before_name("HISTORY")) {
    describe.what = Describe::What::kHistory;
  } else {
    accept_before_name("TABLE");
    if (accept_before_name("EXTENDED FORMATTED")) describe.what = Describe::What::kExtended;
  }
  describe.table = ReadTableName();
  if (describe.what == Describe::What::kHistory && Accept("LIMIT")) {
    if (!IsNumber()) Expected("a number of versions");
    describe.limit = ExpectInteger();
  }
  return describe;
}

Optimize Parser::ReadOptimize() {
  Optimize optimize{ReadTableName()};
  Accept("FULL");
  if (Is("WHERE")) Refuse("OPTIMIZE with WHERE");
  if (Accept("ZORDER BY")) ReadColumnList(position());
  return optimize;
}

Vacuum Parser::ReadVacuum() {
  Vacuum vacuum{ReadTableName()};
  AcceptAny("FULL LITE");
  if (Accept("RETAIN")) {
    vacuum.retain_hours = IsNumber() ? ParseDouble(Peek().text) : std::nullopt;
    if (!vacuum.retain_hours) Expected("a number of hours");
    Advance();
    Expect("HOURS");
  }
  vacuum.dry_run = Accept("DRY RUN");
  return vacuum;
}

}  // namespace lakefold::sql
