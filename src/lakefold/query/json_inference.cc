#include "lakefold/query/json_inference.h"

#include <arrow/array.h>
#include <fmt/format.h>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/formats/inference.h"
#include "lakefold/formats/json/json_shape.h"
#include "lakefold/formats/json/json_tape.h"
#include "lakefold/formats/text_input.h"
#include "lakefold/formats/type_guess.h"
#include "lakefold/query/binder.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold {
namespace {

constexpr const char* kRescuedField = "_rescued_data";

// A call, with a query that gives its texts.
struct InferringCall {
  const LinkedQuery* owner;
  sql::QueryPtr texts;
  sql::ExprPtr options;
};

bool IsInferring(const sql::Expr& expr) {
  if (expr.kind != sql::ExprKind::kCall || expr.text != "from_json" || expr.args.size() != 3) return false;
  return expr.args[1]->kind == sql::ExprKind::kLiteral && expr.args[1]->type.is(sql::Kind::kVoid);
}

// Lists calls so that each comes after those whose results it may read.
class CallFinder {
 public:
  explicit CallFinder(const LinkedQuery& query) { AddLinked(query); }

  std::vector<InferringCall> calls;

 private:
  void AddLinked(const LinkedQuery& query) {
    for (const Input& input : query.inputs) {
      if (input.kind == Input::Kind::kView) AddLinked(input.view);
    }
    if (query.query) AddBlock(query, *query.query, {});
  }

  void AddBlock(const LinkedQuery& owner, const sql::Query& block, std::vector<sql::CommonTable> with) {
    for (const sql::CommonTable& table : block.with) {
      AddBlock(owner, *table.query, with);
      with.push_back(table);
    }
    sql::Query body = block;
    body.with.clear();
    sql::WithInnerQueries(body, [&](const sql::QueryPtr& inner) {
      AddBlock(owner, *inner, with);
      return inner;
    });
    for (const sql::ExprPtr& expr : sql::ExpressionsOf(block)) AddCalls(owner, block, with, *expr);
  }

  void AddCalls(const LinkedQuery& owner, const sql::Query& block, const std::vector<sql::CommonTable>& with,
                const sql::Expr& expr) {
    for (const sql::ExprPtr& part : sql::PartsOf(expr)) AddCalls(owner, block, with, *part);
    if (!IsInferring(expr)) return;
    sql::Query texts{.span = block.span, .with = with, .piped = block.piped};
    texts.select.from = block.select.from;
    texts.select.items = {sql::CastExpr(expr.args[0], *arrow::utf8())};
    calls.push_back({&owner, std::make_shared<sql::Query>(texts), expr.args[2]});
  }
};

OptionMap ConstantOptions(const sql::ExprPtr& map, const Evaluator& evaluator) {
  const sql::Query query{.select = {.items = {sql::CastExpr(map, *MapType(arrow::utf8(), arrow::utf8()))}}};
  const BatchPtr row =
      Collect(evaluator.engine.Compile(std::make_shared<sql::Query>(query), {}, evaluator.session).Run());
  const auto& entries = static_cast<const arrow::MapArray&>(*row->column(0));
  OptionMap options;
  for (int64_t entry = 0; entry < entries.keys()->length(); ++entry)
    options[static_cast<const arrow::StringArray&>(*entries.keys()).GetString(entry)] =
        static_cast<const arrow::StringArray&>(*entries.items()).GetString(entry);
  return options;
}

TypePtr GuessOfTexts(const Stream& texts) {
  static const TimePatterns no_patterns;
  JsonShape shape;
  JsonTape tape;
  std::string padded;
  while (const BatchPtr batch = texts.next()) {
    for (const std::optional<std::string_view> text :
         static_cast<const arrow::StringArray&>(*batch->column(0))) {
      if (!text) continue;
      padded.assign(*text).append(TextInput::kPaddingBytes, ' ');
      if (!tape.Parse({padded.data(), text->size()}).empty()) continue;
      for (const JsonNode& member : tape.root()) shape.Member(member.key).Observe(member, no_patterns);
    }
  }
  return shape.StructType();
}

// A value that does not fit a known field changes its type, which the table then takes or refuses. So nothing
// is ever rescued, and that field is there only because Databricks has it.
TypePtr EvolvedType(const TypePtr& known, const TypePtr& guess,
                    const std::optional<std::string>& hints_text) {
  const TypePtr rescued = arrow::struct_({arrow::field(kRescuedField, arrow::utf8())});
  std::vector<SchemaHint> hints;
  if (hints_text) {
    for (const auto& [name, type] : sql::ParseSchemaHints(sql::MakeSource("schemaHints", *hints_text)))
      hints.push_back({name.parts, type});
  }
  const TypePtr merged = known                      ? Settled(CommonType(known, guess), false)
                         : guess->num_fields() == 0 ? rescued
                                                    : Settled(guess, true);
  return WithHints(CommonType(merged, rescued), hints);
}

}  // namespace

bool InfersJson(const LinkedQuery& query) { return !CallFinder(query).calls.empty(); }

Evaluator WithInferredJson(Evaluator evaluator, const Sources& sources, const LinkedQuery& query,
                           const JsonSchemas& known) {
  std::map<std::string, TypePtr>& types = evaluator.session.json_types;
  for (const InferringCall& call : CallFinder(query).calls) {
    OptionReader options(ConstantOptions(call.options, evaluator));
    const std::optional<std::string> key = options.Text("schemaLocationKey");
    if (!key) continue;
    Binder binder(sources, evaluator);
    const TypePtr guess = GuessOfTexts(binder.BindText(*call.owner, call.texts).run());
    TypePtr& type = types[*key];
    if (!type && known.contains(*key))
      type = arrow::struct_(sql::ParseSchema(sql::MakeSource("schema", known.at(*key)))->fields());
    type = EvolvedType(type, guess, options.Text("schemaHints"));
  }
  return evaluator;
}

JsonSchemas JsonSchemasOf(const sql::Session& session) {
  JsonSchemas schemas;
  for (const auto& [key, type] : session.json_types) schemas[key] = SchemaText(arrow::Schema(type->fields()));
  return schemas;
}

}  // namespace lakefold
