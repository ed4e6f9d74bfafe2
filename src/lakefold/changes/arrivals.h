#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lakefold/base/digest.h"
#include "lakefold/base/error.h"
#include "lakefold/base/text.h"

namespace lakefold {

// Holds a whole row and its key as texts, which are equal whenever the values are.
struct RowText {
  void Add(std::optional<std::string_view> cell, bool is_key) {
    const std::string text = cell ? std::to_string(cell->size()).append(":").append(*cell) : "-";
    row += text;
    if (is_key) key += text;
  }

  std::string key;
  std::string row;
};

// Tracks the rows that have moved to a new key in one transaction. In `SET id = id + 1`, a row takes a key
// before another row has left it, and the delete for that other row must not remove the newcomer.
class Arrivals {
 public:
  using Digests =
      std::unordered_map<uint64_t, uint64_t>;  // That of each row that has arrived, by that of its key.

  explicit Arrivals(size_t most = 10'000'000) : most_(most) {}

  const Digests& digests() const { return digests_; }
  // Adds arrivals that were tracked elsewhere.
  void Include(const Digests& earlier) { digests_.insert(earlier.begin(), earlier.end()); }

  bool empty() const { return digests_.empty(); }
  void Clear() {
    if (!empty()) digests_ = decltype(digests_)();
  }
  void Add(const RowText& arrived) {
    digests_[DigestNumber(arrived.key)] = Digest(arrived);
    if (digests_.size() <= most_) return;
    throw Error(kLimitExceeded, "one transaction changes the keys of more than " +
                                    CountOf(static_cast<int64_t>(most_), "row"))
        .Help("give the flow a new name and a new copy of the table, and run with --adopt");
  }
  void Forget(const RowText& changed) { digests_.erase(DigestNumber(changed.key)); }

  // Follows an update that keeps the key. Returns false if the key is another row's by now.
  bool Update(const RowText& before, const RowText& after) {
    const auto arrived = digests_.find(DigestNumber(before.key));
    if (arrived == digests_.end()) return true;
    if (arrived->second != Digest(before)) return false;
    arrived->second = Digest(after);
    return true;
  }

  // Returns whether the row leaves its key empty.
  bool Leave(const RowText& leaving) {
    const auto arrived = digests_.find(DigestNumber(leaving.key));
    if (arrived == digests_.end()) return true;
    if (arrived->second != Digest(leaving)) return false;
    digests_.erase(arrived);
    return true;
  }

 private:
  static uint64_t Digest(const RowText& text) { return DigestNumber(text.row); }

  size_t most_;
  Digests digests_;
};

}  // namespace lakefold
