#include "lakefold/fold/order/sort_keys.h"

#include <arrow/array/array_base.h>
#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "lakefold/base/types.h"
#include "lakefold/fold/position_set.h"
#include "tests/support/fixtures.h"

namespace lakefold::fold {
namespace {

using test::ArrayOf;

void ExpectAscending(const TypePtr& type, std::string_view json) {
  const SortKeys keys(*ArrayOf(type, json));
  for (int32_t row = 1; row < keys.size(); ++row) {
    EXPECT_LT(keys[row - 1], keys[row]) << json << " at " << row;
    EXPECT_FALSE(keys[row].starts_with(keys[row - 1])) << json << " at " << row;
  }
}

TEST(SortKeys, FollowTheOrderOfEveryType) {
  ExpectAscending(arrow::boolean(), "[null, false, true]");
  ExpectAscending(arrow::int8(), "[null, -128, -1, 0, 127]");
  ExpectAscending(arrow::int16(), "[null, -300, -1, 0, 255, 256]");
  ExpectAscending(arrow::date32(), "[null, -1, 0, 20000]");
  ExpectAscending(arrow::int64(), "[null, -9223372036854775808, -1, 0, 9223372036854775807]");
  ExpectAscending(arrow::float32(), "[null, -Inf, -1.5, -1e-30, 0, 1e-30, Inf, NaN]");
  ExpectAscending(arrow::float64(), "[null, -Inf, -1.5, 0, 2, Inf, NaN]");
  ExpectAscending(arrow::decimal128(38, 1),
                  R"([null, "-99999999999999999999999.0", "-0.1", "0.0", "99999999999999999999999.0"])");
  ExpectAscending(arrow::utf8(),
                  R"([null, "", "\u0000", "\u0000\u0000", "\u0001", "a", "a\u0000", "ab", "é"])");
  ExpectAscending(ListType(arrow::utf8()), R"([null, [], [null], [""], ["", ""], ["a"], ["a", null]])");
  ExpectAscending(arrow::struct_({arrow::field("a", arrow::utf8()), arrow::field("b", arrow::int32())}),
                  R"([null, [null, null], [null, 1], ["a", 9], ["ab", 0]])");
}

TEST(SortKeys, AreEqualForEqualContent) {
  const SortKeys zeros(*ArrayOf(arrow::float64(), "[0.0, -0.0]"));
  EXPECT_EQ(zeros[0], zeros[1]);
  const SortKeys maps(
      *ArrayOf(MapType(arrow::utf8(), arrow::int32()),
               R"([[["x", 0]], [["a", 1], ["b", 2]], [["b", 2], ["a", 1]], [["a", 2], ["b", 1]]])")
           ->Slice(1));
  EXPECT_EQ(maps[0], maps[1]);
  EXPECT_NE(maps[0], maps[2]);
}

TEST(SortKeys, KeepColumnsApart) {
  const SortKeys keys(
      std::vector{ArrayOf(arrow::utf8(), R"(["1", "12"])"), ArrayOf(arrow::utf8(), R"(["23", "3"])")});
  EXPECT_LT(keys[0], keys[1]);
}

TEST(StableOrder, AgreesWithAComparisonSort) {
  std::mt19937 random(1);
  for (const int longest : {1, 3, 12, 200}) {
    arrow::StringBuilder builder;
    for (int row = 0; row < 20'000; ++row) {
      std::string text(random() % longest, 'x');
      Check(builder.Append("a long shared prefix " + text + static_cast<char>(random() % 3)));
    }
    const SortKeys keys(*Unwrap(builder.Finish()));
    std::vector<int32_t> expected(keys.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](int32_t row) { return keys[row]; });
    EXPECT_EQ(StableOrder(keys), expected);
  }
}

TEST(PositionSet, FindsTheNeighboursThatASetDoes) {
  constexpr int32_t kLimit = 64 * 64 * 3;
  std::mt19937 random(2);
  PositionSet positions;
  positions.Reset(kLimit);
  std::set<int32_t> expected;
  for (int step = 0; step < 5000; ++step) {
    const bool adds = expected.empty() || random() % 2 == 0;
    const int32_t changed = adds ? static_cast<int32_t>(random() % kLimit) : *expected.begin();
    positions.Set(changed, adds);
    adds ? void(expected.insert(changed)) : void(expected.erase(changed));

    const auto probe = static_cast<int32_t>(random() % (kLimit + 1));
    const auto from = expected.lower_bound(probe);
    const auto after = expected.upper_bound(probe);
    ASSERT_EQ(positions.Before(probe), from == expected.begin() ? PositionSet::kNone : *std::prev(from));
    ASSERT_EQ(positions.After(probe), after == expected.end() ? PositionSet::kNone : *after);
  }
}

}  // namespace
}  // namespace lakefold::fold
