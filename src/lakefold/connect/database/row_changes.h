#pragma once

#include <vector>

#include "lakefold/changes/arrivals.h"
#include "lakefold/connect/database/logged_rows.h"

namespace lakefold {

using WireRow = std::vector<WireCell>;

// Turns the inserts, updates and deletes in a database's log into decoded changes.
class RowChanges {
 public:
  // In a bag, whose rows have no key, an update is a delete and an upsert. `rows` must outlive this object.
  RowChanges(LoggedRows& rows, bool is_bag) : rows_(rows), is_bag_(is_bag) {}

  void Begin(int64_t place, int64_t time_us);
  // Call this when a row's text may no longer be comparable with that of the transaction's earlier rows.
  void ForgetArrivals() { arrivals_.Clear(); }

  void Insert(const WireRow& row);
  // `old` is null if the key has not changed. If `may_share_keys`, it is the whole row, and no unique index
  // keeps two rows from having one key for a moment.
  void Update(const WireRow* old, WireRow& row, bool may_share_keys);
  void Delete(const WireRow& old);
  void Truncate();

  int64_t count() const { return count_; }

 private:
  void AddDelete(const WireRow& old);
  RowText TextOf(const WireRow& row) const;
  void Add(std::string_view op, const WireRow& row, bool new_key = false);

  LoggedRows& rows_;
  const bool is_bag_;
  Arrivals arrivals_;
  ChangePosition position_;
  int64_t count_ = 0;
};

}  // namespace lakefold
