#include "lakefold/source/kafka_source.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "lakefold/source/errors.h"
#include "lakefold/source/kafka/backlog.h"
#include "lakefold/source/kafka/message_rows.h"

namespace lakefold::source {
namespace kafka {
namespace {

// What reading a range needs, for as long as any batch lives.
struct Cluster {
  // Each stream has its own, so that two can read one partition.
  std::shared_ptr<Client> Connect() const {
    constexpr int64_t kLeastBytes = int64_t{1} << 20;
    constexpr int64_t kMostBytes = int64_t{64} << 20;
    return std::make_shared<Client>(
        properties, std::clamp(context.memory_limit_bytes / 16 / context.threads, kLeastBytes, kMostBytes));
  }

  const Context& context;
  Properties properties;
};

using Passed = std::shared_ptr<std::atomic<int64_t>>;

Stream ReadRanges(const Cluster& cluster, const Ranges& ranges, const SchemaPtr& schema,
                  const Passed& passed) {
  std::shared_ptr<Client> client;
  std::vector<Piece> pieces;
  for (const auto& entry : ranges) {
    if (entry.second.begin == entry.second.end) continue;
    if (!client) client = cluster.Connect();
    pieces.emplace_back([=] {
      const auto reader = std::make_shared<PartitionReader>(client, entry.first, entry.second);
      return Transform(MessageRows(reader, schema), schema,
                       [=, counted = int64_t{0}](const BatchPtr& batch) mutable {
                         *passed += reader->passed() - std::exchange(counted, reader->passed());
                         return batch;
                       });
    });
  }
  return ReadAhead(schema, std::move(pieces), cluster.context.threads);
}

std::optional<Offsets> CommittedOffsets(const std::optional<Position>& position) {
  if (!position || !position->offset) return std::nullopt;
  std::optional<Offsets> offsets = ParseOffsets(*position->offset);
  if (!offsets)
    throw Error(kInvalidData, "the stream's offsets are damaged")
        .Help("rebuild the table with --full-refresh");
  return offsets;
}

void SettleBounds(ReadOptions& options, bool is_stream) {
  if (is_stream && options.end)
    throw Error(kInvalidOption, fmt::format("a stream has no {}", options.end->option));
  if (!options.start) options.start = Bound{.everywhere = is_stream ? kLatest : kEarliest};
  if (is_stream) return;
  if (options.start->everywhere == kLatest)
    throw Error(kInvalidOption, "only a stream can start at the latest offsets")
        .Help("write STREAM read_kafka(...)");
  options.max_offsets.reset();
}

class KafkaSource final : public Source {
 public:
  KafkaSource(const Context& context, const FunctionCall& call, const std::optional<Position>& position)
      : reached_(CommittedOffsets(position)) {
    OptionReader reader(call.options);
    options_ = ReadKafkaOptions(reader, *context.storage, call.resolve_path);
    SettleBounds(options_, position.has_value());
    warnings_ = reader.Warnings();
    cluster_ = std::make_shared<Cluster>(Cluster{context, options_.properties});
    const std::shared_ptr<Client> client = cluster_->Connect();
    for (const std::string& name : client->unknown_properties())
      warnings_.push_back(fmt::format("the Kafka setting `{}` is unknown and has no effect", name));
    backlog_ = FindBacklog(*client, options_, reached_);
  }

  SchemaPtr schema() const override { return MessageSchema(options_.include_headers); }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return warnings_; }

  std::optional<Batch> Next() override {
    const Ranges ranges =
        Limited(backlog_.unread, options_.max_offsets.value_or(std::numeric_limits<int64_t>::max()));
    Offsets ends = reached_.value_or(Offsets());
    std::erase_if(ends, [&](const auto& entry) { return options_.subscription.Covers(entry.first); });
    int64_t count = 0;
    for (const auto& [partition, range] : ranges) {
      ends[partition] = backlog_.unread.at(partition).begin = range.end;
      count += range.end - range.begin;
    }
    if (std::exchange(reached_, ends) == ends && count == 0) return std::nullopt;
    return MakeBatch(ranges, count);
  }

 private:
  Batch MakeBatch(const Ranges& ranges, int64_t count) {
    const auto passed = std::make_shared<std::atomic<int64_t>>();
    const auto open = [cluster = cluster_, all = schema(), ranges,
                       passed](const std::vector<std::string>& columns) {
      arrow::FieldVector fields;
      for (const std::string& column : columns) fields.push_back(all->GetFieldByName(column));
      *passed = 0;
      return ReadRanges(*cluster, ranges, arrow::schema(fields), passed);
    };
    return {open,
            [passed, count] {
              return count == 0 ? 1 : static_cast<double>(*passed) / static_cast<double>(count);
            },
            [losses = std::exchange(backlog_.losses, {})] { return losses; }, FormatOffsets(*reached_)};
  }

  ReadOptions options_;
  std::vector<std::string> warnings_;
  std::shared_ptr<const Cluster> cluster_;
  std::optional<Offsets> reached_;  // Also of partitions that are no longer subscribed to.
  Backlog backlog_;
};

}  // namespace
}  // namespace kafka

std::string KafkaLabel(const FunctionCall& call) {
  OptionReader options(call.options);
  return "kafka:" + kafka::Subscription::Read(options).ToString();
}

std::unique_ptr<Source> OpenKafka(const Context& context, const FunctionCall& call,
                                  const std::optional<Position>& position) {
  return std::make_unique<kafka::KafkaSource>(context, call, position);
}

}  // namespace lakefold::source
