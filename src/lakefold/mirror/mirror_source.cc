#include "lakefold/mirror/mirror_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/changes/event_decoder.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/query/open_input.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

constexpr std::array<std::string_view, 2> kOptionsOfColumns = {decoded::kExcludedOption, "asText"};

std::shared_ptr<SourceDatabase> DatabaseOf(const Workspace& workspace, const Input& call) {
  if (call.function == nullptr || call.function->database == nullptr) return nullptr;
  return call.function->database(workspace.context, {call.reference.arguments, call.options});
}

}  // namespace

MirrorSource::MirrorSource(const Workspace& workspace, Input call)
    : workspace_(workspace),
      call_(std::move(call)),
      database_(DatabaseOf(workspace, call_)),
      choice_(Pattern(), call_.options) {}

bool MirrorSource::excludes_columns() const {
  return !OptionReader(call_.options).List(decoded::kExcludedOption).empty();
}

std::string MirrorSource::Pattern() const {
  return database_ ? call_.reference.arguments.front()
                   : OptionReader(call_.options).Text("table").value_or("");
}

std::vector<SourceTable> MirrorSource::List(FeedListing& feed) const {
  const TableChoice named(Pattern(), {});
  if (database_) return database_->ListTables(named);
  ReadOn(feed);
  std::vector<SourceTable> tables;
  for (const auto& [name, keys] : feed.tables) {
    if (std::vector<std::string> qualified = SplitDottedName(name); named.Takes(qualified))
      tables.push_back({std::move(qualified), name, name, keys});
  }
  return tables;
}

// Bad events are left to the flows of their tables. No event is taken, so any schema will do.
void MirrorSource::ReadOn(FeedListing& feed) const {
  Input listing = call_;
  for (const auto& [name, value] : OptionMap{{EventDecoder::kListingOption, "true"},
                                             {"schema", "none INT"},
                                             {"mode", "PERMISSIVE"},
                                             {"table", ""},
                                             {TableChoice::kExcludedTablesOption, ""}})
    SetOption(listing.options, name, value);
  InputOpener opener(workspace_);
  const std::unique_ptr<Source> source =
      opener.Open(listing, StreamStart{feed.position, [seen = feed.seen] { return seen; }}).source;
  while (std::optional<SourceBatch> batch = source->Next()) {
    feed.position = std::move(batch->end);
    std::ranges::move(batch->seen, std::back_inserter(feed.seen));
  }
  AddTables(feed.tables, source->other_tables());
}

void MirrorSource::CheckPatterns(const std::vector<SourceTable>& tables,
                                 std::set<std::string>& matched) const {
  if (!database_) return;
  const auto check = [&](std::string_view option, std::string_view expected, const auto& matches) {
    for (const std::string& entry : OptionReader(call_.options).List(option)) {
      const std::string known_as = fmt::format("{} {}", option, entry);
      const bool may_match_later = SplitDottedName(entry).back().find('*') != std::string::npos;
      if (may_match_later || matched.contains(known_as)) continue;
      if (std::ranges::none_of(tables, [&](const SourceTable& table) { return matches(entry, table); }))
        throw InvalidOption(option, expected, entry);
      matched.insert(known_as);
    }
  };
  check(TableChoice::kExcludedTablesOption, "tables of the database",
        [](const std::string& entry, const SourceTable& table) {
          return TableChoice(entry, {}).Takes(table.qualified);
        });
  for (const std::string_view option : kOptionsOfColumns) {
    check(option, "columns of the database's tables", [](const std::string& entry, const SourceTable& table) {
      return ContainsIgnoreCase(table.columns, TableChoice::ColumnsOf({entry}, table.qualified));
    });
  }
}

FollowedTable MirrorSource::Follow(SourceTable table, bool is_bag) const {
  OptionMap options = call_.options;
  if (is_bag && !table.logs_whole_rows && table.why_not_logged.empty())
    table.why_not_logged = "it is kept as a bag, and the log lacks its old rows";
  if (is_bag) SetOption(options, kBagOption, "true");
  if (!table.why_not_logged.empty()) SetOption(options, kComparedOption, "true");
  return {std::move(table), is_bag, std::move(options)};
}

FollowedTable MirrorSource::FollowInMirror(const Roster::Entry& entry) const {
  FollowedTable followed = Follow(entry.source, entry.is_bag);
  followed.database = database_;
  OptionMap& options = followed.options;
  SetOption(options, TableChoice::kExcludedTablesOption, "");
  for (const std::string_view option : kOptionsOfColumns) {
    const std::vector<std::string> listed = OptionReader(options).List(option);
    std::vector<std::string> columns{TableChoice::ColumnsOf(listed, entry.source.qualified)};
    for (const std::vector<std::string>& name : entry.former_names)
      columns.push_back(TableChoice::ColumnsOf(listed, name));
    std::erase(columns, "");
    SetOption(options, option, sql::Join(columns, ","));
  }
  if (!database_) SetOption(options, "table", followed.source.reference);
  for (const auto& [name, value] : database_ ? database_->OptionsOfMirror() : OptionMap()) {
    if (!OptionReader(options).Text(name)) options[name] = value;
  }
  return followed;
}

}  // namespace lakefold
