#include "lakefold/query/derived_columns.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/layout.h"
#include "lakefold/graph/short_form.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold {

std::vector<std::string> DerivedColumnNames(const sql::CreateDataset& table, const sql::AutoCdc& clauses) {
  const bool is_partial = clauses.ignore_null_updates || clauses.columns_to_update || IsShortForm(clauses);
  const arrow::FieldVector intervals =
      fold::IntervalFields(fold::StoredAs::kBitemporal, arrow::null(), arrow::null());
  const auto is_interval = [&](const std::string& name) { return FindField(intervals, name).has_value(); };
  std::vector<std::string> names;
  for (const sql::ColumnDefinition& column : table.columns) {
    const auto is_this = [&](const sql::Name& key) {
      return EqualsIgnoreCase(key.parts.back(), column.name.text);
    };
    if (!column.generated || std::ranges::any_of(clauses.keys, is_this)) continue;
    if (is_partial || std::ranges::any_of(sql::ColumnsIn(*column.generated), is_interval))
      names.push_back(column.name.text);
  }
  return names;
}

DerivedColumns DerivedColumnsOf(const Dataset& dataset, const Workspace& workspace) {
  std::set<std::string> names;
  for (const Flow& flow : dataset.flows) {
    if (flow.auto_cdc)
      std::ranges::move(DerivedColumnNames(dataset.syntax, *flow.auto_cdc),
                        std::inserter(names, names.end()));
  }
  const SchemaPtr declared = names.empty() ? nullptr : DeclaredSchema(dataset.syntax);
  if (!declared) return {};
  std::vector<sql::Projection> projections;
  for (const sql::ColumnDefinition& column : dataset.syntax.columns) {
    if (names.contains(column.name.text))
      projections.push_back({column.generated, column.name.text, column.type});
  }
  const sql::Projector projector = workspace.engine.CompileProjector(
      declared, projections, dataset.flows.front().SessionAt(workspace.context.now_us()));
  const auto fill = [declared, projector](const BatchPtr& rows) {
    const BatchPtr values = projector.Apply(Conform(rows, declared));
    arrow::ArrayVector columns = rows->columns();
    for (int column = 0; column < values->num_columns(); ++column) {
      if (const std::optional<int> place = FindField(rows->schema()->fields(), values->column_name(column)))
        columns[*place] = Conform(values->column(column), columns[*place]->type());
    }
    return arrow::RecordBatch::Make(rows->schema(), rows->num_rows(), std::move(columns));
  };
  return {{names.begin(), names.end()}, fill};
}

}  // namespace lakefold
