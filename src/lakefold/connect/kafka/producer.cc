#include "lakefold/connect/kafka/producer.h"

#include <fmt/core.h>

#include "lakefold/base/error.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/kafka/functions.h"

namespace lakefold::kafka {
namespace {

constexpr int64_t kUnusedQueueBytes = 1 << 20;
constexpr int kPollMs = 100;

// Idempotence keeps the order through retries, and needs all replicas to acknowledge.
Properties WithProducerDefaults(Properties properties) {
  const bool waits_for_all =
      !properties.contains("acks") || properties["acks"] == "all" || properties["acks"] == "-1";
  if (!properties.contains("message.timeout.ms")) properties.emplace("delivery.timeout.ms", "120000");
  properties.insert({{"enable.idempotence", waits_for_all ? "true" : "false"},
                     {"partitioner", "murmur2_random"},
                     {"queue.buffering.max.kbytes", "32768"}});
  return properties;
}

// A null pointer means NULL, so empty bytes need another.
void* PointerTo(const std::optional<std::string_view>& bytes) {
  return bytes ? const_cast<char*>(bytes->empty() ? "" : bytes->data()) : nullptr;
}

}  // namespace

// The listing fails within seconds if no broker answers, where a message would wait for minutes.
Producer::Producer(Properties properties)
    : client_(WithProducerDefaults(std::move(properties)), kUnusedQueueBytes, true) {
  client_.Partitions(std::nullopt);
}

void Producer::Send(const Outgoing& message) {
  std::unique_ptr<rd_kafka_headers_t, decltype(&rd_kafka_headers_destroy)> headers(
      rd_kafka_headers_new(message.headers.size()), rd_kafka_headers_destroy);
  for (const auto& [name, value] : message.headers)
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), PointerTo(value),
                        std::ssize(value.value_or("")));
  while (true) {
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        client_.handle_, RD_KAFKA_VTYPE_TOPIC, message.topic.c_str(), RD_KAFKA_VTYPE_PARTITION,
        message.partition.value_or(RD_KAFKA_PARTITION_UA), RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
        RD_KAFKA_VTYPE_KEY, PointerTo(message.key), message.key.value_or("").size(), RD_KAFKA_VTYPE_VALUE,
        PointerTo(message.value), message.value.value_or("").size(), RD_KAFKA_VTYPE_HEADERS, headers.get(),
        RD_KAFKA_VTYPE_OPAQUE, &failure_, RD_KAFKA_VTYPE_END);
    const bool is_full = code == RD_KAFKA_RESP_ERR__QUEUE_FULL && rd_kafka_outq_len(client_.handle_) > 0;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) std::ignore = headers.release();
    if (!is_full && failure_ == 0) failure_ = code;
    rd_kafka_poll(client_.handle_, is_full ? kPollMs : 0);
    ThrowIfFailed();
    if (!is_full) return;
  }
}

void Producer::Flush() {
  while (rd_kafka_flush(client_.handle_, kPollMs) == RD_KAFKA_RESP_ERR__TIMED_OUT) ThrowIfFailed();
  ThrowIfFailed();
}

void Producer::ThrowIfFailed() const {
  const auto code = static_cast<rd_kafka_resp_err_t>(failure_);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT || code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
    throw client_.Failure(code);
  throw Error(kMessageRefused, fmt::format("Kafka has not taken a message: {}", rd_kafka_err2str(code)))
      .Help(code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
                ? "raise the sink's kafka.message.max.bytes, and the topic's limit"
                : "");
}

}  // namespace lakefold::kafka
