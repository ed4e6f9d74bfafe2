#include "lakefold/sql/engine.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "lakefold/base/json_text.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/errors.h"
#include "tests/support/fixtures.h"

namespace lakefold::sql {
namespace {

class EngineTest : public testing::Test {
 protected:
  // The table is cut into slices that start in the middle of its buffers.
  void Define(const std::string& name, const BatchPtr& rows, int hidden_columns = 0) {
    const auto open = [this, rows](const std::vector<int>& columns) {
      opened_ = columns;
      const BatchPtr selected = Unwrap(rows->SelectColumns(columns));
      return StreamOf(selected->schema(), {selected->Slice(0, 1), selected->Slice(1, 0), selected->Slice(1)});
    };
    tables_[name] = {rows->schema(), hidden_columns, open};
  }

  void Define(const std::string& name, const std::string& schema, std::string_view rows,
              int hidden_columns = 0) {
    Define(name, test::BatchOf(ParseSchema(MakeSource("schema", schema)), rows), hidden_columns);
  }

  CompiledQuery Compile(const std::string& text) const {
    return engine_.Compile(ParseQuery(MakeSource("query", text)), resolver_, {});
  }
  BatchPtr Rows(const std::string& text) const { return Collect(Compile(text).Run()); }

  static std::string Shown(const BatchPtr& batch) {
    std::string text;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      for (const ArrayPtr& column : batch->columns()) AppendJson(*column, row, text), text += ',';
      text.back() = ';';
    }
    return text;
  }

  // The edit of `t (id, v DEFAULT 'none', twice GENERATED)`, whose rows have the ids 10 and 20.
  std::string Edit(const std::string& text) {
    Define("t", "id INT, v STRING, twice INT, _row BIGINT", R"([[1, "a", 2, 10], [2, "b", 4, 20]])", 1);
    const auto expr = [](const char* sql) { return ParseExpression(MakeSource("definition", sql)); };
    const EditTarget target{
        tables_["t"], "_row", {nullptr, expr("'none'"), nullptr}, {nullptr, nullptr, expr("id * 2")}};
    return Shown(Collect(engine_
                             .CompileEdit(std::get<Modify>(ParseStatement(MakeSource("edit", text)).node),
                                          target, resolver_, {})
                             .Run()));
  }

