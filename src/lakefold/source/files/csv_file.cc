#include "lakefold/source/files/csv_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/source/files/csv_layout.h"

namespace lakefold::source {

CsvFile::CsvFile(const FileTask& task)
    : options_(task.options->csv),
      input_(*task.storage, task.file, task.options->encoding),
      rows_(task, [this] { return place(); }),
      scanner_(options_, ",") {
  for (int64_t row = 0; row < options_.skip_rows && !input_.PeekLine().empty(); ++row) {
    input_.Skip(input_.PeekLine().size());
  }
  const CsvLayout layout = DetectLayout(input_.window(), input_.at_end(), options_, task.ExpectedNames());
  scanner_ = CsvScanner(options_, layout.separator);
  for (size_t row = 0; row < layout.title_rows && NextRecord(); ++row) {
    rows_.Note(Finding::kSkippedTitle, Excerpt(record_));
  }
  if (layout.has_header && NextRecord()) ReadHeader(layout.separator);
}

std::vector<std::string> CsvFile::ColumnNames() const {
  std::multiset<std::string> all;
  for (const std::string& name : header_) all.insert(ToLower(name));
  std::vector<std::string> names = header_;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) {
      names[i] = PositionalName(i);
    } else if (all.count(ToLower(names[i])) > 1) {
      names[i] += std::to_string(i);
    }
  }
  return names;
}

bool CsvFile::NextRow() {
  while (NextRecord()) {
    if (header_.empty() || !record_.starts_with(header_line_) || Trim(record_) != header_line_) return true;
  }
  return false;
}

bool CsvFile::NextRecord() {
  do {
    input_.Skip(record_.size());
    size_t length = scanner_.Scan(input_.window(), input_.at_end());
    while (length == 0 && input_.Extend()) length = scanner_.Scan(input_.window(), input_.at_end());
    record_ = input_.window().substr(0, length);
  } while (!record_.empty() && scanner_.problem().empty() && scanner_.width() == 0);
  return !record_.empty();
}

void CsvFile::ReadHeader(const std::string& separator) {
  if (!problem().empty())
    rows_.Fail(fmt::format("{}: {}", problem(), Excerpt(record_)), MalformedHelp(problem()));
  for (const CsvCell& cell : cells()) header_.emplace_back(Trim(cell.text));
  header_line_ = Trim(record_);
  const bool unsplit = cells().size() == 1 && !cells()[0].quoted &&
                       header_line_.find_first_of(kUsualSeparators) != std::string::npos;
  if (unsplit && options_.separator.size() == 1 &&
      kUsualSeparators.find(separator) != std::string_view::npos) {
    rows_.Fail(fmt::format("the header ({}) has another separator than the option sep", Excerpt(record_)),
               "leave out sep, and each file's own is found");
  }
  // A header with a space after each separator shows that such spaces are no part of the values.
  const auto is_spaced = [](const CsvCell& cell) { return cell.text.starts_with(' '); };
  if (!options_.trim_start && cells().size() > 1 &&
      std::all_of(cells().begin() + 1, cells().end(), is_spaced)) {
    options_.trim_start = true;
    scanner_ = CsvScanner(options_, separator);
  }
}

std::string PositionalName(size_t index) { return fmt::format("_c{}", index); }

}  // namespace lakefold::source
