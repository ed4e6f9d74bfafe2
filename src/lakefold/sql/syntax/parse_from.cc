#include "lakefold/base/generated_source.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/parser.h"

namespace lakefold::sql {

Parser::FromNode Parser::Extend(size_t start, FromPtr left, From extension) {
  NoteHeight(tallest_ + 1);
  extension.left = std::move(left);
  extension.span = SpanFrom(start);
  return std::make_shared<From>(std::move(extension));
}

Parser::FromNode Parser::ReadFrom() {
  const size_t start = position();
  FromNode from = ReadJoins();
  while (true) {
    if (Accept(",")) {
      from = Extend(start, from, {.kind = FromKind::kJoin, .right = ReadJoins()});
    } else if (Is("LATERAL VIEW")) {
      from = Extend(start, from, ReadLateralView());
    } else {
      return from;
    }
  }
}

Parser::FromNode Parser::ReadJoins() {
  const size_t start = position();
  FromNode from = ReadRelation();
  while (true) {
    std::optional<From> extension = AcceptExtension();
    if (!extension) return from;
    from = Extend(start, from, std::move(*extension));
  }
}

std::optional<From> Parser::AcceptExtension() {
  return Is("PIVOT (") ? ReadPivot() : Is("UNPIVOT") ? ReadUnpivot() : AcceptJoin();
}

std::optional<From> Parser::AcceptJoin() {
  if (!IsAny("JOIN NATURAL INNER CROSS LEFT RIGHT FULL SEMI ANTI")) return std::nullopt;
  From join{.kind = FromKind::kJoin, .natural = Accept("NATURAL")};
  if (Accept("LEFT")) join.join = JoinKind::kLeft;
  if (Accept("RIGHT")) join.join = JoinKind::kRight;
  if (Accept("FULL")) join.join = JoinKind::kFull;
  if (join.join <= JoinKind::kLeft && Accept("SEMI")) join.join = JoinKind::kSemi;
  if (join.join <= JoinKind::kLeft && Accept("ANTI")) join.join = JoinKind::kAnti;
  AcceptAny(join.join == JoinKind::kInner ? "INNER CROSS" : "OUTER");
  Expect("JOIN");
  join.right = ReadRelation();
  if (join.natural) return join;
  if (Accept("ON")) {
    join.condition = ReadExpr();
  } else if (Accept("USING")) {
    join.columns = ReadIdentifiers();
  }
  return join;
}

From Parser::ReadLateralView() {
  Expect("LATERAL VIEW");
  From view{.kind = FromKind::kLateralView, .join = Accept("OUTER") ? JoinKind::kLeft : JoinKind::kInner};
  const size_t start = position();
  view.args = {ReadCall(start, ExpectName())};
  if (IsAlias()) view.alias = ExpectIdentifier();
  if (Accept("AS") || IsAlias()) view.column_aliases = List([&] { return ExpectIdentifier(); });
  return view;
}

From Parser::ReadPivot() {
  Expect("PIVOT (");
  From pivot{.kind = FromKind::kPivot, .args = ReadItems()};
  Expect("FOR");
  pivot.columns = Is("(") ? ReadIdentifiers() : std::vector{ExpectIdentifier()};
  Expect("IN (");
  pivot.values = ReadItems();
  Expect(")");
  if (Accept("GROUP BY")) pivot.pivot_keys = Accept("( )") ? std::vector<ExprPtr>() : ReadItems();
  Expect(")");
  AcceptAlias(pivot);
  return pivot;
}

From Parser::ReadUnpivot() {
  Expect("UNPIVOT");
  From unpivot{.kind = FromKind::kUnpivot};
  if (!Accept("EXCLUDE NULLS") && Accept("INCLUDE NULLS")) unpivot.join = JoinKind::kLeft;
  Expect("(");
  for (Identifier& name : Is("(") ? ReadIdentifiers() : std::vector{ExpectIdentifier()}) {
    unpivot.args.push_back(ColumnExpr(std::move(name.text), std::move(name.span)));
  }
  Expect("FOR");
  unpivot.columns = {ExpectIdentifier()};
  Expect("IN (");
  unpivot.values = ReadItems();
  Expect(") )");
  AcceptAlias(unpivot);
  return unpivot;
}

Parser::FromNode Parser::ReadRelation() {
  const size_t start = position();
  const bool lateral = !Is("LATERAL VIEW") && Accept("LATERAL");
  auto from = std::make_shared<From>(ReadSource());
  from->lateral = lateral;
  from->span = SpanFrom(start);
  ReadTableSuffixes(*from);
  AcceptAlias(*from);
  ReadTableSuffixes(*from);
  return from;
}

From Parser::ReadSource() {
  const Nested nested(*this);
  if (Is("VALUES") && IsQuery()) return ReadValues();
  if (Is("(") && IsQuery(1))
    return {.kind = FromKind::kSubquery, .query = Bracketed([&] { return ReadQuery(); })};
  if (Is("( DESCRIBE HISTORY") || Is("( DESCRIBE DETAIL")) Refuse("DESCRIBE as a subquery");
  if (Is("(")) return *Bracketed([&] { return ReadFrom(); });
  const size_t start = position();
  if (Accept("STREAM")) {
    if (Is("(") || IsAlias()) {
      From from = ReadSource();
      if (from.kind != FromKind::kTable && from.kind != FromKind::kFunction) {
        Invalid(start, "STREAM goes before a table or a function such as read_files");
      }
      from.stream = true;
      return from;
    }
    return {.name = {{TextFrom(start)}, SpanFrom(start)}};
  }
  if (!IsName() || IsAny("SELECT WHERE")) Expected("a table");
  if (Is("AS_OF (")) return ReadAsOf();
  From from{.name = ExpectName()};
  if (Is("(")) {
    from.kind = FromKind::kFunction;
    from.args = ReadCall(start, from.name)->args;
  }
  return from;
}

// Reads `as_of(table, ...)` as `(SELECT * FROM table WHERE <operator as_of>) AS table`.
From Parser::ReadAsOf() {
  const size_t start = position();
  std::vector<ExprPtr> args = ReadCall(start, ExpectName())->args;
  const bool takes_earliest = !args.empty() && args.back()->kind == ExprKind::kNamed;
  if (takes_earliest) {
    const Expr& value = *args.back()->args.front();
    if (!EqualsIgnoreCase(args.back()->text, "earliest") || value.kind != ExprKind::kLiteral ||
        !EqualsIgnoreCase(value.text, "true"))
      Invalid(start, "the only option of as_of is earliest => true");
    args.pop_back();
  }
  const Expr* table = args.size() == 2 || args.size() == 3 ? args.front().get() : nullptr;
  const bool is_quoted = table && table->kind == ExprKind::kLiteral && table->type.is(Kind::kString);
  if (!is_quoted && !(table && table->kind == ExprKind::kColumn))
    Invalid(start, "as_of takes a table's name, a sequence value, and perhaps a system value");
  const auto origin = [span = table->span](const Span& /*in_name*/) { return InUsersText(span); };
  const Name name{is_quoted ? ParseName(MakeGeneratedSource(table->text, origin)).parts : table->name.parts,
                  table->span};
  auto rows =
      std::make_shared<Query>(*SelectAll(std::make_shared<From>(From{.span = name.span, .name = name})));
  Query first = *rows;
  first.select.items = {
      Finish(start, {.kind = ExprKind::kCall, .text = "min", .args = {ColumnExpr("__START_AT", name.span)}})};
  const Node condition = Operator(start, "as_of", {args.begin() + 1, args.end()});
  if (takes_earliest) condition->query = std::make_shared<Query>(std::move(first));
  rows->select.where = condition;
  return {.kind = FromKind::kSubquery, .alias = Identifier{name.parts.back(), name.span}, .query = rows};
}

From Parser::ReadValues() {
  const size_t start = position();
  Expect("VALUES");
  auto values = std::make_shared<Query>(Query{.kind = QueryKind::kValues});
  for (const ExprPtr& row : ReadExprs()) {
    const bool several = row->kind == ExprKind::kOperator && row->text == "struct";
    values->rows.push_back(several ? row->args : std::vector{row});
  }
  values->span = SpanFrom(start);
  return {.kind = FromKind::kSubquery, .query = values};
}

void Parser::ReadTableSuffixes(From& from) {
  while (true) {
    const bool is_table = from.kind == FromKind::kTable;
    if (is_table && Is("FOR") && Is("AS OF", 2)) Advance();
    if (is_table && (Accept("VERSION AS OF") || Accept("SYSTEM_VERSION AS OF"))) {
      from.version = ReadUnary();
    } else if (is_table && (Accept("TIMESTAMP AS OF") || Accept("SYSTEM_TIME AS OF"))) {
      from.timestamp = ReadExpr();
    } else if (is_table && Accept("@")) {
      const size_t start = position();
      const std::string version = ToLower(ExpectIdentifier().text);
      if (!version.starts_with('v')) Invalid(start, "a version is written as in `@v12`");
      from.version = Literal(start, Kind::kBigint, version.substr(1));
    } else if (Is("WITH (") && (is_table || from.kind == FromKind::kFunction)) {
      Advance();
      for (Option& option : ReadOptions()) from.options.push_back(std::move(option));
    } else if (Accept("WATERMARK")) {  // lakefold drops no late row, so the clause is read and ignored.
      ReadAliased();
      Expect("DELAY OF");
      ReadPrimary();
    } else {
      if (Is("TABLESAMPLE")) Refuse("TABLESAMPLE");
      return;
    }
  }
}

bool Parser::IsAlias() const {
  if (IsAny("GROUP ORDER SORT CLUSTER DISTRIBUTE SEQUENCE")) return !Is("BY", 1);
  if (IsAny("LIMIT OFFSET WINDOW WATERMARK DELAY IGNORE"))
    return IsAny(", ) FROM", 1) || Peek(1).kind == TokenKind::kEnd;
  if (Is("KEYS (") || Is("STORED AS") || Is("TRACK HISTORY") || Is("COLUMNS *")) return false;
  return IsName() &&
         !IsAny(
             "FROM WHERE HAVING QUALIFY UNION INTERSECT EXCEPT MINUS JOIN NATURAL INNER CROSS LEFT "
             "RIGHT FULL SEMI ANTI ON USING LATERAL PIVOT UNPIVOT TABLESAMPLE WITH AS FOR SET WHEN "
             "SELECT CREATE APPLY");
}

void Parser::AcceptAlias(From& from) {
  if (!Accept("AS") && !IsAlias()) return;
  from.alias = ExpectIdentifier();
  if (Is("(")) from.column_aliases = ReadIdentifiers();
}

std::vector<Identifier> Parser::ReadIdentifiers() {
  return Bracketed([&] { return List([&] { return ExpectIdentifier(); }); });
}

std::vector<Option> Parser::ReadOptions() {
  const auto read_option = [&] {
    const size_t start = position();
    Option option{IsString() ? Advance().text : ExpectName().ToString(), "true"};
    if (AcceptAny("= == =>") || !IsAny(", )")) {
      const Node literal = AcceptLiteral();
      option.value = literal ? literal->text : ExpectName().ToString();
    }
    option.span = SpanFrom(start);
    return option;
  };
  if (Accept("( )")) return {};
  return Bracketed([&] { return List(read_option); });
}

}  // namespace lakefold::sql
