#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/connect/kafka/client.h"

namespace lakefold::kafka {

inline constexpr ErrorCode kMessageRefused{"KAFKA_MESSAGE_REFUSED"};

// Sends messages, in order within each partition. It throws what a Client does, and must not be used after
// that.
class Producer {
 public:
  struct Outgoing {
    std::string topic;
    std::optional<int32_t> partition;  // By default it follows from the key, as with Java's client.
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
    std::vector<Message::Header> headers;
  };

  explicit Producer(Properties properties);

  // The message is copied, and may still be on its way when this returns.
  void Send(const Outgoing& message);
  // Returns once the brokers have acknowledged all messages.
  void Flush();

 private:
  void ThrowIfFailed() const;

  int failure_ = 0;
  Client client_;
};

}  // namespace lakefold::kafka
