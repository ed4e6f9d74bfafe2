#include "lakefold/connect/routed_events.h"

#include <algorithm>

namespace lakefold {
namespace {

// Returns the values of each subscriber's option `table`.
std::vector<std::vector<std::string>> ChoicesOf(const Reader& reader) {
  std::vector<std::vector<std::string>> choices;
  for (const OptionMap& options : reader.subscribers())
    choices.push_back(OptionReader(options).List("table"));
  return choices;
}

void SplitHeaders(std::string_view joined, std::vector<std::string_view>& names) {
  names.clear();
  for (size_t end = 0; (end = joined.find('\0')) != std::string_view::npos; joined.remove_prefix(end + 1))
    names.push_back(joined.substr(0, end));
}

}  // namespace

std::optional<RoutedEvents> RoutedEvents::Route(Reader& reader, const EventDecoder& feed,
                                                const RawEvents& events,
                                                const std::function<int64_t()>& line) {
  if (reader.room()->is_full()) return std::nullopt;
  RoutedEvents routed(*reader.Once("shelf", [&] { return RoutedMessages::NewShelf(reader.room()); }));
  const auto choices = reader.Once("choices", [&] { return ChoicesOf(reader); });
  const EventDecoder::TableFinder find_table = feed.NewTableFinder();
  std::string headers;
  for (int64_t count = 0; const RawEvent* event = events.next(); ++count) {
    if (event->offset && !routed.topic_) {
      routed.topic_ = event->topic;
      routed.partition_ = event->partition;
    }
    routed.newest_time_ms_ = std::max(routed.newest_time_ms_, event->time_ms);
    const std::string* const table = find_table(*event);
    if (table == nullptr) continue;
    if (!table->empty()) {
      const auto [entry, is_new] = routed.is_kept_.try_emplace(*table);
      if (is_new)
        entry->second =
            std::ranges::any_of(*choices, [&](const auto& own) { return IsChosenTable(own, *table); });
      if (!entry->second) continue;
    }
    headers.clear();
    for (const std::string_view name : event->header_names) headers.append(name).push_back('\0');
    const int64_t number = event->offset.value_or(count);
    routed.messages_.Add(*table,
                         {number, line ? line() : number, event->time_ms, event->value, event->key, headers});
    if (routed.messages_.is_full()) return std::nullopt;
  }
  routed.messages_.Close();
  return routed;
}

RawEvents RoutedEvents::For(const EventDecoder& feed, const Describer& describe, int64_t begin,
                            int64_t end) const {
  struct Reading {
    RoutedMessages::Cursor cursor;
    std::optional<std::string> topic;
    RawEvent event;
    int64_t place = 0;
  };
  std::vector<std::string> chosen;
  for (const auto& [table, is_kept] : is_kept_) {
    if (!IsChosenTable(feed.tables(), table)) continue;
    Require(is_kept, "a stream that uses a reader is one of its subscribers");
    chosen.push_back(table);
  }
  const auto reading =
      std::make_shared<Reading>(Reading{messages_.Read(chosen, begin), topic_, {.partition = partition_}});
  const auto next = [reading, end]() -> const RawEvent* {
    const RoutedMessage* const message = reading->cursor();
    if (message == nullptr || message->number >= end) return nullptr;
    RawEvent& event = reading->event;
    event.value = message->value;
    reading->place = message->place;
    if (!reading->topic) return &event;
    event.key = message->key;
    event.topic = *reading->topic;
    event.offset = message->number;
    event.time_ms = message->time;
    SplitHeaders(message->headers, event.header_names);
    return &event;
  };
  RawEvents events{next, [reading, describe] { return describe(reading->place); }};
  events.has_other_tables = chosen.size() < is_kept_.size();
  for (auto table = is_kept_.begin(); chosen.empty() && table != is_kept_.end(); ++table)
    events.other_tables.push_back(table->first);
  return events;
}

}  // namespace lakefold
