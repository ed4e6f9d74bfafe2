#include "lakefold/changes/dms.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/changes/change.h"
#include "lakefold/changes/dms_records.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

// What the path of a file says: `<schema>/<table>/`, perhaps folders of dates, and then `LOAD00000001.csv`
// with a hexadecimal number, or `20260131-080000123.csv`.
struct DmsPath {
  std::string schema;
  std::string table;
  bool is_load = false;
  LogPosition position;  // Its `serial` is left for the record.
  int64_t time_us = 0;
};

bool IsDateFolder(std::string_view folder) {
  return folder.find('=') != std::string_view::npos ||
         folder.find_first_not_of("0123456789-_") == std::string_view::npos;
}

DmsPath TableOfPath(std::string_view path) {
  std::vector<std::string_view> folders = sql::Split(path, "/");
  folders.pop_back();
  while (!folders.empty() && (IsDateFolder(folders.back()) || folders.back() == ".")) folders.pop_back();
  return {std::string(folders.size() > 1 ? folders.end()[-2] : ""),
          std::string(folders.empty() ? "" : folders.back())};
}

// The full load comes before all changes, although its rows' times are those of their transfer.
void ReadFileName(const InputFile& file, DmsPath& path) {
  constexpr size_t kDateDigits = 8;
  constexpr size_t kLeastTimeDigits = 6;
  constexpr size_t kMostTimeDigits = 12;
  const std::string name = ToUpper(FileName(file.name));
  std::string_view rest = std::string_view(name).substr(0, name.find('.'));
  path.is_load = sql::Consume(rest, "LOAD") && !rest.empty() && sql::DigitValue(rest.front()) < 16;
  if (path.is_load) {
    path.position.minor =
        PositionNumber("the file's name", rest.substr(0, rest.find_first_not_of("0123456789ABCDEF")), 16);
    return;
  }
  const std::string date(sql::ConsumeDigits(rest));
  std::string time(sql::Consume(rest, "-") ? sql::ConsumeDigits(rest) : "");
  if (date.size() != kDateDigits || time.size() < kLeastTimeDigits || time.size() > kMostTimeDigits) {
    throw Error(kMalformedRecord,
                fmt::format("{} is named neither like LOAD00000001.csv nor like 20260131-080000123.csv, so "
                            "nothing tells its place among the files of DMS",
                            file.path))
        .Help(
            "leave it out with a glob or the option pathGlobFilter; the files of PreserveTransactions=true "
            "are not read");
  }
  time.resize(kMostTimeDigits, '0');
  path.position.major = PositionNumber("the file's name", date + time);
  if (!rest.empty()) path.position.minor = ParseInteger(rest.substr(1)).value_or(0);
  path.time_us =
      ParseTimestamp(fmt::format("{}-{}-{} {}:{}:{}.{}", date.substr(0, 4), date.substr(4, 2), date.substr(6),
                                 time.substr(0, 2), time.substr(2, 2), time.substr(4, 2), time.substr(6)))
          .value_or(0);
}

class DmsChanges {
 public:
  DmsChanges(const FileTask& task, const FeedOptions& options, DmsPath path)
      : options_(*options.dms),
        path_(std::move(path)),
        records_(&FormatOfDmsFile(task.file) == &kParquetFormat ? OpenDmsParquet(task, options)
                                                                : OpenDmsCsv(task, options, path_.is_load)) {
    if (const std::shared_ptr<const WireType> all = records_->row_type()) {
      WireType own;
      arrow::FieldVector fields;
      for (const WireType& part : all->parts) {
        if (!IsColumn(part.name, &part == all->parts.data())) continue;
        own.parts.push_back(part);
        fields.push_back(arrow::field(part.name, part.type));
      }
      own.type = arrow::struct_(fields);
      row_type_ = std::make_shared<const WireType>(std::move(own));
    }
  }

