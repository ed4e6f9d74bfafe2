#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/kafka/offsets.h"
#include "lakefold/connect/kafka/properties.h"

// NOLINTBEGIN(readability-identifier-naming)
struct rd_kafka_s;
struct rd_kafka_message_s;
struct rd_kafka_topic_s;
// NOLINTEND(readability-identifier-naming)

namespace lakefold::kafka {

// A view of a message, valid until its reader moves on.
class Message {
 public:
  using Header = std::pair<std::string_view, std::optional<std::string_view>>;

  struct Timestamp {
    int64_t time_ms = -1;
    int32_t type = -1;  // 0 if the producer set it, and 1 if the broker did.
  };

  explicit Message(const rd_kafka_message_s& message) : message_(message) {}

  int64_t offset() const;
  std::optional<std::string_view> key() const;
  std::optional<std::string_view> value() const;
  Timestamp timestamp() const;
  std::vector<Header> headers() const;

 private:
  const rd_kafka_message_s& message_;
};

// A Client connects to a Kafka cluster, but joins no consumer group and stores nothing there. It is
// thread-safe. It throws kIoError if the brokers do not answer, and kAccessDenied if they refuse it.
class Client {
 public:
  // `queue_bytes` is how far each partition is fetched ahead of its reader.
  Client(const Properties& properties, int64_t queue_bytes) : Client(properties, queue_bytes, false) {}
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // The names among the properties that librdkafka does not know.
  const std::vector<std::string>& unknown_properties() const { return unknown_properties_; }

  // Returns the partitions of `topic`, which must exist, or without one those of all visible topics.
  std::set<Partition> Partitions(const std::optional<std::string>& topic) const;
  // Finds each partition's first offset from a time (in ms, kEarliest or kLatest) on, or kLatest if none.
  Offsets OffsetsAt(const Offsets& times) const;

 private:
  friend class PartitionReader;
  friend class Producer;
  using Topic = std::unique_ptr<rd_kafka_topic_s, void (*)(rd_kafka_topic_s*)>;
  struct Complaints;

  Client(const Properties& properties, int64_t queue_bytes, bool produces);

  Topic OpenTopic(const std::string& name) const;
  // Repeats `request`, which gets a time limit and returns an error code, until it succeeds or is hopeless.
  void Insist(const std::function<int(int timeout_ms)>& request) const;
  Error Failure(int code) const;

  std::unique_ptr<Complaints> complaints_;
  std::string servers_;
  std::chrono::milliseconds patience_;
  std::vector<std::string> unknown_properties_;
  rd_kafka_s* handle_ = nullptr;
};

// Reads the messages of a range in order. A client can have only one reader of each partition at a time.
class PartitionReader {
 public:
  PartitionReader(std::shared_ptr<const Client> client, Partition partition, Range range);
  ~PartitionReader();
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;

  // Returns nothing at the end. Throws kDataLoss if the broker has dropped some of the range meanwhile.
  std::optional<Message> Next();
  const Partition& partition() const { return partition_; }
  // The number of the range's offsets that the reader has passed.
  int64_t passed() const { return next_ - range_.begin; }

 private:
  using Owned = std::unique_ptr<rd_kafka_message_s, void (*)(rd_kafka_message_s*)>;

  Owned Await() const;
  void CheckEnd(const rd_kafka_message_s& event) const;

  const std::shared_ptr<const Client> client_;
  const Partition partition_;
  const Range range_;
  const Client::Topic topic_;
  int64_t next_;
  Owned current_;
};

}  // namespace lakefold::kafka
