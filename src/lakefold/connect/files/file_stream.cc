#include "lakefold/connect/files/file_stream.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "lakefold/base/types.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/files/export_queue.h"
#include "lakefold/connect/files/unread_files.h"
#include "lakefold/formats/inference.h"
#include "lakefold/sql/syntax/parse.h"

namespace lakefold {
namespace {

constexpr const char* kFilesKind = "files";

// An export's name gives its version, so under another name it is another export.
Moves MovesSince(const nlohmann::json& position, const FileSet& set) {
  if (set.options->is_series) return Moves::kNone;
  return position.at("path") == set.listing.base ? Moves::kRenames : Moves::kNewFolder;
}

// Its position has the `path`, the `columns` that it inferred, whether it `inferred` them all, and the state
// of any `feed`. A series adds its `newest` export, and whether one had a `success` file.
class FileStream final : public FileSource {
 public:
  FileStream(const Context& context, const FileRead& read, const StreamStart& start)
      : FileSource(context, read, start.reader),
        options_(*set().options),
        files_(set().listing.files),
        commits_(start.commits) {
    if (!set().listing.found) {
      // A stream may start before its folder exists, if it can tell its columns.
      const bool declared = options_.feed ? options_.feed->declares_schema() : options_.schema != nullptr;
      if (!start.position && !declared) throw Error(kPathNotFound, MissingPath(read));
      set().warnings.push_back(MissingPath(read));
    }
    if (start.position) {
      Resume(ValueOf(*start.position, kFilesKind), start.seen());
    } else {
      unread_.emplace(set(), std::vector<std::string>(), Moves::kNone);
      const std::vector<InputFile> waiting =
          options_.is_series ? FilesOfWholeExports() : std::vector<InputFile>();
      KeepFirstExport();
      set().Table(waiting.size() > files_.size() ? TypedByAll(waiting) : nullptr);
      skips_files_ = !options_.include_existing_files && !options_.is_series;
    }
  }

  std::optional<SourceBatch> Next() override {
    unread_->RefuseUnclearChanges();
    if (UnreadFiles::CutRecords records = unread_->TakeCutRecords(); !records.cut.empty())
      return TakingBack(records);
    const bool skips = std::exchange(skips_files_, false);
    const bool renews_entries = commits_ && !options_.is_series && unread_->has_new_entries();
    if (!skips && !renews_entries && next_ == files_.size()) return std::nullopt;
    const auto files = std::span(files_).subspan(
        next_, skips || options_.is_series || next_ == files_.size() ? std::dynamic_extent : BatchLength());
    next_ += files.size();
    SourceBatch batch = BatchOf(files.first(skips ? 0 : files.size()));
    std::optional<EventDecoder> feed = set().Table().options->feed;
    if (feed && next_ == files_.size() && set().being_written.empty() && !options_.is_series) {
      const BatchPtr ends = feed->TakeSnapshotEnds();
      if (!skips) AddLastRows(batch, ends);
    }
    batch.end = Reached(feed);
    batch.snapshot_version = export_version_;
    batch.late_file = late_file_;
    if (commits_ && !skips) {
      unread_->Remember(files, batch);
    } else {
      for (const InputFile& file : files) batch.seen.push_back(SeenContent::Of(file, {}).ToEntry());
    }
    return batch;
  }

 private:
  void Resume(const nlohmann::json& stored, std::vector<std::string> seen) {
    const std::string base = stored.at("path");
    const bool has_new_path = base != set().listing.base;
    set().feed_state = stored.value("feed", nlohmann::json());
    // If a schema or a decoder has been given or taken away, the columns come from all files again.
    if (stored.at("inferred") != !options_.schema || stored.contains("feed") != options_.feed.has_value())
      set().Table();
    if (!has_new_path && stored.contains("newest")) series_ = {stored["newest"], stored.at("success")};
    if (options_.feed) set().read_files = files_;
    unread_.emplace(set(), std::move(seen), MovesSince(stored, set()));
    std::set<std::string_view> unread_paths;
    for (const auto* some : {&files_, &set().being_written}) {
      for (const InputFile& file : *some) unread_paths.insert(file.path);
    }
    std::erase_if(set().read_files, [&](const InputFile& file) { return unread_paths.contains(file.path); });
    if (has_new_path && !files_.empty()) {
      set().warnings.push_back(
          fmt::format("the path was {} and is now {}; a file that has moved is read again if "
                      "its name or content has changed",
                      base, set().listing.base));
    }
    KeepFirstExport();
    const std::string columns = stored.at("columns");
    set().Table(columns.empty() ? nullptr
                                : sql::ParseSchema(sql::MakeSource("the stream's position", columns)));
  }

