#include "lakefold/cli/prompt/completion.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "lakefold/base/text.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/sql/syntax/script.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::cli {
namespace {

constexpr size_t kMostTablesOpened = 200;
constexpr std::string_view kKeywords =
    "ALTER COPY CREATE DELETE DESCRIBE DETAIL DISTINCT DROP EXPLAIN FROM GROUP HAVING HISTORY INSERT JOIN "
    "LIMIT "
    "MERGE OPTIMIZE ORDER RESTORE SCHEMAS SELECT SHOW TABLE TABLES UPDATE VACUUM VERSION WHERE as_of "
    "event_log "
    "quarantine read_files table_changes";

bool MentionsName(const std::string& statement, const std::string& name) {
  for (size_t at = statement.find(name); at != std::string::npos; at = statement.find(name, at + 1)) {
    if ((at == 0 || !sql::IsNameByte(statement[at - 1])) && !sql::IsNameByte(statement[at + name.size()]))
      return true;
  }
  return false;
}

std::vector<std::string> ColumnsOfTable(const Workspace& workspace, const TableName& table) try {
  const auto snapshot = delta::Snapshot::Load(workspace.context, workspace.catalog.TablePath(table));
  return snapshot ? snapshot->schema()->field_names() : std::vector<std::string>();
} catch (const Error&) {
  return {};
}

}  // namespace

std::vector<std::string> Completions(const Workspace& workspace, const Namespace& names,
                                     std::string_view word, std::string_view statement) {
  std::set<std::string> choices;
  const std::string begun = ToLower(word);
  const auto offer = [&](std::string_view choice) {
    if (ToLower(choice.substr(choice.starts_with('`') ? 1 : 0)).starts_with(begun)) choices.emplace(choice);
  };
  std::vector<TableName> tables = workspace.catalog.List();
  for (const TableName& table : tables) {
    offer(names.Abbreviate(table));
    if (word.find('.') != std::string_view::npos) offer(table.ToString());
  }
  const std::string text = ToLower(statement);
  const std::string_view before = Trim(std::string_view(text).substr(0, text.rfind(begun)));
  const bool wants_table = !choices.empty() && (before.ends_with("from") || before.ends_with("join"));
  const auto is_named = [&](const TableName& table) { return MentionsName(text, table.table); };
  if (std::ranges::any_of(tables, is_named)) std::erase_if(tables, std::not_fn(is_named));
  tables.resize(wants_table ? 0 : std::min(tables.size(), kMostTablesOpened));
  const std::string qualifier(word.substr(0, word.rfind('.') + 1));
  for (const TableName& table : tables) {
    for (const std::string& column : ColumnsOfTable(workspace, table))
      offer(qualifier + (std::ranges::all_of(column, sql::IsNameByte) ? column : sql::Quote(column, '`')));
  }
  if (choices.empty()) std::ranges::for_each(sql::Split(kKeywords, " "), offer);
  return {choices.begin(), choices.end()};
}

}  // namespace lakefold::cli
