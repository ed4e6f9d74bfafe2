#include "lakefold/query/sources.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/secrets.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/snapshot_series.h"
#include "lakefold/query/columns.h"
#include "lakefold/query/exact_order.h"

namespace lakefold {
namespace {

// Returns the prefix of the stream keys of this kind of input.
std::string KeyPrefix(const Input& input) {
  if (input.function) return fmt::format("{} ", input.function->name);
  return input.kind == Input::Kind::kFiles ? "files " : "table ";
}

bool ReadTheSame(const Input& a, const Input& b) {
  return a.kind == b.kind && a.stream == b.stream && a.name == b.name && a.path == b.path &&
         a.syntax == b.syntax && a.function == b.function &&
         (!a.function || a.reference.arguments == b.reference.arguments) && a.options == b.options;
}

// All streams of a flow keep the names that they have seen in one list, each name after its stream's index.
std::string SeenPrefix(size_t slot) { return fmt::format("{}:", slot); }

// Runs `action`, and points its errors at `span`, since a source does not know the text that named it.
template <typename Action>
auto PointingAt(const Span& span, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.span().file || error.code() == kStopped) throw;
    throw error.At(span, error.label());
  }
}

}  // namespace

std::string StreamKey(const Input& input) {
  const std::string path = input.path.substr(0, input.path.find_last_not_of('/') + 1);
  return KeyPrefix(input) + (input.name ? input.name->ToString() : path);
}

bool OutlivesItsKey(const Input& input) {
  return input.function ? input.function->outlives_label : input.kind == Input::Kind::kFiles;
}

bool GoesOnAs(const SourceProgress& former, const Input& input) {
  return OutlivesItsKey(input) && former.key.starts_with(KeyPrefix(input));
}

std::vector<std::string> SeenBySlot(std::vector<std::string> names, size_t slot) {
  const std::string prefix = SeenPrefix(slot);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  for (std::string& name : names) name.erase(0, prefix.size());
  return names;
}

struct Sources::Reading {
  const Input& input;
  std::string key;
  bool advances = false;
  bool is_remembered = advances;
  size_t slot = 0;  // Its place in `progress_`, if it is remembered.
  std::unique_ptr<Source> source;
  std::string version;
  std::optional<delta::Snapshot> whole_table;
  std::optional<FeedFacts> feed;
  std::optional<SourceBatch> batch;
  std::optional<SourceBatch> upcoming;
  std::function<Stream()> replacement;

  const Span& span() const { return input.reference.span; }

  void Open(InputOpener& opener, const std::optional<StreamStart>& start) {
    OpenedInput opened = PointingAt(span(), [&] { return opener.Open(input, start); });
    source = std::move(opened.source);
    version = std::move(opened.version);
    whole_table = std::move(opened.whole_table);
    feed = std::move(opened.feed);
  }

  bool LookAhead() {
    if (!upcoming) upcoming = PointingAt(span(), [&] { return source->Next(); });
    return upcoming.has_value();
  }

  void Advance() {
    LookAhead();
    batch = std::exchange(upcoming, std::nullopt);
  }
};

Sources::Sources(InputOpener& opener, const LinkedQuery& query, std::vector<SourceProgress> progress,
                 const SeenNames& seen, Watcher watcher, bool follows_series, const StreamOwner& owner)
    : opener_(opener), progress_(std::move(progress)), watcher_(std::move(watcher)) {
  for (const Input* input : query.Leaves()) {
    auto same = std::ranges::find_if(
        readings_, [&](const auto& reading) { return ReadTheSame(reading->input, *input); });
    const bool advances =
        input->stream || input->share || (follows_series && IsSnapshotSeries(input->options));
    if (same == readings_.end())
      same = readings_.insert(same, std::make_unique<Reading>(Reading{*input, StreamKey(*input), advances}));
    by_input_[input] = same->get();
  }
  AssignSlots();
  for (const auto& reading : readings_) {
    if (!reading->advances) continue;
    StreamStart start{progress_[reading->slot].position,
                      [seen, slot = reading->slot] { return SeenBySlot(seen(), slot); }, reading->input.share,
                      owner.slots != nullptr};
    if (owner.slots) start.slots = owner.slots(reading->slot);
    const auto former = std::ranges::find(owner.former_sources, reading->key, &SourceProgress::key);
    if (former != owner.former_sources.end()) start.former_position = former->position;
    start.replaces_rows = owner.replaces_rows;
    start.recopy = owner.recopy;
    start.is_mirrored = owner.is_mirrored;
    reading->Open(opener, start);
    if (owner.adapt) reading->source = owner.adapt(std::move(reading->source));
  }
}

Sources::~Sources() = default;