  SourceBatch TakingBack(const UnreadFiles::CutRecords& records) {
    SourceBatch batch = BatchOf(records.cut);
    if (commits_) unread_->Remember({}, batch);
    batch.seen.insert(batch.seen.end(), records.entries.begin(), records.entries.end());
    batch.end = Reached(set().Table().options->feed);
    batch.new_files = 0;
    batch.taken_back = {records.cut.front().path, records.cut.front().modified_us,
                        BatchOf(records.rests).open};
    return batch;
  }

  std::vector<InputFile> FilesOfWholeExports() const {
    std::vector<InputFile> files;
    ExportQueue queue(*set().context.storage, set().listing, {}, {});
    while (std::optional<Export> next = queue.Take())
      std::ranges::move(next->files, std::back_inserter(files));
    return files;
  }

  void KeepFirstExport() {
    if (!options_.is_series) return;
    ExportQueue queue(*set().context.storage, set().listing, unread_->applied(), series_);
    std::optional<Export> first = queue.Take();
    set().waiting_export = queue.reason_to_wait();
    if (!first) return files_.clear();
    export_version_ = first->version;
    late_file_ = queue.late_file();
    if (late_file_)
      late_file_->missing_part = queue.CompleteLateExport(*first, unread_->applied(), unread_->seen());
    series_ = queue.progress();
    files_ = std::move(first->files);
    // Spark writes empty parts, so they are no error. Markers such as `2026-01-31.done` have other endings.
    const auto ending = [](const InputFile& file) { return std::filesystem::path(file.name).extension(); };
    for (const InputFile& file : set().listing.empty_files) {
      if (ending(file) == ending(files_.front()))
        set().warnings.push_back(fmt::format("{} is empty, and is no part of any snapshot", file.path));
    }
  }

  // Returns the first export's columns, widened for the `waiting` exports. No column is widened to text,
  // since every value that is only spelt differently would then count as a change.
  SchemaPtr TypedByAll(std::span<const InputFile> waiting) const {
    if (options_.feed || options_.schema) return nullptr;
    const SchemaPtr all = set().Infer(waiting, nullptr);
    arrow::FieldVector fields = set().Infer(files_, nullptr)->fields();
    for (FieldPtr& field : fields) {
      const auto index = FindField(all->fields(), field->name());
      if (index && all->field(*index)->type()->id() != arrow::Type::STRING)
        field = field->WithType(all->field(*index)->type());
    }
    return arrow::schema(fields);
  }

  // Each batch may cost a pass over the target, so by default they grow: 1,000 files, 4,000, 16,000, ...
  size_t BatchLength() const {
    constexpr size_t kFirstBatchFiles = 1000;
    const size_t most =
        std::min<size_t>(files_.size() - next_, options_.max_files.value_or(kFirstBatchFiles + 3 * next_));
    int64_t bytes = files_[next_].size_bytes;
    for (size_t length = 1; length < most; ++length) {
      bytes += files_[next_ + length].size_bytes;
      if (bytes > options_.max_bytes) return length;
    }
    return most;
  }

  Position Reached(const std::optional<EventDecoder>& feed) const {
    arrow::FieldVector inferred = feed ? arrow::FieldVector() : set().Table().columns->fields();
    std::erase_if(inferred, [&](const FieldPtr& field) {
      return options_.schema && FindField(options_.schema->fields(), field->name());
    });
    nlohmann::json stored = {{"path", set().listing.base},
                             {"columns", SchemaText(arrow::Schema(inferred))},
                             {"inferred", !options_.schema}};
    if (series_.newest_order)
      stored.update({{"newest", *series_.newest_order}, {"success", series_.has_success_files}});
    if (feed) stored["feed"] = feed->state();
    return {.kind = kFilesKind, .value = stored};
  }

  const FileReadOptions& options_;
  std::vector<InputFile>& files_;  // The listed files, or parts of them, that have not been read.
  const bool commits_;
  std::optional<UnreadFiles> unread_;
  SeriesProgress series_;
  ArrayPtr export_version_;
  std::optional<LateFile> late_file_;
  bool skips_files_ = false;  // Whether the first batch only remembers its files, and reads none.
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenFileStream(const Context& context, const FileRead& read,
                                       const StreamStart& start) {
  return std::make_unique<FileStream>(context, read, start);
}

WaitingInput FindWaitingFiles(const Context& context, const FileRead& read, const StreamStart& start,
                              int64_t since_us) {
  FileSet set(context, read, start.reader);
  if (!set.listing.found) throw Error(kPathNotFound, MissingPath(read));
  if (start.position) {
    const UnreadFiles unread(set, start.seen(), MovesSince(ValueOf(*start.position, kFilesKind), set));
  }
  WaitingInput waiting;
  for (const InputFile& file : set.listing.files) {
    const int64_t arrived_us = file.changed_us != 0 ? file.changed_us : file.modified_us;
    if (arrived_us < since_us) continue;
    ++waiting.files;
    waiting.file_bytes += file.size_bytes;
    waiting.NoteArrival(arrived_us);
  }
  return waiting;
}

}  // namespace lakefold
