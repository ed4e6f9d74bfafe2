#include "lakefold/changes/logged_columns.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "lakefold/base/text.h"

namespace lakefold {
namespace {

constexpr size_t kMostRowDigests = 16;

void Remember(std::vector<uint64_t>& digests, uint64_t digest) {
  if (digests.size() == kMostRowDigests) digests.erase(digests.begin());
  digests.push_back(digest);
}

bool IsEmptyValue(const JsonNode& cell) {
  constexpr std::string_view kBase64Zero = "AA==";
  if (cell.kind == JsonNode::Kind::kString) return cell.text.empty() || cell.text == kBase64Zero;
  if (cell.kind == JsonNode::Kind::kNumber) return cell.text == "0" || cell.text == "0.0";
  return cell.size == 1 && cell.text != "true";
}

}  // namespace

bool MayBePadding(const Change& change, const JsonNode& cell) {
  if (!change.has_null_for_unlogged || change.is_key_only) return false;
  if (!change.is_postgres()) return cell.kind == JsonNode::Kind::kNull;
  if (IsEmptyValue(cell)) return true;
  return change.row_type && change.row_type->has_defaults &&
         std::ranges::any_of(change.row_type->parts, [&](const WireType& column) {
           return column.default_text == cell.text && column.name == cell.key;
         });
}

void LoggedColumnSurvey::NameCollector::Add(size_t turn, std::string_view name) {
  if (turn >= by_turn_.size()) by_turn_.resize(turn + 1);
  names.insert(ToLower(by_turn_[turn] = name));
}

void LoggedColumnSurvey::Note(const Change& change) {
  const bool is_delete = change.kind == Change::Kind::kDelete;
  has_deletes_ = has_deletes_ || is_delete;
  if (change.before != nullptr && (is_delete || change.is_postgres())) NoteOldRow(change);
  if (change.before != nullptr && change.after != nullptr) NoteChangedCells(change);
  const JsonNode* const row = is_delete ? change.before : change.after;
  if (change.is_postgres() && row != nullptr && HasEmptyKey(change, *row))
    Remember(is_delete ? deletes_with_empty_key_ : rows_with_empty_key_, DigestOfImage(row));
}

bool LoggedColumnSurvey::HasEmptyKey(const Change& change, const JsonNode& image) const {
  for (const JsonNode& cell : image) {
    if (MayBePadding(change, cell) && change.IsKey(cell.key, options_)) return true;
  }
  return false;
}

void LoggedColumnSurvey::NoteOldRow(const Change& change) {
  for (size_t turn = 0; const JsonNode& cell : *change.before) {
    if (!logged_.Has(turn, cell.key) && !MayBePadding(change, cell) && !options_.IsUnavailable(cell))
      logged_.Add(turn, cell.key);
    ++turn;
  }
}

void LoggedColumnSurvey::NoteChangedCells(const Change& change) {
  JsonNode::Iterator next = change.after->begin();
  for (size_t turn = 0; const JsonNode& old_cell : *change.before) {
    const JsonNode* cell = next != change.after->end() ? &*next : nullptr;
    if (cell != nullptr) ++next;
    if (changed_.Has(turn++, old_cell.key)) continue;
    if (cell == nullptr || cell->key != old_cell.key) cell = change.after->Find(old_cell.key);
    const bool differs = cell != nullptr
                             ? !IsSameValue(*cell, old_cell) && !options_.IsUnavailable(*cell)
                             : old_cell.kind != JsonNode::Kind::kNull && change.after->Has(old_cell.key);
    if (!differs || options_.IsUnavailable(old_cell)) continue;
    if (change.ChangesKey(options_)) return;
    if (!change.IsKey(old_cell.key, options_)) changed_.Add(turn - 1, old_cell.key);
  }
}

void LoggedColumnSurvey::AddTo(LoggedColumns& columns) const {
  columns.has_deletes = columns.has_deletes || has_deletes_;
  columns.logged.insert(logged_.names.begin(), logged_.names.end());
  columns.changed_in_place.insert(changed_.names.begin(), changed_.names.end());
  for (const uint64_t digest : rows_with_empty_key_) Remember(columns.rows_with_empty_key, digest);
  if (std::ranges::find_first_of(columns.rows_with_empty_key, deletes_with_empty_key_) ==
      columns.rows_with_empty_key.end())
    return;
  for (const std::string& key : options_.keys) columns.logged.insert(ToLower(key));
}

void to_json(nlohmann::json& json, const LoggedColumns& columns) {
  json = {{"has_deletes", columns.has_deletes},
          {"logged", columns.logged},
          {"changed_in_place", columns.changed_in_place},
          {"rows_with_empty_key", columns.rows_with_empty_key}};
}

void from_json(const nlohmann::json& json, LoggedColumns& columns) {
  columns = {json.at("has_deletes"), json.at("logged"), json.at("changed_in_place"),
             json.at("rows_with_empty_key")};
}

}  // namespace lakefold