  test::Sandbox sandbox_;
  Engine engine_{sandbox_.context};
  std::map<std::string, QueryInput> tables_;
  std::vector<int> opened_;
  Resolver resolver_ = [this](const TableReference& reference) {
    QueryInput table = tables_.at(reference.name.ToString());
    table.stream = reference.stream;
    return table;
  };
};

TEST_F(EngineTest, PassesPlainColumnsOnAndOpensOnlyThoseInUse) {
  const BatchPtr rows =
      test::BatchOf(ParseSchema(MakeSource("schema", "a INT, b INT, c INT")), "[[1, 2, 3]]");
  Define("t", rows);
  const BatchPtr first = Compile("SELECT c + 1, a FROM (SELECT * FROM t)").Run().next();
  EXPECT_EQ(Shown(first), "4,1;");
  EXPECT_EQ(first->column_data(1)->buffers[1], rows->column_data(0)->buffers[1]);
  EXPECT_THAT(opened_, testing::ElementsAre(0, 2));
}

TEST_F(EngineTest, ProjectsWithAndWithoutDuckDb) {
  const BatchPtr rows =
      test::BatchOf(ParseSchema(MakeSource("schema", "op STRING")), R"([["x"], ["D"], [null], ["U"]])")
          ->Slice(1);
  std::vector<Projection> projections;
  for (const char* text : {"OP = 'D'", "lower(op)", "op <> 'D'", "op IN ('U', 'I')", "op IN ('U', NULL)"}) {
    projections.push_back({ParseExpression(MakeSource("clause", text))});
  }
  EXPECT_EQ(Shown(engine_.CompileProjector(rows->schema(), projections, {}).Apply(rows)),
            R"(true,"d",false,false,null;null,null,null,null,null;false,"u",true,true,true;)");
}

TEST_F(EngineTest, EveryTypeSurvivesDuckDb) {
  const BatchPtr rows = Rows(
      "SELECT if(id % 7 = 0, NULL, struct(id % 2 = 0, tinyint(id % 9), float(id), id / 8.0, CAST(id AS "
      "DECIMAL(4)), "
      "CAST(-id AS DECIMAL(30, 5)), repeat('ø', int(id % 9)), binary(string(id)), "
      "date_from_unix_date(int(id)), timestamp(id), NULL, "
      "nullif(sequence(0, id % 3), array(0L)), if(id % 5 = 0, NULL, map(id, array(struct(string(id)), "
      "NULL))))) AS s FROM range(5000)");
  ASSERT_TRUE(rows->ValidateFull().ok());
  Define("t", rows);
  EXPECT_TRUE(Rows("SELECT s FROM t LIMIT 5000")->Equals(*rows));
  EXPECT_TRUE(Rows("SELECT array(s)[0] AS s FROM t")->Equals(*rows));
  EXPECT_EQ(Shown(Rows("SELECT count(s.col1) FROM t")), "4285;");
}

TEST_F(EngineTest, AStreamKeepsItsOrderThroughJoinsGeneratorsAndUnions) {
  Define("s", Rows("SELECT id, id * 7919 % 100 AS k FROM range(6000)"));
  Define("d", Rows("SELECT id % 50 AS k FROM range(100)"));
  for (const char* text :
       {"SELECT s.id FROM STREAM s LEFT JOIN d USING (k)", "SELECT id FROM d JOIN STREAM s ON s.k = d.k",
        "SELECT id FROM STREAM s WHERE k IN (SELECT k FROM d)",
        "SELECT id FROM STREAM s WHERE k IN (1, 2, 3, 5, 8, 13, 21)",
        "SELECT explode(array(2 * id, 2 * id + 1)) FROM STREAM s SEMI JOIN d USING (k)",
        "SELECT id FROM STREAM s LEFT JOIN d USING (k) UNION ALL SELECT id + 6000 FROM STREAM s",
        "SELECT id FROM STREAM s UNION ALL SELECT id + 6000 FROM STREAM s"}) {
    EXPECT_FALSE(Compile(text).needs_state()) << text;
    const arrow::Int64Array ids(Rows(text)->column_data(0));
    EXPECT_GT(ids.length(), 400) << text;
    EXPECT_TRUE(std::is_sorted(ids.raw_values(), ids.raw_values() + ids.length())) << text;
  }
}

TEST_F(EngineTest, TellsWhatNeedsState) {
  Define("s", "k INT", "[[1]]");
  EXPECT_EQ(Compile("SELECT count(*) FROM STREAM s").needs_state()->name, "an aggregate");
  EXPECT_TRUE(Compile("SELECT DISTINCT k FROM STREAM s").needs_state()->only_adds_rows);
  EXPECT_FALSE(Compile("SELECT DISTINCT k FROM STREAM s LIMIT 1").needs_state()->only_adds_rows);
  EXPECT_FALSE(Compile("SELECT 1 FROM s a LEFT JOIN STREAM s b USING (k)").needs_state()->only_adds_rows);
  EXPECT_FALSE(Compile("SELECT * FROM STREAM s JOIN (SELECT max(k) k FROM s) USING (k)").needs_state());
  EXPECT_TRUE(opened_.empty());
}

TEST_F(EngineTest, ErrorsPointAtTheUsersText) {
  Define("t", "amount STRING", R"([["1"], ["x"]])");
  const Error cast = test::ErrorOf([&] { Rows("SELECT sum(CAST(amount AS INT)) FROM t"); });
  EXPECT_EQ(cast.message(), "the string 'x' cannot be cast to int");
  EXPECT_EQ(cast.span().begin, 11);
  EXPECT_EQ(test::ErrorOf([&] { Compile("SELECT amont FROM t"); }).help(), "did you mean `amount`?");
  EXPECT_EQ(test::ErrorOf([&] { Compile("SELECT uper(amount) FROM t"); }).help(), "did you mean `upper`?");
}

TEST_F(EngineTest, ASourcesFailureComesOutAsItIs) {
  Define("t", "k INT", "[[1]]");
  tables_["t"].open = [](const std::vector<int>&) -> Stream { throw Error(kIoError, "the disk is gone"); };
  EXPECT_EQ(test::ErrorOf([&] { Rows("SELECT max(k) FROM t"); }).code(), kIoError);
}

TEST_F(EngineTest, RefusesAQueryThatMultipliesItself) {
  std::string text = "SELECT concat(string(id), '" + std::string(4096, 'x') + "') AS a0";
  for (int i = 1; i < 60; ++i)
    text += ", a" + std::to_string(i - 1) + " || a" + std::to_string(i - 1) + " AS a" + std::to_string(i);
  EXPECT_EQ(test::ErrorOf([&] { Compile(text + " FROM range(1)"); }).code(), kLimitExceeded);
  text = "SELECT 1";
  for (int i = 0; i < 30; ++i) text.insert(0, "SELECT (").append(")");
  EXPECT_EQ(test::ErrorOf([&] { Compile(text); }).code(), kLimitExceeded);
}

TEST_F(EngineTest, QualifiesAndReadsJsonPaths) {
  Define("t", "k INT, j STRING", R"([[1, "{\"A\": [{\"b\": 1.50}, {}]}"], [2, "{}"]])");
  EXPECT_EQ(
      Shown(Rows("SELECT j:a[0].b, j:['a'], j:a[*].b FROM t QUALIFY row_number() OVER (ORDER BY k) = 1")),
      R"("1.50",null,"[1.50,null]";)");
}

