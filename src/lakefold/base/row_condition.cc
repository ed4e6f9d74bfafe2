#include "lakefold/base/row_condition.h"

#include <algorithm>

namespace lakefold {
namespace {

// Says which results a condition may have among some rows, apart from NULL.
struct PossibleResults {
  bool may_be_true = true;
  bool may_be_false = true;
};

PossibleResults ResultsOfTest(const RowCondition& test, const ColumnBounds& bounds) {
  using enum RowCondition::Kind;
  if (test.kind == kIsNull) return {bounds.may_have_null, bounds.may_have_value};
  if (!bounds.may_have_value) return {false, false};
  if (!bounds.least || !bounds.greatest || bounds.least->index() != test.values.front().index()) return {};
  const ComparedValue& value = test.values.front();
  if (test.kind == kLess) return {*bounds.least < value, *bounds.greatest >= value};
  if (test.kind == kLessOrEqual) return {*bounds.least <= value, *bounds.greatest > value};
  const auto first_within = std::ranges::lower_bound(test.values, *bounds.least);
  const bool may_match = first_within != test.values.end() && *first_within <= *bounds.greatest;
  return {may_match, !may_match || bounds.least != bounds.greatest};
}

PossibleResults ResultsOf(const RowCondition& condition,
                          const std::function<ColumnBounds(const std::string&)>& bounds_of) {
  using enum RowCondition::Kind;
  if (condition.kind == kUnknown) return {};
  if (!condition.column.empty()) return ResultsOfTest(condition, bounds_of(condition.column));
  PossibleResults in_all;
  PossibleResults in_any{false, false};
  for (const RowCondition& operand : condition.operands) {
    const PossibleResults own = ResultsOf(operand, bounds_of);
    in_all = {in_all.may_be_true && own.may_be_true, in_all.may_be_false && own.may_be_false};
    in_any = {in_any.may_be_true || own.may_be_true, in_any.may_be_false || own.may_be_false};
  }
  if (condition.kind == kAnd) return {in_all.may_be_true, in_any.may_be_false};
  if (condition.kind == kOr) return {in_any.may_be_true, in_all.may_be_false};
  return {in_any.may_be_false, in_any.may_be_true};
}

}  // namespace

bool RowCondition::MayHold(const std::function<ColumnBounds(const std::string&)>& bounds_of) const {
  return ResultsOf(*this, bounds_of).may_be_true;
}

std::set<std::string> RowCondition::Columns() const {
  if (!column.empty()) return {column};
  std::set<std::string> names;
  for (const RowCondition& operand : operands) names.merge(operand.Columns());
  return names;
}

}  // namespace lakefold
