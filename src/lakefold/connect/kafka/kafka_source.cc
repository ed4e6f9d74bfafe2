#include "lakefold/connect/kafka/kafka_source.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <thread>
#include <utility>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/kafka/backlog.h"
#include "lakefold/connect/kafka/message_rows.h"
#include "lakefold/connect/kafka/topics.h"
#include "lakefold/formats/errors.h"

namespace lakefold {
namespace kafka {
namespace {

// A stream that starts at the end learns its columns from this many offsets before the end.
constexpr int64_t kOffsetsToLookBack = 100;

constexpr auto kWaitForSnapshotRows = std::chrono::seconds(1);
constexpr const char* kKafkaKind = "kafka";

std::optional<EventDecoder> ReadFeedOptions(OptionReader& options) {
  const std::optional<std::string> format = options.Text("format");
  if (format && (!EventDecoder::IsFormat(*format) || EqualsIgnoreCase(*format, "dms")))
    throw InvalidOption("format", "debezium or goldengate", *format);
  return format ? std::optional(EventDecoder(*format, options)) : std::nullopt;
}

// Checks the bounds, and sets the default start. A decoded stream starts earliest, as it needs all changes.
void SettleBounds(ReadOptions& options, bool is_stream, bool is_decoded) {
  if (is_stream && options.end)
    throw Error(kInvalidOption, fmt::format("a stream has no {}", options.end->option));
  if (!options.start) options.start = Bound{.everywhere = is_stream && !is_decoded ? kLatest : kEarliest};
  if (is_stream) return;
  if (options.start->everywhere == kLatest)
    throw Error(kInvalidOption, "only a stream can start at the latest offsets")
        .Help("write STREAM read_kafka(...)");
  options.max_offsets.reset();
}

Offsets OffsetsOf(std::string_view line) {
  if (std::optional<Offsets> offsets = ParseOffsets(line)) return std::move(*offsets);
  throw Error(kInvalidData, "the stream's offsets are damaged")
      .Help("RESTORE the flow's target to an earlier version");
}

Offsets BeginsOf(const Ranges& ranges) {
  Offsets begins;
  for (const auto& [partition, range] : ranges) begins[partition] = range.begin;
  return begins;
}

Offsets EndsOf(const Ranges& ranges) {
  Offsets ends;
  for (const auto& [partition, range] : ranges) ends[partition] = range.end;
  return ends;
}

Offsets OffsetsReached(const Position& position) {
  return OffsetsOf(ValueOf(position, kKafkaKind).at("offsets").dump());
}

// The source's position has the next `offsets`, a `landmark`, and the state of the `feed` if there is one. A
// batch that meets new partitions records the offsets at which it starts in them as its one `seen` name.
class KafkaSource final : public Source {
 public:
  KafkaSource(const Context& context, const FunctionCall& call, const std::optional<StreamStart>& start)
      : given_options_(call.options), key_changes_(context.now_ms()) {
    OptionReader reader(call.options);
    options_ = ReadKafkaOptions(reader, *context.storage, call.resolve_path);
    topics_ = std::make_shared<Topics>(
        Topics{context, options_.properties, ReadFeedOptions(reader), start ? start->reader : nullptr});
    SettleBounds(options_, start.has_value(), topics_->feed.has_value());
    warnings_ = reader.Warnings();
    if (start && start->position) Resume(*start->position);

    const std::shared_ptr<Client> client = OncePerCut(topics_->reader, "client " + topics_->DescribeCluster(),
                                                      [&] { return topics_->Connect(); });
    for (const std::string& name : client->unknown_properties())
      warnings_.push_back(fmt::format("the Kafka setting `{}` is unknown and has no effect", name));
    backlog_ = FindBacklog(*client, options_, HeldInCut(*client), reached_);
    if (start) FollowLandmark(*client);
    topics_->shared_ranges = backlog_.unread;
    if (!topics_->feed) return;
    if (topics_->feed->needs_recall()) topics_->Recall(*topics_->feed, JustBefore(backlog_.unread, false));
    const EventDecoder unsurveyed = *topics_->feed;
    Survey(start.has_value());
    KeepHalvesTogether(*client, unsurveyed);
    may_end_snapshots_ = !reason_to_wait_ && HasAllSnapshotRows(*client);
  }

  SchemaPtr schema() const override {
    return topics_->feed ? topics_->feed->Schema(options_.subscription.ToString())
                         : MessageSchema(options_.include_headers);
  }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return warnings_; }
  FeedFacts feed_facts() const override { return topics_->feed ? topics_->feed->Facts() : FeedFacts(); }
  KeysByTable other_tables() const override {
    return topics_->feed ? topics_->feed->other_tables() : KeysByTable();
  }
  std::optional<std::string> reason_to_wait() const override { return reason_to_wait_; }