TEST_F(EngineTest, StatementsBecomeEdits) {
  EXPECT_EQ(Edit("INSERT INTO t (id) VALUES ('3')"), R"(null,true,3,"none",6;)");
  EXPECT_EQ(Edit("UPDATE t SET id = 5, v = DEFAULT WHERE v = 'b'"), R"(20,true,5,"none",10;)");
  EXPECT_EQ(Edit("DELETE FROM t x WHERE x.id IN (SELECT min(id) FROM t)"), "10,false,null,null,null;");
  const std::string merged = Edit(
      "MERGE INTO t USING (VALUES (1, 'x'), (3, 'y')) s(id, v) ON t.id = s.id WHEN MATCHED THEN UPDATE SET * "
      "WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE");
  for (const char* row : {R"(10,true,1,"x",2;)", R"(null,true,3,"y",6;)", "20,false,null,null,null;"})
    EXPECT_THAT(merged, testing::HasSubstr(row));
}

TEST_F(EngineTest, RefusesBadEdits) {
  const std::string twice = "MERGE INTO t USING (VALUES (1), (1)) s(id) ON t.id = s.id WHEN MATCHED THEN ";
  EXPECT_EQ(test::ErrorOf([&] { Edit(twice + "UPDATE SET v = 'x'"); }).code(), kMultipleMatches);
  EXPECT_EQ(Edit(twice + "DELETE"), "10,false,null,null,null;");
  EXPECT_EQ(test::ErrorOf([&] { Edit("UPDATE t SET id = true"); }).code(), kTypeMismatch);
  EXPECT_EQ(test::ErrorOf([&] { Edit("INSERT INTO t VALUES (1, 'a', 3)"); }).code(), kInvalidArgument);
  EXPECT_EQ(test::ErrorOf([&] { Edit("INSERT INTO t VALUES (1, 'a')"); }).code(), kInvalidQuery);
}

TEST_F(EngineTest, ASumOfOver38DigitsIsNullOnlyIfItIsTried) {
  for (const std::string large : {"6e37BD", "9e37BD"}) {
    const std::string from = " FROM VALUES (" + large + "), (" + large + "), (NULL) AS t (x)";
    EXPECT_EQ(Shown(Rows("SELECT try_sum(x), try_avg(x)" + from)), "null,null;");
    EXPECT_THAT(test::ErrorOf([&] { Rows("SELECT sum(x)" + from); }).message(),
                testing::ContainsRegex("^overflow: .*38"));
  }
  EXPECT_EQ(Shown(Rows("SELECT try_sum(x)::string, try_avg(x)::string, try_sum(x) FILTER (WHERE x > 9) "
                       "FROM (SELECT y::decimal(38, 1) AS x FROM VALUES (1.5), (2), (NULL) AS t (y))")),
            R"("3.5","1.75000",null;)");
}

}  // namespace
}  // namespace lakefold::sql
