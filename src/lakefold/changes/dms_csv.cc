// By default DMS writes no header, and its files differ in the cells that come before a row's own.

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/changes/dms_records.h"
#include "lakefold/formats/csv/csv_file.h"
#include "lakefold/formats/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

bool IsDmsOperation(std::string_view cell) { return cell == "I" || cell == "U" || cell == "D"; }

// Whether a number would be written in just this way, unlike 007 or +1.
bool IsPlainNumber(std::string_view text, bool allows_fraction) {
  sql::Consume(text, "-");
  const std::string_view whole = sql::ConsumeDigits(text);
  if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return false;
  return text.empty() ||
         (allows_fraction && sql::Consume(text, ".") && !sql::ConsumeDigits(text).empty() && text.empty());
}

FileTask WithHeader(FileTask task, bool has_header) {
  auto options = std::make_shared<ReaderOptions>(*task.options);
  options->csv.header = has_header;
  task.options = std::move(options);
  task.columns = task.wanted = arrow::schema(arrow::FieldVector());
  task.tally = std::make_shared<Tally>();
  return task;
}

std::vector<std::string> FirstRowOf(FileTask task) {
  task.file.unread_from = 0;
  CsvFile file(WithHeader(std::move(task), false));
  std::vector<std::string> row;
  if (!file.NextRow()) return row;
  for (const CsvCell& cell : file.cells()) row.emplace_back(Trim(cell.text));
  return row;
}

bool StartsWithHeader(const std::vector<std::string>& first, const FeedOptions& options, bool is_load) {
  if (options.dms->has_header || first.empty()) return options.dms->has_header.value_or(false);
  if (IsDmsOperation(first.front())) return false;
  if (!is_load || EqualsIgnoreCase(first.front(), kDmsOpColumn)) return true;
  if (!options.schema)
    return std::ranges::none_of(
        first, [](const std::string& cell) { return cell.empty() || sql::IsDigit(cell.front()); });
  const auto is_name = [&](const std::string& cell) {
    return FindField(options.schema->fields(), cell).has_value();
  };
  return 2 * std::ranges::count_if(first, is_name) > options.schema->num_fields();
}

// Names the cells of a file without a header, of which `first` is the first row.
std::vector<std::string> NamesWithoutHeader(const FileTask& task, const std::vector<std::string>& first,
                                            const FeedOptions& options, bool is_load) {
  if (!options.schema) {
    throw Error(kCannotInferSchema,
                fmt::format("{} has no header, so nothing names its columns", task.file.path))
        .Help("give the table's columns as the option schema, or set AddColumnName=true on the DMS endpoint");
  }
  std::vector<std::string> own = options.schema->field_names();
  std::vector<std::string> names;
  const auto has_room = [&] { return names.size() + own.size() < first.size(); };
  if (!is_load || (has_room() && first.front() == "I")) names.emplace_back(kDmsOpColumn);
  if (has_room() && ParseTimestamp(first[names.size()])) names.emplace_back(kDmsTimeColumn);
  names.insert(names.end(), own.begin(), own.end());
  return names;
}

class DmsCsv final : public DmsRecords {
 public:
  DmsCsv(const FileTask& task, const FeedOptions& options, bool is_load) : options_(options) {
    const std::vector<std::string> first = FirstRowOf(task);
    const bool has_header = StartsWithHeader(first, options, is_load);
    file_.emplace(WithHeader(task, has_header));
    if (first.empty()) return;
    names_ = has_header ? file_->ColumnNames() : NamesWithoutHeader(task, first, options, is_load);
    if (has_header) names_.resize(file_->needed_cells());
    // A table may have a column `op` of its own, which is no repeat of DMS's.
    if (has_header && names_.size() == first.size() && first.front() == kDmsOpColumn) names_ = first;
    file_->ExpectCells(names_.size());
    for (const std::string& name : names_)
      spellings_.push_back(options.DeclaredType(name) != nullptr    ? Spelling::kText
                           : ContainsIgnoreCase(options.keys, name) ? Spelling::kKey
                                                                    : Spelling::kAny);
  }

  bool Next() override { return file_->NextRow(); }
  int64_t number() const override { return file_->record_end() - std::ssize(file_->record()); }
  FilePlace place() override { return file_->place(); }

  const JsonNode& Read() override {
    if (!file_->problem().empty())
      throw Error(kMalformedRecord, fmt::format("{}: {}", file_->problem(), Excerpt(file_->record())));
    const std::vector<CsvCell>& cells = file_->cells();
    if (cells.size() < names_.size() || file_->width() > names_.size()) {
      throw Error(kMalformedRecord,
                  fmt::format("the row has {} where {} are expected: {}", CountOf(std::ssize(cells), "cell"),
                              names_.size(), Excerpt(file_->record())))
          .Help("if the table's columns have changed, set AddColumnName=true on the DMS endpoint");
    }
    nodes_.assign(1, {JsonNode::Kind::kObject, static_cast<uint32_t>(1 + names_.size())});
    for (size_t i = 0; i < names_.size(); ++i)
      nodes_.push_back({KindOf(cells[i], spellings_[i]), 1, names_[i], cells[i].text});
    return nodes_.front();
  }

 private:
  // Keys such as 1.1 and 1.10 must stay different, so only whole numbers among them are numbers.
  enum class Spelling { kText, kKey, kAny };

  JsonNode::Kind KindOf(const CsvCell& cell, Spelling spelling) const {
    const std::optional<std::string>& given = options_.dms->null_value;
    if (cell.quoted) return JsonNode::Kind::kString;
    if (given ? cell.text == *given : cell.text.empty() || cell.text == "NULL") return JsonNode::Kind::kNull;
    if (spelling == Spelling::kText) return JsonNode::Kind::kString;
    if (cell.text == "true" || cell.text == "false") return JsonNode::Kind::kBoolean;
    return IsPlainNumber(cell.text, spelling == Spelling::kAny) ? JsonNode::Kind::kNumber
                                                                : JsonNode::Kind::kString;
  }

  const FeedOptions& options_;
  std::optional<CsvFile> file_;
  std::vector<std::string> names_;
  std::vector<Spelling> spellings_;
  std::vector<JsonNode> nodes_;
};

}  // namespace

std::unique_ptr<DmsRecords> OpenDmsCsv(const FileTask& task, const FeedOptions& options, bool is_load) {
  return std::make_unique<DmsCsv>(task, options, is_load);
}

}  // namespace lakefold
