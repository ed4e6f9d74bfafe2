#pragma once

#include <nlohmann/json.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lakefold/connect/files/file_batch.h"
#include "lakefold/connect/files/listing.h"

namespace lakefold {

// Holds what streams and whole reads both need: the options, the listing, and the columns once inferred.
struct FileSet {
  FileSet(const Context& context, const FileRead& read, Reader* reader);

  SchemaPtr Infer(std::span<const InputFile> files, const SchemaPtr& known);
  // Returns how the files are read. The first call infers their columns, starting from the `known` ones.
  const FileTable& Table(const SchemaPtr& known = nullptr);

  // Whether the file is unfinished. All streams of a cut get the same answer.
  bool MustWaitFor(const InputFile& file) const;
  std::optional<std::string> Waiting() const;

  const Context& context;
  const std::string path;
  const FileSharing sharing;
  const std::shared_ptr<const FileReadOptions> options;
  const FileFormat* format;  // Null for change events, and until the files' names have told it.
  FileListing listing;
  bool reads_all = false;                     // If false, `listing` has only what a stream has yet to read.
  std::vector<InputFile> being_written;       // The unfinished files, of which a stream leaves some or all.
  std::optional<std::string> waiting_export;  // Why a series goes no further.
  std::vector<std::string> warnings;
  std::vector<InputFile> read_files;  // For a feed of changes, the listed files that have been read whole.
  nlohmann::json feed_state;          // What earlier runs have learnt of a feed of changes.
  std::mutex mutex;
  std::optional<FileTable> table;
};

// The base of the sources that read a FileSet.
class FileSource : public Source {
 public:
  FileSource(const Context& context, const FileRead& read, Reader* reader = nullptr)
      : set_(std::make_shared<FileSet>(context, read, reader)) {}

  SchemaPtr schema() const override { return set_->Table().Columns(); }
  SchemaPtr hidden_schema() const override { return set_->Table().HiddenColumns(); }
  std::vector<std::string> warnings() const override { return set_->warnings; }
  FeedFacts feed_facts() const override {
    return set_->options->feed ? set_->Table().options->feed->Facts() : FeedFacts();
  }
  KeysByTable other_tables() const override {
    return set_->options->feed ? set_->Table().options->feed->other_tables() : KeysByTable();
  }
  std::optional<std::string> reason_to_wait() const override { return set_->Waiting(); }

 protected:
  FileSet& set() const { return *set_; }
  SourceBatch BatchOf(std::span<const InputFile> files) const;

 private:
  const std::shared_ptr<FileSet> set_;
};

// Says that the path of `read` does not exist.
std::string MissingPath(const FileRead& read);

}  // namespace lakefold
