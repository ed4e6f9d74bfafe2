#include "lakefold/source/files/exports.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lakefold/base/single_value.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/types.h"
#include "lakefold/source/errors.h"
#include "lakefold/sql/values/regex.h"

namespace lakefold::source {
namespace {

constexpr int64_t kExportDayUs = 86'400'000'000;

enum class LabelKind { kNumber, kDate, kTimestamp };

struct ExportLabel {
  LabelKind kind;
  int64_t value;        // The number, or microseconds.
  std::string folders;  // The parts of the path that give it.
};

Error UnclearExport(const InputFile& file, std::string_view reason) {
  return Error(kUnclearVersion, fmt::format("cannot tell the snapshot version of {}: {}", file.name, reason))
      .Help(
          "name exports as in customers_2026-01-31.csv, 2026-01-31T0800/part-0.parquet or export_7.csv, or "
          "leave other files out with a glob");
}

class LabelReader {
 public:
  ExportLabel Read(const InputFile& file, const std::string& base) const {
    const std::string path = file.name == base ? std::string(FileName(base))
                                               : file.name.substr(base.empty() ? 0 : base.size() + 1);
    std::optional<ExportLabel> label;
    year_first_.ForEach(path, [&](const sql::Regex::Match& match) {
      label = DateOf(match, file);
      const size_t begin = path.rfind('/', match.begin()) + 1;
      label->folders = path.substr(begin, path.find('/', match.end()) - begin);
      return false;
    });
    if (label) return *label;
    if (year_last_.Matches(path))
      throw UnclearExport(file, "a date must start with its year, or day and month could be confused");
    if (!lone_number_.Matches(path)) throw UnclearExport(file, "it has no date, nor just one number");
    return {LabelKind::kNumber, ParseInteger(lone_number_.Replace(path, "$1")).value(),
            path.substr(0, path.find('/'))};
  }

 private:
  static ExportLabel DateOf(const sql::Regex::Match& match, const InputFile& file) {
    const auto part = [&](size_t group, size_t other) {
      return ParseInteger(match.Group(match.Group(group).empty() ? other : group)).value_or(0);
    };
    const auto time_us = ParseTimestamp(fmt::format("{}-{}-{} {}:{}:{}", part(1, 1), part(2, 4), part(3, 5),
                                                    part(6, 9), part(7, 7), part(8, 8)));
    if (!time_us) throw UnclearExport(file, "what looks like its date is not one");
    return {match.Group(6).empty() && match.Group(9).empty() ? LabelKind::kDate : LabelKind::kTimestamp,
            *time_us};
  }

  // The year; month and day, without separators or with; then hour, minute and second, or an hour alone.
  const sql::Regex year_first_{
      R"((?i)(?<!\d)((?:19|20)\d\d)(?:(\d\d)(\d\d)|[-_./](?:month=)?(\d\d?)[-_./](?:day=)?(\d\d?)))"
      R"((?:[T _-]?(\d\d)[-:._]?(\d\d)(?:[-:._]?(\d\d))?|(?:T|/hour=)(\d\d?))?(?!\d))"};
  const sql::Regex year_last_{R"((?<!\d)(?:\d{4}|\d\d?[-_./]\d\d?[-_./])(?:19|20)\d\d(?!\d))"};
  // In the first folder, or else in the name before its extensions.
  const sql::Regex lone_number_{R"((?s)^[^\d/]*(\d{1,18})[^\d/]*(?:/.*|(?:\.[a-zA-Z]\w*)*)$)"};
};

ArrayPtr VersionValue(LabelKind kind, int64_t value) {
  if (kind == LabelKind::kDate) return SingleValue(arrow::date32(), value / kExportDayUs);
  return SingleValue(kind == LabelKind::kNumber ? arrow::int64() : TimestampType(), value);
}

}  // namespace

std::vector<Export> GroupExports(const Listing& listing) {
  std::map<int64_t, std::vector<InputFile>> by_value;
  std::optional<LabelKind> kind;
  const LabelReader labels;
  for (const InputFile& file : listing.files) {
    const ExportLabel label = labels.Read(file, listing.base);
    if (kind && (*kind == LabelKind::kNumber) != (label.kind == LabelKind::kNumber))
      throw UnclearExport(file, "some exports have dates, and others numbers");
    kind = std::max(kind.value_or(label.kind), label.kind);
    // As columns, folders such as `day=31` would change every row in every export.
    std::erase_if(by_value[label.value].emplace_back(file).partition, [&](const auto& column) {
      return ("/" + label.folders).find("/" + column.first + "=") != std::string::npos;
    });
  }
  std::vector<Export> exports;
  for (auto& [value, files] : by_value) {
    constexpr int64_t kMinuteUs = 60'000'000;
    if (kind == LabelKind::kTimestamp && value % kExportDayUs <= 2 * kMinuteUs &&
        (by_value.contains(value - kMinuteUs) || by_value.contains(value - kMinuteUs / 60)))
      throw UnclearExport(files.front(),
                          "the digits after its date could be a time, or the number of a part");
    exports.push_back({VersionValue(*kind, value), std::move(files)});
  }
  return exports;
}

}  // namespace lakefold::source
