#include "lakefold/fold/order/key_search.h"

#include <arrow/array.h>

#include <algorithm>

namespace lakefold::fold {
namespace {

// Returns the first of the rows [from, end) for which `is_before` is false. Callers look up ascending keys
// that lie close together, so it first takes growing steps. The halving after that has no branch to predict.
template <typename IsBefore>
int32_t FirstRowNotBefore(int64_t from, int64_t end, const IsBefore& is_before) {
  int64_t step = 1;
  for (; from + step <= end && is_before(from + step - 1); step *= 8) from += step;
  for (int64_t count = std::min(step - 1, end - from); count > 0; count /= 2)
    from += (count - count / 2) & -static_cast<int64_t>(is_before(from + count / 2));
  return static_cast<int32_t>(from);
}

template <typename Integer>
int32_t IntegerBound(const Integer* values, int32_t from, int32_t end, Integer key, bool passes_equal) {
  return passes_equal ? FirstRowNotBefore(from, end, [=](int64_t row) { return values[row] <= key; })
                      : FirstRowNotBefore(from, end, [=](int64_t row) { return values[row] < key; });
}

}  // namespace

KeySearch::KeySearch(arrow::ArrayVector columns)
    : columns_(std::move(columns)), size_(static_cast<int32_t>(columns_.front()->length())) {
  const arrow::Array& column = *columns_.front();
  if (columns_.size() > 1 || column.null_count() > 0) return;
  const arrow::Type::type type = column.type_id();
  if (type == arrow::Type::INT64 || type == arrow::Type::TIMESTAMP)
    wide_ = column.data()->GetValues<int64_t>(1);
  if (type == arrow::Type::INT32 || type == arrow::Type::DATE32)
    narrow_ = column.data()->GetValues<int32_t>(1);
}

int32_t KeySearch::Bound(std::string_view key, int32_t from, bool passes_equal) {
  if (const auto number = wide_ != nullptr ? SortKeys::IntegerOf<int64_t>(key) : std::nullopt)
    return IntegerBound(wide_, from, size_, *number, passes_equal);
  if (const auto number = narrow_ != nullptr ? SortKeys::IntegerOf<int32_t>(key) : std::nullopt)
    return IntegerBound(narrow_, from, size_, *number, passes_equal);
  const SortKeys& keys = encoded_ ? *encoded_ : encoded_.emplace(columns_);
  return FirstRowNotBefore(from, size_, [&](int64_t row) {
    return CompareKeys(keys[static_cast<int32_t>(row)], key) < (passes_equal ? 1 : 0);
  });
}

}  // namespace lakefold::fold
