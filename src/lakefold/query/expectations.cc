#include "lakefold/query/expectations.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/bitmap.h"
#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/describe_row.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/query/changes/change_states.h"
#include "lakefold/query/changes/sent_lists.h"
#include "lakefold/sql/incremental/trees.h"
#include "lakefold/sql/plan/change_state.h"
#include "lakefold/sql/syntax/walk.h"

namespace lakefold {

// One part of an expectation, between its ANDs, does not apply to a change that lacks a cell that it reads.
struct Exemption {
  FieldPtr flag;  // This column is added to the rows, and is true for such a change.
  std::vector<std::string> columns;
};

namespace {

bool IsTrueAt(const arrow::Array& flags, int64_t row) {
  return flags.IsValid(row) && static_cast<const arrow::BooleanArray&>(flags).Value(row);
}

// Says what each row of a batch is, by the columns of a flow's events, by riders, or by the `_op` of stored
// changes.
class RowKinds {
 public:
  explicit RowKinds(const BatchPtr& batch)
      : deletes_(batch->GetColumnByName(std::string(kIsDeleteColumn))),
        truncates_(batch->GetColumnByName(std::string(kIsTruncateColumn))) {
    if (deletes_ || truncates_) return;
    if (HasRiders(*batch->schema())) ridden_ = batch;
    if (!ridden_ && HoldsChanges(*batch->schema())) ridden_ = WithRiders(batch, {});
    if (ridden_) states_ = StatesOf(*ridden_);
  }

  bool IsChecked(int64_t row) const {
    return !(deletes_ && IsTrueAt(*deletes_, row)) && !(truncates_ && IsTrueAt(*truncates_, row)) &&
           (states_.empty() || (states_[row] & sql::riders::kSnapshotEnd) == 0);
  }
  bool HasCells(int64_t row) const { return states_.empty() || (states_[row] & sql::riders::kNoRow) == 0; }

 private:
  ArrayPtr deletes_;
  ArrayPtr truncates_;
  BatchPtr ridden_;
  std::span<const int32_t> states_;
};

// Finds the decoded changes that leave one of some columns unsent. Such a cell was checked when it was sent.
class UnsentCells {
 public:
  UnsentCells(const arrow::RecordBatch& batch, const std::vector<std::string>& columns) {
    const arrow::FieldVector& fields = batch.schema()->fields();
    const std::optional<int> lists = SentLists::Find(*batch.schema());
    if (!lists) return;
    sent_ = std::static_pointer_cast<arrow::ListArray>(batch.column(*lists));
    for (const std::string& column : columns) {
      if (const std::optional<int> index = FindField(fields, column))
        columns_.emplace_back(column, batch.column(*index));
    }
  }

  bool AnyAt(int64_t row) const {
    if (!sent_ || sent_->IsNull(row)) return false;
    return std::ranges::any_of(columns_, [&](const auto& column) {
      return column.second->IsNull(row) && !IsSent(column.first, row);
    });
  }

 private:
  bool IsSent(std::string_view column, int64_t row) const {
    const auto& names = static_cast<const arrow::StringArray&>(*sent_->values());
    for (int64_t at = sent_->value_offset(row); at < sent_->value_offset(row + 1); ++at) {
      if (EqualsIgnoreCase(names.GetView(at), column)) return true;
    }
    return false;
  }

  std::shared_ptr<arrow::ListArray> sent_;
  std::vector<std::pair<std::string, ArrayPtr>> columns_;
};

sql::ExprPtr WithExemptParts(const sql::Expr& condition, std::vector<Exemption>& exemptions) {
  sql::incremental::Exprs parts;
  for (const sql::Expr* part : sql::ConjunctsOf(condition)) {
    const std::string flag = fmt::format("{}is_exempt_{}", kInternalPrefix, exemptions.size());
    exemptions.push_back({arrow::field(flag, arrow::boolean()), sql::ColumnsIn(*part)});
    parts.push_back(
        sql::incremental::Filled("_0 OR _1", {sql::ColumnExpr(flag), sql::incremental::Share(*part)}));
  }
  return sql::incremental::AllOf(parts);
}

Error Violation(const sql::Expectation& expectation, const std::string& dataset,
                const arrow::RecordBatch& batch, int64_t row) {
  std::vector<int> shown;
  for (int i = 0; i < batch.num_columns(); ++i) {
    if (!batch.column_name(i).starts_with(kInternalPrefix)) shown.push_back(i);
  }
  return Error(kExpectationViolation,
               fmt::format("a row of `{}` violates the expectation `{}`", dataset, expectation.name.text))
      .At(expectation.condition->span,
          "not true where " + DescribeRow(*Unwrap(batch.SelectColumns(shown)), row))
      .Help("correct the input, or change FAIL UPDATE to DROP ROW");
}

}  // namespace

// The counts of one pass over a dataset's rows.
struct Expectations::Tally {
  std::vector<sql::Expectation> expectations;
  sql::Projector conditions;
  std::vector<Exemption> exemptions;
  Metrics metrics;
  std::shared_ptr<SkippedRows> skipped;
  int64_t rows = 0;

