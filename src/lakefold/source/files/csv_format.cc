#include <arrow/array/builder_base.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/source/files/csv_file.h"
#include "lakefold/source/files/csv_layout.h"
#include "lakefold/source/files/format.h"

namespace lakefold::source {
namespace {

class CsvReader {
 public:
  explicit CsvReader(const FileTask& task) : file_(task), names_(file_.ColumnNames()) {
    const std::vector<std::string> all = task.columns->field_names();
    const bool given = task.options->schema != nullptr;
    columns_ = MatchHeader(names_, all, given);
    needed_cells_ = names_.size();
    while (needed_cells_ > 0 && file_.header()[needed_cells_ - 1].empty()) --needed_cells_;
    if (names_.empty() || (given && HasOtherNames(task))) MatchByPosition(task.ExpectedNames(), all);
    for (int column = 0; column < std::ssize(all); ++column) {
      if (std::ranges::count(columns_, column) > 0) continue;
      absent_.push_back(column);
      if (given && ContainsIgnoreCase(task.ExpectedNames(), all[column])) {
        rows().Note(Finding::kMissingColumn, fmt::format("the header has no `{}`", all[column]));
      }
    }
  }

  RowBuilder& rows() { return file_.rows(); }

  bool ReadRecord() {
    if (!file_.NextRow()) return false;
    if (const std::string_view problem = file_.problem(); problem.empty()) {
      AppendRow(file_.cells());
    } else {
      rows().Malformed(file_.record(), problem);
    }
    return true;
  }

 private:
  // Whether the header names no column, or may be read as the schema with some columns renamed.
  bool HasOtherNames(const FileTask& task) const {
    const auto named =
        static_cast<size_t>(std::ranges::count_if(columns_, [](auto match) { return match.has_value(); }));
    const std::vector<std::string> expected = task.ExpectedNames();
    if (named == 0) return true;
    if (!task.options->csv.enforces_schema || named == needed_cells_ || needed_cells_ != expected.size())
      return false;
    for (size_t i = 0; i < needed_cells_; ++i) {
      if (columns_[i] && task.columns->field(*columns_[i])->name() != expected[i]) return false;
    }
    return true;
  }

  void MatchByPosition(const std::vector<std::string>& expected, const std::vector<std::string>& all) {
    if (!names_.empty()) {
      const std::string problem =
          fmt::format("the header ({}) does not name the columns of the schema", Excerpt(file_.record()));
      if (needed_cells_ != expected.size()) rows().Fail(problem, "check the options schema, sep and header");
      rows().Note(Finding::kIgnoredHeader, problem);
    }
    names_ = expected;
    columns_ = MatchHeader(expected, all, false);
    needed_cells_ = expected.size();
  }

  void AppendRow(const std::vector<CsvCell>& cells) {
    if (cells.size() < needed_cells_ || (cells.size() > names_.size() && file_.width() > names_.size())) {
      rows().Ragged(file_.record(), cells.size(), names_.size());
    }
    for (size_t i = 0; i < std::max(cells.size(), columns_.size()); ++i) {
      const std::optional<int> column = i < columns_.size() ? columns_[i] : std::nullopt;
      const bool is_null = i >= cells.size() || file_.IsNull(cells[i]);
      if (column && is_null) {
        Check(rows().column(*column).AppendNull());
      } else if (column) {
        rows().AppendCell(*column, cells[i].text);
      } else if (!is_null) {
        rows().Unknown(i < names_.size() ? names_[i] : PositionalName(i), JsonString(cells[i].text));
      }
    }
    for (const int column : absent_) Check(rows().column(column).AppendNull());
    rows().EndRow(file_.record());
  }

  CsvFile file_;
  // For each cell of a row.
  std::vector<std::string> names_;
  std::vector<std::optional<int>> columns_;
  size_t needed_cells_ = 0;
  std::vector<int> absent_;  // Columns that no cell fills.
};

void AddCsvPieces(const FileTask& task, std::vector<Piece>& pieces) {
  pieces.emplace_back([task] { return StreamOfRecords(std::make_shared<CsvReader>(task)); });
}

}  // namespace

const Format kCsvFormat{.name = "csv", .infer = InferCsv, .merge = CommonType, .add_pieces = AddCsvPieces};

}  // namespace lakefold::source
