#include "lakefold/connect/kafka/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <thread>

#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/kafka/functions.h"
#include "lakefold/formats/errors.h"

namespace lakefold::kafka {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kFirstRequestTimeout{250};
// A host may have several addresses, so one refused connection does not settle it.
constexpr milliseconds kPatienceWhenAllAreDown{1'500};
constexpr milliseconds kRetryPause{50};
constexpr int kIdleMs = 20;
// Before this version, librdkafka repeats its nonce in a SCRAM login, which Kafka 4 refuses.
constexpr int kVersionWithSoundScram = 0x02060100;
// librdkafka needs this much memory for a message besides its bytes.
constexpr int64_t kMessageOverheadBytes = 256;

// The user's own settings win over these.
Properties DefaultProperties(int64_t queue_bytes) {
  return {{"client.id", "lakefold"},
          {"socket.timeout.ms", "30000"},
          {"socket.nagle.disable", "true"},
          {"fetch.wait.max.ms", "10"},
          {"queued.max.messages.kbytes", std::to_string(queue_bytes >> 10)},
          {"queued.min.messages", std::to_string(queue_bytes / kMessageOverheadBytes)},
          {"ssl.endpoint.identification.algorithm", "https"},
          {"isolation.level", "read_committed"},
          {"check.crcs", "true"}};
}

// Correct reading depends on these settings, so they win over the user's.
const Properties& FixedProperties() {
  static const Properties properties{{"auto.offset.reset", "error"},
                                     {"enable.auto.commit", "false"},
                                     {"enable.auto.offset.store", "false"},
                                     {"enable.partition.eof", "true"},
                                     {"allow.auto.create.topics", "false"}};
  return properties;
}

// Each message points at the place where its producer keeps the code of the first failure.
void NoteDelivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* /*complaints*/) {
  int& failure = *static_cast<int*>(message->_private);
  if (failure == 0) failure = message->err;
}

std::optional<std::string_view> BytesAt(const void* data, size_t size) {
  return data == nullptr ? std::nullopt
                         : std::optional(std::string_view(static_cast<const char*>(data), size));
}

bool IsRefusal(int code) {
  return code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL ||
         code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
}

}  // namespace

int64_t Message::offset() const { return message_.offset; }
std::optional<std::string_view> Message::key() const { return BytesAt(message_.key, message_.key_len); }
std::optional<std::string_view> Message::value() const { return BytesAt(message_.payload, message_.len); }

Message::Timestamp Message::timestamp() const {
  rd_kafka_timestamp_type_t type{};
  const int64_t time_ms = rd_kafka_message_timestamp(&message_, &type);
  return {time_ms, static_cast<int32_t>(type) - RD_KAFKA_TIMESTAMP_CREATE_TIME};
}

std::vector<Message::Header> Message::headers() const {
  std::vector<Header> all;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message_, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return all;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (rd_kafka_header_get_all(headers, all.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR)
    all.emplace_back(name, BytesAt(value, size));
  return all;
}

// librdkafka tells why a connection failed only in a callback, and lets the request time out.
struct Client::Complaints {
  static void Hear(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
    auto& complaints = *static_cast<Complaints*>(self);
    const std::scoped_lock lock(complaints.mutex);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
      complaints.all_are_down = true;
    } else if (!IsRefusal(complaints.code)) {
      complaints.code = code;
      complaints.reason = reason;
    }
  }

  bool IsHopeless(Clock::duration waited) {
    const std::scoped_lock lock(mutex);
    return IsRefusal(code) || (all_are_down && waited > kPatienceWhenAllAreDown);
  }

  void Forget() {
    const std::scoped_lock lock(mutex);
    all_are_down = false;
    code = 0;
    reason.clear();
  }

  std::mutex mutex;
  bool all_are_down = false;
  int code = 0;
  std::string reason;
};