Sources::Reading& Sources::Opened(Reading& reading) const {
  if (reading.source) return reading;
  reading.Open(opener_, std::nullopt);
  reading.Advance();
  return reading;
}

void Sources::AssignSlots() {
  std::vector<Reading*> streams;
  std::map<std::string, int> uses;
  for (const auto& reading : readings_) {
    if (!reading->advances) continue;
    if (const int use = ++uses[reading->key]; use > 1) reading->key += fmt::format(" #{}", use);
    streams.push_back(reading.get());
  }
  // A flow's only stream goes on under a new path, glob or list of topics, and reads nothing again.
  if (streams.size() == 1 && progress_.size() == 1 && GoesOnAs(progress_[0], streams[0]->input)) {
    progress_[0].key = streams[0]->key;
  }
  for (Reading* stream : streams) {
    stream->slot = std::ranges::find(progress_, stream->key, &SourceProgress::key) - progress_.begin();
    if (stream->slot == progress_.size()) progress_.push_back({stream->key});
  }
}

bool Sources::HasMore() {
  return std::ranges::any_of(readings_,
                             [](const auto& reading) { return reading->advances && reading->LookAhead(); });
}

bool Sources::Advance() {
  const auto taking_back = std::ranges::find_if(readings_, [](const auto& reading) {
    return reading->advances && reading->LookAhead() && reading->upcoming->taken_back;
  });
  bool any = false;
  for (const auto& reading : readings_) {
    if (!reading->advances) continue;
    reading->replacement = nullptr;
    taking_back == readings_.end() || reading == *taking_back ? reading->Advance() : reading->batch.reset();
    if (reading->batch) progress_[reading->slot].position = reading->batch->end;
    any = any || reading->batch;
  }
  return any;
}

const TakenBack* Sources::taken_back() const {
  for (const auto& reading : readings_) {
    if (reading->batch && reading->batch->taken_back) return &*reading->batch->taken_back;
  }
  return nullptr;
}

void Sources::CheckUnchanged() const {
  for (const auto& reading : readings_) {
    if (reading->batch && reading->batch->check_unchanged)
      PointingAt(reading->span(), reading->batch->check_unchanged);
  }
}

sql::QueryInput Sources::TableFor(const Input& input, bool gives_rest) const {
  const Reading& reading = Opened(*by_input_.at(&input));
  const Source& source = *reading.source;
  arrow::FieldVector fields = PointingAt(reading.span(), [&] { return source.schema(); })->fields();
  const SchemaPtr hidden = source.hidden_schema();
  fields.insert(fields.end(), hidden->fields().begin(), hidden->fields().end());
  std::optional<SourceBatch> given = reading.batch;
  if (gives_rest && given && given->taken_back) given->open = given->taken_back->open_rest;
  const auto open = [fields, batch = std::move(given), span = reading.span(), watcher = watcher_](
                        const std::vector<int>& positions, const RowCondition& condition) {
    arrow::FieldVector wanted;
    for (const int position : positions) wanted.push_back(fields[position]);
    const SchemaPtr schema = arrow::schema(wanted);
    if (!batch) return StreamOf(schema, {});
    const Stream rows = PointingAt(span, [&] { return batch->open.Where(condition)(schema->field_names()); });
    return Stream{rows.schema, [next = rows.next, fraction_read = batch->fraction_read, span, watcher] {
                    BatchPtr read = PointingAt(span, next);
                    if (read && watcher) watcher(read->num_rows(), fraction_read());
                    return read;
                  }};
  };
  sql::QueryInput table = InOrderOfExactTimes(
      opener_.context(), {arrow::schema(fields), hidden->num_fields(), open, input.stream});
  if (reading.replacement) {
    table.open = [rows = reading.replacement](const std::vector<int>& positions) {
      return SelectColumns(rows(), positions);
    };
  }
  return table;
}

std::vector<const Input*> Sources::Streams() const {
  std::vector<const Input*> inputs;
  for (const auto& reading : readings_) {
    if (reading->advances) inputs.push_back(&reading->input);
  }
  return inputs;
}

void Sources::Replace(const Input& input, std::function<Stream()> rows) {
  by_input_.at(&input)->replacement = std::move(rows);
}

bool Sources::IsReplaced(const Input& input) const { return by_input_.at(&input)->replacement != nullptr; }

std::string FeedPlace(const Input& input) {
  return Digest(Redacted(StreamKey(input)) + OptionReader(input.options).Text("table").value_or(""));
}

FeedFacts Sources::FeedOf(const Input& input) const {
  const Reading& reading = Opened(*by_input_.at(&input));
  if (reading.feed && !reading.feed->tables.empty()) return *reading.feed;
  FeedFacts facts = reading.feed.value_or(reading.source->feed_facts());
  if (facts.tables.empty()) facts.tables.emplace_back();
  for (auto& [place, table] : facts.tables) place = FeedPlace(input);
  return facts;
}

