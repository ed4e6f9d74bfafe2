#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "lakefold/base/stream.h"

namespace lakefold {

// A value that statistics can be compared with. A number is an integer, a decimal without its point, a date's
// days or a timestamp's microseconds.
using ComparedValue = std::variant<int64_t, std::string>;

// What statistics say of one column in some rows. The default says nothing.
struct ColumnBounds {
  std::optional<ComparedValue> least;
  std::optional<ComparedValue> greatest;
  bool may_have_null = true;
  bool may_have_value = true;
};

// The part of a query's filter that statistics can decide, so that a reader may leave out rows which the
// filter would drop anyway. It has SQL's three truth values. The default holds for all rows.
struct RowCondition {
  enum class Kind { kAnd, kOr, kNot, kUnknown, kIsNull, kIn, kLess, kLessOrEqual };

  // Whether the condition may be true for one of the rows whose columns have these bounds.
  bool MayHold(const std::function<ColumnBounds(const std::string& column)>& bounds_of) const;
  std::set<std::string> Columns() const;

  Kind kind = Kind::kAnd;
  std::vector<RowCondition> operands;
  std::string column;
  std::vector<ComparedValue>
      values;  // They ascend. kLess and kLessOrEqual compare the column with the only one.
};

// Opens rows with the given columns. One that is made from a function of the columns alone gives all rows, so
// a step that wraps a RowOpener passes no condition on by mistake.
template <typename Columns>
class RowOpener {
 public:
  RowOpener() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands for a function.
  // `open` may leave out any rows for which the condition is not true.
  template <std::invocable<const Columns&, const RowCondition&> Open>
    requires(!std::same_as<Open, RowOpener>)
  RowOpener(Open open) : open_(std::move(open)) {}
  template <std::invocable<const Columns&> Open>
    requires(!std::same_as<Open, RowOpener>)
  RowOpener(Open open)
      : open_([open = std::move(open)](const Columns& columns, const RowCondition&) mutable {
          return open(columns);
        }) {}
  // NOLINTEND(google-explicit-constructor)

  Stream operator()(const Columns& columns) const { return open_(columns, wanted_); }
  explicit operator bool() const { return open_ != nullptr; }

  // Returns an opener that may also leave out the rows for which `condition` is not true.
  RowOpener Where(RowCondition condition) const {
    RowOpener narrower = *this;
    narrower.wanted_.operands.push_back(std::move(condition));
    return narrower;
  }

 private:
  std::function<Stream(const Columns&, const RowCondition&)> open_;
  RowCondition wanted_;
};

}  // namespace lakefold
