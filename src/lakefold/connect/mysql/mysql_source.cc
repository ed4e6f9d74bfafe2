#include "lakefold/connect/mysql/mysql_source.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/connect/mysql/table_snapshot.h"
#include "lakefold/connect/mysql/table_stream.h"

namespace lakefold {
namespace mysql {
namespace {

class PresentRows final : public Source {
 public:
  PresentRows(const std::string& name, OptionReader& options) : options_(options) {
    const Address address = Address::Of(options);
    warnings_ = options.Warnings();
    frozen_ = std::make_shared<FrozenTable>(address, ParseTableId(name, address), false);
    table_ = frozen_->table();
    std::vector<std::string> names;
    for (const Column& column : table_.columns) names.push_back(column.name);
    options_.CheckNames(names, table_.id.ToString());
    table_.Apply(options_, {});
    fields_ = table_.Layout(options_).Schema()->fields();
  }

  SchemaPtr schema() const override {
    return arrow::schema(arrow::FieldVector(fields_.begin(), fields_.end() - decoded::kColumns.size()));
  }
  SchemaPtr hidden_schema() const override {
    return arrow::schema(arrow::FieldVector(fields_.end() - decoded::kColumns.size(), fields_.end()));
  }
  std::vector<std::string> warnings() const override { return warnings_; }

  std::optional<SourceBatch> Next() override {
    if (!frozen_) return std::nullopt;
    const int64_t time_us = frozen_->time_us();
    return BatchOfRows(
        std::bind_front(FrozenTable::Rows, std::exchange(frozen_, nullptr), table_, table_.Layout(options_),
                        ChangePosition{.changed_at_us = time_us}, false),
        Fingerprint(std::to_string(time_us)));
  }

 private:
  const ColumnOptions options_;
  std::vector<std::string> warnings_;
  std::shared_ptr<FrozenTable> frozen_;
  DescribedTable table_;
  arrow::FieldVector fields_;
};

}  // namespace
}  // namespace mysql

// Taking the address makes its password a secret before any error can quote the call.
std::string MySqlLabel(const FunctionCall& call) {
  DescribeMySqlServer(call);
  return call.arguments.front();
}

std::string DescribeMySqlServer(const FunctionCall& call) {
  OptionReader options(call.options);
  const mysql::Address address = mysql::Address::Of(options);
  return fmt::format("{} {}", address.Url(), address.password.value_or(""));
}

std::unique_ptr<Source> OpenMySql(const Context& context, const FunctionCall& call,
                                  const std::optional<StreamStart>& start) {
  OptionReader options(call.options);
  if (!start) return std::make_unique<mysql::PresentRows>(call.arguments.front(), options);
  return mysql::OpenTableStream(context, call.arguments.front(), options, *start);
}

}  // namespace lakefold
