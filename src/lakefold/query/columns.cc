#include "lakefold/query/columns.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/delta/protocol/table_config.h"
#include "lakefold/fold/layout.h"
#include "lakefold/graph/mirror_statement.h"
#include "lakefold/sql/incremental/trees.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {
namespace {

bool IsInternal(std::string_view name) { return ToLower(name).starts_with(kInternalPrefix); }

bool DeclaresTypes(const sql::CreateDataset& syntax) {
  const auto untyped = std::ranges::find(syntax.columns, nullptr, &sql::ColumnDefinition::type);
  if (untyped == syntax.columns.end()) return !syntax.columns.empty();
  if (std::ranges::all_of(syntax.columns, [](const auto& column) { return !column.type; })) return false;
  throw Error(kInvalidDefinition,
              fmt::format("the column `{}` has no type, although others do", untyped->name.text))
      .At(untyped->name.span);
}

FieldPtr DeclaredField(const sql::ColumnDefinition& column) {
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  if (column.comment) metadata->Append(std::string(delta::kCommentKey), StorableText(*column.comment));
  if (column.generated) metadata->Append(std::string(delta::kGenerationExpressionKey), column.generated->sql);
  if (column.default_value) metadata->Append(std::string(delta::kDefaultKey), column.default_value->sql);
  return arrow::field(column.name.text, column.type, !column.not_null,
                      metadata->size() > 0 ? metadata : nullptr);
}

void CheckAllDeclared(const arrow::Schema& schema, const arrow::Schema& declared,
                      const sql::CreateDataset& syntax) {
  const FieldIndex names(declared.fields());
  for (const FieldPtr& field : schema.fields()) {
    if (IsInternal(field->name()) || names.Find(field->name())) continue;
    throw Error(kInvalidDefinition, fmt::format("the column `{}` is not in the declared schema of `{}`",
                                                field->name(), syntax.name.ToString()))
        .At(syntax.name.span)
        .Help(fmt::format("declare `{} {}`, or leave it out with EXCEPT ({})", field->name(),
                          ToUpper(TypeName(*field->type())), field->name()));
  }
}

// Text is parsed, although an INSERT would refuse that, since a file's inferred types are an accident.
sql::ExprPtr GivenValue(const sql::ColumnDefinition& column, const arrow::Field& given) {
  if (column.identity) {
    throw Error(kInvalidDefinition,
                fmt::format("the column `{}` is generated, so no query may give it", column.name.text))
        .At(column.name.span);
  }
  const sql::ExprPtr value = sql::ColumnExpr(given.name(), column.name.span);
  const bool is_parsed =
      given.type()->id() == arrow::Type::STRING && column.type->id() != arrow::Type::STRING;
  return is_parsed ? sql::CastExpr(value, *column.type) : value;
}

// Projects the declared columns that are not generated, then the engine's. Events leave missing ones out.
std::vector<sql::Projection> GivenColumns(const arrow::Schema& schema, const sql::CreateDataset& syntax,
                                          bool are_events) {
  std::vector<sql::Projection> projections;
  const FieldIndex names(schema.fields());
  for (const sql::ColumnDefinition& column : syntax.columns) {
    const std::optional<int> given = names.Find(column.name.text);
    sql::ExprPtr value = given ? GivenValue(column, *schema.field(*given)) : column.default_value;
    if (!value && !column.generated && !are_events)
      value = sql::ParseExpression(sql::MakeSource("default", "NULL"));
    if (value) projections.push_back({value, column.name.text, column.type});
  }
  for (sql::Projection& plain : PlainColumns(schema)) {
    if (IsInternal(plain.name)) projections.push_back(std::move(plain));
  }
  return projections;
}

// As in Delta, a query may give a generated column, but only with its expression's value. A delete has no
// row.
sql::ExprPtr CheckedGeneration(const sql::ColumnDefinition& column, const arrow::Schema& schema) {
  const sql::ExprPtr value = sql::CastExpr(column.generated, *column.type);
  std::string passes = "_0 <=> _1";
  for (const std::string_view flag : {kIsDeleteColumn, kIsTruncateColumn}) {
    if (FindField(schema.fields(), flag)) passes += fmt::format(" OR {}", flag);
  }
  const std::string message =
      fmt::format("a row gives `{}` another value than it is generated as: ", column.name.text);
  return sql::incremental::Filled(fmt::format("if({}, _1, raise_error(concat({}, nvl(string(_0), 'NULL'), ' "
                                              "and not ', nvl(string(_1), 'NULL'))))",
                                              passes, SqlString(message)),
                                  {sql::ColumnExpr(column.name.text, column.name.span), value});
}

std::vector<sql::Projection> WithGeneratedColumns(const arrow::Schema& schema,
                                                  const sql::CreateDataset& syntax,
                                                  std::span<const std::string> derived) {
  std::vector<sql::Projection> projections = PlainColumns(schema);
  auto place = projections.begin();
  for (const sql::ColumnDefinition& column : syntax.columns) {
    const bool is_given = place != projections.end() && place->name == column.name.text;
    const bool is_derived = std::ranges::count(derived, column.name.text) > 0;
    if (is_given && is_derived)
      throw Error(
          kInvalidDefinition,
          fmt::format("the column `{}` is generated from more than one event, so no query may give it",
                      column.name.text))
          .At(column.name.span)
          .Help(fmt::format("leave it out with COLUMNS * EXCEPT ({})", column.name.text));
    if (is_given && column.generated)
      *place = {CheckedGeneration(column, schema), column.name.text, column.type};
    if (!is_given && column.generated && !is_derived)
      place = projections.insert(place, {column.generated, column.name.text, column.type});
    if (place != projections.end() && place->name == column.name.text) ++place;
  }
  return projections;
}

std::vector<sql::Projection> WithOverrides(const arrow::Schema& schema, const sql::CreateDataset& syntax,
                                           bool are_events) {
  std::vector<sql::Projection> projections = PlainColumns(schema);
  for (const sql::ColumnDefinition& column : syntax.overrides) {
    const std::optional<int> index = FindField(schema.fields(), column.name.text);
    if (!index && are_events && column.name.text.starts_with("__"))
      continue;  // The target adds its intervals itself.
    if (!index) throw UnknownColumn(column.name.text, column.name.span, schema, "the query");
    if (column.type)
      projections[*index] = {GivenValue(column, *schema.field(*index)), projections[*index].name,
                             column.type};
  }
  return projections;
}

}  // namespace

