// A stream's offset holds its path and columns, and its seen set has `size:time:name` for each file.
#include "lakefold/source/file_source.h"

#include <arrow/type.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unordered_map>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/source/errors.h"
#include "lakefold/source/files/file_batch.h"
#include "lakefold/source/files/inference.h"
#include "lakefold/source/files/row_builder.h"
#include "lakefold/sql/parse.h"

namespace lakefold::source {
namespace {

struct FileOffset {
  std::string base;
  SchemaPtr columns;      // Those that no given schema has.
  bool inferred = false;  // Whether no schema was given.
};

FileOffset ParseFileOffset(const std::string& text, const std::string& path) {
  const auto json = nlohmann::json::parse(text);
  if (!json.contains("path")) {
    throw Error(kSourceReplaced,
                fmt::format("this flow has been reading a table, and not the files at {}", path))
        .Help("give the flow another name, or run a full refresh of its target");
  }
  const std::string columns = json.at("columns");
  return {json.at("path"),
          columns.empty() ? nullptr : sql::ParseSchema(sql::MakeSource("the offset", columns)),
          json.at("inferred")};
}

std::string SeenEntry(const InputFile& file) {
  return fmt::format("{}:{}:{}", file.size_bytes, file.modified_us, file.name);
}

class FileSource final : public Source {
 public:
  FileSource(const Context& context, const FileRead& read, const std::optional<Position>& position)
      : context_(context),
        path_(read.path),
        options_(std::make_shared<const ReaderOptions>(ParseReaderOptions(read))),
        warnings_(options_->warnings),
        is_stream_(position.has_value()) {
    if (!options_->format.empty()) format_ = &FormatCalled(options_->format);
    Listing listing = ListFiles(*context.storage, read, options_->listing);
    base_ = listing.base;
    std::optional<FileOffset> stored;
    if (position && position->offset) stored = ParseFileOffset(*position->offset, path_);
    CheckPath(listing, read.storage_path, stored);

    const bool keeps_columns = stored && stored->inferred == !options_->schema;
    if (!keeps_columns) Infer(nullptr, listing.files);
    files_ = std::move(listing.files);
    if (stored) DropSeen(position->seen());
    if (keeps_columns) Infer(stored->columns, files_);
    skips_files_ = is_stream_ && !stored && !options_->include_existing_files;
  }

  SchemaPtr schema() const override { return WithRescueColumns(*columns_, *options_); }
  SchemaPtr hidden_schema() const override {
    if (FindField(columns_->fields(), MetadataField()->name())) return arrow::schema(arrow::FieldVector());
    return arrow::schema({MetadataField()});
  }
  std::vector<std::string> warnings() const override { return warnings_; }

  std::optional<Batch> Next() override {
    const bool takes_all = !is_stream_ || skips_files_;
    if (takes_all ? std::exchange(started_, true) : next_ == files_.size()) return std::nullopt;
    const size_t first = std::exchange(next_, takes_all ? files_.size() : BatchEnd());
    std::vector<InputFile> files(files_.begin() + first, files_.begin() + next_);
    std::vector<std::string> seen;
    std::ranges::transform(files, std::back_inserter(seen), SeenEntry);

    if (skips_files_) files.clear();
    Batch batch = BatchOfFiles(context_, *format_, options_, columns_, std::move(files));
    batch.offset = is_stream_ ? Offset() : Fingerprint(seen);
    if (is_stream_) batch.seen = std::move(seen);
    return batch;
  }

 private:
  // A stream may start before its folder exists.
  void CheckPath(const Listing& listing, const std::string& storage_path,
                 const std::optional<FileOffset>& stored) {
    const std::string missing = fmt::format("the path {}{} does not exist", path_,
                                            storage_path == path_ ? "" : fmt::format(" ({})", storage_path));
    if (!listing.found && (!is_stream_ || (!stored && !options_->schema)))
      throw Error(kPathNotFound, missing);
    if (!listing.found) warnings_.push_back(missing);
    if (stored && stored->base != base_ && !listing.files.empty()) {
      warnings_.push_back(
          fmt::format("the path was {} and is now {}; files are known by their path, so one that was "
                      "read under the old path and has moved is read again",
                      stored->base, base_));
    }
  }

  void Infer(const SchemaPtr& known, std::span<const InputFile> files) {
    if (!format_) format_ = &FormatOfFiles(files);
    columns_ = InferColumns(context_, *format_, options_, known, files, warnings_);
    if (columns_->num_fields() > 0) return;
    throw Error(kCannotInferSchema, fmt::format("there is no {} at {} from which to infer a schema",
                                                files.empty() ? "file with content" : "record", path_))
        .Help("add a file, or give the option schema");
  }

  void DropSeen(const std::vector<std::string>& seen) {
    std::unordered_map<std::string_view, std::string_view> latest;  // By name.
    for (const std::string_view entry : seen)
      latest[entry.substr(entry.find(':', entry.find(':') + 1) + 1)] = entry;
    std::vector<std::string> changed;
    std::erase_if(files_, [&](const InputFile& file) {
      const auto found = latest.find(file.name);
      if (found == latest.end()) return false;
      if (options_->allow_overwrites) return found->second == SeenEntry(file);
      // Copying a folder changes every time in it, so only another size is worth a warning.
      if (!found->second.starts_with(fmt::format("{}:", file.size_bytes))) changed.push_back(file.path);
      return true;
    });
    if (changed.empty()) return;
    warnings_.push_back(fmt::format(
        "{} changed after being read, such as {}; only allowOverwrites => true reads a file again",
        CountOf(std::ssize(changed), "file"), changed.front()));
  }

  size_t BatchEnd() const {
    size_t end = next_ + 1;
    for (int64_t bytes = files_[next_].size_bytes;
         end < files_.size() && end - next_ < static_cast<size_t>(options_->max_files); ++end) {
      if ((bytes += files_[end].size_bytes) > options_->max_bytes) break;
    }
    return end;
  }

  std::string Offset() const {
    arrow::FieldVector inferred = columns_->fields();
    std::erase_if(inferred, [&](const FieldPtr& field) {
      return options_->schema && FindField(options_->schema->fields(), field->name());
    });
    const nlohmann::json offset = {
        {"path", base_}, {"columns", SchemaText(arrow::Schema(inferred))}, {"inferred", !options_->schema}};
    return offset.dump();
  }

  static std::string Fingerprint(const std::vector<std::string>& entries) {
    std::string all;
    for (const std::string& entry : entries) all.append(entry).push_back('\0');
    return std::to_string(std::hash<std::string>()(all));
  }

  const Context& context_;
  const std::string path_;
  const std::shared_ptr<const ReaderOptions> options_;
  std::vector<std::string> warnings_;
  const bool is_stream_;
  std::string base_;
  const Format* format_ = nullptr;
  SchemaPtr columns_;
  std::vector<InputFile> files_;  // Those yet to be read when it was opened.
  bool skips_files_ = false;      // Whether they are only to be remembered.
  bool started_ = false;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenFiles(const Context& context, const FileRead& read,
                                  const std::optional<Position>& position) {
  return std::make_unique<FileSource>(context, read, position);
}

}  // namespace lakefold::source
