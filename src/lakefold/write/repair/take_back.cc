#include "lakefold/write/repair/take_back.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <deque>
#include <map>

#include "lakefold/base/types.h"
#include "lakefold/delta/history.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/table/change_files.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/plain_files.h"

namespace lakefold {
namespace {

SchemaPtr SchemaOfNamed(const arrow::Schema& schema, const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  for (const std::string& name : names) {
    if (const std::optional<int> index = FindField(schema.fields(), name))
      fields.push_back(schema.field(*index));
  }
  return arrow::schema(fields);
}

fold::SortKeys KeysIn(const BatchPtr& batch, const SchemaPtr& columns) {
  return fold::SortKeys(Conform(batch, columns)->columns());
}

}  // namespace

PreparedWrite PrepareRemovalOfLast(const TableState& table, const Stream& rows,
                                   const std::vector<std::string>& columns) {
  const BatchPtr cut = Collect(rows);
  PreparedWrite write(table, delta::kTakeBackOperation);
  if (cut->num_rows() == 0) return write;
  const SchemaPtr compared = SchemaOfNamed(*table.schema(), columns);
  if (compared->num_fields() == 0)
    throw Error(kRowToTakeBackMissing, "no column tells its row from the others");
  struct Wanted {
    size_t count = 0;
    std::deque<int64_t> last_ids;
  };
  std::map<std::string, Wanted, std::less<>> wanted;
  const fold::SortKeys cut_keys = KeysIn(cut, compared);
  for (int32_t row = 0; row < cut_keys.size(); ++row) ++wanted[std::string(cut_keys[row])].count;
  const Stream stored = ScanWithIds(write, compared->field_names());
  while (const BatchPtr batch = stored.next()) {
    const fold::SortKeys keys = KeysIn(batch, compared);
    for (int32_t row = 0; row < keys.size(); ++row) {
      const auto found = wanted.find(keys[row]);
      if (found == wanted.end()) continue;
      found->second.last_ids.push_back(
          static_cast<const arrow::Int64Array&>(*batch->columns().back()).Value(row));
      if (found->second.last_ids.size() > found->second.count) found->second.last_ids.pop_front();
    }
  }
  RowsByFile removed;
  for (const auto& [key, alike] : wanted) {
    if (alike.last_ids.size() < alike.count)
      throw Error(kRowToTakeBackMissing, "the flow now makes a row of it that the table lacks");
    for (const int64_t id : alike.last_ids) AddRowId(removed, id);
  }
  if (write.has_change_feed())
    WriteChangeFiles(write, ScanRows(write, removed, table.schema()->field_names()), kDeleteChange);
  RemoveRows(write, removed);
  write.counts.deleted_rows = cut->num_rows();
  return write;
}

// A delete or a truncate may have removed cells that the whole record does not send again.
bool AreOverwritten(const CdcFlow& flow, const Stream& cut, const Stream& whole) {
  const SchemaPtr key = SchemaOfNamed(*cut.schema, flow.keys);
  const SchemaPtr sequence = SchemaOfNamed(*cut.schema, {std::string(kSequenceColumn)});
  const BatchPtr events = Collect(cut);
  const auto has_any = [&](std::string_view flag) {
    const ArrayPtr column = events->GetColumnByName(std::string(flag));
    return column && static_cast<const arrow::BooleanArray&>(*column).true_count() > 0;
  };
  const bool is_partial = !flow.ignore_nulls.empty() || FindField(cut.schema->fields(), kSentColumn);
  if (has_any(kIsTruncateColumn) || (is_partial && has_any(kIsDeleteColumn))) return false;
  std::map<std::string, std::string, std::less<>> standing;
  const fold::SortKeys cut_keys = KeysIn(events, key);
  const fold::SortKeys cut_sequences = KeysIn(events, sequence);
  for (int32_t row = 0; row < cut_keys.size(); ++row) {
    std::string& latest = standing[std::string(cut_keys[row])];
    latest = std::max(latest, std::string(cut_sequences[row]));
  }
  for (BatchPtr batch; !standing.empty() && (batch = whole.next());) {
    const fold::SortKeys keys = KeysIn(batch, key);
    const fold::SortKeys sequences = KeysIn(batch, sequence);
    for (int32_t row = 0; row < keys.size(); ++row) {
      const auto found = standing.find(keys[row]);
      if (found != standing.end() && found->second <= sequences[row]) standing.erase(found);
    }
  }
  return standing.empty();
}

}  // namespace lakefold
