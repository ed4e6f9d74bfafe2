#include "lakefold/sql/references.h"

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/sql/binder/relation.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold::sql {
namespace {

class ReferenceFinder {
 public:
  explicit ReferenceFinder(int64_t now_us) : program_(Session{.now_us = now_us}) {}

  void Visit(const Query& query) {
    const size_t outer_names = defined_.size();
    for (const CommonTable& table : query.with) {
      Visit(*table.query);
      defined_.push_back(table.name.text);
    }
    for (const QueryPtr& operand : query.operands) Visit(*operand);
    if (query.select.from) Visit(*query.select.from);
    Visit(ExpressionsOf(query));
    defined_.resize(outer_names);
  }

  std::vector<TableReference> found;

 private:
  void Visit(const From& from) {
    const bool is_defined = from.name.parts.size() == 1 && ContainsIgnoreCase(defined_, from.name.parts[0]);
    if (from.kind == FromKind::kTable ? !is_defined : from.kind == FromKind::kFunction && !IsBuiltIn(from)) {
      found.push_back(MakeReference(program_, from));
    }
    if (from.left) Visit(*from.left);
    if (from.right) Visit(*from.right);
    if (from.query) Visit(*from.query);
    if (from.condition) Visit({from.condition});
    Visit(from.args);
    if (from.pivot_keys) Visit(*from.pivot_keys);
  }

  void Visit(const std::vector<ExprPtr>& exprs) {
    for (const ExprPtr& expr : exprs) {
      if (expr->query) Visit(*expr->query);
      Visit(PartsOf(*expr));
    }
  }

  Program program_;
  std::vector<std::string> defined_;
};

}  // namespace

std::vector<TableReference> TableReferences(const Query& query, int64_t now_us) {
  ReferenceFinder finder(now_us);
  finder.Visit(query);
  std::ranges::stable_sort(finder.found, {},
                           [](const TableReference& reference) { return reference.span.begin; });
  return std::move(finder.found);
}

}  // namespace lakefold::sql
