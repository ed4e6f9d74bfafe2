#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <parquet/metadata.h>

#include "lakefold/base/types.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/paths.h"
#include "tests/support/delta_table.h"

namespace lakefold::delta {
namespace {

using arrow::field;
using test::ErrorOf;
using test::RowsText;
using testing::ElementsAre;
using testing::HasSubstr;

struct FilesTest : testing::Test, test::TestTable {
  std::string StatsOf(const TypePtr& type, std::string_view rows) const {
    const SchemaPtr schema = arrow::schema({field("c", type)});
    DataFileWriter writer(sandbox.context, root, schema, {.row_group_rows = 1});
    writer.Write(test::BatchOf(schema, rows));
    const std::string stats = writer.Close().stats;
    const size_t begin = stats.find("\"minValues");
    return stats.substr(begin, stats.find(",\"tightBounds") - begin);
  }

  static std::string Bounds(std::string_view min, std::string_view max, int nulls = 0) {
    return fmt::format(R"("minValues":{{"c":{}}},"maxValues":{{"c":{}}},"nullCount":{{"c":{}}})", min, max,
                       nulls);
  }
};

TEST_F(FilesTest, StatisticsBoundEveryRowGroup) {
  EXPECT_EQ(StatsOf(arrow::int8(), "[[3], [null], [-7]]"), Bounds("-7", "3", 1));
  EXPECT_EQ(StatsOf(arrow::float64(), "[[1.5], [2]]"), Bounds("1.5", "2.0"));
  EXPECT_EQ(StatsOf(arrow::date32(), "[[0], [-1]]"), Bounds(R"("1969-12-31")", R"("1970-01-01")"));
  EXPECT_EQ(StatsOf(arrow::decimal128(5, 2), R"([["-1.50"], ["2.00"]])"), Bounds("-1.50", "2.00"));
  EXPECT_EQ(StatsOf(arrow::decimal128(38, 1), R"([["-0.1"], ["1234567890123456789012345678.9"]])"),
            Bounds("-0.1", "1234567890123456789012345678.9"));
  EXPECT_EQ(StatsOf(TimestampType(), "[[-1], [1]]"),
            Bounds(R"("1969-12-31T23:59:59.999Z")", R"("1970-01-01T00:00:00.001Z")"));
  const std::string prefix(31, 'x');
  EXPECT_EQ(StatsOf(arrow::utf8(), fmt::format(R"([["{}éé"]])", prefix)),
            Bounds('"' + prefix + "é\"", '"' + prefix + "é\U0010FFFF\""));
}

TEST_F(FilesTest, StatisticsLeaveOutBoundsThatWouldBeWrong) {
  const std::string unbounded = R"("minValues":{},"maxValues":{},"nullCount":{"c":0})";
  EXPECT_EQ(StatsOf(arrow::float64(), "[[1], [NaN]]"), unbounded);
  EXPECT_EQ(StatsOf(arrow::utf8(), fmt::format(R"([["a"], ["{}"]])", std::string(9000, 'z'))), unbounded);
}

TEST_F(FilesTest, OnlyColumnsWithFewValuesGetDictionaries) {
  std::string rows = "[";
  for (int id = 0; id < 100; ++id) rows += fmt::format(R"({}[{}, "same"])", id == 0 ? "" : ",", id);
  DataFileWriter writer(sandbox.context, root, spec.schema);
  writer.Write(test::BatchOf(spec.schema, rows + "]"));
  const ParquetFile file(storage(), ResolvePath(root, writer.Close({{"key", "value"}}).path));
  EXPECT_FALSE(file.metadata()->RowGroup(0)->ColumnChunk(0)->has_dictionary_page());
  EXPECT_TRUE(file.metadata()->RowGroup(0)->ColumnChunk(1)->has_dictionary_page());
  EXPECT_EQ(file.metadata()->key_value_metadata()->Get("key"), "value");
}

TEST_F(FilesTest, AFailedWriteLeavesNoFiles) {
  sandbox.context.memory_limit_bytes = 1;
  const Stream failing{spec.schema, [&, batches = 0]() mutable {
                         if (++batches > 3) throw Error(kInvalidData, "bad row");
                         return test::BatchOf(spec.schema, "[[1, null]]");
                       }};
  EXPECT_EQ(ErrorOf([&] { WriteRows(sandbox.context, root, Config(), failing); }).code(), kInvalidData);
  EXPECT_THAT(storage().List(root), testing::IsEmpty());
}

TEST_F(FilesTest, PartitionValuesSurviveTheirText) {
  spec.schema =
      arrow::schema({field("s", arrow::utf8()), field("t", TimestampType()), field("id", arrow::int32()),
                     field("d", arrow::decimal128(5, 2)), field("f", arrow::float64())});
  spec.partition_columns = {"S", "t", "d", "f"};
  Append(R"([["a b:50%/+", -1, 1, "1.50", Inf], [null, null, 2, null, null]])");
  EXPECT_EQ(Rows(),
            R"([null,null,2,null,null]["a b:50%/+","1969-12-31T23:59:59.999999Z",1,1.50,"Infinity"])");
  EXPECT_THAT(snapshot->files()[1].path, testing::StartsWith("s=a%20b%253A50%2525%252F%2B/"));
}

TEST_F(FilesTest, ScansChooseColumnsAndGivePositions) {
  spec.properties = {{"delta.enableDeletionVectors", "true"}};
  Append(R"([[1, "a"], [2, "b"], [3, "c"]])");
  Delete(0, {1});
  EXPECT_EQ(RowsText(Scan(*snapshot, {{{"NAME", "id"}}, true})), R"(["a",1,0]["c",3,2])");
  EXPECT_EQ(Collect(Scan(*snapshot, {std::vector<std::string>()}))->num_rows(), 2);
  EXPECT_THAT(snapshot->files()[0].stats, HasSubstr(R"("tightBounds":false)"));
}

TEST_F(FilesTest, DeletionVectorsHaveTheProtocolsBytes) {
  std::vector<RowSet> sets(1);
  sets[0].Add(std::vector<uint32_t>{0, 9});
  const DeletionVector vector = WriteDeletionVectors(storage(), root, sets)[0];
  const std::string path = *DeletionVectorPath(root, vector);
  std::string bytes = storage().Read(path);
  std::string hex;
  for (const unsigned char byte : bytes) hex += fmt::format("{:02x}", byte);
  EXPECT_EQ(hex,
            "0100000024d1d339640100000000000000000000003a300000010000000000010010000000000009002a671846");
  EXPECT_THAT(ReadDeletionVector(storage(), root, vector).Positions(), ElementsAre(0, 9));
  EXPECT_EQ(DeletionVectorPath("t", {"u", "abvBn[lx{q8@P<9BNH/isA"}),
            "t/ab/deletion_vector_61d16c75-6994-46b7-a15b-8b538852e50e.bin");

  bytes[bytes.size() - 6] ^= 1;
  storage().Replace(path, bytes);
  EXPECT_EQ(ErrorOf([&] { ReadDeletionVector(storage(), root, vector); }).code(), kDamagedTable);
}

TEST_F(FilesTest, APlainTableHasTheLowestProtocol) {
  spec.properties = {{"delta.enableRowTracking", "true"}, {"delta.enableChangeFeed", "yes"}};
  Commit();
  EXPECT_EQ(snapshot->config().protocol(), Protocol{});
  EXPECT_THAT(snapshot->config().metadata().configuration,
              ElementsAre(testing::Key("delta.enableChangeFeed")));
  EXPECT_EQ(Config(), snapshot->config());
  EXPECT_EQ(Config(true), snapshot->config());

  spec.properties = {{"DELTA.enableChangeDataFeed", "true"}};
  Commit();
  EXPECT_EQ(snapshot->config().protocol(), (Protocol{1, 4}));
  spec.properties = {{"delta.enableDeletionVectors", "true"}};
  EXPECT_THAT(Config().protocol().writer_features,
              ElementsAre("appendOnly", "changeDataFeed", "checkConstraints", "deletionVectors",
                          "generatedColumns", "invariants"));
  EXPECT_THAT(Config().protocol().reader_features, ElementsAre("deletionVectors"));
}

TEST_F(FilesTest, OldFilesAreReadInAWiderSchema) {
  spec.properties = {{"delta.enableTypeWidening", "true"}};
  spec.schema = arrow::schema({field("a", ListType(arrow::int32())), field("v", arrow::null())});
  Append("[[[1], null]]");
  spec.schema = arrow::schema(
      {field("a", ListType(arrow::int64())), field("v", arrow::utf8()), field("new", arrow::boolean())});
  Append(R"([[[5000000000], "x", true]])");
  EXPECT_EQ(Rows(), R"([[1],null,null][[5000000000],"x",true])");
  EXPECT_THAT(snapshot->config().metadata().schema_json,
              HasSubstr(R"([{"fieldPath":"element","fromType":"integer","toType":"long"}])"));
  EXPECT_TRUE(snapshot->config().IsEnabled(kEnableTypeWidening));

  spec.schema = Unwrap(spec.schema->SetField(1, field("v", arrow::int32())));
  EXPECT_THAT(ErrorOf([&] { Config(); }).message(), HasSubstr("`v` cannot change from string to int"));
}

TEST_F(FilesTest, ColumnMappingIsTurnedOnOverOldFiles) {
  Append(R"([[1, "a"]])");
  spec.properties = {{"delta.columnMapping.mode", "name"}};
  spec.schema =
      Unwrap(spec.schema->AddField(2, field("home", arrow::struct_({field("zip code", arrow::int32())}))));
  Append(R"([[2, "b", [7]]])");
  EXPECT_EQ(snapshot->config().protocol(), (Protocol{2, 5}));
  EXPECT_EQ(Rows(), R"([1,"a",null][2,"b",{"zip code":7}])");
  EXPECT_EQ(Config(), snapshot->config());
}

TEST_F(FilesTest, MappingByIdIgnoresTheNamesInFiles) {
  spec.properties = {{"delta.columnMapping.mode", "id"}};
  const auto numbered = [](const char* name, const TypePtr& type, const char* id) {
    return field(name, type, arrow::key_value_metadata({"PARQUET:field_id"}, {id}));
  };
  const SchemaPtr stored =
      arrow::schema({numbered("id", arrow::utf8(), "2"), numbered("x", arrow::int64(), "1")});
  DataFileWriter writer(sandbox.context, root, stored);
  writer.Write(test::BatchOf(stored, R"([["a", 1]])"));
  Commit({.adds = {writer.Close()}});
  EXPECT_EQ(Rows(), R"([1,"a"])");
}

TEST_F(FilesTest, WhatLakefoldLacksIsRefusedByName) {
  Metadata metadata = Config().metadata();
  EXPECT_THAT(ErrorOf([&] { TableConfig({3, 7, {"geospatial"}}, metadata); }).message(),
              HasSubstr("geospatial"));
  EXPECT_THAT(
      ErrorOf([&] { TableConfig({1, 7, {}, {"icebergCompatV2"}}, metadata).CheckWritable(); }).message(),
      HasSubstr("icebergCompatV2"));
  metadata.configuration["delta.constraints.positive"] = "id > 0";
  EXPECT_THAT(ErrorOf([&] { TableConfig({1, 3}, metadata).CheckWritable(); }).message(), HasSubstr("id > 0"));
  spec.properties = {{"delta.logRetentionDuration", "a while"}};
  EXPECT_EQ(ErrorOf([&] { Config(); }).code(), kInvalidProperty);
}

}  // namespace
}  // namespace lakefold::delta
