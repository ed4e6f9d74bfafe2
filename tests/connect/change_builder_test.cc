#include "lakefold/changes/change_builder.h"

#include <arrow/record_batch.h>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/types.h"
#include "lakefold/changes/change_rows.h"
#include "lakefold/connect/postgres/table.h"
#include "tests/support/fixtures.h"

namespace lakefold {
namespace {

postgres::TableDescription TableOfTwoTexts() {
  return {.name = "t", .columns = {{{1, "a"}, arrow::utf8()}, {{2, "b"}, arrow::utf8()}}};
}

TEST(ChangeBuilder, EachDecoderKeepsTheStoredTypeOfItsPosition) {
  const auto position_of = [](const arrow::FieldVector& fields) {
    return TypeName(*arrow::Schema(fields).GetFieldByName("_position")->type());
  };
  EXPECT_EQ(position_of(postgres::TableDescription().Layout().Schema()->fields()),
            "struct<lsn:bigint,ordinal:bigint,new_key:boolean,changed_at:timestamp>");
  EXPECT_EQ(position_of(DecodedColumns()),
            "struct<major:decimal(38,0),minor:decimal(38,0),serial:decimal(38,0),new_key:boolean,"
            "changed_at:timestamp>");
}

TEST(ChangeBuilder, ListsTheSentColumnsOnlyIfSomeAreUnsent) {
  using enum WireCell::Kind;
  const postgres::TableDescription table = TableOfTwoTexts();
  LoggedRows rows(table.Layout());
  rows.Add(decoded::kUpsert, std::vector<WireCell>{{kNull}, {kNotSent}}, {7, 1, true, 5});
  rows.Add(decoded::kDelete, std::vector<WireCell>{{kText, "x"}, {kNull}}, {7, 2, false, 5});
  const BatchPtr expected = test::BatchOf(table.Layout().Schema(), R"([
      [null, null, "upsert", [7, 1, true, 5], ["a"], "t"],
      ["x", null, "delete", [7, 2, false, 5], null, "t"]])");
  EXPECT_TRUE(rows.Flush()->Equals(*expected));
  EXPECT_EQ(rows.Flush()->num_rows(), 0);
}

TEST(ChangeBuilder, ALargeValueFillsTheBatchUntilItIsFlushed) {
  const postgres::TableDescription table = TableOfTwoTexts();
  const std::string large(8 << 20, 'x');
  LoggedRows rows(table.Layout());
  rows.Add(decoded::kUpsert, std::vector<WireCell>{{WireCell::Kind::kText, large}, {}}, {});
  EXPECT_TRUE(rows.is_full());
  rows.Flush();
  EXPECT_FALSE(rows.is_full());
}

}  // namespace
}  // namespace lakefold