  std::optional<SourceBatch> Next() override {
    Ranges ranges =
        Limited(backlog_.unread, options_.max_offsets.value_or(std::numeric_limits<int64_t>::max()));
    key_changes_.Complete(ranges, backlog_.unread);
    Offsets ends = reached_.value_or(Offsets());
    std::erase_if(ends, [&](const auto& entry) { return options_.subscription.Covers(entry.first); });
    int64_t count = 0;
    Offsets starts;
    for (const auto& [partition, range] : ranges) {
      if (!reached_ || !reached_->contains(partition)) starts[partition] = range.begin;
      ends[partition] = backlog_.unread.at(partition).begin = range.end;
      count += range.end - range.begin;
    }
    const BatchPtr snapshot_ends =
        may_end_snapshots_ && !HasUnread() ? topics_->feed->TakeSnapshotEnds() : nullptr;
    if (std::exchange(reached_, ends) == ends && count == 0 && !snapshot_ends) return std::nullopt;
    SourceBatch batch = MakeBatch(ranges, count);
    AddLastRows(batch, snapshot_ends);
    if (!starts.empty()) batch.seen = {FormatOffsets(starts)};
    return batch;
  }

 private:
  void Resume(const Position& position) {
    reached_ = OffsetsReached(position);
    if (const auto stored = position.value.find("landmark"); stored != position.value.end())
      landmark_ = {stored->at("time_ms"), OffsetsOf(stored->at("offsets").dump())};
    if (topics_->feed && position.value.contains("feed")) topics_->feed->Resume(position.value["feed"]);
  }

  bool HasUnread() const {
    return std::ranges::any_of(backlog_.unread,
                               [](const auto& entry) { return entry.second.begin < entry.second.end; });
  }

  // An idle stream asks nothing: it has nothing to lose before more messages come.
  void FollowLandmark(const Client& client) {
    if (reached_ && !HasUnread()) return;
    const std::string held = topics_->DescribeCluster() + FormatOffsets(EndsOf(backlog_.held));
    if (landmark_) {
      const Landmark present =
          OncePerCut(topics_->reader, fmt::format("landmark {} {}", landmark_->time_ms, held),
                     [&] { return FindLandmark(client, backlog_.held, landmark_->time_ms); });
      CheckSameLogs(options_, *landmark_, present, backlog_);
    }
    landmark_ = OncePerCut(topics_->reader, "new landmark " + held,
                           [&] { return FindLandmark(client, backlog_.held, topics_->context.now_ms()); });
  }

  // Returns what the brokers held when the cut began, so that all its streams end at the same offsets. A
  // stream that is past those already, or that finds its start by a time, asks the brokers anew.
  Ranges HeldInCut(const Client& client) const {
    const auto ask = [&] { return HeldRanges(client, options_.subscription); };
    Ranges held = OncePerCut(topics_->reader, "held " + topics_->DescribeCluster(), ask);
    const auto is_past = [&](const auto& entry) {
      return options_.subscription.Covers(entry.first) &&
             (!held.contains(entry.first) || entry.second > held[entry.first].end);
    };
    if (topics_->reader == nullptr ||
        !(reached_ ? std::ranges::any_of(*reached_, is_past) : options_.start->is_time))
      return held;
    topics_->reader->NoteOvershoot();
    return ask();
  }

  // Returns the last few offsets before each of `ranges`, and with `keeps_ranges` also the range itself.
  Ranges JustBefore(Ranges ranges, bool keeps_ranges) const {
    for (auto& [partition, range] : ranges)
      range = {std::max(backlog_.held.at(partition).begin, range.begin - kOffsetsToLookBack),
               keeps_ranges ? range.end : range.begin};
    return ranges;
  }

  // The last row of a snapshot is sent last, but rows for other partitions may take a moment longer to
  // arrive.
  bool HasAllSnapshotRows(const Client& client) const {
    const int64_t rows = topics_->feed->RowsOfJustEndedSnapshots();
    if (rows == 0) return true;
    std::this_thread::sleep_for(kWaitForSnapshotRows);
    Ranges ahead = HeldRanges(client, options_.subscription);
    for (auto& [partition, range] : ahead) {
      if (backlog_.unread.contains(partition))
        range.begin = std::min(backlog_.unread.at(partition).end, range.end);
    }
    EventDecoder feed = *topics_->feed;
    topics_->Survey(feed, ahead, nullptr);
    return feed.RowsOfJustEndedSnapshots() == rows;
  }

  void Survey(bool is_stream) {
    const bool looks_back = !reached_ && options_.start->everywhere == kLatest;
    const Ranges ranges = looks_back ? JustBefore(backlog_.unread, true) : backlog_.unread;
    const bool pairs_halves = is_stream && !looks_back;
    topics_->Survey(*topics_->feed, ranges, pairs_halves ? &key_changes_ : nullptr);
    std::ranges::move(topics_->feed->Warnings(), std::back_inserter(warnings_));
  }

  // An event's position depends on what has been surveyed, so each further pass starts where the first did.
  void KeepHalvesTogether(const Client& client, const EventDecoder& unsurveyed) {
    Offsets latest;
    for (const auto& [partition, range] : backlog_.unread) latest[partition] = kLatest;
    key_changes_.FindUnmarked(
        backlog_.unread, [&] { return client.OffsetsAt(latest); },
        [&](const Ranges& ranges) {
          EventDecoder feed = unsurveyed;
          topics_->Survey(feed, ranges, &key_changes_);
        });
    reason_to_wait_ = key_changes_.HoldBack(backlog_.unread);
  }

