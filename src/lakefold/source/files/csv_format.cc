#include <arrow/array/builder_base.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/source/errors.h"
#include "lakefold/source/files/csv_layout.h"
#include "lakefold/source/files/csv_scanner.h"
#include "lakefold/source/files/format.h"
#include "lakefold/source/files/row_builder.h"

namespace lakefold::source {
namespace {

std::string PositionalName(size_t index) { return fmt::format("_c{}", index); }

// As in Spark, an empty name is `_c` and its position, and a repeated one gets its position added.
std::vector<std::string> ColumnNames(const std::vector<std::string>& header) {
  std::multiset<std::string> all;
  for (const std::string& name : header) all.insert(ToLower(name));
  std::vector<std::string> names = header;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) {
      names[i] = PositionalName(i);
    } else if (all.count(ToLower(names[i])) > 1) {
      names[i] += std::to_string(i);
    }
  }
  return names;
}

// The known columns that a file's folders do not give.
std::vector<std::string> ExpectedNames(const FileTask& task) {
  std::vector<std::string> names = task.columns->field_names();
  for (const auto& partition : task.file.partition) {
    std::erase_if(names, [&](const std::string& name) { return EqualsIgnoreCase(name, partition.first); });
  }
  return names;
}

// Walks the filled rows of one file that follow its header.
class CsvFile {
 public:
  explicit CsvFile(const FileTask& task)
      : options_(task.options->csv),
        input_(*task.storage, task.file, task.options->encoding),
        rows_(task, [this] { return input_.place(); }),
        scanner_(options_, ",") {
    for (int64_t row = 0; row < options_.skip_rows && !input_.PeekLine().empty(); ++row)
      input_.Skip(input_.PeekLine().size());
    const CsvLayout layout = DetectLayout(input_.window(), input_.at_end(), options_, ExpectedNames(task));
    scanner_ = CsvScanner(options_, layout.separator);
    for (size_t row = 0; row < layout.title_rows && NextRecord(); ++row)
      rows_.Note(Finding::kSkippedTitle, Excerpt(record_));
    if (layout.has_header && NextRecord()) ReadHeader();
  }

  RowBuilder& rows() { return rows_; }
  // Empty if there is none.
  const std::vector<std::string>& header() const { return header_; }

  // Moves to the next row. As in Spark, one that repeats the header is none.
  bool NextRow() {
    while (NextRecord()) {
      if (header_line_.empty() || !record_.starts_with(header_line_) ||
          Trim(record_).size() > header_line_.size())
        return true;
    }
    return false;
  }

  std::string_view record() const { return record_; }
  std::string_view problem() const { return IsUtf8(record_) ? scanner_.problem() : kNotUtf8; }
  const std::vector<CsvCell>& cells() const { return scanner_.cells(); }
  size_t width() const { return scanner_.width(); }
  bool IsNull(const CsvCell& cell) const {
    return cell.text == options_.null_value || (cell.text.empty() && !cell.quoted);
  }

 private:
  bool NextRecord() {
    do {
      input_.Skip(record_.size());
      size_t length = 0;
      while ((length = scanner_.Scan(input_.window(), input_.at_end())) == 0 && input_.Extend()) {
      }
      record_ = input_.window().substr(0, length);
    } while (!record_.empty() && scanner_.problem().empty() && scanner_.width() == 0);
    return !record_.empty();
  }

  void ReadHeader() {
    if (!problem().empty())
      rows_.Fail(fmt::format("{}: {}", problem(), Excerpt(record_)), MalformedHelp(problem()));
    for (const CsvCell& cell : cells()) header_.emplace_back(Trim(cell.text));
    header_line_ = Trim(record_);
  }

  const CsvOptions& options_;
  TextInput input_;
  RowBuilder rows_;
  CsvScanner scanner_;
  std::string_view record_;
  std::vector<std::string> header_;
  std::string header_line_;
};

// A column with neither a name nor a value is left out: spreadsheets save such.
TypePtr InferCsv(const FileTask& task) {
  CsvFile file(task);
  std::vector<std::string> names = ColumnNames(file.header());
  std::vector<TypePtr> types(names.size(), arrow::null());
  const auto known = MatchHeader(names, task.columns->field_names(), false);
  const bool typed = task.options->infer_types.value_or(false);
  const bool header_tells_all =
      !names.empty() && std::ranges::all_of(known, [](const auto& match) { return match.has_value(); });
  while (!header_tells_all && file.NextRow()) {
    if (!file.problem().empty()) continue;
    while (file.header().empty() && names.size() < file.cells().size())
      names.push_back(PositionalName(names.size()));
    types.resize(names.size(), arrow::null());
    for (size_t i = 0; i < std::min(names.size(), file.cells().size()); ++i) {
      if (types[i] == arrow::utf8() || file.IsNull(file.cells()[i])) continue;
      const TypePtr& type = typed ? GuessType(file.cells()[i].text, task.options->patterns) : arrow::utf8();
      if (type != types[i]) types[i] = CommonType(types[i], type);
    }
  }
  arrow::FieldVector fields;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool blank = !file.header().empty() && file.header()[i].empty() && types[i] == arrow::null();
    if (!blank) fields.push_back(arrow::field(names[i], types[i]));
  }
  return arrow::struct_(fields);
}

class CsvReader {
 public:
  explicit CsvReader(const FileTask& task) : file_(task), names_(ColumnNames(file_.header())) {
    const std::vector<std::string> all = task.columns->field_names();
    const bool given = task.options->schema != nullptr;
    columns_ = MatchHeader(names_, all, given);
    needed_cells_ = names_.size();
    while (needed_cells_ > 0 && file_.header()[needed_cells_ - 1].empty()) --needed_cells_;
    if (names_.empty() ||
        (given && std::ranges::none_of(columns_, [](const auto& match) { return match.has_value(); }))) {
      MatchByPosition(ExpectedNames(task), all);
    }
    for (int column = 0; column < std::ssize(all); ++column) {
      if (std::ranges::count(columns_, column) > 0) continue;
      absent_.push_back(column);
      if (given && ContainsIgnoreCase(ExpectedNames(task), all[column])) {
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
  void MatchByPosition(const std::vector<std::string>& expected, const std::vector<std::string>& all) {
    if (!names_.empty()) {
      const std::string problem =
          fmt::format("the header ({}) names no column of the schema", Excerpt(file_.record()));
      if (needed_cells_ != expected.size()) rows().Fail(problem, "check the options schema, sep and header");
      rows().Note(Finding::kIgnoredHeader, problem);
    }
    names_ = expected;
    columns_ = MatchHeader(expected, all, false);
    needed_cells_ = expected.size();
  }

  void AppendRow(const std::vector<CsvCell>& cells) {
    if (cells.size() < needed_cells_ || (cells.size() > names_.size() && file_.width() > names_.size())) {
      rows().Ragged(cells.size(), names_.size());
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
