// A key's versions are drawn as boxes on a grid. An axis has the values at which any version starts or ends,
// evenly spaced, since a sequence can be of any type that has an order.

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "lakefold/base/describe_row.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/cli/report/parts.h"
#include "lakefold/fold/order/sort_keys.h"

namespace lakefold::cli {
namespace {

constexpr int64_t kVersionsShown = 200;
constexpr size_t kCellCharacters = 200;
constexpr size_t kColours = 6;

std::string ShownValue(const arrow::Array& values, int64_t row) {
  return values.IsNull(row) ? "NULL" : Abridged(PlainText(values, row), kCellCharacters);
}

// Gives the intervals of the versions on one axis, as numbers of grid lines from 0.
class Axis {
 public:
  Axis(const arrow::RecordBatch& versions, std::string_view start, std::string_view end)
      : rows_(versions.num_rows()) {
    const ArrayPtr bounds = Unwrap(arrow::Concatenate(
        {versions.GetColumnByName(std::string(start)), versions.GetColumnByName(std::string(end))}));
    const fold::SortKeys keys(*bounds);
    std::map<std::string_view, int32_t> distinct;
    for (int32_t i = 0; i < keys.size(); ++i) {
      if (bounds->IsValid(i)) distinct.emplace(keys[i], i);
    }
    for (const auto& [key, i] : distinct) labels_.push_back(ShownValue(*bounds, i));
    for (int32_t i = 0; i < keys.size(); ++i)
      lines_.push_back(bounds->IsNull(i) ? size() : std::distance(distinct.begin(), distinct.find(keys[i])));
    DropMidnights();
  }

  // Returns the number of labelled lines, which is also the line at which an open interval ends.
  int64_t size() const { return std::ssize(labels_); }
  const std::string& label(int64_t line) const { return labels_[line]; }
  int64_t start(int64_t row) const { return lines_[row]; }
  int64_t end(int64_t row) const { return lines_[rows_ + row]; }

 private:
  void DropMidnights() {
    constexpr std::string_view kMidnight = " 00:00:00";
    if (!std::ranges::all_of(labels_, [&](const std::string& label) { return label.ends_with(kMidnight); }))
      return;
    for (std::string& label : labels_) label.resize(label.size() - kMidnight.size());
  }

  int64_t rows_;
  std::vector<std::string> labels_;
  std::vector<int64_t> lines_;
};

class Timeline {
 public:
  explicit Timeline(const KeyHistory& history)
      : history_(history),
        skipped_(std::max<int64_t>(history.versions->num_rows() - kVersionsShown, 0)),
        versions_(history.versions->Slice(skipped_)) {}

  // The grid's first column holds the labels of system time, and its last row those of business time.
  Html Picture() {
    if (history_.stored_as == fold::StoredAs::kScd1 || versions_->num_rows() == 0) return {};
    const Axis valid(*versions_, fold::kStartAt, fold::kEndAt);
    std::optional<Axis> known;
    if (history_.stored_as == fold::StoredAs::kBitemporal)
      known.emplace(*versions_, fold::kSystemStartAt, fold::kSystemEndAt);
    const int64_t rows = known ? known->size() : 1;
    Html cells;
    for (int64_t line = 0; line < valid.size(); ++line)
      cells += Html(
          R"(<div class="rule" style="grid-area:1/{0}/-1"></div><div class="x" style="grid-area:-2/{0}">{1}</div>)",
          line + 2, valid.label(line));
    for (int64_t line = 0; known && line < rows; ++line)
      cells +=
          Html(R"(<div class="y" style="grid-area:{}/1/auto/-1">{}</div>)", rows - line, known->label(line));
    for (int64_t row = 0; row < versions_->num_rows(); ++row) {
      const int64_t top = known ? rows - known->end(row) : 0;
      const int64_t bottom = known ? rows - known->start(row) : 1;
      cells +=
          Box(row, fmt::format("{}/{}/{}/{}", top + 1, valid.start(row) + 2, bottom + 1, valid.end(row) + 2),
              valid.end(row) == valid.size());
    }
    return Html(
        R"(<p class="axes"><span>{}</span><span>True from →</span></p><div class="scroll"><div class="timeline" )"
        R"-(style="grid-template:repeat({},minmax(52px,auto)) auto/{} repeat({},minmax(130px,1fr))">{}</div></div>)-",
        known ? "↑ Believed from" : "", rows, known ? "130px" : "0", valid.size(), cells);
  }