const SourceBatch* Sources::BatchOf(const Input& input) const {
  const std::optional<SourceBatch>& batch = Opened(*by_input_.at(&input)).batch;
  return batch ? &*batch : nullptr;
}

std::string Sources::StreamName(const Input& input) const {
  return fmt::format("{}{}", kSourcePrefix, by_input_.at(&input)->slot);
}

void Sources::RememberWholeReads() {
  if (std::ranges::any_of(readings_, [](const auto& reading) { return reading->is_remembered; })) return;
  for (const auto& reading : readings_) {
    using enum Input::Kind;
    const Input::Kind kind = reading->input.kind;
    if ((kind != kFiles && kind != kTable && kind != kFunction) || !Opened(*reading).batch) continue;
    reading->is_remembered = true;
    reading->slot = progress_.size();
    progress_.push_back({std::string(kWholeReadPrefix) + reading->key, reading->batch->end});
  }
}

std::vector<std::string> Sources::Seen() const {
  std::vector<std::string> names;
  for (const auto& reading : readings_) {
    if (!reading->is_remembered || !reading->batch) continue;
    for (const std::string& name : reading->batch->seen) names.push_back(SeenPrefix(reading->slot) + name);
  }
  return names;
}

Acknowledgement Sources::Acknowledger() const {
  std::vector<std::pair<std::function<void()>, Span>> streams;
  for (const auto& reading : readings_) {
    if (reading->batch && reading->batch->committed)
      streams.emplace_back(reading->batch->committed, reading->span());
  }
  return [streams] {
    std::vector<Error> faults;
    for (const auto& [committed, span] : streams) {
      try {
        committed();
      } catch (const Error& error) {
        faults.push_back(error.At(span).Note("the batch is committed, and the source is told so next time"));
      }
    }
    return faults;
  };
}

int64_t Sources::NewFiles() const {
  int64_t count = 0;
  for (const auto& reading : readings_)
    count += reading->advances && reading->batch ? reading->batch->new_files : 0;
  return count;
}

const SourceBatch& Sources::SeriesBatch() const {
  const auto series = std::ranges::find_if(readings_, [](const auto& reading) { return reading->advances; });
  const SourceBatch& batch = (*series)->batch.value();
  if (!batch.snapshot_version)
    throw Error(kUnsupported, "this source has no versions to take as snapshots").At((*series)->span());
  return batch;
}

std::string Sources::Fingerprint() const {
  std::string text;
  for (const auto& reading : readings_) {
    if (reading->advances) continue;
    const Reading& opened = Opened(*reading);
    text += fmt::format("{} {}\n", opened.version, opened.batch ? opened.batch->end.value.dump() : "");
  }
  return text;
}

std::vector<std::string> Sources::Versions() const {
  std::vector<std::string> versions;
  for (const auto& reading : readings_) {
    const Reading& opened = Opened(*reading);
    const std::string state = opened.advances
                                  ? opened.source->schema()->ToString()
                                  : opened.version + (opened.batch ? opened.batch->end.value.dump() : "");
    versions.push_back(opened.whole_table ? opened.version : Digest(state));
  }
  return versions;
}

size_t Sources::IndexOf(const Input& input) const {
  return std::ranges::find(readings_, by_input_.at(&input), &std::unique_ptr<Reading>::get) -
         readings_.begin();
}

const delta::Snapshot* Sources::WholeTable(const Input& input) const {
  const std::optional<delta::Snapshot>& table = Opened(*by_input_.at(&input)).whole_table;
  return table ? &*table : nullptr;
}

std::vector<Error> Sources::ReasonsToWait() const {
  std::vector<Error> reasons;
  for (const auto& reading : readings_) {
    if (const auto reason = reading->source ? reading->source->reason_to_wait() : std::nullopt)
      reasons.push_back(Error(kIrregularInput, *reason).At(reading->span()));
  }
  return reasons;
}

void Sources::RefuseIfShort() const {
  const std::vector<Error> reasons = ReasonsToWait();
  if (!reasons.empty()) throw Error(kStillWritten, reasons.front().message()).At(reasons.front().span());
}

std::vector<Error> Sources::Warnings() const {
  std::vector<Error> warnings = ReasonsToWait();
  for (const auto& reading : readings_) {
    const auto add = [&](ErrorCode code, const std::vector<std::string>& messages) {
      for (const std::string& message : messages)
        warnings.push_back(Error(code, message).At(reading->span()));
    };
    if (reading->source) add(kIgnored, reading->source->warnings());
    if (reading->batch) add(kIrregularInput, reading->batch->warnings());
  }
  return warnings;
}

}  // namespace lakefold
