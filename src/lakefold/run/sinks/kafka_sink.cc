#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include "lakefold/base/types.h"
#include "lakefold/connect/kafka/options.h"
#include "lakefold/connect/kafka/producer.h"
#include "lakefold/delta/scan.h"
#include "lakefold/run/sinks/sink.h"
#include "lakefold/sql/values/errors.h"

namespace lakefold {
namespace {

enum MessageColumn { kValueColumn, kKeyColumn, kTopicColumn, kPartitionColumn, kHeadersColumn };

// The columns that make a message, in the order of MessageColumn. Others are passed over, as in Spark.
const SchemaPtr& MessageSchema() {
  static const SchemaPtr schema =
      arrow::schema({{"value", arrow::binary()},
                     {"key", arrow::binary()},
                     {"topic", arrow::utf8()},
                     {"partition", arrow::int32()},
                     {"headers", ListType(arrow::struct_({arrow::field("key", arrow::utf8()),
                                                          arrow::field("value", arrow::binary())}))}});
  return schema;
}

// Whether a column of the `given` type serves where `wanted` is needed. Text stands for its bytes.
bool Serves(const arrow::DataType& given, const arrow::DataType& wanted) {
  if (given.id() == arrow::Type::NA ||
      (given.id() == arrow::Type::STRING && wanted.id() == arrow::Type::BINARY))
    return true;
  if (arrow::is_integer(wanted.id())) return arrow::is_integer(given.id());
  return given.id() == wanted.id() &&
         std::ranges::equal(given.fields(), wanted.fields(), [](const FieldPtr& a, const FieldPtr& b) {
           return EqualsIgnoreCase(a->name(), b->name()) && Serves(*a->type(), *b->type());
         });
}

std::optional<std::string_view> BytesOfCell(const arrow::Array& values, int64_t row) {
  return static_cast<const arrow::BinaryArray&>(values)[row];
}

class KafkaSink final : public Sink {
 public:
  KafkaSink(const Workspace& workspace, const Dataset& dataset) {
    OptionReader options(dataset.sink->options);
    topic_ = options.Text("topic");
    properties_ = kafka::ReadProperties(options, workspace.storage(), [&](std::string_view path) {
      return workspace.LocalPath(path, dataset.span());
    });
    options.Text("checkpointLocation");
    warnings = options.Warnings();
  }

  void Check(const SchemaPtr& columns) const override {
    if (!FindField(columns->fields(), "value"))
      throw Error(sql::kUnresolvedColumn, "the rows for a Kafka sink need a column `value`")
          .Help("make one, as with to_json(struct(*)) AS value");
    if (!topic_ && !FindField(columns->fields(), "topic"))
      throw Error(kInvalidOption, "a Kafka sink needs the option topic, or a column of that name");
    for (const FieldPtr& wanted : MessageSchema()->fields()) {
      const std::optional<int> given = FindField(columns->fields(), wanted->name());
      if (!given || Serves(*columns->field(*given)->type(), *wanted->type())) continue;
      throw Error(sql::kTypeMismatch,
                  fmt::format("a Kafka sink needs `{}` as {}{}, and it is {}", wanted->name(),
                              wanted->type()->id() == arrow::Type::BINARY ? "string or " : "",
                              TypeName(*wanted->type()), TypeName(*columns->field(*given)->type())));
    }
  }

  // A producer that has failed is not kept.
  void Deliver(const TableState& outbox) override {
    std::unique_ptr<kafka::Producer> producer =
        producer_ ? std::move(producer_) : std::make_unique<kafka::Producer>(properties_);
    for (const Stream rows = Conformed(delta::Scan(*outbox.snapshot()), MessageSchema());
         const BatchPtr batch = rows.next();) {
      const arrow::ArrayVector& columns = batch->columns();
      for (int64_t row = 0; row < batch->num_rows(); ++row) producer->Send(MessageAt(columns, row));
    }
    producer->Flush();
    producer_ = std::move(producer);
  }

 private:
  kafka::Producer::Outgoing MessageAt(const arrow::ArrayVector& columns, int64_t row) const {
    const std::optional<std::string_view> topic = topic_ ? *topic_ : BytesOfCell(*columns[kTopicColumn], row);
    if (!topic)
      throw Error(kInvalidData, "a row for a Kafka sink has no topic").Help("give the sink the option topic");
    kafka::Producer::Outgoing message{
        std::string(*topic), static_cast<const arrow::Int32Array&>(*columns[kPartitionColumn])[row],
        BytesOfCell(*columns[kKeyColumn], row), BytesOfCell(*columns[kValueColumn], row)};
    const auto& lists = static_cast<const arrow::ListArray&>(*columns[kHeadersColumn]);
    const auto& headers = static_cast<const arrow::StructArray&>(*lists.values());
    for (int64_t header = lists.value_offset(row); lists.IsValid(row) && header < lists.value_offset(row + 1);
         ++header)
      message.headers.emplace_back(BytesOfCell(*headers.field(0), header).value_or(""),
                                   BytesOfCell(*headers.field(1), header));
    return message;
  }

  std::optional<std::string> topic_;
  kafka::Properties properties_;
  std::unique_ptr<kafka::Producer> producer_;
};

}  // namespace

std::unique_ptr<Sink> OpenKafkaSink(const Workspace& workspace, const Dataset& dataset) {
  return std::make_unique<KafkaSink>(workspace, dataset);
}

}  // namespace lakefold
