#include "lakefold/mirror/copy_difference.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <unordered_map>
#include <unordered_set>

#include "lakefold/base/decoded_changes.h"

namespace lakefold {
namespace {

constexpr int64_t kBytesPerStoredRow = 96;

class CopyDifference {
 public:
  CopyDifference(std::function<Stream()> copy, TargetRows target, std::vector<int> keys, int64_t memory_bytes)
      : open_copy_(std::move(copy)),
        target_(std::move(target)),
        keys_(std::move(keys)),
        passes_(1 + target_.most_rows() * kBytesPerStoredRow / memory_bytes) {}

  BatchPtr Next() {
    for (; pass_ < passes_; ++pass_) {
      if (!copy_) BeginPass();
      if (const BatchPtr rows = copy_->next()) return NewRows(rows);
      if (!stored_) stored_ = unmatched_.empty() ? StreamOf(copy_->schema, {}) : target_.Read();
      if (const BatchPtr rows = stored_->next()) return GoneRows(rows);
      copy_.reset();
      stored_.reset();
    }
    return nullptr;
  }

 private:
  // Calls `visit` with the number and both digests of each row that belongs to this pass.
  template <typename Visit>
  void ForEachRow(const arrow::RecordBatch& rows, const Visit& visit) const {
    const std::vector<WideDigest> cells = target_.DigestCells(rows);
    const std::vector<WideDigest> keys = keys_.empty() ? cells : TargetRows::DigestColumns(rows, keys_);
    for (int32_t row = 0; row < rows.num_rows(); ++row) {
      if (keys[row].high % passes_ == pass_) visit(row, keys[row], cells[row]);
    }
  }

  void BeginPass() {
    unmatched_.clear();
    absent_keys_.clear();
    for (const Stream stored = target_.Read(); const BatchPtr rows = stored.next();) {
      ForEachRow(*rows, [&](int32_t /*row*/, WideDigest key, WideDigest cells) {
        ++unmatched_[cells];
        if (!keys_.empty()) absent_keys_.insert(key);
      });
    }
    copy_ = open_copy_();
  }

  bool Match(const WideDigest& cells) {
    const auto found = unmatched_.find(cells);
    if (found == unmatched_.end()) return false;
    if (--found->second == 0) unmatched_.erase(found);
    return true;
  }

  BatchPtr NewRows(const BatchPtr& rows) {
    if (!truncate_ && rows->num_rows() > 0) truncate_ = Take(rows, std::vector{0});
    const arrow::StringArray& ops = OpsOf(*rows);
    std::vector<int32_t> changed;
    ForEachRow(*rows, [&](int32_t row, WideDigest key, WideDigest cells) {
      if (ops.GetView(row) == decoded::kTruncate) return;
      absent_keys_.erase(key);
      if (!Match(cells)) changed.push_back(row);
    });
    return Take(rows, changed);
  }

  // A delete has the stored row's cells, and the position of the copy.
  BatchPtr GoneRows(const BatchPtr& rows) {
    std::vector<int32_t> gone;
    ForEachRow(*rows, [&](int32_t row, WideDigest key, WideDigest cells) {
      if (Match(cells) && (keys_.empty() || absent_keys_.contains(key))) gone.push_back(row);
    });
    arrow::ArrayVector columns = Take(rows, gone)->columns();
    for (const std::string_view name : {decoded::kPosition, decoded::kTable}) {
      const int place = rows->schema()->GetFieldIndex(std::string(name));
      columns[place] = Take(truncate_->column(place), std::vector<int32_t>(gone.size()));
    }
    columns[rows->schema()->GetFieldIndex(std::string(decoded::kOp))] = Unwrap(
        arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(decoded::kDelete)), std::ssize(gone)));
    return arrow::RecordBatch::Make(rows->schema(), std::ssize(gone), columns);
  }

  const std::function<Stream()> open_copy_;
  const TargetRows target_;
  const std::vector<int> keys_;
  const uint64_t passes_;

  uint64_t pass_ = 0;
  std::optional<Stream> copy_;
  std::optional<Stream> stored_;
  BatchPtr truncate_;
  std::unordered_map<WideDigest, int64_t, WideDigest::Hash>
      unmatched_;  // How many stored rows have these cells.
  std::unordered_set<WideDigest, WideDigest::Hash>
      absent_keys_;  // The stored keys that the copy has not shown.
};

}  // namespace

Stream DifferenceOfCopy(std::function<Stream()> copy, TargetRows target, std::vector<int> keys,
                        int64_t memory_bytes) {
  SchemaPtr schema = target.schema();
  const auto difference =
      std::make_shared<CopyDifference>(std::move(copy), std::move(target), std::move(keys), memory_bytes);
  return {std::move(schema), [difference] { return difference->Next(); }};
}

}  // namespace lakefold
