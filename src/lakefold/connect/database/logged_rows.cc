#include "lakefold/connect/database/logged_rows.h"

#include <arrow/builder.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/types.h"

namespace lakefold {

SchemaPtr RowLayout::Schema() const {
  arrow::FieldVector fields;
  for (const Cell& column : columns) fields.push_back(arrow::field(column.name, column.type));
  const arrow::FieldVector order = {arrow::field(place_field, arrow::int64()),
                                    arrow::field("ordinal", arrow::int64())};
  std::ranges::move(ChangeBuilder::AddedColumns(order), std::back_inserter(fields));
  return arrow::schema(fields);
}

void LoggedRows::Add(std::string_view op, std::span<const WireCell> cells, const ChangePosition& position) {
  for (size_t i = 0; i < cells.size(); ++i) {
    const auto& [kind, text] = cells[i];
    if (kind != WireCell::Kind::kText) {
      builder_.AppendNull(i, kind != WireCell::Kind::kNotSent);
    } else if (!layout_.append(text, *layout_.columns[i].type, builder_.ColumnForValue(i, text.size()))) {
      if (!passes_misfits_ || layout_.columns[i].is_key) throw Misfit(i, cells, position);
      builder_.AppendNull(i, false);
    }
  }
  builder_.AppendOrder<arrow::Int64Builder>(0, position.place);
  builder_.AppendOrder<arrow::Int64Builder>(1, position.ordinal);
  builder_.EndRow(op, layout_.table, position.new_key, position.changed_at_us);
}

Error LoggedRows::Misfit(size_t column, std::span<const WireCell> cells,
                         const ChangePosition& position) const {
  constexpr size_t kShownBytes = 60;
  std::string key;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (layout_.columns[i].is_key)
      key += fmt::format(", {} = {}", layout_.columns[i].name, cells[i].text.substr(0, kShownBytes));
  }
  const RowLayout::Cell& misfit = layout_.columns[column];
  return Error(kMalformedRecord, fmt::format("`{}` of {} holds '{}', which is no {} (at {}{})", misfit.name,
                                             layout_.table, cells[column].text.substr(0, kShownBytes),
                                             TypeName(*misfit.type), layout_.describe_place(position), key))
      .Help(fmt::format("read it as text, with asText => '{}'; ALTER TABLE ... RENAME COLUMN keeps the "
                        "values that the target has",
                        misfit.name));
}

}  // namespace lakefold
