#include "lakefold/connect/mysql/binlog/gtids.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "lakefold/base/text.h"
#include "lakefold/connect/mysql/binlog/event_bytes.h"
#include "lakefold/formats/values.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

constexpr size_t kUuidCharacters = 36;

uint64_t GtidNumber(std::string_view text) {
  const std::optional<uint64_t> number = ParseNumber<uint64_t>(text);
  if (!number) Malformed("a GTID that cannot be read");
  return *number;
}

}  // namespace

void AppendNumber(std::string& bytes, uint64_t number, size_t size) {
  for (; size > 0; --size, number >>= 8) bytes += static_cast<char>(number);
}

void GtidSet::Include(std::string_view text) {
  for (const std::string_view entry : sql::Split(text, ",")) {
    const std::vector<std::string_view> parts = sql::Split(Trim(entry), ":");
    if (const auto numbers = sql::Split(parts.front(), "-"); numbers.size() == 3)
      AddOfMariaDb(GtidNumber(numbers[0]), GtidNumber(numbers[1]), GtidNumber(numbers[2]));
    std::string source = ToLower(parts.front());
    for (const std::string_view part : std::span(parts).subspan(1)) {
      if (part.empty() || !sql::IsDigit(part.front())) {
        source = fmt::format("{}:{}", source.substr(0, kUuidCharacters), part);
      } else {
        const std::vector<std::string_view> bounds = sql::Split(part, "-");
        AddOfMySql(source, GtidNumber(bounds.front()), GtidNumber(bounds.back()));
      }
    }
  }
}

void GtidSet::AddOfMySql(const std::string& source, uint64_t first, uint64_t last) {
  std::map<uint64_t, uint64_t>& ranges = ranges_[source];
  auto range = ranges.upper_bound(first);
  const bool extends_earlier = range != ranges.begin() && std::prev(range)->second + 1 >= first;
  range = extends_earlier ? std::prev(range) : ranges.emplace(first, last).first;
  range->second = std::max(range->second, last);
  for (auto next = std::next(range); next != ranges.end() && next->first <= range->second + 1;
       next = ranges.erase(next))
    range->second = std::max(range->second, next->second);
}

void GtidSet::AddOfMariaDb(uint64_t domain, uint64_t server, uint64_t number) {
  domains_[domain] = {server, number};
}

bool GtidSet::Contains(const GtidSet& other) const {
  GtidSet both = *this;
  for (const auto& [source, ranges] : other.ranges_) {
    for (const auto& [first, last] : ranges) both.AddOfMySql(source, first, last);
  }
  return both.ranges_ == ranges_ && std::ranges::all_of(other.domains_, [&](const auto& domain) {
           return domains_.contains(domain.first) && domains_.at(domain.first).second >= domain.second.second;
         });
}

std::string GtidSet::ToString() const {
  std::vector<std::string> entries;
  for (const auto& [domain, last] : domains_)
    entries.push_back(fmt::format("{}-{}-{}", domain, last.first, last.second));
  for (const auto& [source, ranges] : ranges_) {
    std::string& entry = entries.emplace_back(source);
    for (const auto& [first, last] : ranges) entry += fmt::format(":{}-{}", first, last);
  }
  return sql::Join(entries, ",");
}

// With tags, the count of sources stands between two bytes that name that format, and each source has a tag.
std::string GtidSet::Encoded() const {
  const bool has_tags =
      std::ranges::any_of(ranges_, [](const auto& source) { return source.first.size() > kUuidCharacters; });
  std::string bytes;
  AppendNumber(bytes, has_tags ? uint64_t{1} << 56 | ranges_.size() << 8 | 1 : ranges_.size(), 8);
  for (const auto& [source, ranges] : ranges_) {
    bytes += sql::FromHex(sql::ReplaceAll(source.substr(0, kUuidCharacters), "-", "")).value_or("");
    const std::string tag = source.substr(std::min(source.size(), kUuidCharacters + 1));
    if (has_tags) bytes += static_cast<char>(tag.size() << 1) + tag;
    AppendNumber(bytes, ranges.size(), 8);
    for (const auto& [first, last] : ranges) {
      AppendNumber(bytes, first, 8);
      AppendNumber(bytes, last + 1, 8);
    }
  }
  return bytes;
}

}  // namespace lakefold::mysql
