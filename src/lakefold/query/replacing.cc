#include "lakefold/query/replacing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakefold/base/describe_row.h"
#include "lakefold/base/types.h"
#include "lakefold/keyed/parked_rows.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/strings.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/edit_rows.h"

namespace lakefold {
namespace {

// Runs the queries that compare the rows that have `arrived` with those that are `stored`.
class Replacement {
 public:
  Replacement(const Context& context, const Stream& rows, const SchemaPtr& schema, RowScanner scan,
              const Evaluator& evaluator)
      : schema_(schema), arrived_(context, schema), scan_(std::move(scan)), evaluator_(evaluator) {
    while (const BatchPtr batch = rows.next()) arrived_.Add(*Conform(batch, schema));
  }

  Stream Query(const std::string& text) const {
    const auto resolve = [this](const sql::TableReference& reference) {
      return reference.name.parts[0] == "stored" ? Stored() : Arrived();
    };
    const sql::CompiledQuery query = evaluator_.engine.Compile(
        sql::ParseQuery(sql::MakeSource("REPLACE", text)), resolve, evaluator_.session);
    return OpenWhenPulled(query.schema(), [query] { return query.Run(); });
  }

  // Gives the result of a RowEditor. Each argument is the rest of a query from its FROM on.
  Stream Edits(const std::string& removed, const std::string& inserted) const {
    const Stream added = Query(
        fmt::format("SELECT bigint(NULL) AS __lakefold_id, true AS __lakefold_is_new, a.* {}", inserted));
    return Chain(Conformed(Query(fmt::format("SELECT a.__lakefold_id {}", removed)), added.schema), added);
  }

 private:
  sql::QueryInput Arrived() const {
    return {.schema = schema_, .open = [rows = arrived_](const std::vector<int>& positions) {
              return SelectColumns(rows.Read(), positions);
            }};
  }

  sql::QueryInput Stored() const { return RowsWithIds(schema_, scan_, "__lakefold_id"); }

  const SchemaPtr schema_;
  ParkedRows arrived_;
  const RowScanner scan_;
  const Evaluator& evaluator_;
};

Stream EditsByKey(const Replacement& rows, const sql::Replacing& clause) {
  std::vector<std::string> keys;
  std::vector<std::string> tops;
  std::vector<std::string> matches;
  for (const sql::Identifier& key : clause.keys) {
    keys.push_back(sql::Quote(key.text, '`'));
    tops.push_back(fmt::format("{} AS __lakefold_key{}", keys.back(), tops.size()));
    matches.push_back(fmt::format("{} <=> __lakefold_key{}", keys.back(), matches.size()));
  }
  const std::string sequence = fmt::format("({})", clause.sequence_by->sql);
  const BatchPtr unordered = Collect(rows.Query(
      fmt::format("SELECT {} FROM arrived WHERE {} IS NULL LIMIT 1", fmt::join(keys, ", "), sequence)));
  if (unordered->num_rows() > 0)
    throw Error(kNullSequence, "a row has no sequence value")
        .At(clause.sequence_by->span, "null where " + DescribeRow(*unordered, 0))
        .Help("leave such rows out in the flow's query");
  const auto join_tops = [&](std::string_view source) {
    return fmt::format("JOIN (SELECT {}, max({}) AS __lakefold_top FROM {} GROUP BY {}) ON {}",
                       fmt::join(tops, ", "), sequence, source, fmt::join(keys, ", "),
                       fmt::join(matches, " AND "));
  };
  const std::string outdone = fmt::format(
      "ANTI JOIN (SELECT {}, {} AS __lakefold_stored FROM stored) ON {} AND {} < __lakefold_stored",
      fmt::join(tops, ", "), sequence, fmt::join(matches, " AND "), sequence);
  return rows.Edits(fmt::format("FROM stored a {} WHERE {} < __lakefold_top", join_tops("arrived"), sequence),
                    fmt::format("FROM (SELECT a.* FROM arrived a {} WHERE {} = __lakefold_top) a {}",
                                join_tops("arrived"), sequence, outdone));
}

}  // namespace

void CheckReplacing(const sql::Replacing& clause, const SchemaPtr& columns, const Evaluator& evaluator) {
  evaluator.engine.CompileProjector(columns,
                                    {clause.where ? sql::Projection{clause.where, "", arrow::boolean()}
                                                  : sql::Projection{clause.sequence_by}},
                                    evaluator.session);
  for (const sql::Identifier& key : clause.keys) {
    const std::optional<int> index = FindField(columns->fields(), key.text);
    if (!index) throw UnknownColumn(key.text, key.span, *columns, "the flow's query");
    const sql::Type type = sql::FromArrow(*columns->field(*index)->type());
    if (type.Contains(sql::Kind::kMap) || type.Contains(sql::Kind::kVariant))
      throw Error(kInvalidDefinition, "a key cannot hold a map or a variant")
          .At(key.span, "this is " + type.Name());
  }
}

PreparedWrite PrepareReplacing(const TableState& table, const Stream& rows, const sql::Replacing& clause,
                               const Evaluator& evaluator) {
  return PrepareEditOfFlow(table, rows.schema, [&](const SchemaPtr& schema, const RowScanner& scan) {
    const Replacement replacement(table.context(), rows, schema, scan, evaluator);
    if (!clause.where) return EditsByKey(replacement, clause);
    return replacement.Edits("FROM stored a WHERE " + clause.where->sql,
                             "FROM arrived a WHERE " + clause.where->sql);
  });
}

}  // namespace lakefold