  Html Table() const {
    return RowsTable(*versions_, [&](int64_t row, int column) { return IsChanged(row, column); });
  }

  Html Note() const {
    if (skipped_ == 0) return {};
    return Html("<p><small>The first {} are left out; <code>lakefold history</code> has all.</small></p>",
                CountOf(skipped_, "version"));
  }

  template <typename IsMarked>
  static Html RowsTable(const arrow::RecordBatch& rows, IsMarked is_marked) {
    Html cells("<tr>");
    for (int column = 0; column < rows.num_columns(); ++column)
      cells += Html("<th>{}", rows.column_name(column));
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      cells += Html("<tr>");
      for (int column = 0; column < rows.num_columns(); ++column) {
        const arrow::Array& values = *rows.column(column);
        const Html value =
            values.IsNull(row) ? Html("<small>NULL</small>") : Html("{}", ShownValue(values, row));
        cells += is_marked(row, column) ? Html("<td><mark>{}</mark>", value) : Html("<td>{}", value);
      }
    }
    return Html(R"(<div class="scroll"><table>{}</table></div>)", cells);
  }

 private:
  bool IsChanged(int64_t row, int column) const {
    return std::ranges::count(history_.changed[skipped_ + row], column) > 0;
  }

  // Returns the columns that differ between versions or, if none does, all but the key and the intervals.
  std::vector<int> TellingColumns() const {
    const int intervals = history_.stored_as == fold::StoredAs::kBitemporal ? 4 : 2;
    std::vector<int> varying;
    std::vector<int> others;
    for (int column = 0; column < versions_->num_columns() - intervals; ++column) {
      if (FindField(history_.key->schema()->fields(), versions_->column_name(column))) continue;
      const arrow::Array& values = *versions_->column(column);
      (values.RangeEquals(values, 1, values.length(), 0) ? others : varying).push_back(column);
    }
    return varying.empty() ? others : varying;
  }

  // Versions with the same values have the same colour.
  Html Box(int64_t row, const std::string& area, bool is_open) {
    Html lines;
    std::vector<std::string> texts;
    for (const int column : TellingColumns()) {
      const std::string value = ShownValue(*versions_->column(column), row);
      texts.push_back(versions_->column_name(column) + " = " + value);
      if (texts.size() <= 3)
        lines += Html("<div><small>{}</small> {}</div>", versions_->column_name(column), value);
    }
    const std::string all = fmt::to_string(fmt::join(texts, ", "));
    const size_t colour = colours_.emplace(all, colours_.size()).first->second % kColours;
    return Html(R"(<div class="version c{}{}" style="grid-area:{}" title="{}">{}</div>)", colour,
                is_open ? " open" : "", area, all, lines);
  }

  const KeyHistory& history_;
  const int64_t skipped_;
  const BatchPtr versions_;
  std::map<std::string, size_t> colours_;
};

}  // namespace

Html KeyTimeline(std::string_view table, const KeyHistory& history) {
  Timeline timeline(history);
  const int64_t events = history.events->num_rows();
  const BatchPtr last_events = history.events->Slice(std::max<int64_t>(events - kVersionsShown, 0));
  const Html rows = history.versions->num_rows() == 0 ? Html("<p>It has no row.</p>") : timeline.Table();
  return Html(
      R"(<section class="key"><h2>{} <small>where</small> <code>{}</code></h2>{}{}{}<details><summary>{}{}</summary>{}</details></section>)",
      table, DescribeRow(*history.key, 0), timeline.Picture(), rows, timeline.Note(),
      CountOf(events, "hidden event"),
      events > kVersionsShown ? fmt::format(", of which the last {}", kVersionsShown) : "",
      Timeline::RowsTable(*last_events, [](int64_t, int) { return false; }));
}

}  // namespace lakefold::cli
