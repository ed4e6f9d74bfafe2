#include "lakefold/write/erased_keys.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "lakefold/base/digest.h"
#include "lakefold/base/io/ipc_text.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/write/slices/cdc_flow.h"

namespace lakefold {
namespace {

using ColumnNames = std::vector<std::string>;

// Values are digested as text, so that they are still known after their type has changed.
std::string DigestOfRow(const arrow::ArrayVector& columns, int64_t row) {
  std::string text;
  for (const ArrayPtr& column : columns)
    text += column->IsNull(row) ? std::string(1, '\1') : PlainText(*column, row) + '\0';
  return Digest(text);
}

// Returns no columns unless the batch has all of them.
arrow::ArrayVector ColumnsCalled(const arrow::RecordBatch& batch, const ColumnNames& names) {
  arrow::ArrayVector columns;
  for (const std::string& name : names) {
    const std::optional<int> index = FindField(batch.schema()->fields(), name);
    if (!index) return {};
    columns.push_back(batch.column(*index));
  }
  return columns;
}

struct Erasure {
  // Where nothing shows that a row is new, it counts as a replay.
  bool IsReplayedBy(const arrow::RecordBatch& batch, int64_t row, const ArrayPtr& sequence) const {
    const arrow::ArrayVector values = ColumnsCalled(batch, columns);
    if (values.empty() ? !last_sequence : rows.contains(DigestOfRow(values, row))) return true;
    if (!last_sequence || !sequence) return false;
    const TypePtr type = WiderType(last_sequence->type(), sequence->type());
    return !type ||
           fold::SortKeys(*Conform(sequence, type))[0] <= fold::SortKeys(*Conform(last_sequence, type))[0];
  }

  ColumnNames columns;
  std::set<std::string> rows;
  ArrayPtr last_sequence;
};

// Holds erasures by their key's columns, and then by the digest of its values.
using Erasures = std::map<ColumnNames, std::unordered_multimap<std::string, Erasure>>;

BatchPtr Screened(const BatchPtr& batch, const Erasures& erasures, const ArrayPtr& version,
                  ErasedRowCounts& counts) {
  const ArrayPtr sequences = batch->GetColumnByName(std::string(kSequenceColumn));
  const auto deletes =
      std::static_pointer_cast<arrow::BooleanArray>(batch->GetColumnByName(std::string(kIsDeleteColumn)));
  std::vector<int32_t> kept(batch->num_rows());
  std::iota(kept.begin(), kept.end(), 0);
  for (const auto& [names, by_key] : erasures) {
    const arrow::ArrayVector key = ColumnsCalled(*batch, names);
    if (key.empty()) continue;
    std::erase_if(kept, [&, &by_key = by_key](int32_t row) {
      const auto [begin, end] = by_key.equal_range(DigestOfRow(key, row));
      if (begin == end) return false;
      const ArrayPtr sequence = sequences ? sequences->Slice(row, 1) : version;
      const bool is_replay = std::any_of(
          begin, end, [&](const auto& entry) { return entry.second.IsReplayedBy(*batch, row, sequence); });
      if (is_replay) ++counts.left_out;
      if (!is_replay && !(deletes && (*deletes)[row].value_or(false))) ++counts.kept;
      return is_replay;
    });
  }
  return std::ssize(kept) == batch->num_rows() ? batch : Take(batch, kept);
}

}  // namespace

void RememberErasure(PreparedWrite& write, const arrow::RecordBatch& key, const arrow::RecordBatch& rows,
                     const ArrayPtr& last_sequence) {
  std::set<std::string> digests;
  for (int64_t row = 0; row < rows.num_rows(); ++row) digests.insert(DigestOfRow(rows.columns(), row));
  nlohmann::json erasure = {{"key_columns", key.schema()->field_names()},
                            {"key", DigestOfRow(key.columns(), 0)},
                            {"columns", rows.schema()->field_names()},
                            {"rows", digests}};
  if (last_sequence) erasure["last_sequence"] = ToIpcText(last_sequence);
  AddSeen(*write.context().storage, write.state_folder(), {JsonText(erasure)}, write.manifest.erasures);
}

bool IsErased(const std::vector<std::string>& erasures, const arrow::RecordBatch& key) {
  return std::ranges::any_of(erasures, [&](const std::string& text) {
    const nlohmann::json erasure = nlohmann::json::parse(text);
    return erasure.at("key_columns") == key.schema()->field_names() &&
           erasure.at("key") == DigestOfRow(key.columns(), 0);
  });
}

// The former names stay, as a full refresh brings those of the flow back.
void RenameInErasures(PreparedWrite& write, const std::vector<std::string>& erasures,
                      const ColumnChanges& changes) {
  std::vector<std::string> renamed;
  for (const std::string& text : erasures) {
    nlohmann::json erasure = nlohmann::json::parse(text);
    for (const char* list : {"key_columns", "columns"}) {
      for (nlohmann::json& column : erasure.at(list)) {
        if (const std::string name = NameAfter(changes, column); !name.empty()) column = name;
      }
    }
    if (std::ranges::count(erasures, JsonText(erasure)) == 0) renamed.push_back(JsonText(erasure));
  }
  AddSeen(*write.context().storage, write.state_folder(), std::move(renamed), write.manifest.erasures);
}

Stream WithoutErased(const Stream& rows, const std::vector<std::string>& erasures, const ArrayPtr& version,
                     ErasedRowCounts& counts) {
  if (erasures.empty()) return rows;
  const auto known = std::make_shared<Erasures>();
  for (const std::string& text : erasures) {
    const nlohmann::json erasure = nlohmann::json::parse(text);
    (*known)[erasure.at("key_columns").get<ColumnNames>()].emplace(
        erasure.at("key"),
        Erasure{erasure.at("columns"), erasure.at("rows"), ValuesIn(erasure, "last_sequence")});
  }
  return Transform(rows, rows.schema, [known, version, &counts](const BatchPtr& batch) {
    return Screened(batch, *known, version, counts);
  });
}

}  // namespace lakefold
