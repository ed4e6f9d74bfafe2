#include "lakefold/mirror/followed_source.h"

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/describe_row.h"
#include "lakefold/base/types.h"
#include "lakefold/fold/spec.h"
#include "lakefold/mirror/bag_rows.h"
#include "lakefold/mirror/copy_difference.h"
#include "lakefold/table/former_columns.h"

namespace lakefold {
namespace {

constexpr size_t kMostExamples = 10;
constexpr int kBitsOfRowInBatch = 36;

SchemaPtr FittedSchema(const arrow::Schema& given, const TableState& table, bool is_bag) {
  const auto first_added = given.fields().end() - decoded::kColumns.size();
  arrow::FieldVector fields(given.fields().begin(), first_added);
  if (is_bag) fields.push_back(arrow::field(std::string(kRowIdColumn), arrow::int64()));
  if (table.schema()) {
    const ColumnChanges altered = ChangesOfFormerNames(table, fields);
    arrow::FieldVector left = table.schema()->fields();
    std::erase_if(left, [](const FieldPtr& column) {
      return column->name() == fold::kStartAt || column->name() == fold::kEndAt;
    });
    for (FieldPtr& field : fields) {
      const std::optional<int> stored = FindField(left, NameAfter(altered, field->name()));
      if (!stored) continue;
      if (const TypePtr wider = WiderType(left[*stored]->type(), field->type()))
        field = field->WithType(wider);
      left.erase(left.begin() + *stored);
    }
    for (const FieldPtr& dropped : left) fields.push_back(arrow::field(dropped->name(), dropped->type()));
  }
  fields.insert(fields.end(), first_added, given.fields().end());
  return arrow::schema(fields);
}

class FollowedSource final : public Source {
 public:
  FollowedSource(std::unique_ptr<Source> stream, const FollowedTable& followed, const TableState& table,
                 FollowingHooks hooks)
      : stream_(std::move(stream)),
        table_(table),
        hooks_(std::move(hooks)),
        is_bag_(followed.is_bag),
        schema_(FittedSchema(*stream_->schema(), table, is_bag_)),
        cells_(stream_->schema()->field_names()) {
    std::erase_if(cells_, std::not_fn(decoded::IsCell));
    for (const std::string& key : is_bag_ ? std::vector<std::string>() : followed.source.keys) {
      if (const std::optional<int> place = FindField(schema_->fields(), key)) keys_.push_back(*place);
    }
  }

  SchemaPtr schema() const override { return schema_; }
  SchemaPtr hidden_schema() const override { return stream_->hidden_schema(); }
  std::vector<std::string> warnings() const override { return stream_->warnings(); }
  FeedFacts feed_facts() const override { return stream_->feed_facts(); }

  std::optional<SourceBatch> Next() override {
    std::optional<SourceBatch> batch = stream_->Next();
    for (; batch && batch->is_idle && hooks_.passed; batch = stream_->Next())
      hooks_.passed(last_end_, batch->end);
    if (!batch) return batch;
    last_end_ = batch->end;

    const TargetRows target(table_, schema_, cells_);
    std::function<Stream()> rows = [open = batch->open, names = stream_->schema()->field_names(),
                                    schema = schema_] { return Conformed(open(names), schema); };
    if (batch->truncates)
      rows = std::bind_front(DifferenceOfCopy, rows, target, keys_, table_.context().memory_limit_bytes / 4);
    if (batch->truncates && hooks_.compared) {
      hooks_.compared(Summarize(rows()));
      return std::nullopt;
    }
    if (is_bag_) rows = std::bind_front(WithRowIds, rows, target, FirstRowId(), !batch->is_copy);
    batch->open = BatchOfRows(rows, {}).open;
    return batch;
  }

 private:
  // The sum grows with each batch, also within a draft and after a RESTORE.
  int64_t FirstRowId() const {
    int64_t number = table_.snapshot() ? table_.snapshot()->version() + 1 : 0;
    for (const auto& [key, progress] : table_.manifest().flows) number += progress.batches;
    return number << kBitsOfRowInBatch;
  }

  TableDifference Summarize(const Stream& changes) const {
    std::vector<int> shown = keys_;
    for (int cell = 0; is_bag_ && cell < std::ssize(cells_); ++cell) shown.push_back(cell);
    TableDifference difference;
    while (const BatchPtr rows = changes.next()) {
      for (int32_t row = 0; row < rows->num_rows(); ++row) {
        const bool is_extra = OpsOf(*rows).GetView(row) == decoded::kDelete;
        ++(is_extra ? difference.extra_rows : difference.wrong_rows);
        if (difference.examples.size() < kMostExamples)
          difference.examples.push_back(DescribeRow(*Unwrap(rows->SelectColumns(shown)), row) +
                                        (is_extra ? " is not in the source" : " is missing or differs"));
      }
    }
    return difference;
  }

  const std::unique_ptr<Source> stream_;
  const TableState& table_;
  const FollowingHooks hooks_;
  const bool is_bag_;
  const SchemaPtr schema_;
  std::vector<std::string> cells_;
  std::vector<int> keys_;
  std::optional<Position> last_end_;
};

}  // namespace

std::unique_ptr<Source> FitToTarget(std::unique_ptr<Source> stream, const FollowedTable& followed,
                                    const TableState& table, FollowingHooks hooks) {
  return std::make_unique<FollowedSource>(std::move(stream), followed, table, std::move(hooks));
}

}  // namespace lakefold