Stream Evaluator::Project(Stream rows, const std::vector<sql::Projection>& projections) const {
  const sql::Projector projector = engine.CompileProjector(rows.schema, projections, session);
  return projector.Apply(std::move(rows));
}

Stream OpenWhenPulled(SchemaPtr schema, std::function<Stream()> open) {
  return {std::move(schema), [open = std::move(open), rows = std::make_shared<Stream>()] {
            if (!rows->next) *rows = open();
            return rows->next();
          }};
}

Stream Rename(Stream rows, const std::vector<std::string>& names) {
  arrow::FieldVector fields = rows.schema->fields();
  for (size_t i = 0; i < std::min(names.size(), fields.size()); ++i)
    fields[i] = fields[i]->WithName(names[i]);
  const SchemaPtr schema = arrow::schema(fields);
  return Transform(std::move(rows), schema, [schema](const BatchPtr& batch) {
    return arrow::RecordBatch::Make(schema, batch->num_rows(), batch->column_data());
  });
}

Stream SelectColumns(Stream rows, const std::vector<int>& positions) {
  arrow::FieldVector fields;
  for (const int position : positions) fields.push_back(rows.schema->field(position));
  return Transform(std::move(rows), arrow::schema(fields),
                   [positions](const BatchPtr& batch) { return Unwrap(batch->SelectColumns(positions)); });
}

std::vector<sql::Projection> PlainColumns(const arrow::Schema& schema) {
  std::vector<sql::Projection> projections;
  for (const FieldPtr& field : schema.fields())
    projections.push_back({sql::ColumnExpr(field->name()), field->name()});
  return projections;
}

void CheckColumnNames(const arrow::Schema& schema, const Span& span) {
  std::set<std::string> names;
  for (const FieldPtr& field : schema.fields()) {
    if (names.insert(ToLower(field->name())).second && !IsInternal(field->name())) continue;
    throw Error(kInvalidDefinition, fmt::format("the column name `{}` is {}", field->name(),
                                                IsInternal(field->name()) ? "reserved" : "used twice"))
        .At(span)
        .Help("give the column another name with AS, or leave it out");
  }
}

