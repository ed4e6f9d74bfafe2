#include "lakefold/sql/plan/lineage.h"

#include <arrow/type.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "lakefold/sql/plan/plan.h"

namespace lakefold::sql {
namespace {

using Origins = std::map<std::string_view, TableUse::Output>;

TableUse::Output OriginOf(std::string_view sql, const Origins& origins) {
  const std::vector<std::string_view> words = WordsOutsideStrings(sql);
  TableUse::Output origin{.is_computed = !std::ranges::equal(words, std::span(&sql, 1))};
  for (const std::string_view word : words) {
    const auto found = origins.find(word);
    if (found == origins.end()) continue;
    origin.inputs.insert(found->second.inputs.begin(), found->second.inputs.end());
    origin.is_computed |= found->second.is_computed;
  }
  return origin;
}

}  // namespace

std::vector<std::string_view> WordsOutsideStrings(std::string_view sql) {
  std::vector<std::string_view> words;
  bool is_quoted = false;
  for (size_t begin = 0, end = 0; end <= sql.size(); ++end) {
    if (end < sql.size() && (std::isalnum(static_cast<unsigned char>(sql[end])) != 0 || sql[end] == '_'))
      continue;
    if (end > begin && !is_quoted) words.push_back(sql.substr(begin, end - begin));
    is_quoted ^= end < sql.size() && sql[end] == '\'';
    begin = end + 1;
  }
  return words;
}

TableUse Lineage::UseOf(const Scan& scan, std::span<const std::string> outputs) const {
  TableUse use{scan.table.schema};
  Origins origins;
  for (int i = 0; i < use.table->num_fields() - scan.table.hidden_columns; ++i)
    origins[scan.column_names[i]].inputs = {use.table->field(i)->name()};
  for (const Step& step : steps_) {
    TableUse::Output origin = OriginOf(step.sql, origins);
    if (step.name.empty()) {
      use.filters.push_back({std::move(origin.inputs), step.span});
    } else {
      origins[step.name].inputs.merge(origin.inputs);
      origins[step.name].is_computed |= origin.is_computed;
    }
  }
  for (const std::string& output : outputs) use.outputs.push_back(OriginOf(output, origins));
  return use;
}

}  // namespace lakefold::sql
