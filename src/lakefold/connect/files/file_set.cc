#include "lakefold/connect/files/file_set.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/connect/errors.h"
#include "lakefold/connect/files/change_files.h"
#include "lakefold/connect/files/seen_files.h"
#include "lakefold/connect/files/unfinished.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/inference.h"

namespace lakefold {
namespace {

// Throws if a file is still being written, since a whole read would then be wrong and not just behind.
void RefuseUnfinished(Storage& storage, const FileListing& listing) {
  for (const auto* files : {&listing.files, &listing.empty_files}) {
    for (const InputFile& file : *files) {
      if (IsBeingWritten(storage, file))
        throw Error(kStillWritten, fmt::format("{} is still being written", file.path));
    }
  }
}

}  // namespace

FileSet::FileSet(const Context& context, const FileRead& read, Reader* reader)
    : context(context),
      path(read.path),
      sharing(reader, read),
      options(std::make_shared<const FileReadOptions>(ParseFileReadOptions(read))),
      format(options->format.empty() || options->feed ? nullptr : &FormatCalled(options->format)),
      listing(ListFilesOfCut(reader, *context.storage, read, options->listing)),
      warnings(options->warnings) {
  if (listing.has_passed_folder && listing.files.empty())
    warnings.push_back(fmt::format("{} has only folders, which recursiveFileLookup would enter", path));
}

SchemaPtr FileSet::Infer(std::span<const InputFile> files, const SchemaPtr& known) {
  if (!format) format = &FormatOfFiles(listing.files);
  auto [columns, found] =
      sharing.OnceForTwins(std::string("columns of ") + (known ? known->ToString() : ""), files, [&] {
        std::vector<std::string> own;
        SchemaPtr inferred = InferColumns(context, *format, options, known, files, own);
        return std::pair(std::move(inferred), std::move(own));
      });
  std::ranges::move(found, std::back_inserter(warnings));
  return columns;
}

const FileTable& FileSet::Table(const SchemaPtr& known) {
  const std::lock_guard lock(mutex);
  if (table) return *table;
  if (reads_all) RefuseUnfinished(*context.storage, listing);
  if (options->feed) {
    if (const auto waiting = Waiting();
        waiting && listing.files.empty() && feed_state.is_null() && !options->feed->declares_schema())
      throw Error(kStillWritten, *waiting);
    table = sharing.OnceForTwins("survey after " + feed_state.dump(), listing.files, [&] {
      return SurveyChangeFiles(context, *options, feed_state, path, {listing.files, read_files},
                               sharing.reader());
    });
    std::ranges::move(table->options->feed->Warnings(), std::back_inserter(warnings));
    return *table;
  }
  const SchemaPtr columns = Infer(listing.files, known);
  if (columns->num_fields() == 0) {
    if (const auto waiting = Waiting()) throw Error(kStillWritten, *waiting);
    throw Error(kCannotInferSchema, fmt::format("there is no {} at {} from which to infer a schema",
                                                listing.files.empty() ? "file with content" : "record", path))
        .Help(options->format == "xml" && !listing.files.empty()
                  ? fmt::format("check the rowTag, as no file has <{}>", options->xml.row_tag)
                  : "add a file, or give the option schema");
  }
  return table.emplace(FileTable{format, options, columns});
}

bool FileSet::MustWaitFor(const InputFile& file) const {
  const std::string question = fmt::format("is written {} {} {} {}", file.identity, file.size_bytes,
                                           file.changed_us, FileName(file.name));
  return OncePerCut(sharing.reader(), question, [&] { return IsBeingWritten(*context.storage, file); });
}

std::optional<std::string> FileSet::Waiting() const {
  return options->is_series ? waiting_export : DescribeWaiting(being_written, listing.uploads);
}

SourceBatch FileSource::BatchOf(std::span<const InputFile> files) const {
  return BatchOfFiles(
      set_->context, [set = set_] { return set->Table(); }, {files.begin(), files.end()}, set_->sharing);
}

std::string MissingPath(const FileRead& read) {
  const std::string mounted = read.storage_path == read.path ? "" : fmt::format(" ({})", read.storage_path);
  return fmt::format("the path {}{} does not exist", read.path, mounted);
}

}  // namespace lakefold
