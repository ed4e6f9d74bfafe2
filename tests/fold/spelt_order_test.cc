#include "lakefold/fold/order/spelt_order.h"

#include <gtest/gtest.h>

#include <initializer_list>
#include <utility>

namespace lakefold::fold {
namespace {

using TextPairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void ExpectSpeltLater(bool expected, TextPairs pairs) {
  for (const auto& [first, second] : pairs) {
    ASSERT_LT(first, second);
    EXPECT_EQ(MaySpellLater(first, second), expected) << first << " and " << second;
  }
}

TEST(SpeltOrder, FindsNumbersThatTextMisplaces) {
  ExpectSpeltLater(true, {{"10", "9"},
                          {"-1", "-2"},
                          {"+7", "3"},
                          {"10.5", "9.75"},
                          {"10,5", "9,75"},
                          {"1.0E7", "9999999"},
                          {"100000000000000000000000000000000000000000", "99"},
                          {"0/10000000", "0/9FFFFFF"},
                          {"bin.000007:1000", "bin.000007:950"},
                          {"1,000", "999"},
                          {"v10", "v9"}});
}

TEST(SpeltOrder, FindsTimesThatTextMisplaces) {
  ExpectSpeltLater(true, {{"13.02.2026", "31.01.2026"},
                          {"01/02/2026", "02/01/2026"},
                          {"01/01/2026", "12/31/2025"},
                          {"2026-10-1", "2026-9-30"},
                          {"2026/10/01 8:00", "2026/9/30 8:00"},
                          {"2026-03-01T08:00:00.5Z", "2026-03-01T08:00:00Z"},
                          {"2026-10-25T02:15:00+01:00", "2026-10-25T02:45:00+02:00"},
                          {"2026-03-01 01:00:00 PM", "2026-03-01 11:00:00 AM"},
                          {"3/1/2026 01:00 AM", "3/1/2026 12:30 AM"},
                          {"01-FEB-26", "01-JAN-26"},
                          {"01-FEB-26 10.00.00.000000 AM", "31-JAN-26 10.00.00.000000 AM"},
                          {"Apr 3, 2026", "Mar 3, 2026"},
                          {"Mon, 02 Mar 2026 08:00:00 +0000", "Sun, 01 Mar 2026 08:00:00 +0000"},
                          {"Mon Mar 2 08:00:00 2026", "Sun Mar 1 08:00:00 2026"},
                          {"10:00", "9:30"}});
}

TEST(SpeltOrder, LeavesTextThatSortsRightly) {
  ExpectSpeltLater(false, {{"09", "10"},
                           {"1", "1.0"},
                           {"1.10", "1.9"},
                           {"-3", "2"},
                           {"1a10", "1b01"},
                           {"1e5", "200"},
                           {"0/A0", "0/B0"},
                           {"0000002a:00000f58:0003", "0000002a:00001000:0001"},
                           {"2026-03-01", "2026-03-01 08:00"},
                           {"2026-03-01 08:00:00.25", "2026-03-01 08:00:00.5"},
                           {"2026/03/01 08:00:00.25", "2026/03/01 08:00:00.5"},
                           {"01.02.2026", "02.02.2026"},
                           {"01/13/2026", "02/01/2026"},
                           {"20260301080000", "20260301080001"},
                           {"", "5"},
                           {"a", "b"}});
}

}  // namespace
}  // namespace lakefold::fold
