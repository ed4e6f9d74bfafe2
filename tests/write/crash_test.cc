// Stops a run at each storage operation in turn. The next run must give the exact table.

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/single_value.h"
#include "lakefold/delta/log.h"
#include "lakefold/table/manifest.h"
#include "lakefold/write/append.h"
#include "lakefold/write/cdc/apply_snapshot.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "lakefold/write/upkeep/maintenance.h"
#include "lakefold/write/upkeep/vacuum.h"
#include "tests/support/failing_storage.h"
#include "tests/support/power_cut_storage.h"
#include "tests/write/harness.h"

namespace lakefold::test {
namespace {

// Updates, repeats, a late event and a delete, so that each batch writes every kind of file.
Stream NumberedBatch(int n) {
  const SchemaPtr schema = arrow::schema(
      {arrow::field("id", arrow::int32()), arrow::field("v", arrow::int32()),
       arrow::field("untracked", arrow::int32()), arrow::field(std::string(kSequenceColumn), arrow::int32()),
       arrow::field(std::string(kIsDeleteColumn), arrow::boolean())});
  const std::string json = fmt::format(
      "[[1, {0}, 0, {0}, false], [2, 7, {0}, {0}, false], [3, {0}, 0, -{0}, false], [{1}, 0, 0, {0}, false], "
      "[{2}, 0, 0, {0}, true]]",
      n, 100 + n, 97 + n);
  return StreamOf(schema, {BatchOf(schema, json)});
}

struct Writer {
  const char* name;
  std::optional<fold::StoredAs> stored_as;  // Nothing for an append flow, where a repeated batch would show.
  bool takes_snapshots = false;
};

WriteChain PrepareBatch(const TableState& table, const Writer& writer, int n, PartExecutor& executor) {
  if (!writer.stored_as) return {table, PrepareAppend(table, NumberedBatch(n), StoredKind::kAppend)};
  const CdcFlow flow{*writer.stored_as, {"id"}, {"v"}, false};
  if (!writer.takes_snapshots) return PrepareChanges(table, flow, NumberedBatch(n), executor);
  const Stream rows =
      Conformed(NumberedBatch(n), arrow::schema({{"id", arrow::int32()}, {"v", arrow::int32()}}));
  return PrepareSnapshot(table, flow, rows, {SingleValue(arrow::int32(), n)}, executor);
}

// Applies the batches before `end` that the table's own progress says it lacks. Returns its warnings.
std::vector<Error> CatchUp(const Context& context, const Writer& writer, int end) {
  Table table(context, {.name = "t", .path = "/t", .properties = {{"delta.checkpointInterval", "4"}}});
  ThreadExecutor executor;
  std::vector<Error> warnings;
  for (FlowProgress progress = table.Progress("f"); progress.batches < end;) {
    const auto n = static_cast<int>(progress.batches++);
    Turn turn(table);
    WriteChain writes = PrepareBatch(table, writer, n, executor);
    writes.last().RecordProgress("f", progress, {std::to_string(n)});
    EXPECT_TRUE(turn.Commit(std::move(writes)));
    if (const std::optional<Error> warning = TidyUp(turn, &executor)) warnings.push_back(*warning);
  }
  return warnings;
}

void CopyFiles(MemoryStorage& from, MemoryStorage& to) {
  for (const std::string& path : from.Paths()) to.Replace(path, from.Read(path));
}

void ExpectOnlyUsedState(TableHarness& harness, const Writer& writer) {
  Table table(harness.context, harness.definition);
  VacuumTable(table, {.retain_ms = 0});
  table.Update();
  EXPECT_EQ(harness.storage.List("/t/_lakefold").size(), table.manifest().Files().size());
  EXPECT_EQ(table.Seen("f").size(), table.Progress("f").batches);
  if (!writer.takes_snapshots) return;
  EXPECT_EQ(ReadSeen(harness.storage, "/t/_lakefold", table.manifest().cdc->snapshot_versions).size(),
            table.Progress("f").batches);
}

class Crash : public testing::TestWithParam<std::tuple<Writer, Fault>> {
 protected:
  // Stops the run of `batch` at one operation, and runs again. Returns whether there were that many.
  bool StopAndRecover(TableHarness& before, TableHarness& wanted, int batch, int healthy_operations,
                      std::optional<PowerCutStorage::Loss> loss) {
    SCOPED_TRACE(fmt::format("batch {}, operation {}", batch, healthy_operations));
    const auto& [writer, fault] = GetParam();
    TableHarness harness;
    CopyFiles(before.storage, harness.storage);
    PowerCutStorage disk(harness.storage);
    FailingStorage failing(disk, fault, healthy_operations);
    Context failing_context = harness.context;
    failing_context.storage = &failing;
    int committed_batches = batch;
    try {
      failed_compactions_ += CatchUp(failing_context, writer, batch + 1).size();
      ++committed_batches;
    } catch (const Error& error) {
      EXPECT_THAT(error.message(), testing::HasSubstr("injected fault"));
    }
    if (loss) lost_writes_ += disk.CutPower(*loss);
    // A source may release its log once a batch is reported as committed.
    EXPECT_GE(Table(harness.context, harness.definition).Progress("f").batches, committed_batches);

    CatchUp(harness.context, writer, batch + 2);
    EXPECT_EQ(TextsOf(harness.Rows()), TextsOf(wanted.Rows()));
    if (writer.stored_as) {
      EXPECT_EQ(harness.RowsFromChangeFeed(wanted.Rows()->schema()), TextsOf(wanted.Rows()));
    }
    ExpectOnlyUsedState(harness, writer);
    return failing.has_failed();
  }

  size_t failed_compactions_ = 0;
  int lost_writes_ = 0;
};

TEST_P(Crash, AtAnyStorageOperationTheNextRunGivesTheExactTable) {
  using enum PowerCutStorage::Loss;
  const auto& [writer, fault] = GetParam();
  std::vector<std::optional<PowerCutStorage::Loss>> losses = {std::nullopt};
  if (fault == Fault::kPowerCut) losses = {kUndone, kMixed};
  // The first commit, and one that is followed by a compaction and a checkpoint.
  for (const int batch : {0, writer.stored_as ? 7 : 15}) {
    TableHarness before;
    TableHarness wanted;
    CatchUp(before.context, writer, batch);
    CatchUp(wanted.context, writer, batch + 2);
    if (batch > 0) {
      const delta::Log log(wanted.storage, "/t");
      ASSERT_EQ(log.ReadCommit(batch + 1).value().info.operation, "OPTIMIZE");
      ASSERT_TRUE(wanted.storage.Stat(log.CheckpointPath(batch + 1)));
    }
    for (const auto& loss : losses) {
      int operations = 0;
      while (StopAndRecover(before, wanted, batch, operations, loss) && !HasFailure()) ++operations;
      EXPECT_GT(operations, 6);
    }
    EXPECT_EQ(failed_compactions_ > 0, batch > 0);
    EXPECT_EQ(lost_writes_ > 0, fault == Fault::kPowerCut);
  }
}

INSTANTIATE_TEST_SUITE_P(Writers, Crash,
                         testing::Combine(testing::Values(Writer{"Append"},
                                                          Writer{"Scd2", fold::StoredAs::kScd2},
                                                          Writer{"Snapshots", fold::StoredAs::kScd2, true}),
                                          testing::Values(Fault::kCrash, Fault::kOnce, Fault::kPowerCut)),
                         [](const auto& test) {
                           return std::get<0>(test.param).name +
                                  std::string(kFaultNames.at(static_cast<int>(std::get<1>(test.param))));
                         });

}  // namespace
}  // namespace lakefold::test
