#include "tests/write/harness.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <map>

#include "lakefold/base/describe_row.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/change_feed.h"
#include "lakefold/write/cdc/apply_snapshot.h"
#include "lakefold/write/upkeep/maintenance.h"
#include "tests/write/inline_cluster.h"

namespace lakefold::test {

RowTexts TextsOf(const BatchPtr& rows) {
  Check(rows->ValidateFull());
  RowTexts texts;
  for (int64_t row = 0; row < rows->num_rows(); ++row) texts.insert(DescribeRow(*rows, row));
  return texts;
}

SchemaPtr EventSchema(const TypePtr& id, const TypePtr& value, const TypePtr& sequence) {
  return arrow::schema({arrow::field("id", id), arrow::field("v", value),
                        arrow::field(std::string(kSequenceColumn), sequence),
                        arrow::field(std::string(kIsDeleteColumn), arrow::boolean())});
}

TableHarness::TableHarness() { context.storage = &storage; }

fold::Counts TableHarness::Apply(const CdcFlow& flow, const Stream& events, const ArrayPtr& version) {
  Table table(context, definition);
  InlineCluster cluster(context, events, shares);
  ThreadExecutor threads;
  PartExecutor& executor = shares > 0 ? cluster : threads;
  Turn turn(table);
  WriteChain writes = version ? PrepareSnapshot(table, flow, events, {version}, executor)
                              : PrepareChanges(table, flow, events, executor);
  fold::Counts counts = writes.last().counts;
  EXPECT_TRUE(turn.Commit(std::move(writes)));
  EXPECT_FALSE(counts.events > 0 && TidyUp(turn, &executor));
  return counts;
}

fold::Counts TableHarness::Apply(const CdcFlow& flow, const SchemaPtr& schema, std::string_view json) {
  return Apply(flow, StreamOf(schema, {BatchOf(schema, json)}));
}

BatchPtr TableHarness::Rows() const {
  return Collect(delta::Scan(delta::Snapshot::Load(context, definition.path).value()));
}

void TableHarness::ExpectRows(std::string_view json) const {
  const BatchPtr rows = Rows();
  const RowTexts expected = TextsOf(BatchOf(rows->schema(), json));
  EXPECT_EQ(TextsOf(rows), expected);
  EXPECT_EQ(RowsFromChangeFeed(rows->schema()), expected);
}

int64_t TableHarness::Version() const {
  return delta::Snapshot::Load(context, definition.path).value().version();
}

RowTexts TableHarness::RowsFromChangeFeed(const SchemaPtr& schema) const {
  const auto snapshot = delta::Snapshot::Load(context, definition.path);
  const BatchPtr changes = Collect(delta::ChangeFeed(snapshot.value(), 0).Read());
  const BatchPtr rows = Conform(changes, schema);
  const auto types = std::static_pointer_cast<arrow::StringArray>(changes->GetColumnByName("_change_type"));
  const auto versions =
      std::static_pointer_cast<arrow::Int64Array>(changes->GetColumnByName("_commit_version"));
  RowTexts table;
  std::map<std::string, int64_t> removed_at;
  for (int64_t i = 0; i < changes->num_rows(); ++i) {
    const std::string row = DescribeRow(*rows, i);
    if (types->GetView(i) == "insert" || types->GetView(i) == "update_postimage") {
      EXPECT_FALSE(removed_at.contains(row) && removed_at[row] == versions->Value(i)) << "unchanged: " << row;
      table.insert(row);
    } else {
      EXPECT_TRUE(table.extract(row)) << "removed, but never added: " << row;
      removed_at[row] = versions->Value(i);
    }
  }
  return table;
}

}  // namespace lakefold::test
