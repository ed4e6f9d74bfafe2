#include "lakefold/fold/order/key_search.h"

#include <arrow/array/array_base.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "lakefold/base/types.h"
#include "tests/support/fixtures.h"

namespace lakefold::fold {
namespace {

// Compares both bounds with a count of the encoded keys, for each of `sought` and from every tenth row.
void ExpectBounds(const ArrayPtr& column, const ArrayPtr& sought) {
  const SortKeys rows(*column);
  const SortKeys encoded(*sought);
  std::vector<std::string_view> keys = {""};
  for (int32_t key = 0; key < encoded.size(); ++key) keys.push_back(encoded[key]);
  KeySearch search({column});
  for (const std::string_view key : keys) {
    int32_t below = 0;
    int32_t up_to = 0;
    for (int32_t row = 0; row < rows.size(); ++row) {
      below += rows[row] < key ? 1 : 0;
      up_to += rows[row] <= key ? 1 : 0;
    }
    for (int32_t from = 0; from <= rows.size(); from += 10) {
      ASSERT_EQ(search.LowerBound(key, from), std::max(below, from));
      ASSERT_EQ(search.UpperBound(key, from), std::max(up_to, from));
    }
  }
}

TEST(KeySearch, AgreesWithTheOrderOfEncodedKeys) {
  std::mt19937 random(1);
  for (const TypePtr& type :
       {arrow::int16(), arrow::int32(), arrow::int64(), arrow::date32(), TimestampType()}) {
    for (const size_t count : {0, 1, 9, 73, 600}) {
      std::vector<int> values(count);
      for (int& value : values) value = static_cast<int>(random() % 200) - 100;
      std::ranges::sort(values);
      const ArrayPtr sought = test::ArrayOf(type, "[null, -32768, -100, -37, -1, 0, 1, 64, 99, 32767]");
      const ArrayPtr with_null =
          test::ArrayOf(type, fmt::format("[null{}{}]", count > 0 ? "," : "", fmt::join(values, ",")));
      ExpectBounds(with_null, sought);
      ExpectBounds(with_null->Slice(1), sought);
    }
  }
}

TEST(KeySearch, FindsTheExtremeIntegers) {
  const ArrayPtr extremes = test::ArrayOf(arrow::int64(), "[-9223372036854775808, 0, 9223372036854775807]");
  ExpectBounds(extremes, extremes);
}

}  // namespace
}  // namespace lakefold::fold