  SourceBatch MakeBatch(const Ranges& ranges, int64_t count) {
    const auto passed = std::make_shared<std::atomic<int64_t>>();
    Position end{.kind = kKafkaKind, .value = {{"offsets", nlohmann::json::parse(FormatOffsets(*reached_))}}};
    if (topics_->feed) end.value["feed"] = topics_->feed->state();
    const std::string what =
        fmt::format("rows {} {} {} ", given_options_, FormatOffsets(BeginsOf(ranges)), end.value.dump());
    if (landmark_) {
      end.value["landmark"] = {{"time_ms", landmark_->time_ms},
                               {"offsets", nlohmann::json::parse(FormatOffsets(landmark_->offsets))}};
    }
    const auto open = [topics = topics_, twins = IfRowsAreShared(topics_->reader, given_options_),
                       all = schema(), ranges, what, passed](const std::vector<std::string>& columns) {
      arrow::FieldVector fields;
      for (const std::string& column : columns) fields.push_back(all->GetFieldByName(column));
      const SchemaPtr wanted = arrow::schema(fields);
      *passed = 0;
      if (twins == nullptr) return topics->Read(ranges, wanted, passed);
      return twins
          ->Once(what + wanted->ToString(),
                 [&] { return SharedRows(*twins, topics->Read(ranges, wanted, passed)); })
          ->Read();
    };
    return {open,
            [passed, count] {
              return count == 0 ? 1 : static_cast<double>(*passed) / static_cast<double>(count);
            },
            [losses = std::exchange(backlog_.losses, {})] { return losses; }, end};
  }

  const OptionMap given_options_;
  ReadOptions options_;
  std::vector<std::string> warnings_;
  std::optional<std::string> reason_to_wait_;
  std::shared_ptr<Topics> topics_;
  std::optional<Offsets> reached_;  // This also keeps partitions that are no longer subscribed to.
  std::optional<Landmark> landmark_;
  Backlog backlog_;
  KeyChanges key_changes_;
  bool may_end_snapshots_ = false;  // Whether the last batch announces the snapshots that have ended.
};

}  // namespace
}  // namespace kafka

std::string KafkaLabel(const FunctionCall& call) {
  OptionReader options(call.options);
  return "kafka:" + kafka::Subscription::Read(options).ToString();
}

std::unique_ptr<Source> OpenKafka(const Context& context, const FunctionCall& call,
                                  const std::optional<StreamStart>& start) {
  return std::make_unique<kafka::KafkaSource>(context, call, start);
}

ActivityProbe ProbeKafka(const Context& context, const FunctionCall& call) {
  OptionReader reader(call.options);
  return [&context, options = kafka::ReadKafkaOptions(reader, *context.storage, call.resolve_path),
          client = std::shared_ptr<kafka::Client>()]() mutable {
    if (!client) client = kafka::Topics{context, options.properties}.Connect();
    return kafka::FormatOffsets(kafka::EndsOf(kafka::HeldRanges(*client, options.subscription)));
  };
}

WaitingInput FindWaitingMessages(const Context& context, const FunctionCall& call,
                                 const std::optional<Position>& committed) {
  OptionReader reader(call.options);
  kafka::ReadOptions options = kafka::ReadKafkaOptions(reader, *context.storage, call.resolve_path);
  kafka::SettleBounds(options, /*is_stream=*/true, kafka::ReadFeedOptions(reader).has_value());
  const std::shared_ptr<kafka::Client> client = kafka::Topics{context, options.properties}.Connect();
  const kafka::Backlog backlog =
      kafka::FindBacklog(*client, options, kafka::HeldRanges(*client, options.subscription),
                         committed ? std::optional(kafka::OffsetsReached(*committed)) : std::nullopt);
  WaitingInput waiting;
  for (const auto& [partition, range] : backlog.unread) {
    if (range.begin == range.end) continue;
    kafka::PartitionReader messages(client, partition, range);
    const std::optional<kafka::Message> first = messages.Next();
    if (!first) continue;  // The markers of transactions take offsets too.
    waiting.messages += range.end - first->offset();
    if (const int64_t time_ms = first->timestamp().time_ms; time_ms >= 0) waiting.NoteArrival(time_ms * 1000);
  }
  return waiting;
}

std::optional<LostInput> FindLostMessages(const Context& context, const FunctionCall& call,
                                          const PastReading& past) {
  OptionReader reader(call.options);
  kafka::ReadOptions options = kafka::ReadKafkaOptions(reader, *context.storage, call.resolve_path);
  kafka::SettleBounds(options, past.is_stream, kafka::ReadFeedOptions(reader).has_value());
  kafka::Offsets starts;
  for (const std::string& line : past.seen) starts.merge(kafka::OffsetsOf(line));
  const kafka::Offsets reached = kafka::OffsetsReached(past.position);
  const std::optional<std::string> loss = kafka::DescribeUnrepeatable(
      *kafka::Topics{context, options.properties}.Connect(), options, starts, reached);
  return loss ? std::optional(LostInput{*loss}) : std::nullopt;
}

}  // namespace lakefold
