#include "lakefold/hosts/spark/shipped_flow.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <concepts>

#include "lakefold/base/io/absolute_path.h"
#include "lakefold/base/io/ipc_text.h"
#include "lakefold/sql/syntax/parse.h"

// Expressions travel as their text. Places in the user's files are left behind.
template <>
struct nlohmann::adl_serializer<lakefold::sql::ExprPtr> {
  static void to_json(json& text, const lakefold::sql::ExprPtr& expr) {
    text = expr ? json(expr->sql) : json();
  }
  static void from_json(const json& text, lakefold::sql::ExprPtr& expr) {
    expr = text.is_null() ? nullptr
                          : lakefold::sql::ParseExpression(lakefold::sql::MakeSource("expression", text));
  }
};

template <>
struct nlohmann::adl_serializer<lakefold::TypePtr> {
  static void to_json(json& text, const lakefold::TypePtr& type) {
    text = type ? json(lakefold::ToIpcText(arrow::schema({{"column", type}}))) : json();
  }
  static void from_json(const json& text, lakefold::TypePtr& type) {
    type =
        text.is_null() ? nullptr : lakefold::FromIpcText(text.get<std::string>())->schema()->field(0)->type();
  }
};

template <typename T>
  requires std::same_as<T, lakefold::sql::ColumnList> || std::same_as<T, lakefold::sql::Name> ||
           std::same_as<T, lakefold::sql::IdentityClause>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& shipped, const std::optional<T>& value) {
    shipped = value ? json(*value) : json();
  }
  static void from_json(const json& shipped, std::optional<T>& value) {
    value = shipped.is_null() ? std::nullopt : std::optional(shipped.get<T>());
  }
};

namespace lakefold::sql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identifier, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Name, parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnList, except, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IdentityClause, always, start, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnDefinition, name, type, not_null, generated, default_value, identity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expectation, name, condition, on_violation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CreateDataset, kind, name, columns, expectations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AutoCdc, from_snapshot, keys, ignore_null_updates, delete_when,
                                   truncate_when, sequence_by, system_sequence_by, columns, stored_as,
                                   track_history, columns_to_update)

}  // namespace lakefold::sql

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, catalog, schema, table)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dataset, name, syntax)

namespace {

nlohmann::json ShipQuery(const Workspace& workspace, const LinkedQuery& query, const Input& shared);

nlohmann::json ShipInput(const Workspace& workspace, const Input& input, const Input& shared) {
  nlohmann::json shipped = {{"kind", input.kind},       {"stream", input.stream},
                            {"path", input.path},       {"syntax", input.syntax},
                            {"options", input.options}, {"is_shared", &input == &shared}};
  if (input.version) shipped["version"] = ToIpcText(input.version);
  if (input.kind == Input::Kind::kView) {
    shipped["view"] = ShipQuery(workspace, input.view, shared);
    shipped["name"] = *input.name;
    shipped["columns"] = input.view_columns;
    if (input.dataset) shipped["dataset"] = *input.dataset;
  } else if (input.name) {
    shipped["path"] = shipped["resolved"] = AbsolutePath(workspace.catalog.TablePath(*input.name));
  } else if (!input.function && !input.version) {
    shipped["resolved"] = AbsolutePath(workspace.LocalPath(input.path, input.reference.span));
  }
  return shipped;
}

nlohmann::json ShipQuery(const Workspace& workspace, const LinkedQuery& query, const Input& shared) {
  nlohmann::json inputs = nlohmann::json::array();
  for (const Input& input : query.inputs) inputs.push_back(ShipInput(workspace, input, shared));
  return {{"sql", query.query->sql}, {"inputs", inputs}};
}

LinkedQuery ReceiveQuery(const nlohmann::json& shipped, const std::string& share, ShippedFlow& flow);

void ReceiveInput(const nlohmann::json& shipped, const std::string& share, ShippedFlow& flow, Input& input) {
  input.kind = shipped.at("kind");
  input.stream = shipped.at("stream");
  input.path = shipped.at("path");
  input.syntax = shipped.at("syntax");
  shipped.at("options").get_to(input.options);
  if (shipped.at("is_shared")) input.share = share;
  if (shipped.contains("version")) input.version = FromIpcText(shipped["version"].get<std::string>());
  if (shipped.contains("resolved")) flow.mounts.Add(input.path, shipped["resolved"]);
  if (input.kind == Input::Kind::kFunction) {
    input.function =
        &*std::ranges::find(TableFunctions(), input.reference.name.parts.back(), &TableFunction::name);
  }
  if (input.kind != Input::Kind::kView) return;
  input.view = ReceiveQuery(shipped.at("view"), share, flow);
  input.name = shipped.at("name").get<TableName>();
  shipped.at("columns").get_to(input.view_columns);
  if (shipped.contains("dataset"))
    input.dataset = &flow.datasets.emplace_back(shipped["dataset"].get<Dataset>());
}

LinkedQuery ReceiveQuery(const nlohmann::json& shipped, const std::string& share, ShippedFlow& flow) {
  LinkedQuery linked{sql::ParseQuery(sql::MakeSource("query", shipped.at("sql")))};
  for (const sql::TableReference& reference : sql::TableReferences(*linked.query)) {
    const nlohmann::json& input = shipped.at("inputs").at(linked.inputs.size());
    ReceiveInput(input, share, flow, linked.inputs.emplace_back(Input{.reference = reference}));
  }
  return linked;
}

}  // namespace

nlohmann::json ShipFlow(const Workspace& workspace, const Dataset& target, const Flow& flow,
                        const Input& shared) {
  return {
      {"target", target}, {"clauses", *flow.auto_cdc}, {"source", ShipQuery(workspace, flow.source, shared)}};
}

ShippedFlow::ShippedFlow(const nlohmann::json& shipped, const std::string& share)
    : datasets{shipped.at("target").get<Dataset>()},
      clauses(shipped.at("clauses")),
      source(ReceiveQuery(shipped.at("source"), share, *this)) {
  clauses.source = source.query;
}

}  // namespace lakefold
