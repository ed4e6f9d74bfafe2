#include "lakefold/catalog/cut_record.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <set>

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/catalog/json_rows.h"
#include "lakefold/table/commit.h"

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CutEntry, id, version, is_behind)

namespace {

// Old records stay for other engines, and so that a query which has just listed one mostly still finds it.
constexpr int64_t kRecordsKept = 10;

std::string CutsFolder(const Workspace& workspace) {
  return JoinPath(workspace.catalog.warehouse(), ".cuts");
}

std::string RecordPath(const Workspace& workspace, int64_t number) {
  return fmt::format("{}/{:020}.json", CutsFolder(workspace), number);
}

std::set<int64_t> RecordNumbers(const Workspace& workspace) {
  std::set<int64_t> numbers;
  for (const FileInfo& file : workspace.storage().List(CutsFolder(workspace))) {
    const std::string_view name = FileName(file.path);
    const std::optional<int64_t> number = ParseInteger(name.substr(0, name.find('.')));
    if (number && name == FileName(RecordPath(workspace, *number))) numbers.insert(*number);
  }
  return numbers;
}

}  // namespace

CutEntry CutEntry::Of(const delta::Snapshot* snapshot, bool is_behind) {
  if (snapshot == nullptr) return {.is_behind = is_behind};
  return {snapshot->config().metadata().id, snapshot->version(), is_behind};
}

CutRecord::CutRecord(const Workspace& workspace) : workspace_(&workspace) { ReadNewest(); }

// A damaged record holds no table back, and the next run writes a new one.
void CutRecord::ReadNewest() {
  tables_.clear();
  for (int64_t tried = -1;; tried = number_) {
    const std::set<int64_t> numbers = RecordNumbers(*workspace_);
    number_ = numbers.empty() ? -1 : *numbers.rbegin();
    if (number_ == tried || number_ < 0) return;
    const std::optional<std::string> text =
        ReadIfPresent(workspace_->storage(), RecordPath(*workspace_, number_));
    if (!text) continue;
    try {
      const nlohmann::json record = nlohmann::json::parse(*text);
      record.at("tables").get_to(tables_);
      written_by_ = record.value("warehouse", "");
    } catch (const nlohmann::json::exception&) {
      tables_.clear();
    }
    return;
  }
}

// The walk back stops at a commit outside the cuts that changes the table, such as a statement's, which shows
// all before it too. One that only rearranges files, or is VACUUM's fence, shows nothing.
int64_t CutRecord::VisibleVersion(const TableName& name, const delta::Snapshot& newest) const {
  int64_t version = newest.version();
  const auto entry = tables_.find(name.ToString());
  if (entry == tables_.end() ||
      (!entry->second.id.empty() && entry->second.id != newest.config().metadata().id))
    return version;
  // A moved or copied warehouse keeps its killed cut. A table at a LOCATION stays with the original, though.
  const auto is_own = [&](const std::string& warehouse) {
    return warehouse == NameForCuts(*workspace_) ||
           (warehouse == written_by_ && !workspace_->catalog.HasLocation(name));
  };
  for (int64_t earlier = version; earlier > entry->second.version; --earlier) {
    const std::optional<delta::Actions> commit = newest.log().ReadCommit(earlier);
    if (!commit) return newest.version();
    const auto mark = commit->info.parameters.find(kCutOfParameter);
    if (mark != commit->info.parameters.end() && is_own(mark->second)) {
      version = earlier - 1;
    } else if (commit->info.operation != "OPTIMIZE" && !commit->info.operation.starts_with("VACUUM")) {
      break;
    }
  }
  return version;
}

// A slow writer may take a number whose record has been removed, so a write counts only once the newest
// record shows it.
void CutRecord::Write(const Changes& changes) {
  for (;; ReadNewest()) {
    std::map<std::string, CutEntry> tables = tables_;
    for (const auto& [name, entry] : changes) {
      const auto known = tables.find(name);
      if (!entry) {
        tables.erase(name);
      } else if (known == tables.end() || known->second.id != entry->id ||
                 known->second.version <= entry->version) {
        tables[name] = *entry;
      }
    }
    if (tables == tables_) return;
    Storage& storage = workspace_->storage();
    if (!storage.PutIfAbsent(RecordPath(*workspace_, number_ + 1),
                             JsonText({{"tables", tables}, {"warehouse", NameForCuts(*workspace_)}})))
      continue;
    for (const int64_t old : RecordNumbers(*workspace_)) {
      if (old + kRecordsKept <= number_ + 1) storage.Remove(RecordPath(*workspace_, old));
    }
  }
}

void CutRecord::CopyEntry(const TableName& from, const TableName& to) {
  if (Has(from)) Write({{to.ToString(), tables_.at(from.ToString())}});
}

BatchPtr ListCuts(const Workspace& workspace) {
  nlohmann::json rows = nlohmann::json::array();
  for (const int64_t number : RecordNumbers(workspace)) {
    const std::string path = RecordPath(workspace, number);
    const std::optional<FileInfo> file = workspace.storage().Stat(path);
    const auto record = nlohmann::json::parse(ReadIfPresent(workspace.storage(), path).value_or(""), nullptr,
                                              /*allow_exceptions=*/false);
    if (!file || !record.contains("tables")) continue;
    for (const auto& [name, entry] : record["tables"].get<std::map<std::string, CutEntry>>()) {
      if (entry.version != CutEntry::kNoVersion)
        rows.push_back({number, file->modified_us, name, entry.version, entry.is_behind});
    }
  }
  return RowsFromJson(
      "cut BIGINT, recorded_at TIMESTAMP, table_name STRING, version BIGINT, is_behind BOOLEAN", rows);
}

std::string NameForCuts(const Workspace& workspace) {
  return Digest(RealPath(workspace.catalog.warehouse()));
}

std::shared_ptr<void> LockCuts(const Workspace& workspace, const std::string& pipeline) {
  return workspace.storage().Lock(JoinPath(CutsFolder(workspace), "turn-" + Digest(pipeline)));
}

}  // namespace lakefold
