#pragma once

#include <vector>

#include "lakefold/sql/incremental/leaves.h"

namespace lakefold::sql::incremental {

// Rows that a change adds to a result, or takes from it. Those of several terms may cancel.
template <typename Tree>
struct Term {
  bool adds = true;
  Tree rows;
};

template <typename Tree>
using Terms = std::vector<Term<Tree>>;

// Works out how the results of trees in normal form follow the changes of their leaves. Reads no rows.
// All throw kNotIncremental.
class Difference {
 public:
  explicit Difference(const Leaves& leaves) : leaves_(leaves) {}

  // The result after the changes less that before them. Each term has the tree's columns and qualifiers.
  Terms<QueryPtr> Of(const QueryPtr& query) { return Of(query, false); }
  Terms<FromPtr> Of(const FromPtr& from) { return Of(from, false); }

  // The values of `keys` in those rows of the block's FROM that have changed; null if none has.
  QueryPtr TouchedKeys(const Query& block, const Exprs& keys);
  // The block over only those rows of its FROM, before or after the changes, whose `keys` are in `touched`.
  QueryPtr Restricted(const Query& block, Rows when, const Exprs& keys, const QueryPtr& touched);

 private:
  // With `signless`, the terms only have to hold every row that came or went, and so can be fewer.
  Terms<QueryPtr> Of(const QueryPtr& query, bool signless);
  Terms<QueryPtr> OfUnion(const Query& query, bool signless);
  Terms<QueryPtr> OfPartitions(const Query& block);
  Terms<FromPtr> Of(const FromPtr& from, bool signless);
  Terms<FromPtr> OfLeaf(const From& leaf, bool signless) const;
  Terms<FromPtr> OfJoinSide(const From& join, bool is_left, bool signless);

  QueryPtr At(const QueryPtr& query, Rows when);
  FromPtr At(const FromPtr& from, Rows when);
  // Counts work, which can double with each level of a query.
  void Spend(const Span& span);

  const Leaves& leaves_;
  int steps_ = 0;
};

// The rows of `from` for which `values` are among the rows of `keys`, NULLs included.
FromPtr HavingKeys(FromPtr from, const Exprs& values, const QueryPtr& keys);

}  // namespace lakefold::sql::incremental
