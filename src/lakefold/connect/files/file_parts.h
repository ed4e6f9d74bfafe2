#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "lakefold/connect/files/seen_files.h"
#include "lakefold/formats/format.h"

namespace lakefold {

// Cuts text files that are still growing into the parts that a stream reads, each of whole records.
class FileParts {
 public:
  // What has come since a file was read.
  struct Growth {
    InputFile rest;
    // The last record that was read, if it had no line end and has proved to be cut short. `rest` has it
    // whole.
    std::optional<InputFile> cut_record;
  };

  // Gives the format of a file's records.
  using FormatFinder = std::function<const FileFormat&(const InputFile&)>;

  FileParts(Storage& storage, std::shared_ptr<const ReaderOptions> options, FormatFinder format_of)
      : storage_(storage), options_(std::move(options)), format_of_(std::move(format_of)) {}

  // `file` must start with `read`. In a format to which nothing can be appended, all of it is the rest.
  Growth After(const SeenContent& read, const InputFile& file) const;

  // Returns the whole lines of an unfinished file's unread part, or nothing if it has none to tell.
  std::optional<InputFile> WholeLinesOf(InputFile file) const;

 private:
  WholeRecords FindWhole(const InputFile& file) const;

  Storage& storage_;
  const std::shared_ptr<const ReaderOptions> options_;
  const FormatFinder format_of_;
};

}  // namespace lakefold
