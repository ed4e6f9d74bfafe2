#include "lakefold/fold/cell_sets.h"

#include <algorithm>
#include <bit>

namespace lakefold::fold {

CellSets::CellSets(int cell_count)
    : cell_count_(cell_count), word_count_((cell_count + 63) / 64), words_(2 * word_count_) {
  for (int cell = 0; cell < cell_count; ++cell) Words(kAllCells)[cell / 64] |= uint64_t{1} << (cell % 64);
}

bool CellSets::Equal(CellSet a, CellSet b) const {
  return a == b || std::equal(Words(a), Words(a) + word_count_, Words(b));
}

template <typename Combine>
CellSet CellSets::Combined(CellSet a, CellSet b, Combine combine) {
  const CellSet set = Copy(a);
  std::transform(Words(set), Words(set) + word_count_, Words(b), Words(set), combine);
  return Settle(set);
}

CellSet CellSets::Union(CellSet a, CellSet b) {
  if (a == kAllCells || b == kNoCells) return a;
  if (b == kAllCells || a == kNoCells) return b;
  return Combined(a, b, [](uint64_t x, uint64_t y) { return x | y; });
}

CellSet CellSets::Intersection(CellSet a, CellSet b) {
  if (a == kNoCells || b == kAllCells) return a;
  return Combined(a, b, [](uint64_t x, uint64_t y) { return x & y; });
}

CellSet CellSets::Difference(CellSet a, CellSet b) {
  if (b == kNoCells) return a;
  if (b == kAllCells) return kNoCells;
  return Combined(a, b, [](uint64_t x, uint64_t y) { return x & ~y; });
}

std::string_view CellSets::Bitmap(CellSet set) const {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(Words(set)), static_cast<size_t>((cell_count_ + 7) / 8)};
}

CellSet CellSets::Copy(CellSet set) {
  const auto copy = static_cast<CellSet>(words_.size() / word_count_);
  for (size_t word = 0; word < word_count_; ++word) words_.push_back(Words(set)[word]);
  return copy;
}

CellSet CellSets::Settle(CellSet newest) {
  for (const CellSet named : {kAllCells, kNoCells}) {
    if (Equal(newest, named)) {
      words_.resize(words_.size() - word_count_);
      return named;
    }
  }
  return newest;
}

}  // namespace lakefold::fold
