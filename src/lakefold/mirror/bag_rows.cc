#include "lakefold/mirror/bag_rows.h"

#include <arrow/array/builder_primitive.h>

#include <unordered_map>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/connect/errors.h"
#include "lakefold/graph/followed_table.h"

namespace lakefold {
namespace {

class BagNumbering {
 public:
  BagNumbering(TargetRows target, int64_t first_id)
      : target_(std::move(target)),
        place_(target_.schema()->GetFieldIndex(std::string(kRowIdColumn))),
        next_id_(first_id) {}

  void FindDeletedRows(const Stream& changes) {
    while (const BatchPtr rows = changes.next()) {
      const arrow::StringArray& ops = OpsOf(*rows);
      std::vector<int32_t> deletes;
      for (int32_t row = 0; row < rows->num_rows(); ++row) {
        if (ops.GetView(row) == decoded::kDelete) deletes.push_back(row);
      }
      for (const WideDigest& cells : target_.DigestCells(*Take(rows, deletes))) ids_.try_emplace(cells);
    }
    if (ids_.empty()) return;
    for (const Stream stored = target_.Read(); const BatchPtr rows = stored.next();) {
      const std::vector<WideDigest> cells = target_.DigestCells(*rows);
      for (int32_t row = 0; row < rows->num_rows(); ++row) Offer(cells[row], IdsOf(*rows).Value(row));
    }
  }

  BatchPtr Number(const BatchPtr& rows) {
    const arrow::StringArray& ops = OpsOf(*rows);
    const arrow::Int64Array& given = IdsOf(*rows);
    const std::vector<WideDigest> cells =
        ids_.empty() ? std::vector<WideDigest>(rows->num_rows()) : target_.DigestCells(*rows);
    arrow::Int64Builder ids;
    for (int32_t row = 0; row < rows->num_rows(); ++row) {
      const std::string_view op = ops.GetView(row);
      if (op == decoded::kTruncate) {
        for (auto& [digest, of_cells] : ids_) of_cells.clear();
      }
      if (op == decoded::kUpsert) Offer(cells[row], next_id_);
      Check(ids.Append(op != decoded::kDelete ? next_id_++
                       : given.IsValid(row)   ? given.Value(row)
                                              : TakeId(cells[row])));
    }
    return Unwrap(rows->SetColumn(place_, rows->schema()->field(place_), Unwrap(ids.Finish())));
  }

 private:
  const arrow::Int64Array& IdsOf(const arrow::RecordBatch& rows) const {
    return static_cast<const arrow::Int64Array&>(*rows.column(place_));
  }

  void Offer(const WideDigest& cells, int64_t id) {
    if (const auto wanted = ids_.find(cells); wanted != ids_.end()) wanted->second.push_back(id);
  }

  int64_t TakeId(const WideDigest& cells) {
    std::vector<int64_t>& ids = ids_[cells];
    if (ids.empty())
      throw Error(kDataLoss, "the log deletes a row that the table, which has no key, does not have");
    const int64_t id = ids.back();
    ids.pop_back();
    return id;
  }

  const TargetRows target_;
  const int place_;
  int64_t next_id_;
  // By the cells of each row that is going to be deleted, the ids of the rows that have those cells.
  std::unordered_map<WideDigest, std::vector<int64_t>, WideDigest::Hash> ids_;
};

}  // namespace

Stream WithRowIds(const std::function<Stream()>& changes, const TargetRows& target, int64_t first_id,
                  bool may_lack_ids) {
  const auto numbering = std::make_shared<BagNumbering>(target, first_id);
  if (may_lack_ids) numbering->FindDeletedRows(changes());
  return Transform(changes(), target.schema(),
                   [numbering](const BatchPtr& rows) { return numbering->Number(rows); });
}

}  // namespace lakefold