  const RawEvent* Next() {
    if (!records_->Next()) return nullptr;
    try {
      ReadChange(records_->Read());
      event_ = {.change = &change_};
    } catch (const Error& error) {
      if (error.code() != kMalformedRecord) throw;
      event_ = {.problem = &problem_.emplace(error)};
    }
    return &event_;
  }

  FilePlace place() { return records_->place(); }

 private:
  bool IsTime(std::string_view name) const {
    return name == kDmsTimeColumn || EqualsIgnoreCase(name, options_.timestamp_column);
  }

  bool IsColumn(std::string_view name, bool is_first) const {
    return !(is_first && EqualsIgnoreCase(name, kDmsOpColumn)) && !IsTime(name) &&
           !EqualsIgnoreCase(name, options_.sequence_column);
  }

  void ReadChange(const JsonNode& record) {
    change_ = {.kind = Change::Kind::kInsert,
               .row_type = row_type_,
               .schema = path_.schema,
               .table = path_.table,
               .point = {.position = path_.position, .time_us = path_.time_us},
               .has_null_for_unlogged = true};
    change_.point.position.serial = records_->number();
    bool has_op = path_.is_load;
    row_.assign(1, {JsonNode::Kind::kObject});
    for (const JsonNode& cell : record) {
      if (IsColumn(cell.key, &cell == &record + 1)) {
        row_.insert(row_.end(), &cell, &cell + cell.size);
      } else if (IsTime(cell.key)) {
        change_.point.time_us = ParseTimestamp(cell.text).value_or(path_.time_us);
      } else if (!EqualsIgnoreCase(cell.key, options_.sequence_column)) {
        has_op = ReadOperation(cell) || has_op;
      } else if (!path_.is_load) {
        change_.point.position = {PositionNumber(cell.key, cell.text)};
      }
    }
    if (!has_op) throw Error(kMalformedRecord, "the change does not start with its operation, I, U or D");
    row_.front().size = row_.size();
    (change_.kind == Change::Kind::kDelete ? change_.before : change_.after) = row_.data();
  }

  bool ReadOperation(const JsonNode& cell) {
    if (cell.kind == JsonNode::Kind::kNull) return false;
    const std::string_view op = Trim(cell.text);
    if (op != "I" && op != "U" && op != "D")
      throw Error(kMalformedRecord, fmt::format("the change has the unknown operation '{}'", Excerpt(op)));
    change_.kind = op == "I"   ? Change::Kind::kInsert
                   : op == "U" ? Change::Kind::kUpdate
                               : Change::Kind::kDelete;
    return true;
  }

  const DmsOptions& options_;
  const DmsPath path_;
  const std::unique_ptr<DmsRecords> records_;
  std::shared_ptr<const WireType> row_type_;
  std::vector<JsonNode> row_;
  Change change_;
  std::optional<Error> problem_;
  RawEvent event_;
};

}  // namespace

const FileFormat& FormatOfDmsFile(const InputFile& file) {
  return ToLower(FileName(file.name)).find(".parquet") != std::string::npos ? kParquetFormat : kCsvFormat;
}

// DMS keeps its own control tables, such as awsdms_status, beside the user's.
RawEvents ReadDmsFile(const FileTask& task, const FeedOptions& options) {
  DmsPath path = TableOfPath(task.file.name);
  const std::string table = path.schema.empty() ? path.table : path.schema + "." + path.table;
  if (path.table.starts_with("awsdms_")) return {.next = []() -> const RawEvent* { return nullptr; }};
  if (options.lists_tables || !IsChosenTable(options.tables, table))
    return {.next = []() -> const RawEvent* { return nullptr; }, .other_tables = {table}};
  ReadFileName(task.file, path);
  const auto changes = std::make_shared<DmsChanges>(task, options, std::move(path));
  return {[changes] { return changes->Next(); },
          [changes, storage = task.storage] { return changes->place().Describe(*storage); }};
}

}  // namespace lakefold