  BatchPtr Check(const BatchPtr& batch) {
    const RowKinds kinds(batch);
    std::vector<int32_t> chosen;
    for (int32_t row = 0; row < batch->num_rows(); ++row) {
      if (kinds.IsChecked(row)) chosen.push_back(row);
    }
    const BatchPtr checked = std::ssize(chosen) == batch->num_rows() ? batch : Take(batch, chosen);
    const BatchPtr results = conditions.Apply(WithExemptions(checked, kinds, chosen));
    std::vector<bool> dropped(batch->num_rows());
    for (size_t i = 0; i < expectations.size(); ++i) {
      ExpectationCount& count = metrics.expectations[i];
      const ArrayPtr holds = results->column(static_cast<int>(i));
      for (int64_t row = 0; row < holds->length(); ++row) {
        const bool passed = IsTrueAt(*holds, row);
        ++(passed ? count.passed : count.failed);
        if (passed || count.action == OnViolation::kWarn) continue;
        if (count.action == OnViolation::kFailUpdate)
          throw Violation(expectations[i], count.dataset, *checked, row);
        dropped[chosen[row]] = true;
      }
    }
    rows += batch->num_rows();
    return Without(batch, dropped);
  }

  // `checked` has the rows `chosen` of the batch that `kinds` describes.
  BatchPtr WithExemptions(BatchPtr checked, const RowKinds& kinds, const std::vector<int32_t>& chosen) const {
    for (const Exemption& exemption : exemptions) {
      const UnsentCells unsent(*checked, exemption.columns);
      const bool reads_op = ContainsIgnoreCase(exemption.columns, decoded::kOp);
      const BufferPtr is_exempt = BitmapWhere(checked->num_rows(), [&](int64_t row) {
        return kinds.HasCells(chosen[row]) ? unsent.AnyAt(row) : !reads_op;
      });
      checked =
          Unwrap(checked->AddColumn(checked->num_columns(), exemption.flag,
                                    std::make_shared<arrow::BooleanArray>(checked->num_rows(), is_exempt)));
    }
    return checked;
  }

  BatchPtr Without(const BatchPtr& batch, const std::vector<bool>& dropped) {
    std::vector<int32_t> kept;
    std::vector<int32_t> left_out;
    for (int32_t row = 0; row < batch->num_rows(); ++row) (dropped[row] ? left_out : kept).push_back(row);
    metrics.dropped_rows += std::ssize(left_out);
    if (skipped && !left_out.empty()) skipped->Add(Take(batch, left_out));
    return left_out.empty() ? batch : Take(batch, kept);
  }
};

Stream Expectations::Check(Stream rows, const sql::CreateDataset& dataset, const std::string& name,
                           const Evaluator& evaluator, std::shared_ptr<SkippedRows> dropped) {
  if (dataset.expectations.empty()) return rows;
  std::vector<sql::Projection> conditions;
  std::vector<Exemption> exemptions;
  Metrics metrics;
  const bool has_changes = SentLists::Find(*rows.schema) || HoldsChanges(*rows.schema);
  for (const sql::Expectation& expectation : dataset.expectations) {
    conditions.push_back(
        {has_changes ? WithExemptParts(*expectation.condition, exemptions) : expectation.condition,
         expectation.name.text, arrow::boolean()});
    metrics.expectations.push_back({expectation.name.text, name, expectation.on_violation});
  }
  const SchemaPtr schema = rows.schema;
  arrow::FieldVector fields = schema->fields();
  for (const Exemption& exemption : exemptions) fields.push_back(exemption.flag);
  const auto tally = std::make_shared<Tally>(
      Tally{dataset.expectations,
            evaluator.engine.CompileProjector(arrow::schema(fields), conditions, evaluator.session),
            std::move(exemptions), metrics, std::move(dropped)});
  const std::lock_guard lock(mutex_);
  tallies_.emplace(name, tally);
  return Transform(std::move(rows), schema, [tally](const BatchPtr& batch) { return tally->Check(batch); });
}

void Expectations::AddTo(Metrics& metrics) const {
  for (auto first = tallies_.begin(); first != tallies_.end();) {
    const auto end = tallies_.upper_bound(first->first);
    metrics += std::ranges::max_element(first, end, {}, [](const auto& entry) {
                 return entry.second->rows;
               })->second->metrics;
    first = end;
  }
}

}  // namespace lakefold