Error UnknownColumn(const std::string& name, const Span& span, const arrow::Schema& schema,
                    std::string_view owner) {
  const std::vector<std::string> names = schema.field_names();
  const Error error =
      Error(sql::kUnresolvedColumn, fmt::format("{} has no column `{}`", owner, name)).At(span);
  if (const auto closest = ClosestName(name, names))
    return error.Help(fmt::format("did you mean `{}`?", *closest));
  return error.Note(fmt::format("its columns are {}", fmt::join(names, ", ")));
}

SchemaPtr DeclaredSchema(const sql::CreateDataset& syntax) {
  if (!DeclaresTypes(syntax)) return nullptr;
  arrow::FieldVector fields;
  for (const sql::ColumnDefinition& column : syntax.columns) fields.push_back(DeclaredField(column));
  const SchemaPtr schema = arrow::schema(fields);
  CheckColumnNames(*schema, syntax.name.span);
  return schema;
}

Stream NameAsDeclared(Stream rows, const sql::CreateDataset& syntax) {
  const bool is_typed = DeclaresTypes(syntax);
  if (syntax.columns.empty() || (is_typed && syntax.kind == sql::DatasetKind::kStreamingTable)) return rows;
  const arrow::FieldVector& fields = rows.schema->fields();
  const auto missing = std::ranges::find_if(syntax.columns, [&](const sql::ColumnDefinition& column) {
    return !column.generated && !column.identity && !column.default_value &&
           !FindField(fields, column.name.text);
  });
  const bool by_position =
      std::cmp_equal(std::ranges::count_if(rows.schema->field_names(), std::not_fn(IsInternal)),
                     syntax.columns.size()) &&
      (missing != syntax.columns.end() || (!is_typed && syntax.kind == sql::DatasetKind::kView));
  if (!by_position && missing != syntax.columns.end()) {
    throw UnknownColumn(missing->name.text, missing->name.span, *rows.schema, "the query");
  }
  if (!by_position) return rows;
  std::vector<std::string> names;
  for (const sql::ColumnDefinition& column : syntax.columns) names.push_back(column.name.text);
  return Rename(std::move(rows), names);
}

// A value that its column cannot hold is an error in any mode, as it is in Spark.
Stream FitToDeclared(Stream rows, const sql::CreateDataset& syntax, const Evaluator& evaluator,
                     bool are_events, std::span<const std::string> derived) {
  Evaluator strict = evaluator;
  strict.session.is_ansi = true;
  if (!syntax.overrides.empty()) return strict.Project(rows, WithOverrides(*rows.schema, syntax, are_events));
  const SchemaPtr declared = DeclaredSchema(syntax);
  if (!declared) return rows;
  CheckAllDeclared(*rows.schema, *declared, syntax);
  rows = strict.Project(rows, GivenColumns(*rows.schema, syntax, are_events));
  return evaluator.Project(rows, WithGeneratedColumns(*rows.schema, syntax, derived));
}

sql::CreateDataset DeclarationOf(const arrow::Schema& stored) {
  sql::CreateDataset syntax;
  for (const FieldPtr& field : stored.fields()) {
    const auto expression = [&](std::string_view key) -> sql::ExprPtr {
      const int found = field->metadata() ? field->metadata()->FindKey(key) : -1;
      return found < 0 ? nullptr
                       : sql::ParseExpression(
                             sql::MakeSource("column " + field->name(), field->metadata()->value(found)));
    };
    syntax.columns.push_back({.name = {field->name()},
                              .type = field->type(),
                              .generated = expression(delta::kGenerationExpressionKey),
                              .default_value = expression(delta::kDefaultKey)});
  }
  return syntax;
}

sql::QueryInput RowsWithIds(const SchemaPtr& schema, const RowScanner& scan, const std::string& row_id) {
  const SchemaPtr with_id =
      Unwrap(schema->AddField(schema->num_fields(), arrow::field(row_id, arrow::int64())));
  const auto open = [schema, scan](const std::vector<int>& positions) {
    std::vector<std::string> names;
    std::vector<int> scanned;
    for (const int position : positions) {
      scanned.push_back(static_cast<int>(names.size()));
      if (position < schema->num_fields()) names.push_back(schema->field(position)->name());
    }
    return SelectColumns(scan(names), scanned);
  };
  return {with_id, 1, open};
}

}  // namespace lakefold
