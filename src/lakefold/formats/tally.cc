#include "lakefold/formats/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"

namespace lakefold {
namespace {

std::string Summary(Finding finding, int64_t count) {
  switch (finding) {
    case Finding::kRescuedValue:
      return fmt::format("rescued {} that did not fit the schema", CountOf(count, "value"));
    case Finding::kNulledValue:
      return fmt::format("read {} that did not fit the schema as NULL", CountOf(count, "value"));
    case Finding::kIgnoredValue:
      return fmt::format("left out {} for which the schema has no column", CountOf(count, "value"));
    case Finding::kKeptRecord:
      return fmt::format("read {} as NULLs", CountOf(count, "malformed record"));
    case Finding::kDroppedRecord:
      return fmt::format("dropped {}", CountOf(count, "malformed record"));
    case Finding::kRaggedRow:
      return fmt::format("kept {} with too few or too many cells", CountOf(count, "row"));
    case Finding::kSkippedTitle:
      return fmt::format("skipped {} above the header", CountOf(count, "line"));
    case Finding::kMissingColumn:
      return "read NULL for a column that a file lacks";
    case Finding::kMissingRowTag:
      return fmt::format("found no rowTag in {}", CountOf(count, "file"));
    case Finding::kIgnoredHeader:
      return fmt::format("matched the columns of {} by position", CountOf(count, "file"));
    case Finding::kCutTimestamp:
      return "cut timestamps down to microseconds";
    case Finding::kInferredText:
      return "took what looks like numbers or times for text; schemaHints, dateFormat, timestampFormat and "
             "nullValue can change that";
  }
  return "";
}

}  // namespace

void Tally::Count(Finding finding, const std::function<Example()>& example, int64_t count) {
  const std::lock_guard lock(mutex_);
  auto& [total, first] = findings_[finding];
  if (total == 0) first = example();
  total += count;
}

std::vector<std::string> Tally::Warnings(Storage& storage) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> warnings;
  for (const auto& [finding, found] : findings_) {
    const auto& [count, example] = found;
    warnings.push_back(
        fmt::format("{} ({}: {})", Summary(finding, count), example.place.Describe(storage), example.detail));
  }
  return warnings;
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kExcerptBytes = 80;
  text = Trim(text);
  size_t length = std::min(text.size(), kExcerptBytes);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string excerpt(text.substr(0, length));
  const unsigned char highest = IsUtf8(excerpt) ? 0xFF : 0x7E;
  std::ranges::replace_if(excerpt, [&](unsigned char byte) { return byte < ' ' || byte > highest; }, ' ');
  return length < text.size() ? excerpt + "..." : excerpt;
}

}  // namespace lakefold
