#include "lakefold/connect/postgres/opened_table.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

namespace lakefold::postgres {

OpenedTable::OpenedTable(OptionReader& options)
    : address_(TakeAddress(options)),
      column_options_(options),
      session_(std::make_shared<Connection>(address_)) {}

SchemaPtr OpenedTable::hidden_schema() const { return arrow::schema(arrow::FieldVector()); }

// A stream that is under way must not stop because a column that an option names has been dropped.
void OpenedTable::SetTable(TableDescription table, const StreamStart* start) {
  const std::optional<Position> known = start == nullptr  ? std::nullopt
                                        : start->position ? start->position
                                                          : start->former_position;
  std::vector<std::string> names;
  for (const Column& column : table.columns) names.push_back(column.name);
  if (start == nullptr || (!known && !start->is_mirrored)) column_options_.CheckNames(names, table.name);
  // A column that the option no longer excludes comes back with a copy that the user asks for.
  const Offset offset = known && (start->recopy != Recopy::kNow || column_options_.ExcludesAbsent(names))
                            ? Offset::Of(*known)
                            : Offset();
  table.Apply(column_options_, offset.table_id == table.id ? offset.excluded : std::vector<ColumnIdentity>());
  table_ = std::make_shared<const TableDescription>(std::move(table));
  changes_schema_ = table_->Layout().Schema();
}

TableDescription OpenedTable::DescribeAgain(bool keeps_stored_columns) const {
  TableDescription now = DescribeTable(*session_, table_->name);
  now.LeaveOutGenerated(keeps_stored_columns);
  now.Apply(column_options_, table_->excluded);
  return now;
}

SourceBatch OpenedTable::CopyBatch(const ExportedSnapshot& snapshot, Position end, bool truncates) const {
  SourceBatch batch =
      BatchOfRows(std::bind_front(CopyTable, address_, table_, snapshot, truncates), std::move(end));
  batch.is_copy = true;
  batch.truncates = truncates;
  std::vector<std::string> warnings;
  for (const std::string& column : table_->left_out)
    warnings.push_back(fmt::format("the generated column `{}` of {} is not in the log, and is left out",
                                   column, table_->name));
  batch.warnings = [warnings] { return warnings; };
  return batch;
}

SourceBatch OpenedTable::EmptyBatch(Position end) const {
  return BatchOfRows([schema = changes_schema_] { return StreamOf(schema, {}); }, std::move(end));
}

Renamings OpenedTable::RenamedSince(const std::vector<ColumnIdentity>& earlier) const {
  Renamings renamed;
  for (const Column& column : table_->columns) {
    const auto old = std::ranges::find(earlier, column.number, &ColumnIdentity::number);
    if (old != earlier.end() && old->name != column.name) renamed.emplace_back(old->name, column.name);
  }
  return renamed;
}

Lsn BiasAfter(const Offset& former, Lsn lsn) {
  return lsn > former.lsn ? former.bias : former.bias + former.lsn + 1 - lsn;
}

}  // namespace lakefold::postgres
