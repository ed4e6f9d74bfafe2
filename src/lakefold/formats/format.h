#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/io/storage.h"
#include "lakefold/base/stream.h"
#include "lakefold/formats/options.h"
#include "lakefold/formats/tally.h"

namespace lakefold {

struct InputFile : FileInfo {
  std::string name;  // Its path as the user would write it, which identifies it between runs.
  // The values of the `key=value` folders in its path. An empty value is NULL.
  std::vector<std::pair<std::string, std::string>> partition;
  // The records before this position in its text have been read already, and are passed over.
  int64_t unread_from = 0;
};

// What a format needs to read one file.
struct FileTask {
  Storage* storage;
  std::shared_ptr<const ReaderOptions> options;
  InputFile file;
  // All known columns, without those for rescued data and corrupt records.
  SchemaPtr columns;
  // The columns that the query uses. A format may leave out the others.
  SchemaPtr wanted;
  std::shared_ptr<Tally> tally;

  bool IsFromFolder(std::string_view column) const;
  // Names the columns that the file itself should have, because its folders do not give them.
  std::vector<std::string> ExpectedNames() const;
};

// How far a text file holds whole records. A last record is not whole if the file may have been cut within
// it.
struct WholeRecords {
  int64_t end = 0;              // The position in the text after the last of them, or else `unread_from`.
  bool has_cut_record = false;  // Whether a record follows that is not whole.
  bool are_lines = true;        // Whether the text up to `end` can be read without what follows.
};

struct FileFormat {
  std::string_view name;
  // Returns a struct of the file's columns, as guesses (type_guess.h). A known column may be given as void.
  TypePtr (*infer)(const FileTask& task);
  // Returns the type that holds two files' columns, or the known columns and a file's.
  MergeTypes merge;
  void (*add_pieces)(const FileTask& task, std::vector<Piece>& pieces);
  // This is null unless the format is text, to which records can be appended.
  WholeRecords (*find_whole_records)(const FileTask& task) = nullptr;
  // Whether types are the files' own and not guesses, so that a known column widens when theirs does.
  bool typed = false;
  bool sorts_columns = false;
  bool has_header = false;       // Whether a file's first row names its columns, and so may be missing.
  bool grows_by_blocks = false;  // Whether whole blocks can be appended to a file, though it is no text.
};

extern const FileFormat kAvroFormat;
extern const FileFormat kBinaryFileFormat;
extern const FileFormat kCsvFormat;
extern const FileFormat kJsonFormat;
extern const FileFormat kOrcFormat;
extern const FileFormat kParquetFormat;
extern const FileFormat kTextFormat;
extern const FileFormat kWholeTextFormat;
extern const FileFormat kXmlFormat;

// Throws kUnsupported if no format has this name.
const FileFormat& FormatCalled(std::string_view name);

// Returns the format that the files' names agree on. If there are no files, it returns any format.
const FileFormat& FormatOfFiles(std::span<const InputFile> files);

}  // namespace lakefold
