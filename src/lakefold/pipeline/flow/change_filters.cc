#include "lakefold/pipeline/flow/change_filters.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/pipeline/errors.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold::pipeline {
namespace {

class FilterSearch {
 public:
  explicit FilterSearch(const sql::AutoCdc& clauses) {
    for (const sql::Name& key : clauses.keys) always_there_.push_back(key.parts.back());
  }

  void Search(const LinkedQuery& linked) {
    if (linked.query) Search(*linked.query);
    for (const Input& input : linked.inputs) Search(input.view);
  }

  std::vector<Error> warnings;

 private:
  // These return whether a stream is read. Other inputs are lookups, whose filters drop no change.
  bool Search(const sql::Query& query) {
    for (const sql::CommonTable& table : query.with) Search(*table.query);
    bool streams = Search(query.select.from);
    for (const sql::QueryPtr& operand : query.operands) streams = Search(*operand) || streams;
    if (streams && query.select.where) CheckFilter(*query.select.where);
    return streams;
  }

  bool Search(const sql::FromPtr& from) {
    if (!from) return false;
    const bool left = Search(from->left);
    const bool right = Search(from->right);
    return (from->query && Search(*from->query)) || left || right || from->stream;
  }

  void CheckFilter(const sql::Expr& condition) {
    const std::vector<sql::Name> names = sql::NamesIn(condition);
    const auto is_op = [](const sql::Name& name) { return ContainsIgnoreCase(name.parts, decoded::kOp); };
    const auto cell = std::ranges::find_if(names, [&](const sql::Name& name) {
      return std::ranges::none_of(
          always_there_, [&](const std::string& column) { return ContainsIgnoreCase(name.parts, column); });
    });
    if (cell == names.end() || std::ranges::any_of(names, is_op)) return;
    warnings.push_back(
        Error(kFilterDropsDeletes,
              "this filter may drop deletes and truncates, and leave their rows in the target")
            .At(condition.span, fmt::format("they need not have `{}`", cell->parts.back()))
            .Help("let them through, as in `_op <> 'upsert' OR ...`, or filter by APPLY AS DELETE WHEN"));
  }

  std::vector<std::string> always_there_{std::string(decoded::kPosition), std::string(decoded::kTable)};
};

}  // namespace

std::vector<Error> FiltersOfDeletes(const LinkedQuery& query, const sql::AutoCdc& clauses) {
  FilterSearch search(clauses);
  search.Search(query);
  return search.warnings;
}

}  // namespace lakefold::pipeline
