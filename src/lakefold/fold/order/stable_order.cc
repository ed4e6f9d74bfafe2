// StableOrder() is a radix sort on eight bytes of the key at a time. Rows that agree on those are then sorted
// on the next eight in which they differ, so long common prefixes cost one comparison each.

#include <algorithm>
#include <array>
#include <numeric>

#include "lakefold/fold/order/sort_keys.h"

namespace lakefold::fold {
namespace {

constexpr size_t kFewestRowsForRadix = 128;
constexpr int kMostRounds = 8;  // Bounds the recursion; comparisons finish the rest.

struct Digits {
  uint64_t value;
  int32_t row;
};

// Returns the eight bytes of `key` at `offset` as a number, padded with zeros past the key's end.
uint64_t DigitsAt(std::string_view key, size_t offset) {
  if (key.size() >= offset + 8) return LoadDigits(key.data() + offset);
  if (key.size() <= offset) return 0;
  if (key.size() >= 8) return LoadDigits(key.data() + key.size() - 8) << 8 * (offset + 8 - key.size());
  uint64_t digits = 0;
  for (size_t i = offset; i < key.size(); ++i)
    digits |= uint64_t{static_cast<uint8_t>(key[i])} << 8 * (7 + offset - i);
  return digits;
}

// Returns the length of the prefix that the keys of all `rows` share, given that it is at least `offset`.
size_t CommonPrefix(const SortKeys& keys, std::span<const int32_t> rows, size_t offset) {
  for (const std::string_view first = keys[rows.front()]; offset < first.size(); offset += 8) {
    const uint64_t digits = DigitsAt(first, offset);
    uint64_t varying = 0;
    for (const int32_t row : rows) varying |= DigitsAt(keys[row], offset) ^ digits;
    if (varying != 0) return offset + std::countl_zero(varying) / 8;
  }
  return offset;
}

void SortByDigits(std::vector<Digits>& items) {
  uint64_t varying = 0;
  for (const Digits& item : items) varying |= item.value ^ items.front().value;
  std::vector<Digits> sorted(items.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if (((varying >> shift) & 0xff) == 0) continue;
    std::array<uint32_t, 256> starts{};
    for (const Digits& item : items) ++starts[(item.value >> shift) & 0xff];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
    for (const Digits& item : items) sorted[starts[(item.value >> shift) & 0xff]++] = item;
    items.swap(sorted);
  }
}

// Sorts `rows` by key. The row numbers must ascend, and their keys must agree on the first `offset` bytes.
void SortRows(const SortKeys& keys, std::span<int32_t> rows, size_t offset, int round) {
  if (rows.size() < kFewestRowsForRadix || round == kMostRounds) {
    std::ranges::sort(rows, [&](int32_t a, int32_t b) {
      const int order = keys[a].substr(offset).compare(keys[b].substr(offset));
      return order != 0 ? order < 0 : a < b;
    });
    return;
  }
  offset = CommonPrefix(keys, rows, offset);
  std::vector<Digits> items(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) items[i] = {DigitsAt(keys[rows[i]], offset), rows[i]};
  SortByDigits(items);
  offset += sizeof(uint64_t);
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    for (; end < rows.size() && items[end].value == items[begin].value; ++end) rows[end] = items[end].row;
    if (end - begin > 1 && keys[rows[begin]].size() > offset) {
      SortRows(keys, rows.subspan(begin, end - begin), offset, round + 1);
    }
  }
}

}  // namespace

std::vector<int32_t> StableOrder(const SortKeys& keys) {
  std::vector<int32_t> rows(keys.size());
  std::iota(rows.begin(), rows.end(), 0);
  SortRows(keys, rows, 0, 0);
  return rows;
}

ArrayPtr SortedDistinct(const ArrayPtr& values) {
  const SortKeys keys(*values);
  std::vector<int32_t> order = StableOrder(keys);
  order.erase(std::ranges::unique(order, {}, [&](int32_t row) { return keys[row]; }).begin(), order.end());
  return Take(values, order);
}

}  // namespace lakefold::fold
