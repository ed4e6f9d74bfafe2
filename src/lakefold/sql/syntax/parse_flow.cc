#include <fmt/core.h>

#include "lakefold/sql/syntax/parser.h"

namespace lakefold::sql {

CreateFlow Parser::ReadCreateFlow() {
  const size_t start = position();
  Expect("FLOW");
  const Name name = ExpectName();
  std::optional<std::string> comment;
  if (Accept("COMMENT")) comment = ExpectString();
  std::vector<Identifier> depends_on;
  if (Accept("DEPENDS ON")) depends_on = ReadIdentifiers();
  Accept("AS");
  CreateFlow flow = ReadFlowBody(std::nullopt);
  flow.depends_on = std::move(depends_on);
  flow.name = name;
  flow.comment = std::move(comment);
  flow.span = SpanFrom(start);
  return flow;
}

// A flow within a table's definition has that table as its target, and no INTO.
CreateFlow Parser::ReadFlowBody(std::optional<Name> target) {
  const size_t start = position();
  const bool appends = Accept("INSERT") || (target && Is("REPLACE"));
  if (!appends && !Accept("AUTO CDC") && !Accept("APPLY CHANGES")) Expected("AUTO CDC or INSERT");
  CreateFlow flow{.once = Accept("ONCE")};
  if (!target) {
    Expect("INTO");
    if (Is("ONCE") && !Is("BY NAME", 1) && !IsAny("FROM .", 1)) flow.once = Accept("ONCE");
    target = ExpectName();
  }
  flow.target = std::move(*target);
  if (appends) {
    flow.replacing = AcceptReplacing();
    Expect("BY NAME");
    if (!flow.replacing) flow.replacing = AcceptReplacing();
    flow.append = ReadWholeQuery();
  } else {
    flow.auto_cdc = ReadAutoCdc();
  }
  flow.span = SpanFrom(start);
  return flow;
}

std::optional<Replacing> Parser::AcceptReplacing() {
  const size_t start = position();
  if (!Accept("REPLACE")) return std::nullopt;
  Replacing replacing;
  if (Accept("WHERE")) {
    replacing.where = ReadWholeExpr();
  } else {
    if (!Accept("USING")) Expected("USING or WHERE", "USING WHERE");
    replacing.keys = ReadIdentifiers();
    Expect("SEQUENCE BY");
    replacing.sequence_by = ReadSequence();
  }
  replacing.span = SpanFrom(start);
  return replacing;
}

AutoCdc Parser::ReadAutoCdc() {
  AutoCdc cdc;
  ReadCdcSource(cdc);
  while (AcceptCdcClause(cdc)) {
  }
  if (cdc.keys.empty() && (cdc.from_snapshot || !AtEnd())) Expected("`KEYS`", "KEYS");
  return cdc;
}

void Parser::ReadCdcSource(AutoCdc& cdc) {
  Expect("FROM");
  cdc.from_snapshot = Is("SNAPSHOT") && !IsAny("KEYS .", 1) && Accept("SNAPSHOT");
  const size_t start = position();
  FromPtr from = ReadRelation();
  if (from->kind == FromKind::kSubquery && !from->alias) {
    auto query = std::make_shared<Query>(*from->query);
    query->sql = TextFrom(start);
    cdc.source = query;
  } else {
    auto query = std::make_shared<Query>(*SelectAll(std::move(from)));
    query->sql = "SELECT * FROM " + TextFrom(start);
    cdc.source = query;
  }
  if (cdc.from_snapshot && Accept("WITH VERSION"))
    cdc.version_query = Bracketed([&] { return ReadWholeQuery(); });
}

// The clause WHERE becomes a part of the flow's source.
void Parser::ReadCdcFilter(AutoCdc& cdc) {
  if (cdc.from_snapshot) Refuse("WHERE with FROM SNAPSHOT");
  Expect("WHERE");
  auto filtered = std::make_shared<Query>(*cdc.source);
  if (!cdc.source->sql.starts_with("SELECT * FROM ") || cdc.source->select.where) {
    *filtered = *SelectAll(std::make_shared<From>(
        From{.kind = FromKind::kSubquery, .span = cdc.source->span, .query = cdc.source}));
    filtered->sql = fmt::format("SELECT * FROM ({})", cdc.source->sql);
  }
  filtered->select.where = ReadWholeExpr();
  filtered->sql += " WHERE " + filtered->select.where->sql;
  cdc.source = filtered;
}

bool Parser::AcceptCdcClause(AutoCdc& cdc) {
  const size_t start = position();
  const auto clause = [&](std::string_view phrase, bool given) {
    if (!Accept(phrase)) return false;
    if (given) Invalid(start, fmt::format("{} is given twice", phrase));
    return true;
  };
  if (clause("KEYS", !cdc.keys.empty())) {
    cdc.keys = Bracketed([&] { return ReadNames(); });
    cdc.keys_span = SpanFrom(start);
  } else if (Is("WHERE")) {
    ReadCdcFilter(cdc);
  } else if (clause("IGNORE NULL UPDATES", cdc.ignore_null_updates.has_value())) {
    cdc.ignore_null_updates = Accept("ON") ? ReadColumnList(start) : ColumnList{true, {}, SpanFrom(start)};
  } else if (clause("APPLY AS DELETE WHEN", cdc.delete_when != nullptr)) {
    cdc.delete_when = ReadWholeExpr();
  } else if (clause("APPLY AS TRUNCATE WHEN", cdc.truncate_when != nullptr)) {
    cdc.truncate_when = ReadWholeExpr();
  } else if (clause("SEQUENCE BY", cdc.sequence_by != nullptr)) {
    cdc.sequence_by = ReadSequence();
  } else if (clause("SYSTEM SEQUENCE BY", cdc.system_sequence_by != nullptr)) {
    cdc.system_sequence_by = ReadSequence();
  } else if (clause("COLUMNS TO UPDATE", cdc.columns_to_update.has_value())) {
    cdc.columns_to_update = Is("(") ? Bracketed([&] { return ExpectName(); }) : ExpectName();
  } else if (clause("COLUMNS", cdc.columns.has_value())) {
    cdc.columns = ReadColumnList(start);
  } else if (clause("STORED AS", cdc.stored_as_span.file != nullptr)) {
    cdc.stored_as = ReadStoring();
    cdc.stored_as_span = SpanFrom(start);
  } else if (clause("TRACK HISTORY ON", cdc.track_history.has_value())) {
    cdc.track_history = ReadColumnList(start);
  } else {
    return false;
  }
  return true;
}

ExprPtr Parser::ReadSequence() {
  const size_t start = position();
  auto parts = List([&] { return ReadWholeExpr(); });
  if (parts.size() == 1) return parts[0];
  const Node sequence = Operator(start, "struct", std::move(parts));
  sequence->sql = fmt::format("struct({})", TextFrom(start));
  return sequence;
}

Storing Parser::ReadStoring() {
  if (Accept("BITEMPORAL")) return Storing::kBitemporal;
  if (!Accept("SCD TYPE")) Expected("SCD TYPE 1, SCD TYPE 2 or BITEMPORAL", "BITEMPORAL");
  if (!IsNumber() || (Peek().text != "1" && Peek().text != "2")) Expected("SCD type 1 or 2");
  return Advance().text == "1" ? Storing::kScd1 : Storing::kScd2;
}

ColumnList Parser::ReadColumnList(size_t clause_start) {
  ColumnList list{.except = Accept("*")};
  if (!list.except || Accept("EXCEPT"))
    list.names = Is("(") ? Bracketed([&] { return ReadNames(); }) : ReadNames();
  list.span = SpanFrom(clause_start);
  return list;
}

}  // namespace lakefold::sql