Client::Client(const Properties& properties, int64_t queue_bytes, bool produces)
    : complaints_(std::make_unique<Complaints>()) {
  Properties all = produces ? Properties() : FixedProperties();
  all.insert(properties.begin(), properties.end());
  all.merge(DefaultProperties(queue_bytes));
  all.erase("group.id");
  std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)> conf(rd_kafka_conf_new(),
                                                                          rd_kafka_conf_destroy);
  std::array<char, 512> reason{};
  for (const auto& [name, value] : all) {
    const auto result =
        rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason.data(), reason.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) unknown_properties_.push_back(name);
    if (result == RD_KAFKA_CONF_INVALID)
      throw Error(kInvalidOption, fmt::format("kafka.{}: {}", name, reason.data()));
  }
  servers_ = all.at("bootstrap.servers");
  patience_ = milliseconds(ParseInteger(all.at("socket.timeout.ms")).value_or(0));
  rd_kafka_conf_set_opaque(conf.get(), complaints_.get());
  rd_kafka_conf_set_error_cb(conf.get(), Complaints::Hear);
  rd_kafka_conf_set_log_cb(conf.get(), nullptr);
  if (produces) rd_kafka_conf_set_dr_msg_cb(conf.get(), NoteDelivery);
  handle_ = rd_kafka_new(produces ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf.get(), reason.data(),
                         reason.size());
  if (handle_ == nullptr)
    throw Error(kInvalidOption, fmt::format("Kafka's client cannot start: {}", reason.data()));
  std::ignore = conf.release();
}

Client::~Client() { rd_kafka_destroy(handle_); }

Client::Topic Client::OpenTopic(const std::string& name) const {
  Topic topic(rd_kafka_topic_new(handle_, name.c_str(), nullptr), rd_kafka_topic_destroy);
  if (!topic) throw Error(kInvalidOption, fmt::format("`{}` is not a topic's name", name));
  return topic;
}

void Client::Insist(const std::function<int(int)>& request) const {
  const Clock::time_point start = Clock::now();
  for (milliseconds timeout = kFirstRequestTimeout;; timeout = std::min(timeout * 2, patience_ / 2)) {
    const int code = request(static_cast<int>(timeout.count()));
    rd_kafka_poll(handle_, 0);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return complaints_->Forget();
    const Clock::duration waited = Clock::now() - start;
    if (IsRefusal(code) || complaints_->IsHopeless(waited) || waited > patience_) throw Failure(code);
    std::this_thread::sleep_for(kRetryPause);
  }
}

Error Client::Failure(int code) const {
  const std::scoped_lock lock(complaints_->mutex);
  const std::string reason = IsRefusal(code) || complaints_->reason.empty()
                                 ? rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code))
                                 : complaints_->reason;
  if (IsRefusal(code) || IsRefusal(complaints_->code)) {
    const bool may_be_nonce =
        reason.find("SCRAM") != std::string::npos && rd_kafka_version() < kVersionWithSoundScram;
    return Error(kAccessDenied, fmt::format("access to Kafka at {} was denied", servers_))
        .Note(reason)
        .Help(may_be_nonce ? fmt::format("SCRAM with Kafka 4 needs librdkafka 2.6.1, and this is {}",
                                         rd_kafka_version_str())
                           : "");
  }
  return Error(kIoError, fmt::format("Kafka at {} cannot be reached", servers_)).Note(reason);
}

