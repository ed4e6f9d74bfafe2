#include "lakefold/connect/files/change_files.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/changes/avro_events.h"
#include "lakefold/changes/dms.h"
#include "lakefold/changes/feed_options.h"
#include "lakefold/connect/files/seen_files.h"
#include "lakefold/connect/routed_events.h"
#include "lakefold/formats/avro/avro_file.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/json/json_records.h"

namespace lakefold {
namespace {

class FileMessages {
 public:
  FileMessages(const FileTask& task, ByteRange range)
      : records_(task, range.begin, range.end), at_start_(range.begin == 0) {}

  const RawEvent* Next() {
    auto record = records_.Next();
    if (record && std::exchange(at_start_, false) && record->starts_with("/*"))
      record = AfterComment(*record);
    if (!record) return nullptr;
    if (record->empty()) throw Error(kMalformedRecord, records_.place().path + " ends before its array does");
    // In an array, a tombstone's line has a comma too.
    message_.value = Trim(*record) == "null," ? std::string_view() : *record;
    return &message_;
  }

  FilePlace place() { return records_.place(); }

 private:
  // Captured events often have a licence or a note above them.
  std::optional<std::string_view> AfterComment(std::string_view first_line) {
    for (std::optional line = first_line; line; line = records_.Next()) {
      if (Trim(*line).ends_with("*/")) return records_.Next();
    }
    throw Error(kMalformedRecord, records_.place().path + " starts with a comment that is never closed");
  }

  JsonRecords records_;
  bool at_start_;
  RawEvent message_;
};

RawEvents EventsOf(const std::shared_ptr<FileMessages>& messages, Storage* storage) {
  return {[messages] { return messages->Next(); },
          [messages, storage] { return messages->place().Describe(*storage); }};
}

// Gives the events of a container file, as Kafka Connect's sinks write them.
RawEvents EventsOfAvroFile(const FileTask& task) {
  struct Reading {
    explicit Reading(const FileTask& task) : file(*task.storage, task.file) {}

    AvroFile file;
    AvroEventTape tape;
    RawEvent event;
  };
  const auto reading = std::make_shared<Reading>(task);
  const avro::Node& type = reading->file.schema()->root();
  reading->event.row_type = RowTypeOfAvro(type);
  const auto next = [reading, &type]() -> const RawEvent* {
    const auto read = [&](avro::DatumCursor& cursor) {
      reading->event.payload = &reading->tape.Read(type, cursor);
    };
    return reading->file.ReadRecord(read) ? &reading->event : nullptr;
  };
  return {next, [reading, storage = task.storage] { return reading->file.place().Describe(*storage); }};
}

// Returns a text that is the same for tasks that cut a file into the same records.
std::string DescribeRecords(const FileTask& task) {
  const std::optional<bool>& multi_line = task.options->multi_line;
  return fmt::format("{} {} {}", task.options->encoding, multi_line ? static_cast<int>(*multi_line) : -1,
                     DescribePart(task.file));
}

// Reads the events that start in one range of a JSON file's bytes, or all of another file's.
class FilePart {
 public:
  FilePart(const EventDecoder& feed, FileTask task, std::optional<ByteRange> range, Reader* reader)
      : feed_(&feed),
        task_(std::move(task)),
        range_(range),
        reader_(feed.tables().empty() || !range ? nullptr : reader) {}

  // Groups the part's events by table, unless another stream is doing or has done that.
  void OfferToRoute() const {
    if (reader_ != nullptr) reader_->Offer(Question(), [&] { return Route(); });
  }

  RawEvents Open() const {
    if (!range_) return feed_->options().dms ? ReadDmsFile(task_, feed_->options()) : EventsOfAvroFile(task_);
    const std::shared_ptr<Routed> routed =
        reader_ == nullptr ? nullptr : reader_->Once(Question(), [&] { return Route(); });
    if (!routed || !routed->events)
      return EventsOf(std::make_shared<FileMessages>(task_, *range_), task_.storage);
    return routed->events->For(*feed_, [routed, storage = task_.storage](int64_t line) {
      FilePlace place = routed->some_place;
      place.number = line;
      return place.Describe(*storage);
    });
  }

 private:
  struct Routed {
    std::optional<RoutedEvents> events;
    FilePlace some_place;
  };

  std::string Question() const {
    return fmt::format("events {} {} {}", range_->begin, feed_->DescribeEventLayout(),
                       DescribeRecords(task_));
  }

  Routed Route() const {
    const auto messages = std::make_shared<FileMessages>(task_, *range_);
    return {RoutedEvents::Route(*reader_, *feed_, EventsOf(messages, task_.storage),
                                [&] { return messages->place().number; }),
            messages->place()};
  }

  const EventDecoder* feed_;
  FileTask task_;
  std::optional<ByteRange> range_;
  Reader* reader_;
};

std::vector<FilePart> PartsOf(const EventDecoder& feed, const FileTask& task, Reader* reader) {
  const auto cut = [&] {
    return &RecordFormatOf(feed, *task.storage, task.file) == &kJsonFormat ? CutJsonFile(task)
                                                                           : std::vector<ByteRange>();
  };
  std::vector<FilePart> parts;
  for (const ByteRange& range :
       feed.options().dms ? cut() : OncePerCut(reader, "ranges " + DescribeRecords(task), cut))
    parts.emplace_back(feed, task, range, reader);
  if (parts.empty()) parts.emplace_back(feed, task, std::nullopt, nullptr);
  return parts;
}

}  // namespace

void AddChangePieces(const EventDecoder& feed, const FileTask& task, Reader* reader,
                     std::vector<Piece>& pieces) {
  for (const FilePart& part : PartsOf(feed, task, reader))
    pieces.emplace_back([&feed, part] { return feed.Decode(part.Open()); });
}

const FileFormat& RecordFormatOf(const EventDecoder& feed, Storage& storage, const InputFile& file) {
  if (feed.options().dms) return FormatOfDmsFile(file);
  return IsAvroFile(storage, file) ? kAvroFormat : kJsonFormat;
}

FileTable SurveyChangeFiles(const Context& context, FileReadOptions options, const nlohmann::json& state,
                            const std::string& path, const ChangeFiles& files, Reader* reader) {
  const auto surveyed = std::make_shared<FileReadOptions>(std::move(options));
  EventDecoder& feed = surveyed->feed.value();
  const auto openers_of = [&](std::span<const InputFile> some, Reader* sharer) {
    std::vector<FilePart> parts;
    for (const InputFile& file : some)
      std::ranges::move(PartsOf(feed, {context.storage, surveyed, file}, sharer), std::back_inserter(parts));
    if (sharer != nullptr)
      context.ParallelFor(parts.size(), [&](size_t part) { parts[part].OfferToRoute(); });
    std::vector<std::function<RawEvents()>> openers;
    for (const FilePart& part : parts) openers.emplace_back([part] { return part.Open(); });
    return openers;
  };
  if (!state.is_null()) feed.Resume(state);
  if (feed.needs_recall() && !files.unread.empty()) feed.Recall(openers_of(files.read, nullptr), context);
  feed.Survey(openers_of(files.unread, reader), context);
  return {nullptr, surveyed, feed.Schema(path)};
}

}  // namespace lakefold
