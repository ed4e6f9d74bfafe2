#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/audit/hidden_events.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/scan.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/commit.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/manifest.h"
#include "lakefold/write/cdc/thread_executor.h"
#include "tests/write/harness.h"

namespace lakefold::test {
namespace {

using fold::Counts;
using testing::HasSubstr;

const CdcFlow kScd1{fold::StoredAs::kScd1, {"id"}};
const CdcFlow kScd2{fold::StoredAs::kScd2, {"id"}};

// Three different values of each type, in ascending order where the type has one.
std::vector<std::pair<TypePtr, std::array<std::string, 3>>> TypeSamples() {
  const TypePtr point =
      arrow::struct_({arrow::field("x", arrow::int16()), arrow::field("tags", ListType(arrow::utf8()))});
  return {
      {arrow::boolean(), {"null", "false", "true"}},
      {arrow::int8(), {"-128", "0", "127"}},
      {arrow::int16(), {"-32768", "1", "32767"}},
      {arrow::float32(), {"-1.5", "0", "NaN"}},
      {arrow::float64(), {"-Inf", "1e300", "NaN"}},
      {arrow::decimal128(5, 2), {R"("-999.99")", R"("0.00")", R"("999.99")"}},
      {arrow::decimal128(18, 0), {R"("-999999999999999999")", R"("1")", R"("2")"}},
      {arrow::decimal128(38, 1), {R"("-9999999999999999999999999999999999999.9")", R"("-0.1")", R"("5.0")"}},
      {arrow::utf8(), {R"("")", R"("a\u0000b")", R"("bodø")"}},
      {arrow::binary(), {R"("")", R"("\u0000")", R"("b")"}},
      {arrow::date32(), {"-719162", "0", "2932896"}},
      {TimestampType(), {"-62135596800000000", "0", "253402300799999999"}},
      {TimestampNtzType(), {"-1", "0", "1"}},
      {ListType(ListType(arrow::int64())), {"[]", "[null, [], [null]]", "[[1, 2], [3]]"}},
      {MapType(arrow::utf8(), point),
       {"[]", R"([["a", null], ["b", [1, []]]])", R"([["c", [null, ["t", null]]]])"}},
      {ListType(point), {"[null]", "[[null, null], [1, []]]", R"([[2, ["a", "b"]]])"}},
      {arrow::struct_({arrow::field("p", point)}), {"[null]", "[[null, null]]", R"([[1, ["a"]]])"}},
  };
}

TEST(ApplyChanges, FetchesAndComparesEveryType) {
  constexpr int kKeys = 300;
  for (const auto& [type, samples] : TypeSamples()) {
    SCOPED_TRACE(TypeName(*type));
    const auto value = [&samples = samples](int n) { return n % 4 == 3 ? "null" : samples[n % 4]; };
    TableHarness harness;
    harness.context.memory_limit_bytes = 1 << 19;  // Pages of 32 rows.
    std::string load;
    std::string batch;
    std::string expected;
    for (int id = 0; id < kKeys; ++id) {
      const std::string later = value(id / 4);
      const bool changes = id % 7 == 0 && later != value(id);
      load += fmt::format(",[{}, {}, 1, false]", id, value(id));
      if (id % 7 == 0) batch += fmt::format(",[{}, {}, 2, false]", id, later);
      expected += fmt::format(",[{}, {}, 1, {}]", id, value(id), changes ? "2" : "null");
      if (changes) expected += fmt::format(",[{}, {}, 2, null]", id, later);
    }
    harness.Apply(kScd2, EventSchema(arrow::int32(), type), "[" + load.substr(1) + "]");
    harness.Apply(kScd2, EventSchema(arrow::int32(), type), "[" + batch.substr(1) + "]");
    harness.ExpectRows("[" + expected.substr(1) + "]");
  }
}

TEST(ApplyChanges, TakesEveryTypeAsKeyAndAsSequence) {
  for (const auto& [type, samples] : TypeSamples()) {
    SCOPED_TRACE(TypeName(*type));
    const auto& [low, middle, high] = samples;
    const SchemaPtr schema = EventSchema(type, arrow::int32(), type);
    TableHarness harness;
    harness.Apply(kScd1, schema,
                  fmt::format("[[{0}, 1, {1}, false], [{1}, 1, {2}, false]]", low, middle, high));
    harness.Apply(kScd1, schema,
                  fmt::format("[[{0}, 2, {2}, false], [{1}, 2, {1}, false]]", low, middle, high));
    harness.ExpectRows(fmt::format("[[{}, 2], [{}, 1]]", low, middle));
  }
}

TEST(ApplyChanges, FindsKeysAfterTheirTypeWidens) {
  TableHarness harness;
  harness.Apply(kScd1, EventSchema(), R"([[1, "a", 5, false], [2, null, 5, true], [3, "c", 5, false]])");
  harness.Apply(kScd1, EventSchema(arrow::int64()),
                R"([[1, "stale", 4, false], [2, "stale", 4, false], [3, "new", 6, false]])");
  harness.ExpectRows(R"([[1, "a"], [3, "new"]])");
}

TEST(ApplyChanges, CountsWhatHappened) {
  TableHarness harness;
  harness.Apply(kScd1, EventSchema(), R"([[1, "a", 5, false], [2, "b", 5, false], [3, "c", 5, false]])");
  const fold::Counts counts = harness.Apply(kScd1, EventSchema(), R"([
      [1, "a", 5, false], [1, "old", 4, false], [2, "tie", 5, false], [3, null, 6, true], [null, "n", 1, false]])");
  EXPECT_EQ(std::tuple(counts.events, counts.inserted_rows, counts.updated_rows, counts.deleted_rows),
            std::tuple(5, 1, 1, 1));
  EXPECT_EQ(std::tuple(counts.stale_events, counts.tied_events, counts.null_key_events), std::tuple(2, 1, 1));
}

TEST(ApplyChanges, AReplayWritesNoData) {
  constexpr std::string_view kEvents =
      R"([[1, "a", 1, false], [1, "a", 2, false], [1, null, 3, true], [2, "b", 1, false]])";
  for (const CdcFlow& flow : {kScd1, kScd2}) {
    TableHarness harness;
    const auto parquet_files = [&] {
      std::vector<std::string> paths = harness.storage.Paths();
      std::erase_if(paths, [](const std::string& path) { return !path.ends_with(".parquet"); });
      return paths;
    };
    harness.Apply(flow, EventSchema(), kEvents);
    const auto before = parquet_files();
    EXPECT_EQ(harness.Apply(flow, EventSchema(), kEvents).stale_events, 4);
    EXPECT_EQ(parquet_files(), before);
  }
}

TEST(ApplyChanges, NullSequenceNamesTheKeyAndWritesNothing) {
  TableHarness harness;
  const Error error = ErrorOf([&] {
    harness.Apply(kScd1, EventSchema(),
                  R"([[1, "a", 1, false], [8, "b", null, false], [9, "c", null, true]])");
  });
  EXPECT_EQ(error.code(), kNullSequence);
  EXPECT_EQ(error.label(), "null where id = 8, and in 1 more row");
  EXPECT_TRUE(harness.storage.Paths().empty());
}

WriteChain PrepareOneEvent(const TableState& table, std::string_view event) {
  ThreadExecutor executor;
  return PrepareChanges(
      table, kScd1, StreamOf(EventSchema(), {BatchOf(EventSchema(), fmt::format("[{}]", event))}), executor);
}

TEST(ApplyChanges, OfTwoWritesFromOneStateOnlyOneCommits) {
  TableHarness harness;
  Table first(harness.context, harness.definition);
  Table racing(harness.context, harness.definition);
  // The storage has no locks, so both can be in their turns.
  Turn first_turn(first);
  Turn racing_turn(racing);
  WriteChain losing = PrepareOneEvent(racing, R"([1, "b", 2, false])");
  EXPECT_TRUE(first_turn.Commit(PrepareOneEvent(first, R"([1, "a", 1, false])")));
  EXPECT_FALSE(racing_turn.Commit(std::move(losing)));

  harness.ExpectRows(R"([[1, "a"]])");
  EXPECT_EQ(racing.manifest().id, first.manifest().id);
  // These are the commit, its manifest, and one file each of rows and marks.
  EXPECT_EQ(harness.storage.Paths().size(), 4);
}

TEST(ApplyChanges, APreparedWriteLeavesNothingUnlessItIsCommitted) {
  TableHarness harness;
  const Table table(harness.context, harness.definition);
  {
    WriteChain writes = PrepareOneEvent(table, R"([1, "a", 1, false])");
    EXPECT_EQ(delta::LiveRowCount(writes.Result().snapshot()->files()), 1);
    EXPECT_EQ(PrepareOneEvent(writes.Result(), R"([1, "late", 0, false])").last().counts.stale_events, 1);
    EXPECT_FALSE(delta::Snapshot::Load(harness.context, harness.definition.path));
  }
  EXPECT_TRUE(harness.storage.Paths().empty());
}

TEST(ApplyChanges, AnOldStateCanStillBeRead) {
  TableHarness harness;
  harness.Apply(kScd1, EventSchema(), R"([[1, "a", 5, false]])");
  const Table old(harness.context, harness.definition);
  for (int n = 6; n < 30; ++n)
    harness.Apply(kScd1, EventSchema(), fmt::format(R"([[1, "b", {}, false]])", n));
  EXPECT_EQ(TextsOf(Collect(ScanHiddenEvents(old))),
            TextsOf(BatchOf(HiddenEventsSchema(old), R"([[1, "a", 5, false]])")));
}

TEST(ApplyChanges, KeepsTheNumberOfFilesBounded) {
  TableHarness harness;
  for (int n = 0; n < 130; ++n)
    harness.Apply(kScd2, EventSchema(), fmt::format(R"([[{}, "v{}", {}, false]])", n % 50, n, n));
  EXPECT_EQ(harness.Rows()->num_rows(), 130);
  const Table table(harness.context, harness.definition);
  EXPECT_LT(table.snapshot()->files().size(), 20);
  EXPECT_LT(table.manifest().Files().size(), 20);
}

TEST(ApplyChanges, RewritesAFileOfRowsOnceASixthOfItIsDeleted) {
  TableHarness harness;
  const auto deleted_after_updating = [&](int first, int end, int sequence) {
    std::string events;
    for (int id = first; id < end; ++id)
      events += fmt::format(R"({}[{}, "v{}", {}, false])", id == first ? "" : ",", id, sequence, sequence);
    harness.Apply(kScd1, EventSchema(), "[" + events + "]");
    const Table table(harness.context, harness.definition);
    int64_t deleted = 0;
    for (const delta::AddFile& file : table.snapshot()->files()) deleted += file.num_deleted();
    return deleted;
  };
  harness.context.UseThreads(1);
  EXPECT_EQ(deleted_after_updating(0, 30'000, 1), 0);
  EXPECT_EQ(deleted_after_updating(0, 5'000, 2), 5'000);
  EXPECT_EQ(deleted_after_updating(5'000, 5'001, 3), 0);
  EXPECT_EQ(harness.Rows()->num_rows(), 30'000);
}

TEST(ApplyChanges, ForgetsOnlyExpiredDeletesThatEndNoVersion) {
  TableHarness harness;
  int64_t now_us = 1'000'000'000;
  harness.context.now_us = [&] { return now_us; };
  harness.definition.properties["pipelines.cdc.tombstoneGCThresholdInSeconds"] = "60";
  harness.Apply(kScd2, EventSchema(),
                R"([[1, "a", 1, false], [1, null, 2, true], [1, null, 3, true], [2, null, 1, true]])");
  now_us += 59'000'000;
  harness.Apply(kScd2, EventSchema(), "[[3, null, 1, true]]");
  Table table(harness.context, harness.definition);
  EXPECT_EQ(Collect(ScanHiddenEvents(table))->num_rows(), 5);
  now_us += 2'000'000;
  harness.Apply(kScd2, EventSchema(), "[[4, null, 1, true]]");
  table.Update();
  EXPECT_EQ(TextsOf(Collect(ScanHiddenEvents(table))),
            TextsOf(BatchOf(
                HiddenEventsSchema(table),
                R"([[1, "a", 1, false], [1, null, 2, true], [3, null, 1, true], [4, null, 1, true]])")));
}

TEST(ApplyChanges, DamagedStateStopsTheFlowUntilAFullRefresh) {
  TableHarness harness;
  harness.Apply(kScd1, EventSchema(), R"([[1, "a", 5, false]])");
  for (const std::string& path : harness.storage.Paths()) {
    if (FileName(path).starts_with("manifest")) harness.storage.Remove(path);
  }
  const Error error = ErrorOf([&] { harness.Apply(kScd1, EventSchema(), "[]"); });
  EXPECT_EQ(error.code(), kDamagedState);
  EXPECT_THAT(error.help(), HasSubstr("--full-refresh"));

  Table table(harness.context, harness.definition);
  table.BeginFullRefresh();
  Turn turn(table);
  ASSERT_TRUE(turn.Commit(PrepareOneEvent(table, R"([1, "b", 1, false])")));
  harness.ExpectRows(R"([[1, "b"]])");
}

}  // namespace
}  // namespace lakefold::test