std::set<Partition> Client::Partitions(const std::optional<std::string>& topic) const {
  const Topic only = topic ? OpenTopic(*topic) : Topic(nullptr, rd_kafka_topic_destroy);
  std::set<Partition> partitions;
  Insist([&](int timeout_ms) -> int {
    const rd_kafka_metadata_t* metadata = nullptr;
    if (const int code = rd_kafka_metadata(handle_, only ? 0 : 1, only.get(), &metadata, timeout_ms))
      return code;
    const std::unique_ptr<const rd_kafka_metadata_t, decltype(&rd_kafka_metadata_destroy)> owner(
        metadata, rd_kafka_metadata_destroy);
    for (const rd_kafka_metadata_topic_t& found : std::span(metadata->topics, metadata->topic_cnt)) {
      if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
          found.err == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION)
        throw Error(kPathNotFound, fmt::format("Kafka at {} has no topic `{}`", servers_, found.topic));
      if (found.err != RD_KAFKA_RESP_ERR_NO_ERROR) return found.err;
      for (const auto& partition : std::span(found.partitions, found.partition_cnt))
        partitions.insert({found.topic, partition.id});
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return partitions;
}

Offsets Client::OffsetsAt(const Offsets& times) const {
  Offsets offsets;
  if (times.empty()) return offsets;
  Insist([&](int timeout_ms) -> int {
    const std::unique_ptr<rd_kafka_topic_partition_list_t, decltype(&rd_kafka_topic_partition_list_destroy)>
        list(rd_kafka_topic_partition_list_new(0), rd_kafka_topic_partition_list_destroy);
    for (const auto& [partition, time] : times)
      rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = time;
    if (const int code = rd_kafka_offsets_for_times(handle_, list.get(), timeout_ms)) return code;
    for (const rd_kafka_topic_partition_t& found : std::span(list->elems, list->cnt)) {
      const Partition partition{found.topic, found.partition};
      if (found.err != RD_KAFKA_RESP_ERR_NO_ERROR) return found.err;
      if (found.offset < 0 && times.at(partition) < 0) return RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
      offsets[partition] = found.offset;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return offsets;
}

PartitionReader::PartitionReader(std::shared_ptr<const Client> client, Partition partition, Range range)
    : client_(std::move(client)),
      partition_(std::move(partition)),
      range_(range),
      topic_(client_->OpenTopic(partition_.topic)),
      next_(range.begin),
      current_(nullptr, rd_kafka_message_destroy) {
  if (rd_kafka_consume_start(topic_.get(), partition_.number, range_.begin) != 0)
    throw client_->Failure(rd_kafka_last_error());
}

PartitionReader::~PartitionReader() {
  current_.reset();
  rd_kafka_consume_stop(topic_.get(), partition_.number);
}

// Transactions' markers and compaction leave offsets without a message, so the end of the range may show
// only as a later message or as the end of the partition.
std::optional<Message> PartitionReader::Next() {
  if (next_ == range_.end) return std::nullopt;
  current_ = Await();
  if (current_->err != RD_KAFKA_RESP_ERR_NO_ERROR) CheckEnd(*current_);
  next_ = std::min(current_->offset + 1, range_.end);
  return current_->offset < range_.end ? std::optional(Message(*current_)) : std::nullopt;
}

// Asking for an offset finds out whether the broker is still there. It also wakes the fetching thread, which
// would rest for a second after its queue has been full.
PartitionReader::Owned PartitionReader::Await() const {
  std::optional<Clock::time_point> idle_since;
  while (true) {
    Owned message(rd_kafka_consume(topic_.get(), partition_.number, kIdleMs), rd_kafka_message_destroy);
    if (message) return message;
    if (!idle_since) idle_since = Clock::now();
    if (Clock::now() - *idle_since > client_->patience_) throw client_->Failure(RD_KAFKA_RESP_ERR__TIMED_OUT);
    client_->OffsetsAt({{partition_, kLatest}});
  }
}

void PartitionReader::CheckEnd(const rd_kafka_message_t& event) const {
  const bool is_end = event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (is_end && event.offset >= range_.end) return;
  if (is_end || event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
    throw Error(kDataLoss,
                fmt::format("{} lost offset {} while it was being read", partition_.Describe(), next_));
  throw Error(IsRefusal(event.err) ? kAccessDenied : kIoError,
              fmt::format("offset {} of {} cannot be read: {}", next_, partition_.Describe(),
                          rd_kafka_message_errstr(&event)));
}

}  // namespace lakefold::kafka
