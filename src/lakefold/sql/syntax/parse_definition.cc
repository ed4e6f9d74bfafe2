#include <fmt/core.h>

#include "lakefold/sql/syntax/parser.h"

namespace lakefold::sql {

CreateDataset Parser::ReadDataset() {
  CreateDataset dataset;
  ReadDatasetKind(dataset);
  dataset.if_not_exists = Accept("IF NOT EXISTS");
  dataset.name = ExpectName();
  if (Is("(") && !IsQuery(1)) {
    const size_t start = position();
    Advance();
    // A parameter may leave an element, or the whole list, empty.
    do {
      if (!IsAny(", )")) ReadTableElement(dataset);
    } while (Accept(",") || Is("CONSTRAINT"));
    Expect(")");
    dataset.list_span = SpanFrom(start);
  }
  while (AcceptDatasetClause(dataset)) {
  }
  if (dataset.kind == DatasetKind::kStreamingSchema && !Is("FLOW AUTO CDC")) Expected("FLOW AUTO CDC");
  if (Accept("FLOW")) {
    dataset.flow = ReadFlowBody(dataset.name);
  } else if (Accept("AS") || IsQuery()) {
    dataset.query = ReadWholeQuery();
  } else if (!AtEnd() || dataset.kind == DatasetKind::kView ||
             dataset.kind == DatasetKind::kMaterializedView) {
    Expected(Is("CREATE") ? "`;`" : "AS and a query", "COMMENT TBLPROPERTIES PARTITIONED CLUSTER LOCATION");
  }
  return dataset;
}

Name Parser::ReadDefinedName() {
  if (Accept("CREATE") && !Is("FLOW") && !Is("FLOW", 2)) {
    CreateDataset dataset;
    ReadDatasetKind(dataset);
    Accept("IF NOT EXISTS");
    return ExpectName();
  }
  while (!AtEnd() && !Is("INTO")) Advance();
  Expect("INTO");
  return ExpectName();
}

void Parser::ReadDatasetKind(CreateDataset& dataset) {
  if (Accept("OR")) {
    dataset.or_replace = Is("REPLACE");
    if (!AcceptAny("REFRESH REPLACE")) Expected("REFRESH or REPLACE", "REFRESH REPLACE");
  }
  dataset.temporary = AcceptAny("TEMPORARY TEMP PRIVATE");
  const bool streaming = AcceptAny("STREAMING INCREMENTAL");
  dataset.temporary |= AcceptAny("TEMPORARY TEMP");
  const bool live = Accept("LIVE");
  Accept("EXTERNAL");
  if (Accept("MATERIALIZED")) {
    Expect("VIEW");
    dataset.kind = DatasetKind::kMaterializedView;
  } else if (Accept("VIEW")) {
    dataset.kind = DatasetKind::kView;
    dataset.temporary |= live || streaming;
  } else if (streaming && Accept("SCHEMA")) {
    dataset.kind = DatasetKind::kStreamingSchema;
  } else if (Accept("TABLE")) {
    dataset.kind = streaming ? DatasetKind::kStreamingTable
                   : live    ? DatasetKind::kMaterializedView
                             : DatasetKind::kTable;
  } else {
    if (IsAny("FUNCTION WIDGET SINK")) Refuse(fmt::format("CREATE {}", Peek().text));
    Expected("STREAMING TABLE, MATERIALIZED VIEW, VIEW, TABLE or FLOW",
             "STREAMING MATERIALIZED TEMPORARY TABLE VIEW FLOW");
  }
}

void Parser::ReadTableElement(CreateDataset& dataset) {
  if (Is("CONSTRAINT") && IsName(2)) {
    Advance();
    Identifier name = ExpectIdentifier();
    if (Is("CHECK")) Refuse("a CHECK constraint");
    if (!AcceptKeyConstraint()) dataset.expectations.push_back(ReadExpectation(std::move(name)));
  } else if (!AcceptKeyConstraint()) {
    dataset.columns.push_back(ReadColumnDefinition());
  }
}

bool Parser::AcceptKeyConstraint() {
  if (!Accept("PRIMARY KEY") && !Accept("FOREIGN KEY") && !Is("REFERENCES")) return false;
  if (Is("(")) ReadIdentifiers();
  if (Accept("REFERENCES")) {
    ExpectName();
    if (Is("(")) ReadIdentifiers();
  }
  while (Accept("NOT ENFORCED") || Accept("INITIALLY DEFERRED") || AcceptAny("RELY NORELY DEFERRABLE")) {
  }
  return true;
}

Expectation Parser::ReadExpectation(Identifier name) {
  if (!Accept("EXPECT")) Expected("`EXPECT`", "EXPECT");
  Expectation expectation{std::move(name)};
  const bool bracketed = Is("(") && IsAny(", ) ON CONSTRAINT", AfterBrackets());
  expectation.condition = bracketed ? Bracketed([&] { return ReadWholeExpr(); }) : ReadWholeExpr();
  if (!Accept("ON")) return expectation;
  Expect("VIOLATION");
  if (Accept("DROP ROW")) {
    expectation.on_violation = OnViolation::kDropRow;
  } else if (Accept("FAIL UPDATE")) {
    expectation.on_violation = OnViolation::kFailUpdate;
  } else {
    Expected("DROP ROW or FAIL UPDATE");
  }
  return expectation;
}

ColumnDefinition Parser::ReadColumnDefinition() {
  ColumnDefinition column{ExpectIdentifier()};
  if (!IsAny(", ) COMMENT")) column.type = ToArrow(ReadType());
  while (true) {
    if (Accept("NOT NULL")) {
      column.not_null = true;
    } else if (Accept("COMMENT")) {
      column.comment = ExpectString();
    } else if (Accept("DEFAULT")) {
      column.default_value = ReadWholeExpr();
    } else if (Accept("GENERATED")) {
      ReadGenerated(column);
    } else if (Is("CONSTRAINT") && IsAny("PRIMARY FOREIGN REFERENCES", 2)) {
      Advance();
      Advance();
      if (!AcceptKeyConstraint()) Expected("a key");
    } else if (!AcceptKeyConstraint()) {
      if (Is("MASK")) Refuse("a column mask");
      return column;
    }
  }
}

void Parser::ReadGenerated(ColumnDefinition& column) {
  const bool always = !Accept("BY DEFAULT");
  Expect(always ? "ALWAYS AS" : "AS");
  if (always && Is("(")) {
    column.generated = Bracketed([&] { return ReadWholeExpr(); });
    return;
  }
  Expect("IDENTITY");
  IdentityClause& identity = column.identity.emplace();
  identity.always = always;
  const size_t start = position();
  if (!Accept("(")) return;
  while (!Accept(")")) {
    if (Accept("START WITH")) {
      identity.start = ExpectInteger();
    } else {
      Expect("INCREMENT BY");
      identity.step = ExpectInteger();
    }
  }
  if (identity.step == 0) Invalid(start, "an identity column cannot step by 0");
}

bool Parser::AcceptDatasetClause(CreateDataset& dataset) {
  if (Accept("COMMENT")) {
    dataset.comment = ExpectString();
  } else if (Accept("TBLPROPERTIES")) {
    for (Option& option : ReadOptions()) dataset.properties.push_back(std::move(option));
  } else if (Accept("PARTITIONED BY")) {
    const auto read_column = [&] {
      const ColumnDefinition column = ReadColumnDefinition();
      if (column.type) dataset.columns.push_back(column);
      return column.name;
    };
    dataset.partitioned_by = Bracketed([&] { return List(read_column); });
  } else if (Accept("CLUSTER BY")) {
    if (!AcceptAny("AUTO NONE")) {
      for (const Name& name : Bracketed([&] { return ReadNames(); }))
        dataset.cluster_by.push_back({name.ToString(), name.span});
    }
  } else if (Accept("LOCATION")) {
    const size_t start = position();
    dataset.location = Identifier{ExpectString(), SpanFrom(start)};
  } else if (Accept("USING")) {
    if (!Accept("DELTA")) Refuse("a format other than DELTA");
  } else if (Accept("REFRESH POLICY")) {
    dataset.refresh_policy = ReadRefreshPolicy();
  } else {
    if (Is("WITH ROW FILTER")) Refuse("a row filter");
    if (IsAny("SCHEDULE TRIGGER")) Refuse("a schedule in a definition");
    return false;
  }
  return true;
}

RefreshPolicy Parser::ReadRefreshPolicy() {
  if (Accept("INCREMENTAL STRICT")) return RefreshPolicy::kIncrementalStrict;
  if (Accept("INCREMENTAL")) return RefreshPolicy::kIncremental;
  if (Accept("FULL")) return RefreshPolicy::kFull;
  if (!Accept("AUTO")) Expected("AUTO, INCREMENTAL, INCREMENTAL STRICT or FULL", "AUTO INCREMENTAL FULL");
  return RefreshPolicy::kAuto;
}

}  // namespace lakefold::sql
